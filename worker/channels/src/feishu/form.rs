//! The names of a form's controls, which are all that comes back with its answers.

use std::collections::BTreeMap;

use agentbot_model::{Filled, Invocation};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

/// The names in one of a card's forms, by its number. Each must be unique in the whole card.
#[derive(Clone, Copy)]
pub struct Names(pub usize);

impl Names {
    pub fn form(self) -> String {
        format!("form_{}", self.0)
    }

    pub fn choice(self, place: usize) -> String {
        format!("choice_{}_{place}", self.0)
    }

    pub fn text(self, place: usize) -> String {
        format!("text_{}_{place}", self.0)
    }

    /// Holds the invocation, since a submit button's value is not sure to come back.
    pub fn submit(self, questions: usize, invocation: &Invocation) -> String {
        format!("do_{}_{questions}_{}", self.0, BASE64_URL_SAFE_NO_PAD.encode(json!(invocation).to_string()))
    }
}

/// By the control's name. One that was left alone may be missing.
pub type Values = BTreeMap<String, Entered>;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Entered {
    One(String),
    Several(Vec<String>),
    Nothing(IgnoredAny),
}

/// What the button of this name submits, with an entry for each question. Nothing for any other button.
pub fn submitted(button: &str, mut values: Values) -> Option<(Invocation, Vec<Filled>)> {
    let (form, rest) = button.strip_prefix("do_")?.split_once('_')?;
    let (questions, invocation) = rest.split_once('_')?;
    // No card has room for more questions than a byte counts.
    let (names, questions) = (Names(form.parse().ok()?), questions.parse::<u8>().ok()?);
    let invocation = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(invocation).ok()?).ok()?;
    let mut take = |name: String| match values.remove(&name) {
        Some(Entered::One(value)) => vec![value],
        Some(Entered::Several(values)) => values,
        Some(Entered::Nothing(_)) | None => Vec::new(),
    };
    let filled = (0..questions.into()).map(|place| {
        let mut chosen: Vec<usize> = take(names.choice(place)).iter().filter_map(|value| value.parse().ok()).collect();
        chosen.sort_unstable();
        Filled { chosen, text: take(names.text(place)).pop().filter(|text| !text.trim().is_empty()) }
    });
    Some((invocation, filled.collect()))
}
