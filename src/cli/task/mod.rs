//! `agentbot task …`, in the families of the chat's commands.

mod files;
mod groups;
mod settings;
mod target;
mod tasks;
#[cfg(test)]
mod tests;
mod turns;

use std::process::ExitCode;

use agentbot_model::command::TaskFilter;
use agentbot_model::text::cli as text;
use agentbot_model::{Command, Failure, Invocation};

use self::target::{Caller, Which};
use super::server::RestartArgs;
use super::{Format, follow, reply, server, shell};
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(flatten)]
    Tasks(tasks::Verb),
    #[command(flatten)]
    Turns(turns::Verb),
    #[command(flatten)]
    Settings(settings::Verb),
    #[command(flatten)]
    Files(files::Verb),
    #[command(about = agentbot_model::text::shell::help_task_shell())]
    #[command(override_usage = "agentbot task shell [OPTIONS] [T] <COMMAND>...")]
    Shell(shell::Args),
    #[command(flatten)]
    Groups(groups::Verb),
    #[command(about = text::help_task_restart())]
    Restart {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        how: RestartArgs,
    },
}

/// What a command line asks for.
#[derive(Debug, PartialEq)]
enum Action {
    Run(Invocation),
    /// Follows the turn that a prompt begins.
    Wait(Invocation),
    /// Follows the task that this status is about.
    Watch(Invocation),
    /// Prints the conversation of the task that this status is about.
    Chat(Invocation),
}

pub async fn run(cx: &Context, verb: Option<Verb>, format: Format) -> Result<ExitCode, Failure> {
    let caller = if cx.inside_agent() { Caller::Agent } else { Caller::Person };
    let action = match verb {
        None => Action::Run(Command::Tasks(TaskFilter::default()).into()),
        Some(Verb::Tasks(verb)) => verb.read(caller)?,
        Some(Verb::Turns(verb)) => verb.read(caller)?,
        Some(Verb::Settings(verb)) => Action::Run(verb.read(caller)?),
        Some(Verb::Files(verb)) => Action::Run(verb.read(caller)?),
        Some(Verb::Groups(verb)) => Action::Run(verb.read(caller)?),
        Some(Verb::Shell(args)) => return shell::run(cx, args, format).await,
        Some(Verb::Restart { which, how }) => return server::restart(cx, which.task(caller)?, how, format).await,
    };
    match action {
        Action::Run(invocation) => reply::run(cx, invocation, format).await,
        Action::Wait(prompt) => follow::wait(cx, prompt, format).await,
        Action::Watch(status) => follow::watch(cx, status, format).await,
        Action::Chat(status) => tasks::chat(cx, status, format).await,
    }
}
