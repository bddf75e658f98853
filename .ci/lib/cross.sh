# Building for other targets, with the oldest Rust that the project supports. Needs packages.sh.

rust_version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
conda_packages "cross-rust-$rust_version" "rust=$rust_version" "rust-src=$rust_version" \
    rust-std-aarch64-unknown-linux-gnu rust-std-x86_64-pc-windows-msvc
apt-get -qq install -y --no-install-recommends g++-aarch64-linux-gnu libc6-dev-arm64-cross >/dev/null

export PATH=$POLYQUEUE_RUNTIMES/cross-rust-$rust_version/bin:$PATH CARGO_TARGET_DIR=target/cross
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER=arm-linux-gnueabihf-gcc
rustc --version | grep "^rustc $rust_version"

# cargo_with_std COMMAND [ARGUMENT]...: for a target whose standard library conda-forge lacks.
cargo_with_std() {
    RUSTC_BOOTSTRAP=1 cargo "$1" -Zbuild-std "${@:2}"
}

# install_qemu: sets `qemu` to the folder of Debian 13's static emulators. Debian 12's abort when the
# forked child of a threaded process starts a thread, as one case does.
install_qemu() {
    qemu=$POLYQUEUE_RUNTIMES/qemu/root/usr/bin
    [ -e "$POLYQUEUE_RUNTIMES/qemu/.complete" ] && return
    debian_init qemu trixie
    debian_apt qemu apt-get -qq download qemu-user
    debian_unpack qemu
}
