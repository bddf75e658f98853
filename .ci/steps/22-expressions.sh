# The host's arithmetic against that of PoCL and Intel's CPU runtime, on random expressions.
set -euo pipefail
source .ci/lib/packages.sh

conda_packages intel-opencl intel-opencl-rt=2026.2.0
apt-get -qq install -y --no-install-recommends locales >/dev/null
cargo build -q --workspace --bins
intel=$POLYQUEUE_RUNTIMES/intel-opencl
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/vendors"
cp /etc/OpenCL/vendors/pocl.icd "$intel/etc/OpenCL/vendors/intel-ocl-cpu.icd" "$scratch/vendors"

# Intel's runtime needs a newer C++ library than the one that PoCL would bring in first.
compare() {
    LD_PRELOAD=$intel/lib/libstdc++.so.6 OCL_ICD_VENDORS=$scratch/vendors POCL_KERNEL_CACHE=0 \
        CL_CONFIG_CPU_TARGET_ARCH=core-avx2 CL_CONFIG_USE_VECTORIZER=false POLYQUEUE_CACHE=off \
        timeout 900 target/debug/polyqueue-expressions "$@"
}

compare --programs 8
if [ -n "$CI_ALL" ]; then
    compare --seed 9 --programs 16
    echo "-- with clang++"
    apt-get -qq install -y --no-install-recommends clang-15 >/dev/null
    CXX=clang++-15 compare --programs 6
fi

echo "-- a compiler that disregards NaN must be caught"
status=0
CXX="g++ -ffinite-math-only" compare >"$scratch/wrong.txt" || status=$?
grep "only polyqueue" "$scratch/wrong.txt"
[ $status -eq 1 ]

echo "-- printf in a locale with a decimal comma"
localedef -i de_DE -f UTF-8 "$scratch/de_DE.UTF-8"
LOCPATH=$scratch target/debug/polyqueue conform --backend host --require-device german_locale |
    tee "$scratch/locale.txt"
grep -q "^1 passed in" "$scratch/locale.txt"
