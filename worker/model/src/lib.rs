//! The types that every part shares, with no I/O.

pub mod chat;
pub mod command;
pub mod control;
mod event;
mod failure;
mod ids;
mod inquiry;
mod message;
mod protected;
mod screen;
mod secrets;
mod settings;
pub mod text;
mod transcript;
mod view;

pub use command::{Command, Invocation};
pub use event::*;
pub use failure::{Failure, FailureKind, nearest};
pub use ids::*;
pub use inquiry::*;
pub use message::*;
pub use protected::is_protected;
pub use screen::Screen;
pub use secrets::Secrets;
pub use settings::*;
pub use transcript::*;
pub use view::*;
