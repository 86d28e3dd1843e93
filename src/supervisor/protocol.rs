//! What the supervisor says with the CLI, and with its worker.

use std::path::PathBuf;

use agentbot_model::Failure;
use agentbot_model::command::Restart;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The one line that a new supervisor writes for whoever started it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Launched {
    Listening,
    /// Another supervisor has the profile.
    Redundant,
    Failed(Failure),
}

/// Each is answered with [`Facts`]. The CLI may be a newer version, so these forms must stay readable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Status,
    /// Makes a console's server a lasting one, with its chat channels.
    Adopt,
    /// Takes back a start that failed, and leaves the keepers alone.
    Abandon,
    /// A console's server runs while such a connection is open. Sending anything more gives it up.
    Hold,
    Restart(Restart),
    Stop,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub pid: u32,
    pub version: String,
    /// New for each start and restart.
    pub instance: String,
    pub started_at: Timestamp,
    pub worker_pid: Option<u32>,
    pub worker_ready: bool,
    /// A console started the server, without chat channels.
    pub console_only: bool,
    /// The cause of it.
    pub safe_mode: Option<String>,
    /// Why no worker is ready, once starting another at once will not help.
    pub failure: Option<Failure>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToWorker {
    Start(Start),
    /// Ends running turns first. Closing the pipe leaves them running.
    Stop,
}

/// The supervisor's part of [`agentbot_engine::Boot`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub exe: PathBuf,
    pub instance: String,
    pub channels: bool,
    pub safe_mode: Option<String>,
    pub restarted: Option<Restart>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromWorker {
    Ready,
    Heartbeat,
    Restart,
    /// Its last words.
    Failed(Failure),
}
