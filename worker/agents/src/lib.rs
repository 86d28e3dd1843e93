//! The app-server and ACP protocols as state machines with no I/O.

mod acp;
mod app_server;
mod approvals;
mod fault;
mod files;
mod form;
mod items;
mod machine;
mod orders;
mod questions;
mod rpc;
mod shell;
#[cfg(test)]
mod tests;
mod turn;

use agentbot_model::Protocol;
use serde::{Deserialize, Serialize};

use crate::machine::Machine;
pub use crate::orders::*;
use crate::rpc::Incoming;

/// Everything that agentbot knows about one agent process. A driver that is serialised and read
/// back carries on where it was.
#[derive(Serialize, Deserialize)]
pub struct Driver(Speaking);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Speaking {
    AppServer(Machine<app_server::AppServer>),
    Acp(Machine<acp::Acp>),
}

impl Driver {
    /// Begins the handshake with a process that was just started.
    pub fn start(protocol: Protocol, out: &mut Output) -> Self {
        Self(match protocol {
            Protocol::AppServer => Speaking::AppServer(Machine::start(out)),
            Protocol::Acp => Speaking::Acp(Machine::start(out)),
        })
    }

    pub fn order(&mut self, order: Order, out: &mut Output) {
        match &mut self.0 {
            Speaking::AppServer(machine) => machine.order(order, out),
            Speaking::Acp(machine) => machine.order(order, out),
        }
    }

    /// Takes one line of the agent's output.
    pub fn receive(&mut self, line: &[u8], out: &mut Output) {
        self.take(Incoming::parse(line), out);
    }

    /// Takes the beginning of a line that was too long to keep.
    pub fn receive_too_long(&mut self, head: &[u8], out: &mut Output) {
        self.take(Incoming::parse_head(head), out);
    }

    /// Whether `initialize` was answered and accepted.
    pub fn is_ready(&self) -> bool {
        match &self.0 {
            Speaking::AppServer(machine) => machine.is_ready(),
            Speaking::Acp(machine) => machine.is_ready(),
        }
    }

    fn take(&mut self, incoming: Option<Incoming>, out: &mut Output) {
        match (incoming, &mut self.0) {
            (Some(incoming), Speaking::AppServer(machine)) => machine.receive(incoming, out),
            (Some(incoming), Speaking::Acp(machine)) => machine.receive(incoming, out),
            (None, _) => tracing::debug!("ignored a line from the agent that is not JSON-RPC"),
        }
    }
}
