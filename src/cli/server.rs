//! `agentbot server …`

use std::process::ExitCode;

use agentbot_model::command::Restart;
use agentbot_model::text::cli as text;
use agentbot_model::{Command, Failure, Invocation};

use super::{Format, reply, status};
use crate::context::Context;
use crate::output;
use crate::server::{Server, Started};

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(about = text::help_server_start())]
    Start,
    #[command(about = text::help_server_status())]
    Status,
    #[command(about = text::help_server_stop())]
    Stop,
    #[command(about = text::help_server_restart())]
    Restart {
        #[command(flatten)]
        how: RestartArgs,
        #[arg(long, value_name = "T", help = text::help_restart_task())]
        task: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct RestartArgs {
    #[arg(long, visible_alias = "immediate", help = text::help_restart_force())]
    force: bool,
    #[arg(long, value_name = "TEXT", help = text::help_restart_reason())]
    reason: Option<String>,
}

pub async fn run(cx: &Context, verb: Verb, format: Format) -> Result<ExitCode, Failure> {
    match verb {
        Verb::Start => start(cx, format).await,
        Verb::Status => status::run(cx, format).await,
        Verb::Stop => {
            let ran = Server::new(cx)?.stop().await?;
            conclude(cx, &if ran { text::stopped() } else { text::not_running() }, format).await
        }
        Verb::Restart { how, task } => restart(cx, task, how, format).await,
    }
}

async fn start(cx: &Context, format: Format) -> Result<ExitCode, Failure> {
    cx.config()?.warnings.iter().for_each(|warning| output::warn(warning));
    let Started { facts, channels, fresh } = Server::new(cx)?.start().await?;
    let mut lines = vec![if fresh { text::started(facts.pid) } else { text::already_running(facts.pid) }];
    lines.extend(channels.iter().map(|channel| format!("{}: {}", channel.channel, status::describe(channel))));
    lines.extend(channels.is_empty().then(text::no_channel));
    conclude(cx, &lines.join("\n"), format).await
}

pub async fn restart(
    cx: &Context,
    task: Option<String>,
    how: RestartArgs,
    format: Format,
) -> Result<ExitCode, Failure> {
    let restart = Restart { force: how.force, reason: how.reason };
    // The worker checks an agent's rights and the configuration, which an agent lacks the credentials to read.
    if cx.inside_agent() {
        return reply::run(cx, Invocation { task, command: Command::Restart(restart) }, format).await;
    }
    let config = cx.config().map_err(|failure| failure.hint(text::hint_not_restarted()))?;
    config.warnings.iter().for_each(|warning| output::warn(warning));
    let facts = Server::new(cx)?.restart(task, restart).await?;
    if let Some(cause) = facts.safe_mode {
        return Err(Failure::system(text::safe_mode(cause)).hint(text::hint_safe_mode()));
    }
    conclude(cx, &text::restarted(facts.version), format).await
}

/// Says what was done, or gives a script the status that it led to.
async fn conclude(cx: &Context, message: &str, format: Format) -> Result<ExitCode, Failure> {
    match format {
        Format::Text => output::say(message),
        Format::Json => output::json(&status::gather(cx).await?),
    }
    Ok(ExitCode::SUCCESS)
}
