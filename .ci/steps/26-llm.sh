# The language model, which is outside the workspace, against plain Rust on the host and on PoCL. The hub's
# client takes minutes to build, so it is left to --all.
set -euo pipefail

llm=(--manifest-path examples/llm/Cargo.toml)
cargo fmt "${llm[@]}" --check
llm+=(-q --locked --target-dir target)
[ -n "$CI_ALL" ] || llm+=(--no-default-features)
cargo clippy "${llm[@]}" --all-targets -- -D warnings
POLYQUEUE_BACKEND=host cargo test "${llm[@]}"
POLYQUEUE_BACKEND=opencl OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd cargo test "${llm[@]}" --test llm decoding::
