# Mali's open compiler, panfrost, builds the language's cases, the stock kernels and the examples for
# a G52. Mesa's shim stands in for the kernel's driver on an emulated aarch64 machine, so launches are
# accepted and nothing executes.
set -euo pipefail
source .ci/lib/packages.sh
source .ci/lib/mesa.sh
source .ci/lib/cross.sh
install_qemu
debian_arch=arm64 install_mesa mali mesa-drm-shim
ln -sfn usr/lib "$mesa_root/lib"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
libraries=$mesa_root/usr/lib/aarch64-linux-gnu
aarch64-linux-gnu-gcc -Wall -Werror -shared -fPIC testing/vendor/tests/fences.c -o "$work/fences.so"
emulator="$qemu/qemu-aarch64 -L $mesa_root -E LD_LIBRARY_PATH=$libraries"
emulator+=" -E LD_PRELOAD=$work/fences.so:$libraries/libpanfrost_noop_drm_shim.so"
export POLYQUEUE_LAUNCHER=$emulator CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$emulator
export RUSTICL_ENABLE=panfrost PAN_GPU_ID=7212 POLYQUEUE_CACHE=off MESA_SHADER_CACHE_DIR=$work
# The compiler's last stage then prints a line for each kernel, which shows that it ran.
export BIFROST_MESA_DEBUG=shaderdb

build=(-q -p polyqueue-conformance -p polyqueue-vendor --target aarch64-unknown-linux-gnu)
cargo build "${build[@]}"
VENDOR_DEVICE=Mali-G52 timeout 900 cargo test "${build[@]}" --test vendor_opencl_gpu -- --ignored \
    2>&1 | tee "$work/log" | grep -v MESA_SHADER_
grep -q MESA_SHADER_ "$work/log"
POLYQUEUE_COMPILE_ONLY=1 $emulator $CARGO_TARGET_DIR/aarch64-unknown-linux-gnu/debug/polyqueue \
    conform --backend opencl --device Mali-G52 --require-device --deadline 600 \
    language:: stock::every_type
