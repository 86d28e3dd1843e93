//! How a worker says that it is.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{ChannelKind, Protocol, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub safe_mode: bool,
    /// Whether no message can be acted on, as when the store fails or no owner is set.
    pub blocked: bool,
    pub channels: Vec<ChannelHealth>,
    pub agents: Vec<AgentHealth>,
    pub running_turns: usize,
    pub waiting_approvals: usize,
    #[serde(default)]
    pub running_commands: usize,
    /// Messages that are still to be sent.
    pub undelivered: usize,
    /// Messages that a platform refused for good.
    pub set_aside: usize,
    /// What is wrong, such as a broken configuration or a full disk.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChannelHealth {
    pub channel: ChannelKind,
    /// The app or bot that it connects as.
    pub account: String,
    pub state: LinkState,
    /// Why it is not simply connected.
    pub cause: Option<String>,
    pub last_frame_at: Option<Timestamp>,
    pub last_event_at: Option<Timestamp>,
    /// The calls that count against the platform's quota.
    #[serde(default)]
    pub calls_this_month: u64,
    pub monthly_call_budget: Option<u64>,
}

impl ChannelHealth {
    pub fn describe_calls(&self) -> String {
        match self.monthly_call_budget {
            Some(budget) => text::server::calls_of_budget(self.calls_this_month, budget),
            None => text::server::calls(self.calls_this_month),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkState {
    /// The first attempt has not ended.
    Connecting,
    Connected,
    /// Connected, but it may miss some messages.
    Degraded,
    Reconnecting,
    /// The platform rejects the configuration. It is still tried now and then.
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentHealth {
    pub name: String,
    pub kind: Protocol,
    /// An agent has no process until it is first needed.
    pub pid: Option<u32>,
    pub running_turns: usize,
}
