//! Opens a turn's thread.

use std::path::Path;

use agentbot_model::text::agent as text;
use agentbot_model::{FaultKind, GoalStatus, Settings};
use serde::{Deserialize, Serialize};

use super::goals::{self, GoalHeld, SetGoal};
use super::sandbox::{self, Approvals};
use super::{AppServer, Call, Link, Thread, Turn};
use crate::rpc::{Method, Reply, methods};
use crate::{Input, Report, Session, fault};

/// A request whose only parameter is a thread.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OnThread<'a> {
    #[serde(skip)]
    method: &'static str,
    thread_id: &'a str,
}

pub fn on_thread<'a>(method: &'static str, thread_id: &'a str) -> OnThread<'a> {
    OnThread { method, thread_id }
}

impl Method for OnThread<'_> {
    fn name(&self) -> &'static str {
        self.method
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Open<'a> {
    #[serde(skip)]
    method: &'static str,
    #[serde(flatten)]
    earlier: Option<Earlier<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_turn_id: Option<&'a str>,
    cwd: &'a Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_provider: Option<&'a str>,
    sandbox: &'static str,
    #[serde(flatten)]
    approvals: Approvals,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<Overrides<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Earlier<'a> {
    thread_id: &'a str,
    /// A long history would come as one enormous line.
    exclude_turns: bool,
}

/// Keys of `config.toml`, for this thread only. A dotted key leaves the rest of its table as it is.
#[derive(Serialize)]
#[serde(untagged)]
enum Overrides<'a> {
    Working {
        #[serde(rename = "shell_environment_policy.set.AGENT_BOT_SPOOL")]
        spool: &'a Path,
        #[serde(rename = "features.default_mode_request_user_input")]
        questions: bool,
        /// Or every thread would begin with a warning about the line above.
        suppress_unstable_features_warning: bool,
    },
    Held {
        #[serde(rename = "features.goals")]
        goals: bool,
    },
}

impl<'a> Open<'a> {
    pub fn new(session: &'a Session, cwd: &'a Path, settings: &'a Settings) -> Self {
        let (method, earlier) = match session {
            Session::New => ("thread/start", None),
            Session::Resume(thread) => ("thread/resume", Some(thread)),
            Session::Fork(thread) => ("thread/fork", Some(thread)),
        };
        Self {
            method,
            earlier: earlier.map(|thread_id| Earlier { thread_id, exclude_turns: true }),
            last_turn_id: None,
            cwd,
            model: settings.model.as_deref(),
            model_provider: settings.model_provider.as_deref(),
            sandbox: sandbox::AT_OPENING,
            approvals: settings.permission_mode.into(),
            config: None,
        }
    }
}

impl Method for Open<'_> {
    fn name(&self) -> &'static str {
        self.method
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetName<'a> {
    pub thread_id: &'a str,
    pub name: &'a str,
}

methods! {
    SetName<'_> => "thread/name/set",
}

#[derive(Deserialize)]
pub struct Described {
    pub thread: ThreadInfo,
    pub model: Option<String>,
    #[serde(rename = "modelProvider")]
    provider: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    pub id: String,
    name: Option<String>,
    pub status: Option<ThreadStatus>,
    pub parent_thread_id: Option<String>,
    pub model_provider: Option<String>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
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

/// Why a thread is being opened.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Work,
    /// To pause its goal. With goals switched off it starts no turn, and the opening fails if
    /// another program is at work on that goal, which is then left alone.
    Hold,
}

impl Thread {
    /// A thread takes its spool only as it opens. And a terminal that an earlier turn left open
    /// keeps that turn's sandbox and can be typed into, unless the thread is opened anew.
    fn suits(&self, turn: &Turn) -> bool {
        self.spool.as_ref() == Some(&turn.spool) && self.mode <= Some(turn.settings.permission_mode)
    }
}

impl AppServer {
    pub(super) fn open(&mut self, turn: &mut Turn, link: &mut Link) {
        match turn.session() {
            Some(id) if self.loaded.get(id).is_some_and(|thread| thread.suits(turn)) => self.enter(turn, link),
            // Resuming a thread sets its active goal going, with none of the turn's settings.
            Some(id) => link.call(turn.id, Call::CheckGoal, &on_thread("thread/goal/get", id)),
            None => self.load(Purpose::Work, turn, link),
        }
    }

