//! Version 1 of the Agent Client Protocol.

mod commands;
mod handshake;
mod permissions;
mod prompts;
mod queries;
mod sessions;
mod settings;
mod tools;
mod updates;

use std::collections::BTreeMap;
use std::path::PathBuf;

use agentbot_model::text::agent as text;
use agentbot_model::{FaultKind, InboxId, Outcome, Query, StepId};
use serde::{Deserialize, Serialize};

use self::commands::Compaction;
use self::handshake::Abilities;
use self::settings::{Change, Knobs, Models};
use crate::machine::{self, Dialect};
use crate::rpc::{self, Body, Id, Method, Refusal, Reply};
use crate::{Input, Session, turn};

type Turn = turn::Turn<Progress>;
type Turns = machine::Turns<Progress>;
type Link<'a> = rpc::Link<'a, Call>;

#[derive(Serialize, Deserialize)]
pub struct Acp {
    abilities: Abilities,
    /// The sessions that are open in this process.
    loaded: BTreeMap<String, Loaded>,
    compaction: Compaction,
    models: Models,
    waiting: Vec<queries::Waiting>,
}

#[derive(Serialize, Deserialize)]
struct Loaded {
    cwd: PathBuf,
    knobs: Knobs,
    /// The last that we gave it.
    title: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Open { session: Session, cwd: PathBuf },
    Set(Change),
    Prompt,
    Steer(InboxId),
    Query(StepId, Box<queries::Inquiry>),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The message or thought that chunks are being added to.
    stream: Option<updates::Stream>,
    /// How the prompt ended, while the fate of a steer is still awaited.
    outcome: Option<Outcome>,
    compacting: bool,
    awaits_commands: bool,
}

impl Dialect for Acp {
    type Call = Call;
    type Progress = Progress;

    fn greeting() -> impl Method {
        handshake::greeting()
    }

    fn greeted(reply: Reply, _: &mut Link) -> Result<Self, String> {
        let (abilities, compaction) = handshake::greeted(reply)?;
        Ok(Self { abilities, loaded: BTreeMap::new(), compaction, models: Models::default(), waiting: Vec::new() })
    }

    fn begin(&mut self, turn: &mut Turn, link: &mut Link) {
        turn.progress.compacting = turn.input == Some(Input::Compact);
        match turn.input {
            Some(Input::Goal { .. }) => turn.fail(FaultKind::Other, text::no_goals(), link),
            _ => self.open(turn, link),
        }
    }

    fn steer(&mut self, turn: &mut Turn, link: &mut Link) {
        self.send_steers(turn, link);
    }

    fn interrupt(&mut self, turn: &mut Turn, link: &mut Link) {
        prompts::cancel(turn, link);
    }

    /// The prompt's response is the only end that ACP knows, and it cannot be asked for.
    fn probe(&mut self, turn: &mut Turn, link: &mut Link) {
        if turn.progress.awaits_commands {
            commands::give_up(turn, link);
        }
    }

    fn query(&mut self, step: StepId, query: Query, _: &mut Turns, link: &mut Link) {
        self.inquire(step, query, link);
    }

    /// A second load beside the first would have its replay taken for the next turn's words.
    fn outlives_turn(call: &Call) -> bool {
        matches!(call, Call::Open { session: Session::Resume(_), .. })
    }

    fn answered(&mut self, call: Call, reply: Reply, turn: Option<&mut Turn>, link: &mut Link) {
        match (call, turn) {
            (Call::Open { session, cwd }, turn) => self.opened(session, cwd, reply, turn, link),
            (Call::Query(step, inquiry), _) => self.query_answered(step, *inquiry, reply, link),
            (Call::Set(change), Some(turn)) => self.knob_answered(change, reply, turn, link),
            (Call::Prompt, Some(turn)) => prompts::answered(reply, turn, link),
            (Call::Steer(prompt), Some(turn)) => self.steer_answered(prompt, reply, turn, link),
            (_, None) => {}
        }
    }

    fn notified(&mut self, method: &str, params: Body, turns: &mut Turns, link: &mut Link) -> Option<()> {
        match method {
            "session/update" => self.take_update(params.parse()?, turns, link),
            "$/cancel_request" => permissions::withdrawn(params, turns, link),
            _ => None,
        }
    }

    fn requested(
        &mut self,
        id: Id,
        method: &str,
        params: Body,
        turns: &mut Turns,
        link: &mut Link,
    ) -> Result<(), Refusal> {
        match method {
            "session/request_permission" => permissions::requested(id, params, turns, link),
            "elicitation/create" => permissions::elicited(id, params, turns, link),
            _ => Err(Refusal::Unsupported),
        }
    }
}
