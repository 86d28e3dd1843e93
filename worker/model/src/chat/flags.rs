//! Flags among free text. Unlike a shell, this gives quotes a meaning only around a flag's value.

use crate::{Failure, text::command as say};

const DASHES: [char; 4] = ['-', '—', '–', '－'];
const QUOTES: [(&[char], &[char]); 2] = [(&['"', '“', '”'], &['"', '“', '”']), (&['\'', '‘', '’'], &['\'', '‘', '’'])];

#[derive(Debug, Default)]
pub struct Flags {
    given: Vec<(&'static str, String)>,
    /// What is left once the flags are taken out.
    pub text: Option<String>,
}

impl Flags {
    pub fn parse(mut rest: &str, switches: &[&'static str], options: &[&'static str]) -> Result<Self, Failure> {
        let (mut given, mut text) = (Vec::new(), String::new());
        while !rest.is_empty() {
            let (word, after) = split_word(rest);
            let Some(name) = flag_name(word) else {
                text.push_str(&rest[..rest.len() - after.len()]);
                rest = after;
                continue;
            };
            let known = |names: &[&'static str]| names.iter().copied().find(|known| *known == name);
            if let Some(switch) = known(switches) {
                given.push((switch, String::new()));
                rest = after;
            } else if let Some(option) = known(options) {
                let source = word.find('=').map_or(after, |at| &rest[at + 1..]);
                let (value, after) =
                    split_value(source).ok_or_else(|| Failure::usage(say::flag_needs_value(option)))?;
                given.push((option, value.to_owned()));
                rest = after;
            } else if let Some(meant) = switches.iter().chain(options).find(|known| is_slip(&name, known)) {
                return Err(Failure::usage(say::unknown_flag(word, meant)));
            } else {
                text.push_str(&rest[..rest.len() - after.len()]);
                rest = after;
            }
        }
        Ok(Self { given, text: Some(text.trim_end().to_owned()).filter(|text| !text.is_empty()) })
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub fn value(&self, name: &str) -> Option<String> {
        self.given.iter().rev().find(|(given, _)| *given == name).map(|(_, value)| value.clone())
    }
}

fn flag_name(word: &str) -> Option<String> {
    let name = word.strip_prefix(DASHES)?.trim_start_matches(DASHES);
    name.split('=').next().map(str::to_lowercase)
}

fn is_slip(typed: &str, known: &str) -> bool {
    typed.len() <= known.len() + 1 && strsim::damerau_levenshtein(typed, known) == 1
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, after)| (word, after.trim_start()))
}

fn split_value(text: &str) -> Option<(&str, &str)> {
    let (value, after) = match QUOTES.iter().find_map(|(open, close)| Some((text.strip_prefix(*open)?, *close))) {
        Some((quoted, close)) => quoted.split_once(close)?,
        None => split_word(text),
    };
    (!value.is_empty()).then(|| (value, after.trim_start()))
}

/// Without the quotes, if the whole text is in a pair of them.
pub fn unquoted(text: &str) -> &str {
    QUOTES.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close)).unwrap_or(text)
}
