//! How a turn ends: by itself, by an interrupt, or without a word.

use std::collections::BTreeSet;

use agentbot_model::{Outcome, Role};
use serde::Serialize;

use super::threads::{Described, ThreadStatus};
use super::{AppServer, Call, Link, Phase, Turn, items};
use crate::Report;
use crate::rpc::{Reply, methods};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Interrupt<'a> {
    thread_id: &'a str,
    turn_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Clean<'a> {
    thread_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReadThread<'a> {
    thread_id: &'a str,
}

methods! {
    Interrupt<'_> => "turn/interrupt",
    Clean<'_> => "thread/backgroundTerminals/clean",
    ReadThread<'_> => "thread/read",
}

pub fn probe(turn: &Turn, link: &mut Link) {
    if let (Phase::Running, Some(thread_id)) = (&turn.progress.phase, turn.session()) {
        link.call(turn.id, Call::Probe, &ReadThread { thread_id });
    }
}

impl AppServer {
    /// The agent's own turn is over.
    pub(super) fn finish(&mut self, outcome: Outcome, turn: &mut Turn, link: &mut Link) {
        if !matches!(turn.progress.phase, Phase::Starting | Phase::Running) {
            return;
        }
        for key in std::mem::take(&mut turn.progress.unfinished) {
            items::abandon_message(&key, turn, link);
        }
        // Without a role, a sub-agent's call that came after the answer would hide it.
        if let Some(closing) = turn.progress.closing.take().filter(|last| turn.progress.delegated && !last.has_role) {
            turn.emit(items::recast(closing.item, Role::Answer), link);
        }
        if turn.stopping || outcome == Outcome::Stopped {
            turn.stopping = true;
            turn.progress.phase = Phase::Stopped;
            turn.cancel_asks(link);
            self.press_stop(turn, link);
        } else {
            self.end(outcome, turn, link);
        }
    }

    /// Takes the next step in stopping a turn, if it is to stop: interrupts whatever runs for it,
    /// and when nothing does, ends its commands, which an interrupt leaves running.
    pub(super) fn press_stop(&mut self, turn: &mut Turn, link: &mut Link) {
        if !turn.stopping {
            return;
        }
        let threads = self.family(turn);
        let mut any_runs = false;
        for thread_id in &threads {
            let Some(Some(turn_id)) = self.busy.get(thread_id) else { continue };
            any_runs = true;
            if turn.progress.interrupted.insert(turn_id.clone()) {
                link.send(&Interrupt { thread_id, turn_id });
            }
        }
        if turn.progress.phase == Phase::Stopped && !any_runs {
            for thread_id in &threads {
                link.call(turn.id, Call::Clean(thread_id.clone()), &Clean { thread_id });
            }
            turn.progress.phase = Phase::Cleaning(threads);
        }
    }

    /// An error counts too: the agent then has no such method, or no such thread any more.
    pub(super) fn cleaned(&mut self, thread: &str, turn: &mut Turn, link: &mut Link) {
        if let Phase::Cleaning(threads) = &mut turn.progress.phase {
            threads.remove(thread);
            if threads.is_empty() {
                self.end(Outcome::Stopped, turn, link);
            }
        }
    }

    pub(super) fn probed(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let Ok(Described { thread, .. }) = reply.parse() else { return };
        let outcome = match thread.status {
            Some(ThreadStatus::Idle | ThreadStatus::NotLoaded) if turn.progress.fault.is_none() => Outcome::Completed,
            Some(ThreadStatus::Idle | ThreadStatus::NotLoaded | ThreadStatus::SystemError) => turn.progress.failure(),
            Some(ThreadStatus::Active) if turn.progress.closing.is_some() => {
                return turn.report(Report::Settling, link);
            }
            Some(ThreadStatus::Active | ThreadStatus::Unknown) | None => return,
        };
        self.busy.remove(&thread.id);
        self.finish(outcome, turn, link);
    }

    /// The turn's thread and those of its sub-agents.
    fn family(&self, turn: &Turn) -> BTreeSet<String> {
        let sub_agents = self.sub_agents.iter().filter(|(_, root)| Some(root.as_str()) == turn.session());
        sub_agents.map(|(thread, _)| thread.as_str()).chain(turn.session()).map(str::to_owned).collect()
    }

    fn end(&mut self, outcome: Outcome, turn: &mut Turn, link: &mut Link) {
        self.sub_agents.retain(|thread, root| Some(root.as_str()) != turn.session() || self.busy.contains_key(thread));
        turn.end(outcome, link);
    }
}
