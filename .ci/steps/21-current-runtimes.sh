# The conformance suite on a current PoCL and rusticl, and programs without polyqueue which show that
# the known failures there are the drivers'.
set -euo pipefail
[ -n "$CI_ALL" ] || exit 0
source .ci/lib/packages.sh
source .ci/lib/mesa.sh

conda_packages pocl-7 pocl-cpu=7.1
install_mesa rusticl
cargo build -q --workspace --bin polyqueue
# Its built-in functions are at a fixed path, which holds those of the system's older Mesa.
sed -i 's|/usr/lib/clc/spirv|./target/clc/spirv|g' "$mesa_root"/usr/lib/*/libRusticlOpenCL.so.1.0.0
ln -sfn "$mesa_root/usr/lib/clc" target/clc
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/pocl" "$work/rusticl"
cp target/debug/polyqueue "$work/pocl"
cc -Wall -Werror testing/vendor/plain/run.c -lOpenCL -o "$work/pocl/run"
for program in polyqueue run; do
    bind_to "$mesa_root/usr/lib/x86_64-linux-gnu" "$work/pocl/$program" "$work/rusticl/$program"
done

# pocl PROGRAM [ARGUMENT]...: how it vectorises, and so what it gets wrong, depends on the processor.
pocl() {
    POCL_LLVM_CPU_NAME=haswell POCL_KERNELLIB_NAME=avx2 \
        OCL_ICD_VENDORS=$POLYQUEUE_RUNTIMES/pocl-7/etc/OpenCL/vendors/pocl.icd "$work/pocl/$1" "${@:2}"
}

rusticl() {
    RUSTICL_ENABLE=llvmpipe "$work/rusticl/$1" "${@:2}"
}

# blame FILE FAULTY SOUND: one driver gets the kernel wrong, and the other shows that it is valid.
blame() {
    local file=testing/vendor/plain/$1.cl status=0
    echo "-- $1 on $2, without polyqueue"
    $3 run "$file"
    $2 run "$file" || status=$?
    # A wrong value, or SIGSEGV.
    [ $status = 1 ] || [ $status = 139 ]
}
blame abs_of_the_least pocl rusticl
blame pass_round_the_group pocl rusticl
blame nan_saturates rusticl pocl
blame exchange_between_barriers rusticl pocl

for driver in pocl rusticl; do
    for blocking in off on; do
        echo "-- current $driver, forced blocking $blocking"
        POLYQUEUE_FORCE_BLOCKING=$blocking $driver polyqueue conform --backend opencl --require-device
    done
done

echo "-- sizes and grids past 32 bits, as far as this machine has the memory"
for backend in host opencl; do
    POLYQUEUE_LARGE=1 pocl polyqueue conform --backend $backend --require-device --jobs 1 \
        --deadline 600 large::
done
