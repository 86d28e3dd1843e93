//! `agentbot task shell`

use std::process::ExitCode;

use agentbot_model::control::{Data, ShellCursor, ShellEnding};
use agentbot_model::text::{cli, shell as text};
use agentbot_model::{Command, Failure, Invocation, ShellId};
use serde::Serialize;
use tokio::signal::ctrl_c;

use super::{Format, reply};
use crate::client::{Client, not_understood};
use crate::context::Context;
use crate::{output, shell};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "T", help = cli::help_task_flag())]
    task: Option<String>,
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true, help = text::help_command())]
    words: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    number: ShellId,
    status: &'static str,
    exit_code: u8,
    output: String,
}

pub async fn run(cx: &Context, args: Args, format: Format) -> Result<ExitCode, Failure> {
    let Data::Shell(number) = reply::fetch(cx, args.invocation(cx)?).await?.data else { return Err(not_understood()) };
    let (client, start) = (Client::new(cx)?, ShellCursor::start(number));
    let ending = match format {
        Format::Text => shell::follow(&client, start.clone(), ctrl_c, shell::print).await?,
        // Only what is kept in the end is gathered, which is bounded.
        Format::Json => {
            shell::follow(&client, ShellCursor { after: u64::MAX, ..start.clone() }, ctrl_c, |_| Ok(())).await?
        }
    };
    let (status, exit_code) = match ending {
        ShellEnding::Code(code) => ("exited", u8::try_from(code).unwrap_or(1)),
        ShellEnding::Signal(signal) => ("signalled", u8::try_from(128 + signal).unwrap_or(1)),
        ShellEnding::Cancelled => ("cancelled", 130),
        ShellEnding::CutOff => ("cutOff", 1),
        ShellEnding::NotStarted(_) => return Err(Failure::user(shell::describe(&ending))),
    };
    if format == Format::Json {
        let mut text = String::new();
        let gather = |more: &str| {
            text.push_str(more);
            Ok(())
        };
        shell::follow(&client, start, ctrl_c, gather).await?;
        output::json(&Outcome { number, status, exit_code, output: text });
    } else if !matches!(ending, ShellEnding::Code(_)) {
        output::note(&shell::describe(&ending));
    }
    Ok(ExitCode::from(exit_code))
}

impl Args {
    fn invocation(self, cx: &Context) -> Result<Invocation, Failure> {
        let mut words = self.words.into_iter().peekable();
        let task = self.task.or_else(|| if cx.inside_agent() { None } else { words.next() });
        words.next_if_eq("--");
        let line = match &words.collect::<Vec<_>>()[..] {
            [line] => line.clone(),
            words => agentbot_profile::shell_line(words),
        };
        if line.trim().is_empty() || line.starts_with('-') {
            return Err(Failure::usage(text::task_and_command()).hint(cli::hint_task_list()));
        }
        Ok(Invocation { task, command: Command::Shell { line } })
    }
}
