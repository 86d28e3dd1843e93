//! Finding, making, naming and putting away tasks.

use std::process::ExitCode;

use agentbot_model::command::{Folder, NewTask, ReleaseStep, TaskFilter};
use agentbot_model::control::TaskStatus;
use agentbot_model::text::{cli as text, command as common};
use agentbot_model::{Command, Failure, Invocation};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::Action;
use super::target::{Caller, Takes, Which, Words, not_understood};
use crate::cli::{Format, reply};
use crate::context::Context;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(visible_alias = "sessions", about = common::about_sessions())]
    List(List),
    #[command(about = text::help_task_current())]
    Current,
    #[command(about = text::help_task_status())]
    Status(Which),
    #[command(about = text::help_task_chat())]
    Chat(Which),
    #[command(about = common::about_new(), takes("[TITLE]", text::help_new_title()))]
    New(New),
    #[command(about = common::about_fork(), takes("[TITLE]", text::help_title()))]
    Fork(Words),
    #[command(about = common::about_switch(), takes("[TARGET]", text::help_switch_target()))]
    Switch {
        #[command(flatten)]
        words: Words,
        #[arg(long, help = text::help_previous())]
        previous: bool,
        #[arg(long, value_name = "NAME", conflicts_with = "previous", help = text::help_switch_agent())]
        agent: Option<String>,
    },
    #[command(about = common::about_title(), takes("<TEXT>", text::help_title()))]
    Title(Words),
    #[command(about = common::about_archive())]
    Archive(Which),
    #[command(about = common::about_release())]
    Release {
        #[command(flatten)]
        which: Which,
        #[arg(long, help = text::help_release_now())]
        now: bool,
    },
}

#[derive(clap::Args)]
pub struct List {
    #[arg(value_name = "WORDS", help = text::help_words())]
    words: Vec<String>,
    #[arg(long, value_name = "S", value_parser = status_parser(), help = text::help_status_filter())]
    status: Option<TaskStatus>,
    #[arg(long, value_name = "KEY", help = text::help_context())]
    context: Option<String>,
    #[arg(long, value_name = "TEXT", help = text::help_search())]
    search: Option<String>,
    #[arg(long, conflicts_with_all = ["status", "context"], help = text::help_external())]
    external: bool,
    #[arg(long, value_name = "N", requires = "external", help = text::help_page())]
    page: Option<usize>,
}

#[derive(clap::Args)]
pub struct New {
    #[command(flatten)]
    words: Words,
    #[arg(long, value_name = "NAME", help = text::help_agent())]
    agent: Option<String>,
    #[arg(long, value_name = "PATH", conflicts_with = "nodir", help = text::help_dir())]
    dir: Option<String>,
    #[arg(long, help = text::help_nodir())]
    nodir: bool,
}

impl Verb {
    pub(super) fn read(self, caller: Caller) -> Result<Action, Failure> {
        Ok(Action::Run(match self {
            Self::List(list) => list.command().into(),
            Self::Current => Command::Status.into(),
            Self::Status(which) => which.about(caller, Command::Status)?,
            Self::Chat(which) => return which.about(caller, Command::Status).map(Action::Chat),
            Self::New(new) => new.read(caller, Command::New),
            Self::Fork(words) => {
                let given = words.split(caller)?;
                given.about(Command::Fork { title: given.text() })
            }
            Self::Switch { words, previous, agent } => {
                let given = words.split(caller)?;
                match given.value()? {
                    Some(target) if previous => return Err(not_understood(&target).hint(text::hint_previous())),
                    target => given.about(Command::Switch { target, agent }),
                }
            }
            Self::Title(words) => {
                let given = words.split(caller)?;
                given.about(Command::Title { text: given.required_text()? })
            }
            Self::Archive(which) => which.about(caller, Command::Archive)?,
            Self::Release { which, now } => which
                .about(caller, Command::Release { step: if now { ReleaseStep::Now } else { ReleaseStep::IfIdle } })?,
        }))
    }
}

impl List {
    fn command(self) -> Command {
        let words = self.words.into_iter().chain(self.search).collect();
        if self.external {
            Command::Sessions { words, page: self.page.unwrap_or(1) }
        } else {
            Command::Tasks(TaskFilter { status: self.status, context: self.context, words })
        }
    }
}

impl New {
    pub fn read(self, caller: Caller, command: fn(NewTask) -> Command) -> Invocation {
        let folder = match self.dir {
            Some(dir) => Folder::Dir(dir),
            None if self.nodir => Folder::Projectless,
            None => Folder::Inherit,
        };
        let given = self.words.split_by_looks(caller);
        given.about(command(NewTask { title: given.text(), folder, agent: self.agent }))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Chat {
    task_id: String,
    chat_id: Option<String>,
    context_key: String,
    thread_id: Option<String>,
}

pub async fn chat(cx: &Context, status: Invocation, format: Format) -> Result<ExitCode, Failure> {
    let task = reply::task(cx, status).await?;
    match format {
        Format::Text => output::verbatim(&task.chat_id.ok_or_else(|| Failure::user(text::no_chat(task.number)))?),
        Format::Json => output::json(&Chat {
            task_id: task.local_session_id,
            chat_id: task.chat_id,
            context_key: task.context_key,
            thread_id: task.thread_id,
        }),
    }
    Ok(ExitCode::SUCCESS)
}

fn status_parser() -> impl TypedValueParser<Value = TaskStatus> {
    PossibleValuesParser::new(["starting", "ready", "running", "closed", "failed"])
        .try_map(|name| serde_json::from_value(name.into()))
}
