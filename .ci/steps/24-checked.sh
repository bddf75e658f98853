# Checked launches as a claim of soundness: random kernels that try to leave their memory, between
# guard bytes and under two memory checkers, and correct kernels, which must give the same results.
set -euo pipefail

apt-get -qq install -y --no-install-recommends oclgrind >/dev/null
cargo build -q --workspace --bins
log=$(mktemp)
trap 'rm -f "$log"' EXIT
export POLYQUEUE_CACHE=off
size=(--kernels 3)
[ -z "$CI_ALL" ] || size=(--kernels 12)

wild() {
    timeout 900 target/debug/polyqueue-wild "${size[@]}" "$@" 2>&1 | tee "$log"
}

echo "-- without checks, the same kernels must be caught"
if POLYQUEUE_BACKEND=host wild --programs 3 --unchecked >/dev/null; then
    exit 1
fi

echo "-- on the host, under AddressSanitizer"
CXX="g++ -fsanitize=address" LD_PRELOAD=$(g++ -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 \
    POLYQUEUE_BACKEND=host wild

echo "-- under Oclgrind, which knows each buffer's bounds"
# It lacks some instructions that the optimiser makes.
OCLGRIND_BUILD_OPTIONS=-cl-opt-disable POLYQUEUE_OPENCL_LIBRARY=/usr/lib/oclgrind/liboclgrind-rt.so \
    POLYQUEUE_BACKEND=opencl wild --seed 11 --programs 10 --guards 0
if grep -E 'Kernel: |Oclgrind: ' "$log"; then
    exit 1
fi

[ -n "$CI_ALL" ] || exit 0
echo "-- the suite with every launch checked"
unset POLYQUEUE_CACHE
POLYQUEUE_CHECK=1 target/debug/polyqueue conform --backend host --require-device --deadline 600
