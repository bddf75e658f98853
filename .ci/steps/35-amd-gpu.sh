# AMD's real HIP runtime and compiler, releases 7 and 6, on two simulated GPUs.
set -euo pipefail
source .ci/lib/packages.sh
source .ci/lib/hip.sh

cargo test -q --workspace --no-run
cargo build -q -p simulated-amd-gpu
export POLYQUEUE_SIMULATED_BUILT=1
reports=target/conformance
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p $reports
POLYQUEUE_BACKEND=host target/debug/examples/edges --out "$scratch/host" >/dev/null

# on_gpu RELEASE[,SWITCH]... PROGRAM [ARGUMENT]...
on_gpu() {
    timeout 900 testing/amd-gpu/run "$1" -- "${@:2}"
}

# conform RELEASE[,SWITCH]... TITLE [OPTION | FILTER]...
conform() {
    echo "-- HIP $1 on the simulated GPU: $2"
    on_gpu "$1" target/debug/polyqueue conform --require-device \
        --json "$reports/amd-gpu-$1-$2.json" "${@:3}"
}

# count STATUS REPORT
count() {
    grep -c "\"status\": \"$1\"" "$2" || true
}

releases="7 6"
if [ -n "$CI_ALL" ] || ! install_hip 6; then
    releases+=" 6.3"
fi
for release in $releases; do
    install_hip $release || continue
    if [ -n "$CI_ALL" ] || [ $release = 7 ]; then
        POLYQUEUE_BATCH=on conform $release suite
    fi
    if [ -n "$CI_ALL" ] || [ $release != 7 ]; then
        POLYQUEUE_BATCH=off conform $release unbatched
    fi
    if [ -n "$CI_ALL" ] || [ $release = 7 ]; then
        POLYQUEUE_FORCE_BLOCKING=1 conform $release blocking
    fi
    conform $release second-device --device 1 \
        callbacks:: graphs:: host_functions:: ordering:: signals:: threads:: transfers::
    if [ -n "$CI_ALL" ] && [ $release = 7 ]; then
        AMD_DIRECT_DISPATCH=0 conform 7 indirect
        POLYQUEUE_LARGE=1 conform 7,memory-gib=18 large --jobs 1 --deadline 600 \
            beyond_4_gib large::a_fill_of_over_4_gib large::a_strided
        POLYQUEUE_TIMEOUT=600s on_gpu 7,memory-gib=18 target/debug/scenario move_over_4_gib_in_a_graph
    fi

    echo "-- HIP $release on the simulated GPU: scenarios, the backend's tests and examples"
    HIP_RELEASE=$release cargo test -q --workspace --test simulated_drivers -- --ignored amd_gpu::
    CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="$PWD/testing/amd-gpu/run $release --" \
        POLYQUEUE_OPENCL_LIBRARY=/nonexistent/lib.so \
        timeout 900 cargo test -q --workspace --test gpu_backends -- --skip lazy_driver:: --skip rusticl
    on_gpu $release target/debug/examples/edges --out "$scratch/$release" >/dev/null
    diff -r "$scratch/host" "$scratch/$release"
    on_gpu $release target/debug/examples/cg --side 12
    on_gpu $release target/debug/examples/worker --queues 8

    # A case that passed here would say nothing of kernels. Copies show that the rest still works.
    conform $release,no-execution copies transfers::data_survives
    report=$reports/amd-gpu-$release,no-execution-kernels.json
    rm -f "$report"
    conform $release,no-execution kernels language::builtins:: language::groups:: \
        language::vectors:: stock::matrices:: stock::sums:: >"$scratch/log" || true
    echo "without execution, $(count failed "$report") kernel cases fail"
    if [ "$(count failed "$report")" -eq 0 ] || [ "$(count passed "$report")" -ne 0 ]; then
        echo "but $(count passed "$report") pass; see $report" >&2
        exit 1
    fi
done
