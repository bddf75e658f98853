# Other targets: the suite on the host backend of an emulated aarch64 machine, and type checks for
# Windows and Android.
set -euo pipefail
source .ci/lib/packages.sh
source .ci/lib/cross.sh
install_qemu

packages=(-p polyqueue -p polyqueue-kernels -p polyqueue-conformance)
cargo check -q "${packages[@]}" --target x86_64-pc-windows-msvc
cargo_with_std check -q "${packages[@]}" --target aarch64-linux-android

# With the packages of the step for Mali, which then has little left to build.
arm=aarch64-unknown-linux-gnu
cargo build -q -p polyqueue-conformance -p polyqueue-vendor --target $arm

# The emulator starts native programs as they are, so the cross compiler builds the kernels.
emulator="$qemu/qemu-aarch64 -L /usr/aarch64-linux-gnu"
# CI has time for what depends on the processor: the order of memory, barriers, and the built-ins.
topics=(ordering:: signals:: threads:: launch:: language::builtins:: language::groups:: bits_are)
[ -z "$CI_ALL" ] || topics=()
CXX=aarch64-linux-gnu-g++ POLYQUEUE_LAUNCHER=$emulator \
    $emulator $CARGO_TARGET_DIR/$arm/debug/polyqueue conform --backend host --require-device \
    "${topics[@]}"
