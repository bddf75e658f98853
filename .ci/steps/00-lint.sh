# Format, lints and documentation, on all code.
set -euo pipefail

cargo fmt --all --check
cargo clippy -q --workspace --all-targets -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc -q --no-deps -p polyqueue -p polyqueue-kernels
