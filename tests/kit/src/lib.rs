//! Strict fakes and a harness for the end-to-end tests.

#![allow(clippy::unwrap_used, reason = "a failure in the kit is a failure of the test")]

pub mod feishu;
mod gate;
pub mod model;
mod peer;
mod server;
mod tools;
mod wait;

pub use feishu::Feishu;
pub use gate::Gate;
pub use model::{Model, Step};
pub use peer::Peer;
pub use tools::{Launch, RealAgent, node};
pub use wait::{wait_for, wait_until};
