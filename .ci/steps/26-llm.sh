# The language model, which is outside the workspace, against plain Rust on the host and on PoCL, and the lints
# of its benchmark's scripts. The hub's client takes minutes to build, so it is left to --all.
set -euo pipefail
source .ci/lib/packages.sh

pip_packages ruff ruff==0.16.9
"$POLYQUEUE_RUNTIMES/ruff/bin/ruff" format --no-cache --check bench/llm
"$POLYQUEUE_RUNTIMES/ruff/bin/ruff" check --no-cache --select ANN,B,E,F,I,UP bench/llm

llm=(--manifest-path examples/llm/Cargo.toml)
cargo fmt "${llm[@]}" --check
llm+=(-q --locked --target-dir target)
[ -n "$CI_ALL" ] || llm+=(--no-default-features)
cargo clippy "${llm[@]}" --all-targets -- -D warnings
POLYQUEUE_BACKEND=host cargo test "${llm[@]}"
POLYQUEUE_BACKEND=opencl OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd cargo test "${llm[@]}" --test llm decoding::
