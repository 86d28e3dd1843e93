//! JSON-RPC over lines: what is written to the agent, and which answers are awaited.

mod incoming;

use std::collections::BTreeMap;

use agentbot_model::{Finding, StepId, TurnId};
use serde::{Deserialize, Serialize};

pub use self::incoming::{Body, Error, Incoming, Maybe, Reply};
use crate::Output;

/// The parameters of a request or notification, which name its method.
pub trait Method: Serialize {
    fn name(&self) -> &'static str;
}

macro_rules! methods {
    ($($params:ty => $name:literal,)*) => {$(
        impl $crate::rpc::Method for $params {
            fn name(&self) -> &'static str {
                $name
            }
        }
    )*};
}
pub(crate) use methods;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Id {
    Number(serde_json::Number),
    Text(String),
}

/// Why a request of the agent's is answered with an error.
#[derive(Clone, Copy)]
pub enum Refusal {
    Unsupported,
    Unreadable,
    NoTurn,
}

/// Our requests that the agent has yet to answer. `C` says what each is for.
#[derive(Serialize, Deserialize)]
pub struct Calls<C> {
    counter: u64,
    awaited: BTreeMap<u64, Awaited<C>>,
}

#[derive(Serialize, Deserialize)]
pub struct Awaited<C> {
    /// `None` if no turn made the call, or once that turn has ended.
    pub turn: Option<TurnId>,
    pub call: C,
}

impl<C> Calls<C> {
    pub fn new() -> Self {
        Self { counter: 0, awaited: BTreeMap::new() }
    }

    pub fn take(&mut self, id: u64) -> Option<Awaited<C>> {
        self.awaited.remove(&id)
    }

    /// Parts an ended turn from its calls, so that a late answer cannot reach its next attempt.
    pub fn release(&mut self, turn: TurnId, keep: impl Fn(&C) -> bool) {
        self.awaited.retain(|_, awaited| awaited.turn.take_if(|owner| *owner == turn).is_none() || keep(&awaited.call));
    }
}

/// The way out, for the length of one order or line.
pub struct Link<'a, C> {
    pub calls: &'a mut Calls<C>,
    pub out: &'a mut Output,
}

#[derive(Serialize)]
struct Frame<B> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Id>,
    #[serde(flatten)]
    body: B,
}

#[derive(Serialize)]
struct Request<'a, M> {
    method: &'static str,
    params: &'a M,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Response<R> {
    Result(R),
    Error { code: i64, message: &'static str },
}

impl<C> Link<'_, C> {
    /// A number that is used once in the life of the agent's process.
    pub fn number(&mut self) -> u64 {
        self.calls.counter += 1;
        self.calls.counter
    }

    pub fn call(&mut self, turn: TurnId, call: C, params: &impl Method) {
        let id = self.send(params);
        self.calls.awaited.insert(id, Awaited { turn: Some(turn), call });
    }

    pub fn call_without_turn(&mut self, call: C, params: &impl Method) {
        let id = self.send(params);
        self.calls.awaited.insert(id, Awaited { turn: None, call });
    }

    pub fn is_awaited(&self, wanted: impl Fn(&C) -> bool) -> bool {
        self.calls.awaited.values().any(|awaited| wanted(&awaited.call))
    }

    pub fn found(&mut self, step: StepId, finding: Finding) {
        self.out.findings.push((step, finding));
    }

    /// Sends a request without recording it.
    pub fn send(&mut self, params: &impl Method) -> u64 {
        let id = self.number();
        self.write(Some(Id::Number(id.into())), Request { method: params.name(), params });
        id
    }

    /// Gives `turn` an unanswered call that belongs to no turn, if there is such a call.
    pub fn adopt(&mut self, turn: TurnId, call: &C) -> bool
    where
        C: PartialEq,
    {
        let left = self.calls.awaited.values_mut().find(|awaited| awaited.turn.is_none() && awaited.call == *call);
        left.map(|awaited| awaited.turn = Some(turn)).is_some()
    }

    pub fn notify(&mut self, params: &impl Method) {
        self.write(None, Request { method: params.name(), params });
    }

    pub fn respond(&mut self, id: Id, result: &impl Serialize) {
        self.write(Some(id), Response::Result(result));
    }

    pub fn refuse(&mut self, id: Id, refusal: Refusal) {
        let (code, message) = match refusal {
            Refusal::Unsupported => (Error::NO_SUCH_METHOD, "Method not found"),
            Refusal::Unreadable => (-32602, "The request is malformed or too large"),
            Refusal::NoTurn => (-32600, "The request belongs to no running turn"),
        };
        self.write(Some(id), Response::<()>::Error { code, message });
    }

    fn write(&mut self, id: Option<Id>, body: impl Serialize) {
        match serde_json::to_vec(&Frame { jsonrpc: "2.0", id, body }) {
            Ok(mut line) => {
                line.push(b'\n');
                self.out.writes.push(line);
            }
            Err(error) => tracing::error!(%error, "could not encode a message for the agent"),
        }
    }
}

#[derive(Serialize)]
pub struct ClientInfo {
    pub name: &'static str,
    version: &'static str,
}

pub const CLIENT: ClientInfo = ClientInfo { name: "agentbot", version: env!("CARGO_PKG_VERSION") };

/// A part of a prompt. The protocols spell text alike.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Part<'a> {
    Text {
        text: &'a str,
    },
    /// For ACP.
    Image {
        mime_type: &'a str,
        data: &'a str,
    },
    /// For the app-server.
    #[serde(rename = "image")]
    ImageUrl {
        url: String,
    },
    Skill {
        name: &'a str,
        path: &'a str,
    },
}

impl<'a> Part<'a> {
    pub fn image(image: &'a crate::Image) -> Self {
        Self::Image { mime_type: &image.mime, data: &image.base64 }
    }

    pub fn image_url(image: &crate::Image) -> Self {
        Self::ImageUrl { url: format!("data:{};base64,{}", image.mime, image.base64) }
    }
}

/// The text and then the rest. Models refuse an empty text, which a picture alone comes with.
pub fn parts<'a>(text: &'a str, rest: impl IntoIterator<Item = Part<'a>>) -> Vec<Part<'a>> {
    let mut parts = Vec::from_iter(rest);
    if parts.is_empty() || !text.is_empty() {
        parts.insert(0, Part::Text { text });
    }
    parts
}
