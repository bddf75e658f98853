# What a user gets: each feature alone, the licences, and the README's program and the
# command built outside the checkout, from the packages and from a git URL.
set -euo pipefail
source .ci/lib/packages.sh
root=$PWD

for feature in cuda hip host level-zero opencl host,macros host,dlpack; do
    cargo clippy -q -p polyqueue --no-default-features --features "$feature" -- -D warnings
done

conda_packages cargo-deny cargo-deny=0.19.0
"$POLYQUEUE_RUNTIMES/cargo-deny/bin/cargo-deny" check licenses

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
crates=(polyqueue-frontend polyqueue-backends polyqueue-macros polyqueue polyqueue-kernels polyqueue-conformance)
cargo package -q --no-verify --allow-dirty --target-dir "$work" "${crates[@]/#/--package=}"

# The unpacked packages stand in for the registry's.
echo '[patch.crates-io]' >"$work/packages.toml"
for crate in "${crates[@]}"; do
    mkdir "$work/$crate"
    tar -xzf "$work/package/$crate"-[0-9]*.crate -C "$work/$crate" --strip-components=1
    test -s "$work/$crate/LICENSE-MIT"
    echo "$crate = { path = '$work/$crate' }" >>"$work/packages.toml"
done
sed -i '/^polyqueue-conformance/d' "$work/packages.toml"

# The checkout's target folder already holds the dependencies.
export CARGO_TARGET_DIR=$root/target POLYQUEUE_BACKEND=host
cd "$work"

# readme_program NAME DEPENDENCY [CARGO OPTION]...
readme_program() {
    cargo new -q --vcs none "$1"
    awk '/^```rust/ { inside = 1; next } inside && /^```/ { exit } inside' "$root/README.md" >"$1/src/main.rs"
    grep -q assert "$1/src/main.rs"
    echo "polyqueue = $2" >>"$1/Cargo.toml"
    # With no driver and no unwinding, a missing library must still end in the host.
    printf '[profile.dev]\npanic = "%s"\n' "${panic:-unwind}" >>"$1/Cargo.toml"
    OCL_ICD_VENDORS=/nowhere POLYQUEUE_BACKEND= cargo run -q --manifest-path "$1/Cargo.toml" "${@:3}"
}

# command_works NAME CARGO INSTALL OPTION...
command_works() {
    cargo install -q --debug --root "$1" "${@:2}"
    "$1/bin/polyqueue" devices >/dev/null
    "$1/bin/polyqueue" conform --require-device events
}

panic=abort readme_program from-packages '"0.1"' --config packages.toml
command_works installed-from-packages --path polyqueue-conformance --config packages.toml

# Cargo takes the last commit, not the working tree.
readme_program from-git "{ git = 'file://$root' }"
command_works installed-from-git --git "file://$root" polyqueue-conformance
