//! Each test runs itself again on several ranks of this machine, under Open MPI's `mpirun`.
//! `POLYQUEUE_BACKEND` chooses the device. Root also needs `OMPI_ALLOW_RUN_AS_ROOT` and its `_CONFIRM`.

mod collectives;
mod failures;
mod heat;
mod job;
mod lifetime;
mod messages;
mod spy;
