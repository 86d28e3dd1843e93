//! Sends what a turn begins with: a prompt, a review, a compaction or a goal.

use std::path::Path;

use agentbot_model::FaultKind;
use serde::{Deserialize, Serialize};

use super::sandbox::{Approvals, Policy};
use super::threads::on_thread;
use super::{AppServer, Call, Link, Turn, Work, goals, skills};
use crate::Input;
use crate::rpc::{Error, Method, Part, Reply, methods, parts};

/// The turn's settings, which hold until they are replaced, with its input or on their own.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Configure<'a> {
    thread_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<Vec<Part<'a>>>,
    cwd: &'a Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'a str>,
    sandbox_policy: Option<&'a Policy>,
    #[serde(flatten)]
    approvals: Approvals,
}

impl<'a> Configure<'a> {
    fn new(thread_id: &'a str, input: Option<Vec<Part<'a>>>, turn: &'a Turn) -> Self {
        Self {
            thread_id,
            input,
            cwd: &turn.cwd,
            model: turn.settings.model.as_deref(),
            effort: turn.settings.reasoning_effort.as_deref(),
            sandbox_policy: turn.progress.sandbox.as_ref(),
            approvals: turn.settings.permission_mode.into(),
        }
    }
}

impl Method for Configure<'_> {
    fn name(&self) -> &'static str {
        if self.input.is_some() { "turn/start" } else { "thread/settings/update" }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StartReview<'a> {
    thread_id: &'a str,
    target: Target<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Target<'a> {
    UncommittedChanges,
    Custom { instructions: &'a str },
}

methods! {
    StartReview<'_> => "review/start",
}

#[derive(Deserialize)]
struct Accepted {
    /// A compaction names none.
    turn: Option<Identified>,
}

#[derive(Deserialize)]
struct Identified {
    id: String,
}

impl AppServer {
    /// Does nothing until the sandbox and any skill are known and the thread is open and idle: on a
    /// busy thread `turn/start` would steer a turn that is not ours.
    pub(super) fn send_input(&mut self, turn: &mut Turn, link: &mut Link) {
        let Some(id) = turn.session().filter(|id| !self.busy.contains_key(*id)).map(str::to_owned) else { return };
        let is_ready = turn.progress.is_open && turn.progress.sandbox.is_some() && !turn.progress.awaits_skills;
        let Some(thread) = self.loaded.get_mut(&id).filter(|_| is_ready) else { return };
        thread.model = turn.settings.model.clone().or(thread.model.take());
        thread.mode = thread.mode.max(Some(turn.settings.permission_mode));
        if matches!(turn.input, Some(Input::Again(_))) && thread.pursued.take() == Some(turn.id) {
            turn.input = Some(goals::RESUME);
        }
        let is_prompt = matches!(turn.input, Some(Input::Prompt(_) | Input::Again(_)));
        if is_prompt && skills::review(turn).is_none() {
            self.start(&id, turn, link);
        } else {
            // Only a prompt can carry settings.
            link.call(turn.id, Call::Configure, &Configure::new(&id, None, turn));
        }
        turn.progress.sandbox = None;
    }

    /// A thread is never wider than the turn allows, so an agent without this method is safe.
    pub(super) fn configured(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        match (reply.ok(), turn.session().map(str::to_owned)) {
            (Err(error), _) if !error.is_unsupported() => self.not_started(&error, turn, link),
            (_, Some(id)) => self.start(&id, turn, link),
            (_, None) => {}
        }
    }

    fn start(&mut self, thread_id: &str, turn: &mut Turn, link: &mut Link) {
        let Some(thread) = self.loaded.get_mut(thread_id) else {
            return turn.end(turn.progress.failure(), link);
        };
        let review = skills::review(turn).map(str::to_owned);
        let Some(input) = turn.take_input(thread.model.clone(), link) else { return };
        let (images, skill) = (std::mem::take(&mut turn.images), turn.progress.skill.take());
        thread.halted = false;
        match (input, review.as_deref()) {
            (Input::Goal { objective, budget }, _) => {
                thread.prompted = Some(turn.id);
                goals::pursue(thread_id, objective.as_deref(), budget, turn, link);
            }
            (Input::Compact, _) => {
                turn.progress.work = Work::Compaction;
                link.call(turn.id, Call::StartTurn, &on_thread("thread/compact/start", thread_id));
            }
            (_, Some(instructions)) => {
                turn.progress.work = Work::Review;
                let target =
                    if instructions.is_empty() { Target::UncommittedChanges } else { Target::Custom { instructions } };
                link.call(turn.id, Call::StartTurn, &StartReview { thread_id, target });
            }
            (Input::Again(_), None) if thread.prompted == Some(turn.id) => {
                link.call(turn.id, Call::StartTurn, &Configure::new(thread_id, Some(Vec::new()), turn));
            }
            (Input::Prompt(text) | Input::Again(text), None) => {
                let images = images.iter().map(Part::image_url);
                let input = parts(&text, images.chain(skill.iter().map(skills::Skill::part)));
                link.call(turn.id, Call::StartTurn, &Configure::new(thread_id, Some(input), turn));
            }
        }
    }

    pub(super) fn start_answered(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        match reply.parse::<Accepted>() {
            Ok(accepted) => turn.progress.id = turn.progress.id.take().or(accepted.turn.map(|turn| turn.id)),
            Err(error) => return self.not_started(&error, turn, link),
        }
        if turn.progress.work == Work::Review {
            super::mark(turn, link);
        }
    }

    pub(super) fn not_started(&mut self, error: &Error, turn: &mut Turn, link: &mut Link) {
        if error.message.contains("thread not found") {
            // Nothing was started, and the next attempt resumes the thread.
            self.loaded.retain(|id, _| Some(id.as_str()) != turn.session());
            turn.fail(FaultKind::SessionLost, error.cause(), link);
        } else {
            turn.fail(FaultKind::Other, error.cause(), link);
        }
    }
}
