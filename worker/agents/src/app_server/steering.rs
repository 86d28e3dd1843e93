//! Messages that join a running turn.

use agentbot_model::InboxId;
use serde::{Deserialize, Serialize};

use super::{AppServer, Call, Link, Phase, Turn, Work, goals};
use crate::rpc::{Part, Reply, methods, parts};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SteerTurn<'a> {
    thread_id: &'a str,
    expected_turn_id: &'a str,
    input: Vec<Part<'a>>,
    client_user_message_id: String,
}

methods! {
    SteerTurn<'_> => "turn/steer",
}

#[derive(Serialize, Deserialize)]
pub struct Sent {
    prompt: InboxId,
    /// The agent's turn that it is for.
    to: String,
    /// Kept during a goal, whose next turn takes what comes too late for this one. Images are too large to keep.
    text: Option<String>,
}

fn client_id(prompt: InboxId) -> String {
    format!("agentbot-{prompt}")
}

pub fn send(turn: &mut Turn, link: &mut Link) {
    if turn.progress.phase != Phase::Running || turn.stopping {
        return;
    }
    for (prompt, text, images) in turn.take_unsent_steers() {
        if turn.progress.work != Work::Conversation {
            turn.steered(prompt, false, link);
            continue;
        }
        let (Some(thread_id), Some(expected_turn_id)) = (turn.session(), &turn.progress.id) else { return };
        let input = parts(&text, images.iter().map(Part::image_url));
        let steer = SteerTurn { thread_id, expected_turn_id, input, client_user_message_id: client_id(prompt) };
        let kept = (turn.progress.chain.is_some() && images.is_empty()).then(|| text.clone());
        let sent = Sent { prompt, to: expected_turn_id.clone(), text: kept };
        link.call(turn.id, Call::Steer(sent), &steer);
    }
}

/// Acceptance proves nothing: an accepted steer waits, and an interrupt discards it.
pub fn answered(Sent { prompt, to, text }: Sent, reply: Reply, turn: &mut Turn, link: &mut Link) {
    let Err(error) = reply.ok() else { return };
    let is_late = error.message.contains("active turn");
    match turn.steers.iter_mut().find(|steer| steer.prompt == prompt) {
        Some(steer) if is_late && text.is_some() => steer.unsent = text,
        _ => return turn.steered(prompt, false, link),
    }
    if turn.progress.id != Some(to) {
        send(turn, link);
    }
}

impl AppServer {
    /// A user's message has entered the thread: the turn's prompt, or a steer.
    pub(super) fn user_message(&mut self, shown_id: Option<&str>, turn: &mut Turn, link: &mut Link) {
        let thread = turn.session().and_then(|id| self.loaded.get_mut(id));
        // A review's message goes to a thread of its own.
        let Some(thread) = thread.filter(|_| turn.progress.work != Work::Review) else { return };
        let is_first = thread.prompted.replace(turn.id) != Some(turn.id);
        // A server that does not echo our ids still shows the messages in the order of sending.
        let mut sent = turn.steers.iter().filter(|steer| steer.unsent.is_none()).map(|steer| steer.prompt);
        if let Some(prompt) = sent.find(|prompt| shown_id.map_or(!is_first, |id| id == client_id(*prompt))) {
            turn.steered(prompt, true, link);
            goals::steered(turn, link);
        }
    }
}
