//! Chat platforms: transport, input mapping and drawing.

mod channel;

pub use channel::*;
