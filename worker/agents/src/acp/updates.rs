//! `session/update` as events.

use agent_client_protocol_schema::v1::{ContentBlock, PlanEntryStatus, ToolCallUpdate};
use agentbot_model::{Change, PlanStatus, PlanStep, TurnEvent};
use serde::{Deserialize, Serialize};

use super::commands::Command;
use super::settings::Offer;
use super::{Acp, Link, Turn, Turns, tools};
use crate::items::fresh_name;
use crate::rpc::Maybe;
use crate::{Report, fault};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    session_id: String,
    update: Update,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Update {
    AgentMessageChunk(Chunk),
    AgentThoughtChunk(Chunk),
    ToolCall(ToolCallUpdate),
    #[serde(rename = "tool_call_update")]
    ToolChanged(ToolCallUpdate),
    Plan {
        entries: Vec<PlanEntry>,
    },
    #[serde(rename = "usage_update")]
    Usage {
        used: u64,
        size: Option<u64>,
    },
    Notice {
        title: String,
        description: Option<String>,
    },
    #[serde(rename = "current_mode_update")]
    Mode {
        #[serde(alias = "modeId")]
        current_mode_id: String,
    },
    #[serde(rename = "config_option_update")]
    Options(Offer),
    #[serde(rename = "available_commands_update")]
    Commands {
        available_commands: Vec<Maybe<Command>>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk {
    content: ContentBlock,
    message_id: Option<String>,
}

#[derive(Deserialize)]
struct PlanEntry {
    content: String,
    status: Maybe<PlanEntryStatus>,
}

/// A run of chunks that make one item.
#[derive(Serialize, Deserialize)]
pub struct Stream {
    item: String,
    voice: Voice,
    /// The agent's id for the message, if it gives one.
    message: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Voice {
    Message,
    Thought,
}

impl Acp {
    pub(super) fn take_update(&mut self, notification: Notification, turns: &mut Turns, link: &mut Link) -> Option<()> {
        let Notification { session_id, update } = notification;
        if let Update::Commands { available_commands } = update {
            self.take_commands(available_commands, turns, link);
            return Some(());
        }
        let turn = turns.in_session(&session_id);
        let knobs = &mut self.loaded.get_mut(&session_id)?.knobs;
        match (update, turn) {
            (Update::Mode { current_mode_id }, _) => knobs.mode_changed(current_mode_id),
            (Update::Options(offer), turn) => knobs.learn(offer, turn.map(|turn| &turn.settings), &mut self.models),
            (update, turn) => show(update, turn.filter(|turn| turn.is_sent())?, link),
        }
        Some(())
    }
}

fn show(update: Update, turn: &mut Turn, link: &mut Link) {
    match update {
        // An image in a tool's result is not sent on: it may be a protected file that the agent has read.
        Update::AgentMessageChunk(Chunk { content: ContentBlock::Image(image), .. }) => {
            turn.report(Report::Drew { base64: Some(image.data), saved: None }, link);
        }
        Update::AgentMessageChunk(chunk) => add_chunk(Voice::Message, chunk, turn, link),
        Update::AgentThoughtChunk(chunk) => add_chunk(Voice::Thought, chunk, turn, link),
        Update::ToolCall(call) => drop(tools::announced(call, turn, link)),
        Update::ToolChanged(call) => tools::changed(call, turn, link),
        Update::Plan { entries } => turn.emit(TurnEvent::Plan(entries.into_iter().map(plan_step).collect()), link),
        Update::Usage { used, size } => turn.emit(TurnEvent::Context { used, size: size.filter(|n| *n > 0) }, link),
        Update::Notice { title, description } => turn.notice(fault::cause(&title, description.as_deref()), link),
        Update::Mode { .. } | Update::Options(_) | Update::Commands { .. } => {}
    }
}

fn plan_step(entry: PlanEntry) -> PlanStep {
    let status = match entry.status.known() {
        Some(PlanEntryStatus::Completed) => PlanStatus::Done,
        Some(PlanEntryStatus::InProgress) => PlanStatus::Running,
        _ => PlanStatus::Pending,
    };
    PlanStep { text: entry.content, status }
}

/// A new item begins after a tool call, and where the voice or the agent's message id changes.
fn add_chunk(voice: Voice, Chunk { content, message_id }: Chunk, turn: &mut Turn, link: &mut Link) {
    let Some(text) = text_of(content).filter(|text| !text.is_empty()) else { return };
    let goes_on = |stream: &Stream| stream.voice == voice && (message_id.is_none() || message_id == stream.message);
    let stream = match turn.progress.stream.take().filter(goes_on) {
        Some(stream) => stream,
        None => Stream { item: fresh_name("text", link), voice, message: message_id },
    };
    let (item, change) = (stream.item.clone(), Change::Append(text));
    turn.progress.stream = Some(stream);
    let event = match voice {
        Voice::Message => TurnEvent::Message { item, change, role: None },
        Voice::Thought => TurnEvent::Reasoning { item, change },
    };
    turn.emit(event, link);
}

pub fn text_of(content: ContentBlock) -> Option<String> {
    match content {
        ContentBlock::Text(text) => Some(text.text),
        ContentBlock::ResourceLink(link) => Some(link.uri),
        _ => None,
    }
}
