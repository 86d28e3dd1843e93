//! Codex's app-server protocol, which TraeX speaks too.

mod approvals;
mod choices;
mod ending;
mod failure;
mod goals;
mod handshake;
mod history;
mod inputs;
mod items;
mod notifications;
mod queries;
mod sandbox;
mod skills;
mod steering;
mod threads;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use agentbot_model::{Fault, Outcome, PermissionMode, Query, StepId, TurnId};
use serde::{Deserialize, Serialize};

use crate::machine::{self, Dialect};
use crate::rpc::{self, Body, Id, Method, Refusal, Reply};
use crate::{Report, turn};

type Turn = turn::Turn<Progress>;
type Turns = machine::Turns<Progress>;
type Link<'a> = rpc::Link<'a, Call>;

#[derive(Default, Serialize, Deserialize)]
pub struct AppServer {
    /// The threads that we have opened in this process.
    loaded: BTreeMap<String, Thread>,
    /// Each busy thread, ours or not, and the id of its turn if that is known.
    busy: BTreeMap<String, Option<String>>,
    /// Each sub-agent's thread, and the thread of ours that it descends from.
    sub_agents: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Thread {
    model: Option<String>,
    provider: Option<String>,
    name: Option<String>,
    /// The one that its commands are told of, if that is certain.
    spool: Option<PathBuf>,
    /// The widest in which it has worked since it was opened.
    mode: Option<PermissionMode>,
    /// The last turn whose prompt the thread is known to hold.
    prompted: Option<TurnId>,
    /// A turn that failed on the way to the goal, and takes it up again if it is retried.
    pursued: Option<TurnId>,
    /// Its goal has stopped, perhaps too late to keep one more of the agent's turns from starting.
    halted: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Query(StepId, Box<queries::Inquiry>),
    ReadConfig,
    ListSkills,
    CheckGoal,
    HoldGoal,
    Open(threads::Purpose),
    Configure,
    StartTurn,
    StartGoal,
    PauseGoal,
    Steer(steering::Sent),
    /// During or after this one of the agent's turns.
    Probe(Option<String>),
    /// Of this thread.
    ListCommands(String),
    EndCommands,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Known before the input is sent.
    sandbox: Option<sandbox::Policy>,
    /// Whether the thread is open as this turn needs it.
    is_open: bool,
    awaits_skills: bool,
    /// The one that the prompt names.
    skill: Option<skills::Skill>,
    work: Work,
    chain: Option<goals::Chain>,
    /// The agent's id for the turn, or for the latest turn of a goal.
    id: Option<String>,
    phase: Phase,
    /// The agent's ids for messages that have begun and not completed.
    unfinished: BTreeSet<String>,
    /// The last item, if it is a message that may be the answer.
    closing: Option<Closing>,
    /// Whether a sub-agent's calls are among the turn's.
    delegated: bool,
    retries: u32,
    /// The last error that the agent does not retry.
    fault: Option<Fault>,
    /// The agent's turns that were told to stop.
    interrupted: BTreeSet<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Work {
    /// The only kind that can be steered.
    #[default]
    Conversation,
    Compaction,
    /// Its `turn/started` has an id of its own, good only for interrupting it.
    Review,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    /// Until `turn/started`, before which the agent can be neither steered nor interrupted.
    #[default]
    Starting,
    Running,
    /// The goal is active, and its next turn is due. `probed` once the thread was found idle.
    Between {
        probed: bool,
    },
    /// The turn ends so as soon as its goal is paused.
    Halting(Outcome),
    /// The agent's turn was stopped, and its sub-agents are yet to stop.
    Stopped,
    /// Its commands are being ended, and this many calls for that are unanswered.
    Cleaning(usize),
}

#[derive(Clone, Serialize, Deserialize)]
struct Closing {
    item: String,
    has_role: bool,
}

impl Progress {
    /// A probe may have found the agent's turn over already.
    fn awaits_end_of(&self, id: &str) -> bool {
        self.id.as_deref() == Some(id) && matches!(self.phase, Phase::Starting | Phase::Running)
    }
}

fn mark(turn: &Turn, link: &mut Link) {
    if let Some(id) = &turn.progress.id {
        turn.report(Report::Marked(id.clone()), link);
    }
}

impl AppServer {
    /// The turn that a thread works for, as its own or as a sub-agent's.
    fn owner<'a>(&self, thread: &str, turns: &'a mut Turns) -> Option<&'a mut Turn> {
        turns.in_session(self.sub_agents.get(thread).map_or(thread, String::as_str))
    }

