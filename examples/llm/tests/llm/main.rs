//! They run on the default device, which `POLYQUEUE_BACKEND` chooses, and need no network.

mod command;
mod config;
mod decoding;
mod folder;
mod reference;
