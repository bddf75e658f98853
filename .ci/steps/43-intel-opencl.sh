# Intel's OpenCL GPU driver builds the language's cases, the stock kernels and the examples. It runs
# without hardware, so launches are accepted and nothing executes. Then the error of that driver
# and of Level Zero's when their compiler is not installed.
set -euo pipefail
source .ci/lib/packages.sh
source .ci/lib/intel.sh

install_intel_gpu || exit 0
work=$(mktemp -d)
trap 'blame_sid $?; rm -rf "$work"' EXIT
cargo build -q --workspace --bin polyqueue
export HardwareInfoOverride=8x8x8 ExperimentalForceCopyThroughLock=1 ProductFamilyOverride=pvc
export OCL_ICD_VENDORS=$intel_libraries/intel-opencl/libigdrcl.so
export ZE_ENABLE_ALT_DRIVERS=$intel_libraries/libze_intel_gpu.so.1
# Otherwise a wait lasts until the absent device has written its timestamps.
export EnableNullHardware=1 EnableTimestampPacket=0
export POLYQUEUE_COMPILE_ONLY=1 VENDOR_DEVICE=Intel
# The drivers need a newer C library than the system's.
loader="$intel_libraries/ld-linux-x86-64.so.2 --library-path $intel_libraries"

bind_to "$intel_libraries" target/debug/polyqueue "$work/polyqueue"
# Alchemist has no double.
for model in bmg ${CI_ALL:+dg2}; do
    echo "-- OpenCL as $model"
    ProductFamilyOverride=$model CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER=$loader \
        timeout 600 cargo test -q --workspace --test vendor_opencl_gpu -- --ignored
    ProductFamilyOverride=$model "$work/polyqueue" conform --backend opencl --require-device \
        language:: stock::every_type
done

echo "-- without the compiler"
mkdir "$work/lib"
ln -s "$intel_libraries"/* "$work/lib"
bind_to "$work/lib" target/debug/polyqueue "$work/polyqueue"
# advises BACKEND
advises() {
    "$work/polyqueue" conform --backend "$1" --require-device an_empty_grid_does_nothing |
        grep 'install the packages libigc2 and libigdfcl2'
}
rm "$work"/lib/libigdfcl.so*
advises level-zero
advises opencl
rm "$work"/lib/libigc.so*
advises level-zero
advises opencl
