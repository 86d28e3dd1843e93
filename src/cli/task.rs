//! `agentbot task …`

use std::process::ExitCode;

use agentbot_model::command::{Continuation, Folder, NewTask, TaskFilter};
use agentbot_model::control::TaskStatus;
use agentbot_model::text::cli as text;
use agentbot_model::{Command, Decision, Failure, Invocation};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::server::RestartArgs;
use super::{Format, follow, reply, server};
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(visible_alias = "sessions", about = text::help_task_list())]
    List(List),
    #[command(about = text::help_task_current())]
    Current,
    #[command(about = text::help_task_status())]
    Status(Which),
    #[command(about = text::help_task_new(), override_usage = "agentbot task new [OPTIONS] [T] [TITLE]")]
    New(New),
    #[command(visible_alias = "send", about = text::help_task_prompt())]
    #[command(override_usage = "agentbot task prompt [OPTIONS] [T] <TEXT>")]
    Prompt(Prompt),
    #[command(visible_alias = "nosteer", about = text::help_task_queue())]
    #[command(override_usage = "agentbot task queue [OPTIONS] [T] <TEXT>")]
    Queue(Prompt),
    #[command(about = text::help_task_watch())]
    Watch(Which),
    #[command(about = text::help_task_stop())]
    Stop(Which),
    #[command(about = text::help_task_approve())]
    Approve {
        #[command(flatten)]
        which: Which,
        #[arg(long, help = text::help_for_task())]
        for_task: bool,
    },
    #[command(about = text::help_task_deny())]
    Deny(Which),
    #[command(about = text::help_task_continue())]
    Continue(Which),
    #[command(about = text::help_task_restart())]
    Restart {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        how: RestartArgs,
    },
}

impl Default for Verb {
    fn default() -> Self {
        Self::List(List::default())
    }
}

#[derive(clap::Args, Default)]
pub struct List {
    #[arg(value_name = "WORDS", help = text::help_words())]
    words: Vec<String>,
    #[arg(long, value_name = "S", value_parser = status_parser(), help = text::help_status_filter())]
    status: Option<TaskStatus>,
    #[arg(long, value_name = "KEY", help = text::help_context())]
    context: Option<String>,
    #[arg(long, value_name = "TEXT", help = text::help_search())]
    search: Option<String>,
}

#[derive(clap::Args)]
pub struct Which {
    #[arg(value_name = "T", conflicts_with = "task", help = text::help_reference())]
    reference: Option<String>,
    #[arg(long, value_name = "T", help = text::help_task_flag())]
    task: Option<String>,
}

#[derive(clap::Args)]
pub struct New {
    #[arg(value_name = "TITLE", help = text::help_title())]
    words: Vec<String>,
    #[arg(long, value_name = "T", help = text::help_task_flag())]
    task: Option<String>,
    #[arg(long, value_name = "NAME", help = text::help_agent())]
    agent: Option<String>,
    #[arg(long, value_name = "PATH", conflicts_with = "nodir", help = text::help_dir())]
    dir: Option<String>,
    #[arg(long, help = text::help_nodir())]
    nodir: bool,
}

#[derive(clap::Args)]
pub struct Prompt {
    #[arg(value_name = "TEXT", required = true, help = text::help_text())]
    words: Vec<String>,
    #[arg(long, value_name = "T", help = text::help_task_flag())]
    task: Option<String>,
    #[arg(long, help = text::help_wait())]
    wait: bool,
}

pub async fn run(cx: &Context, verb: Verb, format: Format) -> Result<ExitCode, Failure> {
    let caller = if cx.inside_agent() { Caller::Agent } else { Caller::Person };
    let about = |which: Which, command| Ok::<_, Failure>(Invocation { task: which.resolve(caller)?, command });
    let decide = |decision| Command::Decide { ask: None, decision };
    let invocation = match verb {
        Verb::List(list) => list.invocation(),
        Verb::Current => Invocation { task: None, command: Command::Status },
        Verb::Status(which) => about(which, Command::Status)?,
        Verb::New(new) => new.invocation(caller),
        Verb::Prompt(prompt) => return prompt.send(cx, caller, Command::say, format).await,
        Verb::Queue(prompt) => return prompt.send(cx, caller, |text| Command::Queue { text }, format).await,
        Verb::Watch(which) => return follow::watch(cx, about(which, Command::Status)?, format).await,
        Verb::Stop(which) => about(which, Command::Stop { turn: None })?,
        Verb::Approve { which, for_task: false } => about(which, decide(Decision::Allow))?,
        Verb::Approve { which, for_task: true } => about(which, decide(Decision::AllowForTask))?,
        Verb::Deny(which) => about(which, decide(Decision::Deny))?,
        Verb::Continue(which) => about(which, Command::Continue { turn: None, how: Continuation::Same })?,
        Verb::Restart { which, how } => return server::restart(cx, which.resolve(caller)?, how, format).await,
    };
    reply::run(cx, invocation, format).await
}

