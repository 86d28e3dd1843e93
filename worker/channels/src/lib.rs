//! Chat platforms: transport, input mapping and drawing.
//!
//! What is outside a platform's own folder is for all platforms.

mod channel;
pub mod feishu;
mod http;
mod markdown;
mod plain;
mod reconnect;
mod split;
#[cfg(test)]
mod testing;
mod watchdog;
mod websocket;

pub use channel::*;
pub use markdown::embedded_images;
pub use plain::plain;
pub use split::split;
