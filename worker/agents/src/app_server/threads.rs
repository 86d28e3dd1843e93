//! Opens a turn's thread and sends its prompt.

use std::path::Path;

use agentbot_model::FaultKind;
use agentbot_model::text::agent as text;
use serde::{Deserialize, Serialize};

use super::sandbox::{self, Approvals, Policy};
use super::{AppServer, Call, Link, Thread, Turn};
use crate::rpc::{Method, Part, Reply, methods};
use crate::{Input, Session, fault};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Open<'a> {
    #[serde(skip)]
    method: &'static str,
    #[serde(flatten)]
    earlier: Option<Earlier<'a>>,
    cwd: &'a Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_provider: Option<&'a str>,
    sandbox: &'static str,
    #[serde(flatten)]
    approvals: Approvals,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Earlier<'a> {
    thread_id: &'a str,
    /// A long history would come as one enormous line.
    exclude_turns: bool,
}

impl Method for Open<'_> {
    fn name(&self) -> &'static str {
        self.method
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Described {
    pub thread: ThreadInfo,
    model: Option<String>,
    model_provider: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    pub id: String,
    pub status: Option<ThreadStatus>,
    pub parent_thread_id: Option<String>,
}

#[derive(PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ThreadStatus {
    Active,
    Idle,
    SystemError,
    NotLoaded,
    #[serde(other)]
    Unknown,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StartTurn<'a> {
    thread_id: &'a str,
    input: Vec<Part<'a>>,
    cwd: &'a Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'a str>,
    sandbox_policy: Policy,
    #[serde(flatten)]
    approvals: Approvals,
}

methods! {
    StartTurn<'_> => "turn/start",
}

#[derive(Deserialize)]
struct TurnAccepted {
    turn: Identified,
}

#[derive(Deserialize)]
struct Identified {
    id: String,
}

impl AppServer {
    pub(super) fn open(&mut self, turn: &mut Turn, link: &mut Link) {
        let (method, earlier) = match &turn.session {
            Session::Resume(thread) if self.loaded.contains_key(thread) => return self.enter(turn, link),
            Session::New => ("thread/start", None),
            Session::Resume(thread) => ("thread/resume", Some(thread)),
            Session::Fork(thread) => ("thread/fork", Some(thread)),
        };
        let open = Open {
            method,
            earlier: earlier.map(|thread_id| Earlier { thread_id, exclude_turns: true }),
            cwd: &turn.cwd,
            model: turn.settings.model.as_deref(),
            model_provider: turn.settings.model_provider.as_deref(),
            sandbox: sandbox::AT_OPENING,
            approvals: turn.settings.permission_mode.into(),
        };
        link.call(turn.id, Call::Open, &open);
    }

    pub(super) fn opened(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let Described { thread, model, model_provider } = match reply.parse() {
            Ok(described) => described,
            Err(error) => {
                let cause = error.cause();
                let kind = match turn.session {
                    Session::New => fault::classify(&cause, None),
                    Session::Resume(_) | Session::Fork(_) => fault::classify_reopening(&cause),
                };
                return turn.fail(kind, cause, link);
            }
        };
        if thread.status == Some(ThreadStatus::Active) {
            self.busy.entry(thread.id.clone()).or_default();
        }
        self.sub_agents.remove(&thread.id);
        self.loaded.insert(thread.id.clone(), Thread { model, provider: model_provider, prompted: None });
        turn.session = Session::Resume(thread.id);
        self.enter(turn, link);
    }

    fn enter(&mut self, turn: &mut Turn, link: &mut Link) {
        let Some((id, thread)) = turn.session().and_then(|id| self.loaded.get_key_value(id)) else { return };
        if let (Some(has), Some(wanted)) = (&thread.provider, &turn.settings.model_provider)
            && has != wanted
        {
            return turn.fail(FaultKind::SessionLost, text::other_provider(has, wanted), link);
        }
        if self.busy.contains_key(id) {
            turn.notice(text::waiting_for_session(), link);
        }
        self.send_prompt(turn, link);
    }

    /// Does nothing until the sandbox is known and the thread is open and idle: on a busy thread
    /// `turn/start` would steer a turn that is not ours.
    pub(super) fn send_prompt(&mut self, turn: &mut Turn, link: &mut Link) {
        let Some(id) = turn.session().filter(|id| !self.busy.contains_key(*id)).map(str::to_owned) else { return };
        let Some(thread) = self.loaded.get_mut(&id) else { return };
        let Some(sandbox_policy) = turn.progress.sandbox.take() else { return };
        thread.model = turn.settings.model.clone().or(thread.model.take());
        let Some(input) = turn.take_input(thread.model.clone(), link) else { return };
        let start = StartTurn {
            thread_id: &id,
            input: match &input {
                Input::Again(_) if thread.prompted == Some(turn.id) => Vec::new(),
                Input::Prompt(text) | Input::Again(text) => vec![Part::Text { text }],
                Input::Compact | Input::Goal { .. } => Vec::new(),
            },
            cwd: &turn.cwd,
            model: turn.settings.model.as_deref(),
            effort: turn.settings.reasoning_effort.as_deref(),
            sandbox_policy,
            approvals: turn.settings.permission_mode.into(),
        };
        link.call(turn.id, Call::StartTurn, &start);
    }

    pub(super) fn prompt_answered(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        match reply.parse::<TurnAccepted>() {
            Ok(accepted) => drop(turn.progress.id.get_or_insert(accepted.turn.id)),
            Err(error) if error.message.contains("thread not found") => {
                // Nothing was started, and the next attempt resumes the thread.
                self.loaded.retain(|id, _| Some(id.as_str()) != turn.session());
                turn.fail(FaultKind::SessionLost, error.cause(), link);
            }
            Err(error) => turn.fail(FaultKind::Other, error.cause(), link),
        }
    }

    /// The agent has unloaded a thread.
    pub(super) fn closed(&mut self, thread: &str, turn: Option<&mut Turn>, link: &mut Link) {
        let was_loaded = self.loaded.remove(thread).is_some();
        self.busy.remove(thread);
        self.sub_agents.remove(thread);
        match turn {
            Some(turn) if turn.is_sent() && turn.session() == Some(thread) => {
                self.finish(turn.progress.failure(), turn, link);
            }
            Some(turn) if turn.is_sent() => self.press_stop(turn, link),
            Some(turn) if was_loaded => self.open(turn, link),
            _ => {}
        }
    }
}