/// An agent has a current task, and names another only with `--task`.
#[derive(Clone, Copy, PartialEq)]
enum Caller {
    Person,
    Agent,
}

impl List {
    fn invocation(self) -> Invocation {
        let words = self.words.into_iter().chain(self.search).collect();
        Invocation {
            task: None,
            command: Command::Tasks(TaskFilter { status: self.status, context: self.context, words }),
        }
    }
}

impl Which {
    fn resolve(self, caller: Caller) -> Result<Option<String>, Failure> {
        match self.reference.or(self.task) {
            None if caller == Caller::Person => Err(Failure::usage(text::which_task()).hint(text::hint_task_list())),
            task => Ok(task),
        }
    }
}

impl New {
    fn invocation(mut self, caller: Caller) -> Invocation {
        if caller == Caller::Person && self.task.is_none() && self.words.first().is_some_and(|word| is_reference(word))
        {
            self.task = Some(self.words.remove(0));
        }
        let folder = match self.dir {
            Some(dir) => Folder::Dir(dir),
            None if self.nodir => Folder::Projectless,
            None => Folder::Inherit,
        };
        let title = Some(self.words.join(" ")).filter(|title| !title.trim().is_empty());
        Invocation { task: self.task, command: Command::New(NewTask { title, folder, agent: self.agent }) }
    }
}

impl Prompt {
    async fn send(
        self,
        cx: &Context,
        caller: Caller,
        command: fn(String) -> Command,
        format: Format,
    ) -> Result<ExitCode, Failure> {
        let wait = self.wait;
        let (task, text) = self.split(caller)?;
        let invocation = Invocation { task, command: command(text) };
        if wait { follow::wait(cx, invocation, format).await } else { reply::run(cx, invocation, format).await }
    }

    fn split(self, caller: Caller) -> Result<(Option<String>, String), Failure> {
        let mut words = self.words.into_iter();
        let task = self.task.or_else(|| if caller == Caller::Person { words.next() } else { None });
        let text = words.collect::<Vec<_>>().join(" ");
        if text.trim().is_empty() {
            return Err(Failure::usage(text::task_and_text()).hint(text::hint_task_list()));
        }
        Ok((task, text))
    }
}

/// Whether a word is a task's number or the start of an id, rather than a word of a title.
fn is_reference(word: &str) -> bool {
    let is_number = word.trim_start_matches('#').parse::<u64>().is_ok();
    let is_hex = word.chars().all(|character| character.is_ascii_hexdigit() || character == '-');
    let has_digit = word.chars().any(|character| character.is_ascii_digit());
    is_number || is_hex && word.len() >= if has_digit { 4 } else { 8 } || word.starts_with("ses_")
}

fn status_parser() -> impl TypedValueParser<Value = TaskStatus> {
    PossibleValuesParser::new(["starting", "ready", "running", "closed", "failed"])
        .try_map(|name| serde_json::from_value(name.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn only_what_looks_like_a_reference_is_one() {
        let all = words("3 #12 9f3a 019a-77 deadbeef ses_4Kx fix face e2e utf8 v2 修复");
        assert_eq!(
            all.into_iter().filter(|word| is_reference(word)).collect::<Vec<_>>(),
            words("3 #12 9f3a 019a-77 deadbeef ses_4Kx")
        );
    }

    #[test]
    fn an_agents_text_is_never_read_as_a_task() {
        let split = |caller| Prompt { words: words("2 bugs left"), task: None, wait: false }.split(caller);
        assert_eq!(split(Caller::Agent), Ok((None, "2 bugs left".into())));
        assert_eq!(split(Caller::Person), Ok((Some("2".into()), "bugs left".into())));
    }
}
