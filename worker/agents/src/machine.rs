//! What the two protocols have in common: the handshake, the turns in hand and the routing of lines.

use std::collections::BTreeMap;
use std::path::Path;

use agentbot_model::text::agent as text;
use agentbot_model::{FaultKind, Finding, Outcome, Query, StepId, TurnId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::rpc::{Body, Calls, Id, Incoming, Link, Method, Refusal, Reply};
use crate::turn::{Steer, Turn};
use crate::{Order, Output, Report, Session, Start};

/// One protocol. Its value holds what outlives a turn, and exists from the handshake on.
pub trait Dialect: Sized + Serialize + DeserializeOwned {
    /// What one of our requests is for.
    type Call: Serialize + DeserializeOwned;
    /// The protocol's own part of a turn.
    type Progress: Default + Serialize + DeserializeOwned;

    fn greeting() -> impl Method;
    /// The error is for people.
    fn greeted(reply: Reply, link: &mut Link<Self::Call>) -> Result<Self, String>;

    fn begin(&mut self, turn: &mut Turn<Self::Progress>, link: &mut Link<Self::Call>);
    /// Sends or refuses the turn's unsent steers, or leaves them for later.
    fn steer(&mut self, turn: &mut Turn<Self::Progress>, link: &mut Link<Self::Call>);
    /// Stops a turn whose prompt was sent.
    fn interrupt(&mut self, turn: &mut Turn<Self::Progress>, link: &mut Link<Self::Call>);
    fn probe(&mut self, turn: &mut Turn<Self::Progress>, link: &mut Link<Self::Call>);
    /// Sees to it that exactly one finding follows.
    fn query(&mut self, step: StepId, query: Query, turns: &mut Turns<Self::Progress>, link: &mut Link<Self::Call>);

    /// Whether the answer still matters after the turn that asked has ended.
    fn outlives_turn(call: &Self::Call) -> bool;
    fn answered(
        &mut self,
        call: Self::Call,
        reply: Reply,
        turn: Option<&mut Turn<Self::Progress>>,
        link: &mut Link<Self::Call>,
    );
    /// Gives `None` for a notification that is of no use.
    fn notified(
        &mut self,
        method: &str,
        params: Body,
        turns: &mut Turns<Self::Progress>,
        link: &mut Link<Self::Call>,
    ) -> Option<()>;
    /// Unless it gives a refusal, the dialect sees to it that the request is answered.
    fn requested(
        &mut self,
        id: Id,
        method: &str,
        params: Body,
        turns: &mut Turns<Self::Progress>,
        link: &mut Link<Self::Call>,
    ) -> Result<(), Refusal>;
}

#[derive(Serialize, Deserialize)]
pub struct Turns<P>(BTreeMap<TurnId, Turn<P>>);

impl<P> Turns<P> {
    pub fn in_session(&mut self, session: &str) -> Option<&mut Turn<P>> {
        self.all().find(|turn| turn.session() == Some(session))
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Turn<P>> {
        self.0.values_mut()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Machine<D: Dialect> {
    handshake: Handshake<D>,
    calls: Calls<D::Call>,
    turns: Turns<D::Progress>,
    /// Those that wait for the handshake.
    queries: Vec<(StepId, Query)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Handshake<D> {
    /// The id of `initialize`.
    Awaited(u64),
    Done(D),
    Failed(String),
}

impl<D: Dialect> Machine<D> {
    pub fn start(out: &mut Output) -> Self {
        let mut calls = Calls::new();
        let id = Link { calls: &mut calls, out }.send(&D::greeting());
        Self { handshake: Handshake::Awaited(id), calls, turns: Turns(BTreeMap::new()), queries: Vec::new() }
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.handshake, Handshake::Done(_))
    }

    pub fn order(&mut self, order: Order, out: &mut Output) {
        let link = &mut Link { calls: &mut self.calls, out };
        let (turns, handshake) = (&mut self.turns, &mut self.handshake);
        match order {
            Order::Start(start) => self.add(start, out),
            Order::Steer { turn: id, prompt, text, images } => match turns.0.get_mut(&id).filter(|turn| !turn.stopping)
            {
                Some(turn) => {
                    turn.steers.push(Steer { prompt, unsent: Some(text), images });
                    if let Handshake::Done(dialect) = handshake {
                        dialect.steer(turn, link);
                    }
                }
                None => link.out.reports.push((id, Report::Steered { prompt, taken: false })),
            },
            Order::Interrupt { turn } => match (turns.0.get_mut(&turn), handshake) {
                (Some(turn), Handshake::Done(dialect)) if turn.is_sent() => {
                    turn.stopping = true;
                    turn.cancel_asks(link);
                    dialect.interrupt(turn, link);
                }
                (Some(turn), _) => turn.end(Outcome::Stopped, link),
                (None, _) => {}
            },
            Order::Answer { request, allow } => turns.all().for_each(|turn| turn.answer(&request, allow, link)),
            Order::Reply { request, answers } => {
                turns.all().for_each(|turn| turn.reply(&request, answers.as_ref(), link))
            }
            Order::Query { step, query } => self.inquire(step, query, out),
            Order::Probe { turn } => {
                if let (Some(turn), Handshake::Done(dialect)) = (turns.0.get_mut(&turn), handshake) {
                    dialect.probe(turn, link);
                }
            }
        }
        self.sweep();
    }

    pub fn receive(&mut self, incoming: Incoming, out: &mut Output) {
        let link = &mut Link { calls: &mut self.calls, out };
        match (incoming, &mut self.handshake) {
            (Incoming::Response { id, reply }, Handshake::Awaited(awaited)) if id == *awaited => {
                self.handshake = D::greeted(reply, link).map_or_else(Handshake::Failed, Handshake::Done);
                self.turns.all().for_each(|turn| self.handshake.begin(turn, link));
                for (step, query) in std::mem::take(&mut self.queries) {
                    self.inquire(step, query, out);
                }
            }
            (Incoming::Response { id, reply }, Handshake::Done(dialect)) => {
                if let Some(awaited) = link.calls.take(id) {
                    let turn = awaited.turn.and_then(|turn| self.turns.0.get_mut(&turn));
                    dialect.answered(awaited.call, reply, turn, link);
                }
            }
            (Incoming::Notification { method, params }, Handshake::Done(dialect)) => {
                dialect.notified(&method, params, &mut self.turns, link);
            }
            (Incoming::Request { id, method, params }, Handshake::Done(dialect)) => {
                if let Err(refusal) = dialect.requested(id.clone(), &method, params, &mut self.turns, link) {
                    tracing::debug!(method, "refused a request from the agent");
                    link.refuse(id, refusal);
                }
            }
            (Incoming::Request { id, .. }, _) => link.refuse(id, Refusal::Unsupported),
            (Incoming::Response { .. } | Incoming::Notification { .. }, _) => {}
        }
        self.sweep();
    }

    fn add(&mut self, start: Start, out: &mut Output) {
        if self.turns.0.contains_key(&start.turn) {
            return tracing::warn!(turn = %start.turn, "ignored an order to start a turn that is running");
        }
        let link = &mut Link { calls: &mut self.calls, out };
        let taken = matches!(&start.session, Session::Resume(session) if self.turns.in_session(session).is_some());
        let turn = self.turns.0.entry(start.turn).or_insert(Turn::new(start));
        if taken {
            turn.fail(FaultKind::SessionBusy, text::session_in_use(), link);
        } else if let Some(cause) = unspeakable(&turn.cwd).or_else(|| unspeakable(&turn.spool)) {
            turn.fail(FaultKind::Other, cause, link);
        } else {
            self.handshake.begin(turn, link);
        }
    }

    fn inquire(&mut self, step: StepId, query: Query, out: &mut Output) {
        let link = &mut Link { calls: &mut self.calls, out };
        if let Query::Choices { cwd, .. } | Query::Fork { cwd, .. } = &query
            && let Some(cause) = unspeakable(cwd)
        {
            return link.found(step, Finding::Failed(cause));
        }
        match &mut self.handshake {
            Handshake::Awaited(_) => self.queries.push((step, query)),
            Handshake::Done(dialect) => dialect.query(step, query, &mut self.turns, link),
            Handshake::Failed(message) => link.found(step, Finding::Failed(message.clone())),
        }
    }

    fn sweep(&mut self) {
        for (id, _) in self.turns.0.extract_if(.., |_, turn| turn.has_ended()) {
            self.calls.release(id, D::outlives_turn);
        }
    }
}

/// Why a folder cannot be named in JSON, if it cannot.
fn unspeakable(folder: &Path) -> Option<String> {
    folder.to_str().is_none().then(|| text::folder_not_unicode(folder.display()))
}

impl<D: Dialect> Handshake<D> {
    fn begin(&mut self, turn: &mut Turn<D::Progress>, link: &mut Link<D::Call>) {
        match self {
            Self::Awaited(_) => {}
            Self::Done(dialect) => {
                dialect.begin(turn, link);
                dialect.steer(turn, link);
            }
            Self::Failed(message) => turn.fail(FaultKind::Process, message.clone(), link),
        }
    }
}
