# Format, lints and documentation, on all code.
set -euo pipefail

cargo fmt --all --check
cargo clippy -q --workspace --all-targets -- -D warnings
peers=(--manifest-path bench/peers/Cargo.toml)
cargo fmt "${peers[@]}" --check
cargo clippy -q "${peers[@]}" --locked --target-dir target -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc -q --no-deps -p polyqueue -p polyqueue-kernels
