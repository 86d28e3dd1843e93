//! What the engine asks of an agent, and what it hears back.

use std::path::PathBuf;

pub use agentbot_model::Session;
use agentbot_model::{
    Answers, Finding, Goal, InboxId, NativeCommand, Outcome, Query, Question, Settings, StepId, TurnEvent, TurnId,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// Opens the conversation if need be and runs one turn in it. Exactly one [`Report::Ended`]
    /// follows, unless the process dies. After that the same turn may be started again.
    Start(Start),
    /// Exactly one [`Report::Steered`] follows, before the turn's end is reported.
    Steer { turn: TurnId, prompt: InboxId, text: String, images: Vec<Image> },
    /// Cancels the turn's open approvals, interrupts it and ends its commands.
    Interrupt { turn: TurnId },
    /// An answer to a request that is no longer open is dropped.
    Answer { request: RequestId, allow: bool },
    /// Asks whether a turn is over although the agent has not said so.
    Probe { turn: TurnId },
    /// Answers [`Report::Questioned`], or declines to.
    Reply { request: RequestId, answers: Option<Answers> },
    /// Exactly one entry of [`Output::findings`] follows, unless the process dies or never answers.
    Query { step: StepId, query: Query },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub turn: TurnId,
    pub session: Session,
    pub cwd: PathBuf,
    pub settings: Settings,
    pub input: Input,
    /// Sent with a prompt. An agent that takes none gets the text, and the user a notice.
    pub images: Vec<Image>,
    /// The name for the agent's own list of conversations, where it keeps names.
    pub title: Option<String>,
    /// A folder that sandboxed commands may write, named to them in `AGENT_BOT_SPOOL`.
    pub spool: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub mime: String,
    pub base64: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Prompt(String),
    /// Tries the failed attempt again. The text is sent only to an agent that cannot go on without one.
    Again(String),
    Compact,
    /// Sets a goal, or with no objective resumes the one there is. The agent's whole chain of turns
    /// toward it is this one turn.
    Goal {
        objective: Option<String>,
        budget: Option<u64>,
    },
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
    /// The agent waits for a person's answers.
    Questioned {
        request: RequestId,
        intro: Option<String>,
        questions: Vec<Question>,
    },
    /// The agent has generated an image, and gives it in base64, as a file that it saved, or both.
    Drew {
        base64: Option<String>,
        saved: Option<PathBuf>,
    },
    /// Where the conversation can later be forked so as to end with this turn. The last one counts.
    Marked(String),
    Goal(Option<Goal>),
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
    pub findings: Vec<(StepId, Finding)>,
    /// The agent's own commands, whenever it names them.
    pub commands: Option<Vec<NativeCommand>>,
}
