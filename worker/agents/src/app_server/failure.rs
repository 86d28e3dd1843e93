//! The app-server's errors as faults.

use std::collections::BTreeMap;

use agentbot_model::text::agent as text;
use agentbot_model::{Fault, FaultKind, Outcome};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Progress;
use crate::fault;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    #[serde(default)]
    message: String,
    codex_error_info: Option<Info>,
    additional_details: Option<String>,
}

/// An open set of names, some with details.
#[derive(Deserialize)]
#[serde(untagged)]
enum Info {
    Name(String),
    Detailed(BTreeMap<String, Details>),
    Unknown(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    http_status_code: Option<i64>,
}

impl TurnError {
    pub fn fault(&self) -> Fault {
        let message = fault::cause(&self.message, self.additional_details.as_deref());
        let (name, status) = match &self.codex_error_info {
            Some(Info::Name(name)) => (name.as_str(), None),
            Some(Info::Detailed(one)) => {
                one.first_key_value().map_or(("", None), |(name, details)| (name.as_str(), details.http_status_code))
            }
            Some(Info::Unknown(_)) | None => ("", None),
        };
        let kind = match (name, status) {
            ("contextWindowExceeded", _) => FaultKind::ContextFull,
            ("usageLimitExceeded" | "sessionBudgetExceeded", _) => FaultKind::UsageLimit,
            (name, _) if name.ends_with("SpendLimitExceeded") => FaultKind::UsageLimit,
            ("unauthorized", _) => FaultKind::Login,
            ("rateLimitExceeded" | "serverOverloaded" | "internalServerError" | "flexUnavailable", _)
            | (
                "httpConnectionFailed"
                | "responseStreamConnectionFailed"
                | "responseStreamDisconnected"
                | "responseTooManyFailedAttempts",
                None,
            ) => FaultKind::Temporary,
            _ => fault::classify(&message, status),
        };
        Fault { kind, message }
    }

    /// For an error that the agent retries, whose message only counts the attempts.
    pub fn retry_cause(&self) -> String {
        fault::cause(self.additional_details.as_deref().unwrap_or(&self.message), None)
    }
}

impl Progress {
    /// The outcome of a turn that is known to have failed.
    pub(super) fn failure(&self) -> Outcome {
        Outcome::Failed(self.fault.clone().unwrap_or(Fault { kind: FaultKind::Other, message: text::no_cause() }))
    }
}
