//! A profile's paths, configuration and secrets.

mod claim;
mod config;
mod dotenv;
mod environment;
mod files;
mod known;
mod launch;
mod load;
pub mod logs;
mod opencode;
#[cfg_attr(unix, path = "os/unix.rs")]
#[cfg_attr(windows, path = "os/windows.rs")]
mod os;
mod profile;
mod save;
mod secrets;
mod shell;
#[cfg(test)]
mod tests;

pub use claim::AppClaim;
pub use config::{AgentConfig, Config, FeishuConfig, GroupName, GroupNames, LogLevel};
pub use environment::{Environment, locale_language};
pub use launch::Launch;
pub use os::shell_line;
pub use profile::Profile;
