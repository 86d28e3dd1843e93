//! Tells from an agent's words why a turn failed, where it gives no code that does.

use agentbot_model::text::agent as text;
use agentbot_model::{FaultKind, abridge};

/// An error's text can be a whole web page.
const LONGEST_CAUSE: usize = 2000;

/// The first kind with a matching phrase wins: a spent quota often comes as a 429 too.
const PHRASES: [(FaultKind, &[&str]); 4] = [
    (
        FaultKind::ContextFull,
        &[
            "context window",
            "context length",
            "context_length",
            "prompt is too long",
            "input token count",
            "contextoverflow",
        ],
    ),
    (
        FaultKind::UsageLimit,
        &[
            "usage limit",
            "usage_limit",
            "hit your limit",
            "insufficient_quota",
            "current quota",
            "daily quota",
            "quota exceeded",
            "credit balance",
            "insufficient balance",
        ],
    ),
    (
        FaultKind::Login,
        &[
            "unauthorized",
            "authentication",
            "authenticate",
            "autherror",
            "api key",
            "api_key",
            "api-key",
            "not logged in",
            "log in again",
            "sign in again",
            "/login",
        ],
    ),
    (
        FaultKind::Temporary,
        &[
            "overloaded",
            "rate limit",
            "rate_limit",
            "too many requests",
            "server_error",
            "internal server error",
            "bad gateway",
            "service unavailable",
            "stream disconnected",
            "timed out",
            "connection error",
            "connection refused",
            "connection reset",
            "unable to connect",
            "cannot connect",
            "fetch failed",
            "econnrefused",
            "econnreset",
            "etimedout",
        ],
    ),
];

/// `status` is the model server's HTTP status, if the agent gave it apart from its words.
pub fn classify(words: &str, status: Option<i64>) -> FaultKind {
    let words = words.to_lowercase();
    let said = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| words.contains(phrase)));
    match (said.map(|(kind, _)| *kind), status.or_else(|| status_in(&words))) {
        (Some(kind @ (FaultKind::ContextFull | FaultKind::UsageLimit)), _) => kind,
        (_, Some(401)) => FaultKind::Login,
        (_, Some(402)) => FaultKind::UsageLimit,
        (_, Some(408 | 429 | 500..600)) => FaultKind::Temporary,
        (kind, _) => kind.unwrap_or(FaultKind::Other),
    }
}

/// A status as in "API Error: 529" or "status 503". Other numbers are not taken for one.
fn status_in(words: &str) -> Option<i64> {
    let words: Vec<_> = words.split([' ', ':', ',']).filter(|word| !word.is_empty()).collect();
    words.windows(2).find_map(|pair| match pair {
        ["error" | "status" | "code" | "http", number] => number.parse().ok().filter(|n| (400..600).contains(n)),
        _ => None,
    })
}

/// Why a conversation could not be brought back.
pub fn classify_reopening(words: &str) -> FaultKind {
    let words = words.to_lowercase();
    let busy = ["active writer", "already in use", "is locked"].iter().any(|phrase| words.contains(phrase));
    if busy { FaultKind::SessionBusy } else { FaultKind::SessionLost }
}

/// An error's message and details as one text.
pub fn cause(message: &str, details: Option<&str>) -> String {
    let whole = match (message.trim(), details.unwrap_or_default().trim()) {
        ("", "") => text::no_cause(),
        (message, details) if message.contains(details) => message.to_owned(),
        (message, details) if details.contains(message) => details.to_owned(),
        (message, details) => format!("{message}: {details}"),
    };
    abridge(&whole, LONGEST_CAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_statuses_name_the_fault() {
        for (words, status, kind) in [
            ("Internal error: API Error: 529 busy", None, FaultKind::Temporary),
            ("nope", Some(401), FaultKind::Login),
            ("You exceeded your current quota", Some(429), FaultKind::UsageLimit),
            ("Rate limit reached for this API key", Some(429), FaultKind::Temporary),
            ("prompt is too long: 300000 tokens", Some(400), FaultKind::ContextFull),
            ("Incorrect API key provided", None, FaultKind::Login),
            ("could not parse line 503", None, FaultKind::Other),
        ] {
            assert_eq!(classify(words, status), kind, "{words}");
        }
    }
}
