# Other targets, built with the oldest Rust that the project supports: the suite on the host backend
# of an emulated aarch64 machine, and a type check for Windows.
set -euo pipefail
source .ci/lib/packages.sh

version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
arm=aarch64-unknown-linux-gnu windows=x86_64-pc-windows-msvc
conda_packages "rust-$version" "rust=$version" rust-std-$arm rust-std-$windows
apt-get -qq install -y --no-install-recommends \
    qemu-user g++-aarch64-linux-gnu libc6-dev-arm64-cross >/dev/null

export PATH=$POLYQUEUE_RUNTIMES/rust-$version/bin:$PATH CARGO_TARGET_DIR=target/cross
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
rustc --version | grep "^rustc $version"

packages=(-p polyqueue -p polyqueue-kernels -p polyqueue-conformance)
cargo check -q "${packages[@]}" --target $windows
cargo build -q -p polyqueue-conformance --target $arm

# The emulator starts native programs as they are, so the cross compiler builds the kernels.
# qemu 7.2 aborts when the forked child of a threaded process starts a thread, as one case does.
emulator="qemu-aarch64 -L /usr/aarch64-linux-gnu"
CXX=aarch64-linux-gnu-g++ POLYQUEUE_LAUNCHER=$emulator \
    $emulator $CARGO_TARGET_DIR/$arm/debug/polyqueue conform --backend host --require-device \
    --skip a_fork_before_the_first_use