    /// An error means that there are no goals or no such thread, which the opening will tell.
    pub(super) fn goal_checked(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let goal = reply.parse::<GoalHeld>().ok().and_then(|held| held.goal);
        let is_active = goal.is_some_and(|goal| goal.status == GoalStatus::Active);
        self.load(if is_active { Purpose::Hold } else { Purpose::Work }, turn, link);
    }

    pub(super) fn goal_held(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let goal = match reply.parse::<GoalHeld>() {
            Ok(held) => held.goal,
            Err(error) => return turn.fail(FaultKind::Other, text::goal_not_paused(error.cause()), link),
        };
        match turn.input {
            Some(Input::Again(_)) => turn.input = Some(goals::RESUME),
            Some(Input::Prompt(_) | Input::Compact) => {
                turn.report(Report::Goal(goal), link);
                turn.notice(text::goal_left_active(), link);
            }
            Some(Input::Goal { .. }) | None => {}
        }
        self.load(Purpose::Work, turn, link);
    }

    fn load(&mut self, purpose: Purpose, turn: &Turn, link: &mut Link) {
        if let Some(id) = turn.session() {
            // A thread that we still listen to ignores what a resume says.
            link.send(&on_thread("thread/unsubscribe", id));
            self.loaded.entry(id.to_owned()).and_modify(|thread| thread.spool = None);
        }
        let config = Some(match purpose {
            Purpose::Work => {
                Overrides::Working { spool: &turn.spool, questions: true, suppress_unstable_features_warning: true }
            }
            Purpose::Hold => Overrides::Held { goals: false },
        });
        link.call(
            turn.id,
            Call::Open(purpose),
            &Open { config, ..Open::new(&turn.session, &turn.cwd, &turn.settings) },
        );
    }

    pub(super) fn opened(&mut self, purpose: Purpose, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let Described { thread: info, model, provider } = match reply.parse() {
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
        if purpose == Purpose::Hold {
            return link.call(turn.id, Call::HoldGoal, &SetGoal::pause(&info.id));
        }
        let thread = self.loaded.entry(info.id.clone()).or_default();
        (thread.model, thread.provider, thread.name) = (model, provider, info.name);
        // A busy thread stays as it was, and so is opened again for the next turn.
        if info.status == Some(ThreadStatus::Active) {
            self.busy.entry(info.id.clone()).or_default();
        } else {
            (thread.spool, thread.mode) = (Some(turn.spool.clone()), None);
        }
        self.sub_agents.remove(&info.id);
        turn.session = Session::Resume(info.id);
        self.enter(turn, link);
    }

    fn enter(&mut self, turn: &mut Turn, link: &mut Link) {
        let Some(id) = turn.session().map(str::to_owned) else { return };
        let Some(thread) = self.loaded.get_mut(&id) else { return };
        if let (Some(has), Some(wanted)) = (&thread.provider, &turn.settings.model_provider)
            && has != wanted
        {
            return turn.fail(FaultKind::SessionLost, text::other_provider(has, wanted), link);
        }
        if let Some(name) = turn.title.take().filter(|title| thread.name.as_ref() != Some(title)) {
            link.send(&SetName { thread_id: &id, name: &name });
            thread.name = Some(name);
        }
        if self.busy.contains_key(&id) && !thread.halted {
            turn.notice(text::waiting_for_session(), link);
        }
        turn.progress.is_open = true;
        self.send_input(turn, link);
    }

    /// The agent has unloaded a thread.
    pub(super) fn closed(&mut self, thread: &str, turn: Option<&mut Turn>, link: &mut Link) {
        self.loaded.remove(thread);
        self.busy.remove(thread);
        self.sub_agents.remove(thread);
        match turn {
            Some(turn) if turn.is_sent() && turn.session() == Some(thread) => {
                self.finish(turn.progress.failure(), turn, link);
            }
            Some(turn) if turn.is_sent() => self.press_stop(turn, link),
            Some(turn) if turn.progress.is_open && turn.session() == Some(thread) => {
                turn.progress.is_open = false;
                self.open(turn, link);
            }
            _ => {}
        }
    }
}