    /// Finds the turn that a message about the agent's turn `id` concerns.
    fn route<'a>(&self, thread: &str, id: Option<&str>, turns: &'a mut Turns) -> Option<(&'a mut Turn, Source)> {
        let turn = self.owner(thread, turns).filter(|turn| turn.is_sent())?;
        if turn.session() != Some(thread) {
            return Some((turn, Source::SubAgent(thread.to_owned())));
        }
        id.is_none_or(|id| turn.progress.id.as_deref() == Some(id)).then_some((turn, Source::Own))
    }
}

#[derive(PartialEq)]
enum Source {
    Own,
    SubAgent(String),
}

impl Source {
    /// Tells apart items of the same id in different threads.
    fn key(&self, item: &str) -> String {
        match self {
            Self::Own => item.to_owned(),
            Self::SubAgent(thread) => format!("{thread}/{item}"),
        }
    }
}

impl Dialect for AppServer {
    type Call = Call;
    type Progress = Progress;

    fn greeting() -> impl Method {
        handshake::greeting()
    }

    fn greeted(reply: Reply, link: &mut Link) -> Result<Self, String> {
        handshake::greeted(reply, link).map(|()| Self::default())
    }

    fn begin(&mut self, turn: &mut Turn, link: &mut Link) {
        sandbox::choose(turn, link);
        self.list_skills(turn, link);
        self.open(turn, link);
    }

    fn steer(&mut self, turn: &mut Turn, link: &mut Link) {
        steering::send(turn, link);
    }

    fn interrupt(&mut self, turn: &mut Turn, link: &mut Link) {
        goals::pause(turn, link);
        match turn.progress.phase {
            Phase::Between { .. } => self.finish(Outcome::Stopped, turn, link),
            _ => self.press_stop(turn, link),
        }
    }

    fn probe(&mut self, turn: &mut Turn, link: &mut Link) {
        ending::probe(turn, link);
    }

    fn query(&mut self, step: StepId, query: Query, turns: &mut Turns, link: &mut Link) {
        self.inquire(step, query, turns, link);
    }

    fn outlives_turn(_: &Call) -> bool {
        false
    }

    fn answered(&mut self, call: Call, reply: Reply, turn: Option<&mut Turn>, link: &mut Link) {
        match (call, turn) {
            (Call::Query(step, inquiry), _) => self.query_answered(step, *inquiry, reply, link),
            (Call::ListSkills, turn) => self.skills_listed(reply, turn, link),
            (Call::ReadConfig, Some(turn)) => {
                sandbox::config_read(reply, turn, link);
                self.send_input(turn, link);
            }
            (Call::CheckGoal, Some(turn)) => self.goal_checked(reply, turn, link),
            (Call::HoldGoal, Some(turn)) => self.goal_held(reply, turn, link),
            (Call::Open(purpose), Some(turn)) => self.opened(purpose, reply, turn, link),
            (Call::Configure, Some(turn)) => self.configured(reply, turn, link),
            (Call::StartTurn, Some(turn)) => self.start_answered(reply, turn, link),
            (Call::StartGoal, Some(turn)) => self.goal_started(reply, turn, link),
            (Call::PauseGoal, Some(turn)) => self.goal_paused(reply, turn, link),
            (Call::Steer(sent), Some(turn)) => steering::answered(sent, reply, turn, link),
            (Call::Probe(id), Some(turn)) => self.probed(id, reply, turn, link),
            (Call::ListCommands(thread), Some(turn)) => self.commands_listed(&thread, reply, turn, link),
            (Call::EndCommands, Some(turn)) => self.cleaned(0, turn, link),
            (_, None) => {}
        }
    }

    fn notified(&mut self, method: &str, params: Body, turns: &mut Turns, link: &mut Link) -> Option<()> {
        self.take_notification(method, params, turns, link)
    }

    fn requested(
        &mut self,
        id: Id,
        method: &str,
        params: Body,
        turns: &mut Turns,
        link: &mut Link,
    ) -> Result<(), Refusal> {
        self.take_request(id, method, params, turns, link)
    }
}
