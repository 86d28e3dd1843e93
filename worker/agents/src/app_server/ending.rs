//! How a turn ends: by itself, by an interrupt, or without a word.

use std::collections::BTreeSet;

use agentbot_model::{Outcome, Role};
use serde::{Deserialize, Serialize};

use super::threads::{Described, ThreadStatus, on_thread};
use super::{AppServer, Call, Link, Phase, Turn, goals, items};
use crate::Report;
use crate::rpc::{Reply, methods};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Interrupt<'a> {
    thread_id: &'a str,
    turn_id: &'a str,
}

#[derive(Deserialize)]
struct Commands {
    data: Vec<Command>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Command {
    process_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Terminate<'a> {
    thread_id: &'a str,
    process_id: &'a str,
}

methods! {
    Interrupt<'_> => "turn/interrupt",
    Terminate<'_> => "thread/backgroundTerminals/terminate",
}

pub fn interrupt(thread_id: &str, turn_id: &str, link: &mut Link) {
    link.send(&Interrupt { thread_id, turn_id });
}

pub fn probe(turn: &Turn, link: &mut Link) {
    if let (Phase::Running | Phase::Between { .. }, Some(id)) = (&turn.progress.phase, turn.session()) {
        link.call(turn.id, Call::Probe(turn.progress.id.clone()), &on_thread("thread/read", id));
    }
}

impl AppServer {
    /// The agent's own turn is over.
    pub(super) fn finish(&mut self, outcome: Outcome, turn: &mut Turn, link: &mut Link) {
        if matches!(turn.progress.phase, Phase::Stopped | Phase::Cleaning(_)) {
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
            goals::pause(turn, link);
            self.press_stop(turn, link);
        } else {
            self.after_turn(outcome, turn, link);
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
                interrupt(thread_id, turn_id, link);
            }
        }
        if turn.progress.phase == Phase::Stopped && !any_runs {
            for thread_id in &threads {
                let list = on_thread("thread/backgroundTerminals/list", thread_id);
                link.call(turn.id, Call::ListCommands(thread_id.clone()), &list);
            }
            turn.progress.phase = Phase::Cleaning(threads.len());
        }
    }

    /// `clean` answers before its commands are gone and `terminate` after, so `clean` only takes
    /// what the list leaves out.
    pub(super) fn commands_listed(&mut self, thread_id: &str, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let commands = reply.parse::<Commands>().map(|list| list.data).unwrap_or_default();
        for Command { process_id } in &commands {
            link.call(turn.id, Call::EndCommands, &Terminate { thread_id, process_id });
        }
        link.call(turn.id, Call::EndCommands, &on_thread("thread/backgroundTerminals/clean", thread_id));
        self.cleaned(commands.len() + 1, turn, link);
    }

    /// Counts one answer, which led to `more` calls. An error counts too: the agent then has no
    /// such method, thread or command.
    pub(super) fn cleaned(&mut self, more: usize, turn: &mut Turn, link: &mut Link) {
        if let Phase::Cleaning(unanswered) = &mut turn.progress.phase {
            *unanswered = (*unanswered + more).saturating_sub(1);
            if *unanswered == 0 {
                self.end(Outcome::Stopped, turn, link);
            }
        }
    }

    pub(super) fn probed(&mut self, id: Option<String>, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let (Ok(Described { thread, .. }), true) = (reply.parse(), id == turn.progress.id) else { return };
        // The thread is idle for a moment between any two turns of a goal, so it is asked twice.
        if let Phase::Between { probed } = &mut turn.progress.phase {
            return match std::mem::replace(probed, true) {
                true if thread.status != Some(ThreadStatus::Active) => self.halt(Outcome::Completed, turn, link),
                _ => turn.report(Report::Settling, link),
            };
        }
        let outcome = match thread.status {
            _ if turn.progress.phase != Phase::Running => return,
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

    pub(super) fn end(&mut self, outcome: Outcome, turn: &mut Turn, link: &mut Link) {
        self.close_chain(turn, link);
        self.sub_agents.retain(|thread, root| Some(root.as_str()) != turn.session() || self.busy.contains_key(thread));
        turn.end(outcome, link);
    }
}
