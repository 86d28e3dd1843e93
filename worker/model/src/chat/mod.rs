//! Commands as people type them in a chat or the console.

mod flags;
mod verbs;

pub use verbs::{VERBS, Verb, typed_form};

use crate::{Command, Failure, Invocation};

#[derive(Debug, PartialEq)]
pub enum Reading {
    Command(Invocation),
    /// It may be a slip for one of these commands, or meant for the agent.
    Doubt(Vec<&'static str>),
}

/// Anything that is not one of our commands is a prompt, unchanged.
pub fn read(text: &str) -> Result<Reading, Failure> {
    let prompt = || Ok(Reading::Command(Command::Prompt { text: text.to_owned() }.into()));
    let line = text.trim_start();
    let Some(line) = ["/", "::", "\\"].iter().find_map(|sigil| line.strip_prefix(sigil)) else { return prompt() };
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    match resolve(&word.to_lowercase()) {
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
    if let Some(verb) = VERBS.iter().find(|verb| verb.name == word || verb.aliases.contains(&word)) {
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
mod tests {
    use super::*;
    use crate::command::{Continuation, Folder, Restart};
    use crate::{AskId, Decision, OutboxId};

    #[track_caller]
    fn check(text: &str, command: Command) {
        assert_eq!(read(text), Ok(Reading::Command(command.into())), "{text}");
    }

    fn new(title: &str, folder: Folder) -> Command {
        Command::New { title: Some(title.into()), folder, agent: None }
    }

    #[test]
    fn what_is_no_command_reaches_the_agent_unchanged() {
        for text in ["/usr/bin/python3 is broken", "!!! still broken", "  indented\n", "/", "// note", "/tmp is full"] {
            check(text, Command::Prompt { text: text.into() });
        }
    }

    #[test]
    fn names_ignore_case_and_may_be_shortened() {
        for text in ["/stop", " /STOP", "/sto", "::stop", "\\stop", "/stop it now"] {
            check(text, Command::Stop { turn: None });
        }
        for text in ["/q run  the\ntests", "/ns run  the\ntests", "/nosteer run  the\ntests"] {
            check(text, Command::Queue { text: "run  the\ntests".into() });
        }
    }

    #[test]
    fn a_slip_or_an_ambiguous_prefix_runs_nothing() {
        assert_eq!(read("/stpo"), Ok(Reading::Doubt(vec!["stop"])));
        assert_eq!(read("/st"), Ok(Reading::Doubt(vec!["stop", "status"])));
    }

    #[test]
    fn only_a_bare_word_is_an_action_on_the_queue() {
        check("/queue clear", Command::ClearQueue { task: None });
        check("/queue clear the cache", Command::Queue { text: "clear the cache".into() });
    }

    #[test]
    fn flags_are_understood_as_a_phone_types_them() {
        let dir = |path: &str| Folder::Dir(path.into());
        check("/new don't break add --dir ~/project", new("don't break add", dir("~/project")));
        check("/new x —dir ~/project", new("x", dir("~/project")));
        check("/new --dir “~/my project” x", new("x", dir("~/my project")));
        check(r"/new x --dir=C:\w\a", new("x", dir(r"C:\w\a")));
        check("/new add a --verbose flag --nodir", new("add a --verbose flag", Folder::Projectless));
        check("/restart –force", Command::Restart(Restart { force: true, reason: None }));
    }

    #[test]
    fn a_misused_flag_is_refused() {
        for text in ["/new x --dir", "/new x --dri ~/p", "/new --dir a --nodir", "/new --dir \"open", "/approve it"] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    #[test]
    fn what_stands_in_for_a_button_does_the_same() {
        let ask = Some(AskId(7));
        for command in [
            Command::Decide { ask, decision: Decision::Allow },
            Command::Decide { ask, decision: Decision::AllowForTask },
            Command::Decide { ask, decision: Decision::Deny },
            Command::Stop { turn: None },
            Command::ForceStop { turn: None },
            Command::Continue { turn: None, how: Continuation::Same },
            Command::Continue { turn: None, how: Continuation::Fork },
            Command::Continue { turn: None, how: Continuation::Blank },
            Command::Late { last: None, run: true },
            Command::Late { last: None, run: false },
            Command::ResumeQueue { task: None },
            Command::ClearQueue { task: None },
            Command::SendAnyway { message: None },
            Command::Resend { item: OutboxId(3) },
        ] {
            check(&typed_form(&command).unwrap(), command);
        }
    }
}
