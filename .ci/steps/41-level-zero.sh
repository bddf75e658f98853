# The Level Zero backend against Intel's headers, loader, compiler and GPU driver. The driver runs
# without hardware, so kernels are built and accepted, but do not execute.
set -euo pipefail
source .ci/lib/packages.sh

# Debian's sid moves, so versions are whatever it holds today.
if [ ! -e "$POLYQUEUE_RUNTIMES/intel-gpu/.complete" ]; then
    packages=(libze1 libze-dev libze-intel-gpu1 intel-ocloc intel-ocloc-dev libigc2 libigdfcl2)
    debian_init intel-gpu sid
    for package in "${packages[@]}"; do
        if [ -z "$(debian_apt intel-gpu apt-cache madison "$package")" ]; then
            echo "WARNING: SKIPPED Level Zero, as $package has left Debian's sid" >&2
            exit 0
        fi
    done
    debian_apt intel-gpu apt-get -qq install -y -d --no-install-recommends "${packages[@]}"
    debian_unpack intel-gpu
fi
root=$POLYQUEUE_RUNTIMES/intel-gpu/root
libraries=$root/usr/lib/x86_64-linux-gnu

# They need a newer C library than the system's, so the tests run under its own loader.
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="$libraries/ld-linux-x86-64.so.2 --library-path $libraries"
export POLYQUEUE_LEVEL_ZERO_LIBRARY=$libraries/libze_loader.so.1
export POLYQUEUE_OCLOC_LIBRARY=$libraries/libocloc.so

VENDOR_INCLUDE=$root/usr/include \
    timeout 600 cargo test -q --workspace --test vendor_level_zero -- --ignored
