# The HIP, CUDA and OpenCL tables against the vendors' headers and libraries, and our kernels
# against their compilers. No GPU is involved.
set -euo pipefail
source .ci/lib/packages.sh
source .ci/lib/hip.sh
runtimes=$POLYQUEUE_RUNTIMES
lib=usr/lib/x86_64-linux-gnu

# check TEST VARIABLE=VALUE...
check() {
    env "${@:2}" timeout 600 cargo test -q --workspace --test "$1" -- \
        --ignored ${skip:+--skip "$skip"}
}

check vendor_opencl POLYQUEUE_OPENCL_LIBRARY=/$lib/libOpenCL.so.1

pip_packages cuda-13 nvidia-cuda-nvrtc==13.5.79 nvidia-cuda-runtime==13.5.76
conda_packages cuda-stub --no-deps cuda-driver-dev_linux-64=12.9
check vendor_cuda VENDOR_INCLUDE="$runtimes/cuda-13/nvidia/cu13/include" \
    POLYQUEUE_CUDA_LIBRARY="$runtimes/cuda-stub/targets/x86_64-linux/lib/stubs/libcuda.so" \
    POLYQUEUE_NVRTC_LIBRARY="$runtimes/cuda-13/nvidia/cu13/lib/libnvrtc.so.13"

if [ ! -e "$runtimes/hip-5/.complete" ]; then
    debian_init hip-5 bookworm
    debian_apt hip-5 apt-get -qq download \
        libamdhip64-5 libamdhip64-dev libamd-comgr2 libhsakmt1 libhsa-runtime64-1
    debian_unpack hip-5
fi
root=$runtimes/hip-5/root
check vendor_hip VENDOR_MAJOR=5 VENDOR_INCLUDE="$root/usr/include" LD_LIBRARY_PATH="$root/$lib" \
    POLYQUEUE_HIP_LIBRARY="$root/$lib/libamdhip64.so.5" \
    POLYQUEUE_HIPRTC_LIBRARY="$root/$lib/libamdhip64.so.5"

# The rest is in suites that move, so versions are whatever they hold today.
[ -e "$runtimes/hip-7/.complete" ] || debian_init hip-7 sid experimental

# headers MAJOR: unpacks that release's headers, or fails if Debian no longer has them.
headers() {
    local folder=$runtimes/hip-$1-headers version
    [ -e "$folder/usr/include/hip" ] && return
    version=$(debian_apt hip-7 apt-cache madison libamdhip64-dev |
        awk -v major="$1." 'index($3, major) == 1 && !found++ { print $3 }')
    [ -n "$version" ] || return
    debian_apt hip-7 apt-get -qq download "libamdhip64-dev=$version" || exit
    dpkg -x "$runtimes"/hip-7/cache/archives/libamdhip64-dev_"$1".*.deb "$folder" || exit
    rm "$runtimes"/hip-7/cache/archives/libamdhip64-dev_*.deb
}

install_hip 6.3
if ! headers 6; then
    echo "WARNING: SKIPPED the headers of HIP 6, which have left Debian's sid" >&2
    skip=the_table_matches_the_headers
fi
check vendor_hip VENDOR_MAJOR=6 VENDOR_INCLUDE="$runtimes/hip-6-headers/usr/include" \
    POLYQUEUE_HIP_LIBRARY="$hip_libraries/libamdhip64.so.6" \
    POLYQUEUE_HIPRTC_LIBRARY="$hip_libraries/libhiprtc.so.6"
unset skip

if ! headers 7; then
    echo "WARNING: SKIPPED HIP 7, which has left Debian's sid and experimental" >&2
    exit 0
fi
install_hip 7 || exit 0
# It needs a newer C library than the system's, so it runs under its own loader.
loader="$hip_libraries/ld-linux-x86-64.so.2 --library-path $hip_libraries"
check vendor_hip VENDOR_MAJOR=7 VENDOR_INCLUDE="$runtimes/hip-7-headers/usr/include" \
    POLYQUEUE_HIP_LIBRARY="$hip_libraries/libamdhip64.so.7" \
    POLYQUEUE_HIPRTC_LIBRARY="$hip_libraries/libhiprtc.so.7" \
    CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="$loader"
