//! A detached parent for one child process, and its client.
//!
//! The keeper owns the child's pipes, so that the worker can die at any instant and a new one can go on where it
//! stopped. `server` is the keeper process, on plain threads; `client` is the worker's side, on tokio. They share
//! only `protocol`, what they say on the socket, and `folder`, what is on disk.

mod backlog;
mod client;
mod folder;
pub mod lock;
mod os;
pub mod process;
mod protocol;
mod server;
pub mod socket;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod tree;

pub use client::{Attached, Hello, LINE_LIMIT, Line, Output, Reader, Spec, Writer, attach, end, pid, remove, spawn};
pub use protocol::{Exit, ExitStatus, Wiring};
pub use server::serve;
