# The two programs that share memory with another library, which are outside the workspace: one on the
# opencl3 crate with PoCL, and the Python extension with NumPy. Its tests with PyTorch need a GPU.
set -euo pipefail
source .ci/lib/packages.sh

pip_packages ruff ruff==0.16.9
pip_packages numpy numpy==2.4.6
pip_packages mypy mypy==2.5.0 ast-serialize==0.13.1 librt==0.17.0 mypy-extensions==1.2.0 pathspec==1.1.1 \
    typing-extensions==4.16.0
"$POLYQUEUE_RUNTIMES/ruff/bin/ruff" format --no-cache --check examples/torch
"$POLYQUEUE_RUNTIMES/ruff/bin/ruff" check --no-cache --select ANN,B,E,F,I,UP examples/torch
PYTHONPATH=$POLYQUEUE_RUNTIMES/mypy:$POLYQUEUE_RUNTIMES/numpy python3 -m mypy --strict \
    --ignore-missing-imports --cache-dir target/mypy examples/torch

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
