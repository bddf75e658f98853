# The suite on the host backend of an emulated 32-bit Arm machine, as many Mali boards are.
set -euo pipefail
[ -n "${CI_ALL:-}" ] || exit 0
source .ci/lib/packages.sh
source .ci/lib/cross.sh
install_qemu
apt-get -qq install -y --no-install-recommends g++-arm-linux-gnueabihf libc6-dev-armhf-cross >/dev/null

arm=armv7-unknown-linux-gnueabihf
cargo_with_std build -q -p polyqueue-conformance --target $arm
emulator="$qemu/qemu-arm -L /usr/arm-linux-gnueabihf"
CXX=arm-linux-gnueabihf-g++ POLYQUEUE_LAUNCHER=$emulator \
    $emulator $CARGO_TARGET_DIR/$arm/debug/polyqueue conform --backend host --require-device \
    --deadline 600
