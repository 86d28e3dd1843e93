//! Telling the task from the words that follow it.

use agentbot_model::text::{cli as text, command as common};
use agentbot_model::{Command, Failure, Invocation, headline};

/// An agent has a current task, and where it could be taken for a value names another only with `--task`.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Person,
    Agent,
}

#[derive(clap::Args)]
pub struct Which {
    #[arg(value_name = "T", conflicts_with = "task", help = text::help_reference())]
    reference: Option<String>,
    #[arg(long, value_name = "T", help = text::help_task_flag())]
    task: Option<String>,
}

impl Which {
    pub fn task(self, caller: Caller) -> Result<Option<String>, Failure> {
        match self.reference.or(self.task) {
            None if caller == Caller::Person => Err(which_task()),
            task => Ok(task),
        }
    }

    pub fn about(self, caller: Caller, command: Command) -> Result<Invocation, Failure> {
        Ok(Invocation { task: self.task(caller)?, command })
    }
}

/// A task and what follows it. Each command describes the latter with [`Takes::takes`].
#[derive(clap::Args)]
pub struct Words {
    #[arg(value_name = "T", help = text::help_leading_reference())]
    first: Option<String>,
    rest: Vec<String>,
    #[arg(long, value_name = "T", help = text::help_task_flag())]
    task: Option<String>,
}

pub trait Takes {
    /// `shape` is `<NAME>` or `[NAME]`.
    fn takes(self, shape: &str, help: String) -> Self;
}

impl Takes for clap::Command {
    fn takes(self, shape: &str, help: String) -> Self {
        let usage = format!("agentbot task {} [OPTIONS] [T] {shape}", self.get_name());
        let name = shape.trim_matches(['<', '>', '[', ']']).to_owned();
        self.override_usage(usage).mut_arg("rest", |rest| rest.value_name(name).help(help))
    }
}

/// What was given after the task.
pub struct Given {
    task: Option<String>,
    words: Vec<String>,
}

impl Words {
    pub fn split(self, caller: Caller) -> Result<Given, Failure> {
        let given = self.split_if(|_| caller == Caller::Person);
        if given.task.is_none() && caller == Caller::Person { Err(which_task()) } else { Ok(given) }
    }

    /// For a command with exactly one value, so that two words begin with the task whoever gives them.
    pub fn split_pair(self, caller: Caller) -> Result<Given, Failure> {
        let caller = if self.rest.is_empty() { caller } else { Caller::Person };
        self.split(caller)
    }

    /// For a command that needs no task.
    pub fn split_by_looks(self, caller: Caller) -> Given {
        self.split_if(|first| caller == Caller::Person && is_reference(first))
    }

    fn split_if(mut self, is_task: impl Fn(&str) -> bool) -> Given {
        let task = self.task.or_else(|| self.first.take_if(|first| is_task(first)));
        Given { task, words: self.first.into_iter().chain(self.rest).collect() }
    }
}

impl Given {
    pub fn text(&self) -> Option<String> {
        Some(self.words.join(" ")).filter(|text| !text.trim().is_empty())
    }

    pub fn required_text(&self) -> Result<String, Failure> {
        self.text().ok_or_else(|| self.missing())
    }

    pub fn value(&self) -> Result<Option<String>, Failure> {
        match &self.words[..] {
            [_, extra, ..] => Err(not_understood(extra).hint(text::hint_one_value())),
            words => Ok(words.first().cloned()),
        }
    }

    pub fn required_value(&self) -> Result<String, Failure> {
        self.value()?.ok_or_else(|| self.missing())
    }

    pub fn about(&self, command: Command) -> Invocation {
        Invocation { task: self.task.clone(), command }
    }

    fn missing(&self) -> Failure {
        let failure = Failure::usage(common::argument_missing());
        self.task.iter().fold(failure, |failure, task| failure.hint(text::hint_read_as_task(headline(task, 40))))
    }
}

pub fn not_understood(word: &str) -> Failure {
    Failure::usage(common::not_understood(headline(word, 40)))
}

fn which_task() -> Failure {
    Failure::usage(text::which_task()).hint(text::hint_task_list())
}

/// Whether a word is a task's number or the start of an id, rather than a word of a title.
fn is_reference(word: &str) -> bool {
    let is_number = word.trim_start_matches('#').parse::<u64>().is_ok();
    let is_hex = word.chars().all(|character| character.is_ascii_hexdigit() || character == '-');
    let has_digit = word.chars().any(|character| character.is_ascii_digit());
    is_number || is_hex && word.len() >= if has_digit { 4 } else { 8 } || word.starts_with("ses_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_looks_like_a_reference_is_one() {
        let all = "3 #12 9f3a 019a-77 deadbeef ses_4Kx fix face e2e utf8 v2 修复".split(' ');
        let references: Vec<_> = all.filter(|word| is_reference(word)).collect();
        assert_eq!(references.join(" "), "3 #12 9f3a 019a-77 deadbeef ses_4Kx");
    }
}
