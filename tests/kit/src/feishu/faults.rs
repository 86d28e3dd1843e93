//! Trouble that a test asks for.

use std::time::{Duration, Instant};

use super::{Call, Kind};
use crate::Gate;

/// What happens to the next call of a kind. See [`super::Feishu::inject`].
#[derive(Clone, Debug)]
pub struct Fault {
    kind: Kind,
    effect: Effect,
    words: String,
    times: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Effect {
    Status(u16),
    Code { status: u16, code: i64, message: String },
    LoseCall,
    LoseReply,
    Delay(Duration),
    Hold(Gate),
    HoldReply(Gate),
    Stall(Gate),
}

impl Fault {
    fn new(kind: Kind, effect: Effect) -> Fault {
        Fault { kind, effect, words: String::new(), times: 1 }
    }

    /// Fails with an HTTP status and a body that is not JSON, as a gateway does.
    pub fn status(kind: Kind, status: u16) -> Fault {
        Fault::new(kind, Effect::Status(status))
    }

    /// Fails with an HTTP status and one of Feishu's codes.
    pub fn code(kind: Kind, status: u16, code: i64, message: &str) -> Fault {
        Fault::new(kind, Effect::Code { status, code, message: message.into() })
    }

    /// Closes the connection without performing the call.
    pub fn lose_call(kind: Kind) -> Fault {
        Fault::new(kind, Effect::LoseCall)
    }

    /// Performs the call, then closes the connection without a reply.
    pub fn lose_reply(kind: Kind) -> Fault {
        Fault::new(kind, Effect::LoseReply)
    }

    /// Performs the call late, even if the client has gone by then.
    pub fn delay(kind: Kind, by: Duration) -> Fault {
        Fault::new(kind, Effect::Delay(by))
    }

    /// Performs the call when the gate opens, even if the client has gone by then.
    pub fn hold(kind: Kind, gate: &Gate) -> Fault {
        Fault::new(kind, Effect::Hold(gate.clone()))
    }

    /// Performs the call at once and replies when the gate opens.
    pub fn hold_reply(kind: Kind, gate: &Gate) -> Fault {
        Fault::new(kind, Effect::HoldReply(gate.clone()))
    }

    /// Sends half of a download, and the rest when the gate opens.
    pub fn stall_download(gate: &Gate) -> Fault {
        Fault::new(Kind::Download, Effect::Stall(gate.clone()))
    }

    /// Only for calls whose path or body contains these words.
    pub fn containing(self, words: &str) -> Fault {
        Fault { words: words.into(), ..self }
    }

    /// For this many calls, in place of one.
    pub fn times(self, times: usize) -> Fault {
        Fault { times, ..self }
    }

    /// Until [`super::Feishu::recover`].
    pub fn always(self) -> Fault {
        self.times(usize::MAX)
    }
}

#[derive(Default)]
pub(super) struct Faults {
    pub planned: Vec<Fault>,
    pub chaos: Option<(fastrand::Rng, f64)>,
    pub down: bool,
    last_drop: Option<Instant>,
}

/// A client backs off from a socket that keeps dropping, for longer than a test waits.
const BETWEEN_DROPS: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EventFault {
    LoseAcknowledgement,
    Repeat,
    DropSocket,
}

impl Faults {
    pub fn for_call(&mut self, call: &Call) -> Option<Effect> {
        if self.down {
            return Some(Effect::LoseCall);
        }
        let hits = |fault: &&mut Fault| {
            let named = call.target.contains(&fault.words) || call.body.to_string().contains(&fault.words);
            fault.kind == call.kind && fault.times > 0 && named
        };
        if let Some(fault) = self.planned.iter_mut().find(hits) {
            fault.times -= 1;
            return Some(fault.effect.clone());
        }
        self.random([Effect::Status(500), Effect::Status(503), Effect::LoseCall, Effect::LoseReply, Effect::LoseReply])
    }

    pub fn for_event(&mut self) -> Option<EventFault> {
        let fault = self.random([EventFault::LoseAcknowledgement, EventFault::Repeat, EventFault::DropSocket])?;
        if fault == EventFault::DropSocket {
            if self.last_drop.is_some_and(|at| at.elapsed() < BETWEEN_DROPS) {
                return Some(EventFault::Repeat);
            }
            self.last_drop = Some(Instant::now());
        }
        Some(fault)
    }

    fn random<T, const N: usize>(&mut self, choices: [T; N]) -> Option<T> {
        let (random, share) = self.chaos.as_mut()?;
        if random.f64() < *share { random.choice(choices) } else { None }
    }
}
