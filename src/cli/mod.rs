//! The command line: a file for each family of commands.

mod follow;
mod help;
mod logs;
#[cfg(test)]
mod reference;
mod reply;
mod server;
mod shell;
mod skills;
mod status;
mod task;

use std::path::PathBuf;
use std::process::ExitCode;

use agentbot_model::text::cli as text;
use agentbot_model::{Command, Failure, OutboxId};
use agentbot_profile::Environment;
use clap::{ArgAction, FromArgMatches, Parser, Subcommand};

use crate::context::Context;
use crate::{console, demo, output, render, supervisor, worker};

#[derive(Parser)]
#[command(name = "agentbot", bin_name = "agentbot", version, about = text::about())]
#[command(disable_version_flag = true, disable_help_flag = true, disable_help_subcommand = true)]
// The global flags come after each command's own.
#[command(next_display_order = 100)]
struct Cli {
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "config", help = text::help_profile())]
    profile: Option<PathBuf>,
    #[arg(long, global = true, value_name = "FILE", help = text::help_config())]
    config: Option<PathBuf>,
    #[arg(long, global = true, help = text::help_json())]
    json: bool,
    #[arg(short, long, global = true, action = ArgAction::Help, help = text::help_help())]
    help: (),
    #[arg(short = 'v', long, short_alias = 'V', action = ArgAction::Version, help = text::help_version())]
    version: (),
    #[command(subcommand)]
    family: Family,
}

#[derive(Subcommand)]
enum Family {
    #[command(about = text::help_console())]
    Console {
        #[arg(long, help = text::help_console_force())]
        force: bool,
    },
    #[command(about = text::help_server())]
    Server {
        #[command(subcommand)]
        verb: Option<server::Verb>,
    },
    #[command(about = text::help_task(), after_help = text::help_task_after())]
    Task {
        #[command(subcommand)]
        verb: Option<task::Verb>,
    },
    #[command(about = text::help_why())]
    Why {
        #[arg(value_name = "MESSAGE_ID", help = text::help_message_id())]
        message: Option<String>,
        #[arg(long, value_name = "N", conflicts_with = "message", help = text::help_resend())]
        resend: Option<u64>,
    },
    #[command(about = text::help_logs())]
    Logs(logs::Args),
    #[command(about = agentbot_model::text::skill::help_skills())]
    Skills(skills::Args),
    #[command(about = text::help_completions())]
    Completions {
        #[arg(value_name = "SHELL", help = text::help_completions_shell())]
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Supervisor(supervisor::Args),
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    DemoAgent,
}

/// How results are printed.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    Json,
}

pub fn main() -> ExitCode {
    agentbot_model::text::set_language(agentbot_profile::locale_language(&Environment::current()));
    match help::command().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => {
            let as_json = cli.json;
            run(cli).unwrap_or_else(|failure| output::fail(&failure, as_json))
        }
        Err(error) => help::explain(error),
    }
}

fn run(cli: Cli) -> Result<ExitCode, Failure> {
    let cx = Context::new(cli.profile.as_deref(), cli.config.as_deref())?;
    let flags = [("--profile", &cli.profile), ("--config", &cli.config)];
    let flags =
        flags.iter().filter_map(|(flag, path)| Some([(*flag).to_owned(), path.as_ref()?.display().to_string()]));
    render::show_profile_flags(flags.flatten().collect());
    let format = if cli.json { Format::Json } else { Format::Text };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Failure::system(error.to_string()))?;
    let result = runtime.block_on(dispatch(cx, cli.family, format));
    // A thread that waits for stdin would hold up an orderly shutdown.
    runtime.shutdown_background();
    result
}

async fn dispatch(cx: Context, family: Family, format: Format) -> Result<ExitCode, Failure> {
    match family {
        Family::Console { force } => console::run(&cx, force).await,
        Family::Server { verb } => server::run(&cx, verb.unwrap_or(server::Verb::Status), format).await,
        Family::Task { verb } => task::run(&cx, verb, format).await,
        Family::Why { message, resend } => {
            let command = resend.map_or(Command::Why { message }, |item| Command::Resend { item: OutboxId(item) });
            reply::run(&cx, command.into(), format).await
        }
        Family::Logs(args) => logs::run(&cx, args, format).await,
        Family::Skills(args) => skills::run(&cx, args, format),
        Family::Completions { shell } => Ok(help::completions(shell, format)),
        Family::Supervisor(args) => Ok(supervisor::run(cx.profile, args).await),
        Family::Worker => Ok(Box::pin(worker::run(cx.profile)).await),
        Family::DemoAgent => Ok(demo::run().await),
    }
}
