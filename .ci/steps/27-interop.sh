# The two programs that share memory with another library, which are outside the workspace: one on the
# opencl3 crate with PoCL, and the Python extension with NumPy. Its tests with PyTorch need a GPU.
set -euo pipefail
source .ci/lib/packages.sh

install_numpy

for example in opencl3 torch; do
    manifest=(--manifest-path "examples/$example/Cargo.toml")
    cargo fmt "${manifest[@]}" --check
    cargo clippy -q "${manifest[@]}" --locked --target-dir target -- -D warnings
    cargo build -q "${manifest[@]}" --locked --target-dir target
done

OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd timeout 120 target/debug/polyqueue-opencl3 |
    grep '^78498 primes below 1000000, the last 999983,'

modules=$(mktemp -d)
trap 'rm -rf "$modules"' EXIT
cp target/debug/libpolyqueue_torch.so "$modules/polyqueue_torch.so"
PYTHONPATH=$modules:$POLYQUEUE_RUNTIMES/numpy timeout 120 python3 examples/torch/test_numpy.py
