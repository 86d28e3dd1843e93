//! `! COMMAND` and `/bash`.

use super::arguments::{Parsed, first_word, not_understood, number};
use crate::command::ShellAction;
use crate::{Command, ShellId};

/// An exclamation (`!!!`, `!?`), a comparison and a Markdown image are no commands.
pub fn bang(text: &str) -> Option<Command> {
    let rest = text.strip_prefix(['!', '！'])?;
    let line = rest.trim();
    let is_prose = line.is_empty() || line.starts_with(['!', '！', '?', '？', '=']) || rest.starts_with('[');
    (!is_prose).then(|| Command::Shell { line: line.to_owned() })
}

pub fn bash(rest: &str) -> Parsed {
    let (word, after) = first_word(rest);
    let Some(flag) = ["--", "—", "–"].iter().find_map(|dashes| word.strip_prefix(dashes)) else {
        return Ok(if rest.is_empty() { Command::Shells } else { Command::Shell { line: rest.to_owned() } }.into());
    };
    let (shell, action) = match flag.trim_start_matches('—') {
        "cancel" => (after, ShellAction::Cancel),
        "file" => (after, ShellAction::SendFile),
        "agent" => (after, ShellAction::HandOver),
        "input" => ("", ShellAction::Type(Some(after.to_owned()))),
        _ => return Err(not_understood(&word)),
    };
    let shell = (!shell.is_empty()).then(|| number(shell).map(ShellId)).transpose()?;
    Ok(Command::OnShell { shell, action }.into())
}

pub fn typed_form(shell: ShellId, action: &ShellAction) -> String {
    match action {
        ShellAction::Cancel => format!("/bash --cancel {shell}"),
        ShellAction::SendFile => format!("/bash --file {shell}"),
        ShellAction::HandOver => format!("/bash --agent {shell}"),
        ShellAction::Type(_) => super::typed::INPUT.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Reading, read};
    use super::*;

    #[track_caller]
    fn check(text: &str, command: Command) {
        assert_eq!(read(text, &|_| false), Ok(Reading::Command(command.into())), "{text}");
    }

    #[test]
    fn a_command_is_taken_verbatim() {
        for start in ["!", "! ", " ！", "！\u{3000}", "/bash ", "/BASH\n"] {
            check(&format!("{start}ls  --all\n'A'"), Command::Shell { line: "ls  --all\n'A'".into() });
        }
        check("! [ -f x ]", Command::Shell { line: "[ -f x ]".into() });
    }

    #[test]
    fn prose_is_a_prompt() {
        for text in ["!", "! ", "!!", "!!! still broken", "！！！不对", "!? why", "!= is wrong", "![plot](p.png)"]
        {
            check(text, Command::say(text));
        }
    }

    #[test]
    fn what_stands_for_a_button_reads_back() {
        for action in [ShellAction::Cancel, ShellAction::SendFile, ShellAction::HandOver] {
            check(&typed_form(ShellId(7), &action), Command::OnShell { shell: Some(ShellId(7)), action });
        }
        check(
            "/bash —input 3 Eggs",
            Command::OnShell { shell: None, action: ShellAction::Type(Some("3 Eggs".into())) },
        );
        check("/bash", Command::Shells);
    }
}
