# The examples on real runtimes and simulated drivers, and vendor BLAS calls in queue order.
# `cargo test` has run them on the host. The tests of `edges` compare every byte with plain Rust.
set -euo pipefail

blas=$POLYQUEUE_RUNTIMES/clblast
# Not installed for the system, where every later run of the suite would compile its kernels.
if [ ! -d "$blas/usr" ]; then
    mkdir -p "$blas"
    (cd "$blas" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download libclblast1 && dpkg -x ./*.deb .)
fi

cargo test -q --workspace --no-run
programs() {
    cargo test -q --workspace --test programs -- "$@"
}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
POLYQUEUE_BACKEND=host target/debug/examples/edges --out "$scratch/host"

for runtime in pocl rusticl; do (
    echo "-- $runtime"
    export POLYQUEUE_BACKEND=opencl OCL_ICD_VENDORS=/etc/OpenCL/vendors/$runtime.icd
    export RUSTICL_ENABLE=llvmpipe
    # Otherwise PoCL compiles each kernel again for each size of picture.
    export POCL_WORK_GROUP_SPECIALIZATION=0
    programs
    target/debug/examples/edges --out "$scratch/$runtime"
    diff -r "$scratch/host" "$scratch/$runtime"

    LD_LIBRARY_PATH=$(echo "$blas"/usr/lib/*-linux-gnu) \
        target/debug/polyqueue conform native::blas --require-device | tee "$scratch/blas"
    if grep -q skipped "$scratch/blas"; then
        exit 1
    fi
) done

echo "-- worker on the simulated Windows profile: nine queues on four hardware queues"
testing/drivers/run hip windows-rdna4 -- timeout 300 target/debug/examples/worker --queues 8
export POLYQUEUE_SIMULATED_BUILT=1

echo "-- edges and cg on the simulated Level Zero driver"
testing/drivers/run level-zero plain -- target/debug/examples/edges --out "$scratch/level-zero"
diff -r "$scratch/host" "$scratch/level-zero"
testing/drivers/run level-zero plain -- target/debug/examples/cg --side 12

echo "-- cg falls back to the host when the simulated GPU fails to open"
POLYQUEUE_BACKEND=opencl,host testing/drivers/run opencl plain,fail-call=clCreateContext:1 -- \
    target/debug/examples/cg --side 12 | tee "$scratch/cg"
grep -q '^device: host' "$scratch/cg"
grep -q 'skipped.*clCreateContext' "$scratch/cg"
