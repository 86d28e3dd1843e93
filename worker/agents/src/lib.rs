//! The app-server and ACP protocols as state machines with no I/O.

mod orders;

pub use orders::*;
