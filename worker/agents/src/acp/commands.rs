//! The agent's own commands, and the one among them that compacts a conversation.

use agentbot_model::text::agent as text;
use agentbot_model::{FaultKind, NativeCommand};
use serde::{Deserialize, Serialize};

use super::{Acp, Link, Turn, Turns};
use crate::Report;
use crate::rpc::Maybe;

const COMPACTING: [&str; 2] = ["compact", "compress"];

#[derive(Deserialize)]
pub struct Command {
    name: String,
    #[serde(default)]
    description: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compaction {
    /// An agent names its commands only after it has opened a session.
    Unknown,
    Missing,
    Command(String),
}

impl Compaction {
    /// opencode obeys `/compact` and does not advertise it.
    pub fn of(agent: &str) -> Self {
        if agent.eq_ignore_ascii_case("opencode") { Self::Command("/compact".to_owned()) } else { Self::Unknown }
    }
}

impl Acp {
    pub(super) fn take_commands(&mut self, commands: Vec<Maybe<Command>>, turns: &mut Turns, link: &mut Link) {
        let commands = Vec::from_iter(commands.into_iter().filter_map(Maybe::known).map(|command| NativeCommand {
            name: command.name.trim_start_matches('/').to_owned(),
            description: command.description,
        }));
        match COMPACTING.iter().find(|name| commands.iter().any(|command| command.name == **name)) {
            Some(name) => self.compaction = Compaction::Command(format!("/{name}")),
            None if matches!(self.compaction, Compaction::Unknown) => self.compaction = Compaction::Missing,
            None => {}
        }
        link.out.commands = Some(commands);
        for turn in turns.all().filter(|turn| turn.progress.awaits_commands) {
            self.send_prompt(turn, link);
        }
    }

    /// The prompt that compacts. Without one the turn fails, or waits to hear of the commands
    /// until it is probed.
    pub(super) fn compacting_prompt(&self, turn: &mut Turn, link: &mut Link) -> Option<String> {
        turn.progress.awaits_commands = matches!(self.compaction, Compaction::Unknown);
        match &self.compaction {
            Compaction::Command(prompt) => return Some(prompt.clone()),
            Compaction::Unknown => turn.report(Report::Settling, link),
            Compaction::Missing => give_up(turn, link),
        }
        None
    }
}

pub fn give_up(turn: &mut Turn, link: &mut Link) {
    turn.fail(FaultKind::Other, text::cannot_compact(), link);
}
