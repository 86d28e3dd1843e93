//! Commands as people type them in a chat or the console.

mod arguments;
mod flags;
mod shell;
mod typed;
mod verbs;

pub use arguments::{goal_action, queue_command, tokens};
pub use typed::{concealed_form, typed_form};
pub use verbs::{Family, VERBS, Verb};

use crate::{Command, Failure, Invocation};

#[derive(Debug, PartialEq)]
pub enum Reading {
    Command(Invocation),
    /// It may be a slip for one of these commands, or meant for the agent.
    Doubt(Vec<&'static str>),
}

/// Anything that is not one of our commands is a prompt, unchanged. `is_native` tells the agent's
/// own commands, which come before our shortened names.
pub fn read(text: &str, is_native: &dyn Fn(&str) -> bool) -> Result<Reading, Failure> {
    let prompt = || Ok(Reading::Command(Command::say(text).into()));
    let whole = text.trim_start();
    if let Some(command) = shell::bang(whole) {
        return Ok(Reading::Command(command.into()));
    }
    let Some(line) = ["/", "::", "\\"].iter().find_map(|sigil| whole.strip_prefix(sigil)) else { return prompt() };
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let word = word.to_lowercase();
    let resolved = match VERBS.iter().find(|verb| verb.name == word || verb.aliases.contains(&word.as_str())) {
        Some(verb) => Resolved::Verb(verb),
        None if whole.starts_with('/') && is_native(&word) => return prompt(),
        None => resolve(&word),
    };
    match resolved {
        Resolved::Verb(verb) => {
            (verb.parse)(rest.trim()).map(Reading::Command).map_err(|failure| verb.explain(failure))
        }
        Resolved::Candidates(names) if names.is_empty() => prompt(),
        Resolved::Candidates(names) => Ok(Reading::Doubt(names)),
    }
}

enum Resolved {
    Verb(&'static Verb),
    Candidates(Vec<&'static str>),
}

fn resolve(word: &str) -> Resolved {
    if let Some(verb) = VERBS.iter().find(|verb| verb.initialism == Some(word)) {
        return Resolved::Verb(verb);
    }
    // A path, a comment or a lone slash.
    if word.is_empty() || !word.chars().all(char::is_alphanumeric) {
        return Resolved::Candidates(Vec::new());
    }
    let begun: Vec<&Verb> = VERBS.iter().filter(|verb| verb.name.starts_with(word)).collect();
    let everyday: Vec<&Verb> = begun.iter().copied().filter(|verb| verb.everyday).collect();
    match (&everyday[..], &begun[..]) {
        ([verb], _) | (_, [verb]) => Resolved::Verb(verb),
        (_, []) => {
            let names = VERBS.iter().map(|verb| verb.name);
            let near = |name: &&str| word.len() <= name.len() + 1 && strsim::damerau_levenshtein(word, name) == 1;
            Resolved::Candidates(names.filter(near).collect())
        }
        _ => Resolved::Candidates(begun.iter().map(|verb| verb.name).collect()),
    }
}

#[cfg(test)]
mod tests;
