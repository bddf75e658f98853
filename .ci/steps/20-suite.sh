# The conformance suite, plain and with forced blocking, on each real runtime that needs no GPU.
set -euo pipefail
source .ci/lib/packages.sh

conda_packages intel-opencl intel-opencl-rt=2026.2.0
cargo test -q --workspace --test suite --no-run
reports=target/conformance
mkdir -p $reports

# conform NAME BACKEND [VARIABLE=VALUE]...
conform() {
    local blocking report
    for blocking in $modes; do
        report=$reports/$1-blocking-$blocking
        echo "-- $1, forced blocking $blocking"
        env "${@:3}" POLYQUEUE_FORCE_BLOCKING=$blocking target/debug/polyqueue conform \
            --backend "$2" --require-device --json "$report.json" --junit "$report.xml"
        # A missing compiler skips cases, and here it must not be missing.
        if grep CXX "$report.json"; then
            exit 1
        fi
    done
}

modes="off on"
conform host host
conform pocl opencl OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd
[ -n "$CI_ALL" ] || modes=off
conform rusticl opencl OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd RUSTICL_ENABLE=llvmpipe
# Its built-ins differ by instruction set, and so might its known failures.
conform intel-cpu opencl CL_CONFIG_CPU_TARGET_ARCH=core-avx2 \
    OCL_ICD_VENDORS="$POLYQUEUE_RUNTIMES/intel-opencl/etc/OpenCL/vendors/intel-ocl-cpu.icd"

echo "-- PoCL's single-threaded device, which runs a command inside the call that enqueues it"
OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_DEVICES=basic target/debug/polyqueue conform \
    --backend opencl --require-device pipeline:: host_functions:: callbacks::

echo "-- as cargo test runs it on a machine with no driver and no C++ compiler"
absent=/nonexistent/lib.so
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="env CXX=/nonexistent/c++ POLYQUEUE_CACHE=off \
    POLYQUEUE_HIP_LIBRARY=$absent POLYQUEUE_CUDA_LIBRARY=$absent \
    POLYQUEUE_LEVEL_ZERO_LIBRARY=$absent POLYQUEUE_OPENCL_LIBRARY=$absent"
cargo test -q --workspace --test suite
