# What worked with the last release still does: its examples, their tests, the programs of its manual
# and its expectation files, all taken from git.
set -euo pipefail
release=e5349d1
root=$PWD
work=$(mktemp -d)
# Its examples have the names of today's, for which they must not be taken later.
trap 'rm -rf "$work" "$root/target/debug/examples"' EXIT

# With the files' old times, cargo would reuse an earlier run's tests, which look in that run's folder.
git archive $release Cargo.toml README.md docs examples conformance/expectations | tar -x --touch -C "$work"
# Its workspace, with only the examples in it and today's library beneath them.
sed -i -e '/^members/,/^]/c members = ["examples"]' -e "s|{ path = \"|&$root/|" "$work/Cargo.toml"
cp Cargo.lock "$work"
cargo test -q --manifest-path "$work/Cargo.toml" --target-dir target

cargo build -q --workspace --bin polyqueue
for file in "$work"/conformance/expectations/*.toml; do
    target/debug/polyqueue conform --backend host --require-device --expect "$file" all_events:: >/dev/null
done
