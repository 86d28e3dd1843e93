//! Messages that join a running turn.

use agentbot_model::InboxId;
use serde::Serialize;

use super::{AppServer, Call, Link, Phase, Turn};
use crate::rpc::{Part, Reply, methods};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SteerTurn<'a> {
    thread_id: &'a str,
    expected_turn_id: &'a str,
    input: [Part<'a>; 1],
    client_user_message_id: String,
}

methods! {
    SteerTurn<'_> => "turn/steer",
}

fn client_id(prompt: InboxId) -> String {
    format!("agentbot-{prompt}")
}

pub fn send(turn: &mut Turn, link: &mut Link) {
    if turn.progress.phase != Phase::Running || turn.stopping {
        return;
    }
    for (prompt, text) in turn.take_unsent_steers() {
        let (Some(thread_id), Some(expected_turn_id)) = (turn.session(), &turn.progress.id) else { return };
        let input = [Part::Text { text: &text }];
        let steer = SteerTurn { thread_id, expected_turn_id, input, client_user_message_id: client_id(prompt) };
        link.call(turn.id, Call::Steer(prompt), &steer);
    }
}

/// Acceptance proves nothing: an accepted steer waits, and an interrupt discards it.
pub fn answered(prompt: InboxId, reply: Reply, turn: &mut Turn, link: &mut Link) {
    if reply.ok().is_err() {
        turn.steered(prompt, false, link);
    }
}

impl AppServer {
    /// A user's message has entered the thread: the turn's prompt, or a steer.
    pub(super) fn user_message(&mut self, shown_id: Option<&str>, turn: &mut Turn, link: &mut Link) {
        let Some(thread) = turn.session().and_then(|id| self.loaded.get_mut(id)) else { return };
        let is_first = thread.prompted.replace(turn.id) != Some(turn.id);
        // A server that does not echo our ids still shows the messages in the order of sending.
        let mut sent = turn.steers.iter().filter(|steer| steer.unsent.is_none()).map(|steer| steer.prompt);
        if let Some(prompt) = sent.find(|prompt| shown_id.map_or(!is_first, |id| id == client_id(*prompt))) {
            turn.steered(prompt, true, link);
        }
    }
}
