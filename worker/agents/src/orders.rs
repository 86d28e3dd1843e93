//! What the engine asks of an agent, and what it hears back.

use std::path::PathBuf;

pub use agentbot_model::Session;
use agentbot_model::{InboxId, Outcome, Settings, TurnEvent, TurnId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// Opens the conversation if need be and runs one turn in it. Exactly one [`Report::Ended`]
    /// follows, unless the process dies. After that the same turn may be started again.
    Start(Start),
    /// Exactly one [`Report::Steered`] follows, before the turn's end is reported.
    Steer { turn: TurnId, prompt: InboxId, text: String },
    /// Cancels the turn's open approvals, interrupts it and ends its commands.
    Interrupt { turn: TurnId },
    /// An answer to a request that is no longer open is dropped.
    Answer { request: RequestId, allow: bool },
    /// Asks whether a turn is over although the agent has not said so.
    Probe { turn: TurnId },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub turn: TurnId,
    pub session: Session,
    pub cwd: PathBuf,
    pub settings: Settings,
    pub input: Input,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Prompt(String),
    /// Tries the failed attempt again. The text is sent only to an agent that cannot go on without one.
    Again(String),
}

/// Names one of the agent's requests, for as long as its process lives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RequestId(pub String);

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    /// The conversation is open and the prompt is being sent. `model` is the one in force, if known.
    Opened {
        session: String,
        model: Option<String>,
    },
    Event(TurnEvent),
    /// A message that was not taken was certainly not seen by the model.
    Steered {
        prompt: InboxId,
        taken: bool,
    },
    /// The agent waits for permission. Earlier [`TurnEvent::Tool`] events with this `item` show all
    /// that would be allowed.
    Asked {
        request: RequestId,
        item: String,
        reason: Option<String>,
    },
    /// The agent no longer waits for an answer to this request.
    Withdrawn {
        request: RequestId,
    },
    /// What looks like the final message is complete. If no end follows, send [`Order::Probe`].
    Settling,
    Ended(Outcome),
}

/// What a driver wants done. The engine stores both lists in the transaction that stores the driver.
#[derive(Debug, Default)]
pub struct Output {
    /// Whole lines for the agent's input, each with its newline.
    pub writes: Vec<Vec<u8>>,
    pub reports: Vec<(TurnId, Report)>,
}
