# polyqueue-mpi, which is outside the workspace: its lints, and its tests under Debian's Open MPI on the host
# and on PoCL. The tests start their own ranks, which talk only within this machine.
set -euo pipefail

# The mpi crate makes its bindings with libclang.
apt-get -qq install -y --no-install-recommends \
    openmpi-bin libopenmpi-dev libclang1-15 libclang-common-15-dev >/dev/null
if [ "$(id -u)" = 0 ]; then
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
fi

mpi=(--manifest-path mpi/Cargo.toml)
cargo fmt "${mpi[@]}" --check
mpi+=(-q --locked --target-dir target)
cargo clippy "${mpi[@]}" --all-targets -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc "${mpi[@]}" --no-deps
POLYQUEUE_BACKEND=host cargo test "${mpi[@]}"
# Otherwise PoCL compiles each kernel again for each size of band.
POLYQUEUE_BACKEND=opencl OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_WORK_GROUP_SPECIALIZATION=0 \
    cargo test "${mpi[@]}" --test ranks
