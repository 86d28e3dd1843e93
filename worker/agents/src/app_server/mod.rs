//! Codex's app-server protocol, which TraeX speaks too.

mod approvals;
mod ending;
mod failure;
mod handshake;
mod items;
mod notifications;
mod sandbox;
mod steering;
mod threads;

use std::collections::{BTreeMap, BTreeSet};

use agentbot_model::{Fault, InboxId, TurnId};
use serde::{Deserialize, Serialize};

use crate::machine::{self, Dialect};
use crate::rpc::{self, Body, Id, Method, Refusal, Reply};
use crate::turn;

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

#[derive(Serialize, Deserialize)]
struct Thread {
    model: Option<String>,
    provider: Option<String>,
    /// The last turn whose prompt the thread is known to hold.
    prompted: Option<TurnId>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    ReadConfig,
    Open,
    StartTurn,
    Steer(InboxId),
    Probe,
    /// Of this thread.
    ListCommands(String),
    EndCommands,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Known before the prompt is sent.
    sandbox: Option<sandbox::Policy>,
    /// The agent's id for the turn.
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
enum Phase {
    /// Until `turn/started`, before which the agent can be neither steered nor interrupted.
    #[default]
    Starting,
    Running,
    /// The agent's turn was stopped, and its sub-agents are yet to stop.
    Stopped,
    /// Its commands are being ended, and this many calls for that are unanswered.
    Cleaning(usize),
}

#[derive(Serialize, Deserialize)]
struct Closing {
    item: String,
    has_role: bool,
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
        self.open(turn, link);
    }

    fn steer(&mut self, turn: &mut Turn, link: &mut Link) {
        steering::send(turn, link);
    }

    fn interrupt(&mut self, turn: &mut Turn, link: &mut Link) {
        self.press_stop(turn, link);
    }

    fn probe(&mut self, turn: &mut Turn, link: &mut Link) {
        ending::probe(turn, link);
    }

    fn outlives_turn(_: &Call) -> bool {
        false
    }

    fn answered(&mut self, call: Call, reply: Reply, turn: Option<&mut Turn>, link: &mut Link) {
        let Some(turn) = turn else { return };
        match call {
            Call::ReadConfig => {
                sandbox::config_read(reply, turn, link);
                self.send_prompt(turn, link);
            }
            Call::Open => self.opened(reply, turn, link),
            Call::StartTurn => self.prompt_answered(reply, turn, link),
            Call::Steer(prompt) => steering::answered(prompt, reply, turn, link),
            Call::Probe => self.probed(reply, turn, link),
            Call::ListCommands(thread) => self.commands_listed(&thread, reply, turn, link),
            Call::EndCommands => self.cleaned(0, turn, link),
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
