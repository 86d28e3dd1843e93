//! A prompt from its sending to its response, and the messages that steer it.

use agentbot_model::text::agent as text;
use agentbot_model::{Fault, FaultKind, InboxId, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Acp, Call, Link, Turn};
use crate::rpc::{Error, Part, Reply, methods, parts};
use crate::{Image, Input, fault};

pub const LOGIN_REQUIRED: i64 = -32000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Prompt<'a> {
    session_id: &'a str,
    prompt: Vec<Part<'a>>,
}

#[derive(Serialize)]
struct Steer<'a> {
    #[serde(flatten)]
    prompt: Prompt<'a>,
    #[serde(rename = "_meta")]
    meta: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cancel<'a> {
    session_id: &'a str,
}

methods! {
    Prompt<'_> => "session/prompt",
    Steer<'_> => "_session/steering",
    Cancel<'_> => "session/cancel",
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stopped {
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
struct Steered {
    outcome: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ErrorData {
    #[serde(alias = "errorName")]
    error_kind: String,
}

impl Acp {
    pub(super) fn send_prompt(&mut self, turn: &mut Turn, link: &mut Link) {
        let text = match &turn.input {
            Some(Input::Prompt(text) | Input::Again(text)) => Some(text.clone()),
            Some(Input::Compact) => self.compacting_prompt(turn, link),
            Some(Input::Goal { .. }) | None => None,
        };
        let (Some(text), Some(id)) = (text, turn.session().map(str::to_owned)) else { return };
        turn.take_input(self.loaded.get(&id).and_then(|loaded| loaded.knobs.model()), link);
        let images = std::mem::take(&mut turn.images);
        let images = self.image_parts(&images, turn, link);
        link.call(turn.id, Call::Prompt, &Prompt { session_id: &id, prompt: parts(&text, images) });
        self.send_title(&id, turn.title.take(), link);
        self.send_steers(turn, link);
    }

    fn image_parts<'a>(&self, images: &'a [Image], turn: &Turn, link: &mut Link) -> Vec<Part<'a>> {
        if !self.abilities.images && !images.is_empty() {
            turn.notice(text::images_not_sent(), link);
            return Vec::new();
        }
        images.iter().map(Part::image).collect()
    }

    /// A second prompt is no way to steer: each agent does something else with it, and none says
    /// whether the model saw it.
    pub(super) fn send_steers(&mut self, turn: &mut Turn, link: &mut Link) {
        let can_steer = self.abilities.steer && turn.progress.outcome.is_none() && !turn.progress.compacting;
        if can_steer && !turn.is_sent() {
            return;
        }
        for (prompt, text, images) in turn.take_unsent_steers() {
            match turn.session().filter(|_| can_steer) {
                Some(session_id) => {
                    // Otherwise a steer that comes too late starts a turn whose end is never told.
                    let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
                    let images = self.image_parts(&images, turn, link);
                    let steer = Steer { prompt: Prompt { session_id, prompt: parts(&text, images) }, meta };
                    link.call(turn.id, Call::Steer(prompt), &steer);
                }
                None => turn.steered(prompt, false, link),
            }
        }
    }

    pub(super) fn steer_answered(&mut self, prompt: InboxId, reply: Reply, turn: &mut Turn, link: &mut Link) {
        let taken = match reply.parse::<Option<Steered>>() {
            Ok(steered) => !matches!(steered.and_then(|s| s.outcome).as_deref(), Some("promptRequired" | "failed")),
            Err(error) => {
                self.abilities.steer &= !error.is_unsupported();
                false
            }
        };
        turn.steered(prompt, taken, link);
        end_if_settled(turn, link);
    }
}

pub fn cancel(turn: &Turn, link: &mut Link) {
    if let Some(session_id) = turn.session() {
        link.notify(&Cancel { session_id });
    }
}

pub fn answered(reply: Reply, turn: &mut Turn, link: &mut Link) {
    let reason = reply.parse::<Option<Stopped>>().map(|stopped| stopped.and_then(|stopped| stopped.stop_reason));
    let outcome = match reason.as_ref().map(Option::as_deref) {
        Ok(Some("cancelled")) => Outcome::Stopped,
        Ok(Some("refusal")) => Outcome::Failed(Fault { kind: FaultKind::Other, message: text::refused() }),
        Ok(reason) => {
            match reason {
                Some("max_tokens") => turn.notice(text::cut_by_tokens(), link),
                Some("max_turn_requests") => turn.notice(text::cut_by_requests(), link),
                _ => {}
            }
            Outcome::Completed
        }
        Err(error) => Outcome::Failed(Fault { kind: classify(error), message: error.cause() }),
    };
    turn.progress.outcome = Some(outcome);
    end_if_settled(turn, link);
}

/// Only its response tells whether a steer was taken, so the end waits for that.
fn end_if_settled(turn: &mut Turn, link: &mut Link) {
    if let Some(outcome) = turn.progress.outcome.take_if(|_| turn.steers.is_empty()) {
        turn.end(outcome, link);
    }
}

pub fn classify(error: &Error) -> FaultKind {
    let named = ErrorData::deserialize(&error.data).map(|data| data.error_kind).unwrap_or_default();
    // Gemini uses the HTTP status as the code.
    let status = Some(error.code).filter(|code| (400..600).contains(code));
    match fault::classify(&format!("{} {named}", error.cause()), status) {
        FaultKind::Other if error.code == LOGIN_REQUIRED => FaultKind::Login,
        kind => kind,
    }
}
