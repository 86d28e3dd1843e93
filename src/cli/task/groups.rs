//! Tasks in groups of their own.

use agentbot_model::text::{cli as text, command as common};
use agentbot_model::{Command, Failure, Invocation};

use super::target::{Caller, Takes, Which, Words, not_understood};
use super::tasks::New;

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(about = common::about_newgroup(), takes("[TITLE]", text::help_new_title()))]
    Newgroup(New),
    #[command(about = common::about_forkgroup(), takes("[TITLE]", text::help_title()))]
    Forkgroup(Words),
    #[command(about = common::about_mute(), takes("[on|off]", text::help_mute()))]
    Mute(Words),
    #[command(about = common::about_quiet(), takes("[on|off]", text::help_mute()))]
    Quiet(Words),
    #[command(about = common::about_dismiss())]
    Dismiss {
        #[command(flatten)]
        which: Which,
        #[arg(long, help = text::help_dismiss_yes())]
        yes: bool,
    },
}

impl Verb {
    pub fn read(self, caller: Caller) -> Result<Invocation, Failure> {
        match self {
            Self::Newgroup(new) => Ok(new.read(caller, Command::NewGroup)),
            Self::Forkgroup(words) => {
                let given = words.split(caller)?;
                Ok(given.about(Command::ForkGroup { title: given.text() }))
            }
            Self::Mute(words) => on_or_off(words, caller, |on| Command::Mute { on }),
            Self::Quiet(words) => on_or_off(words, caller, |on| Command::Quiet { on }),
            Self::Dismiss { which, yes } => which.about(caller, Command::Dismiss { confirmed: yes }),
        }
    }
}

fn on_or_off(words: Words, caller: Caller, command: fn(bool) -> Command) -> Result<Invocation, Failure> {
    let given = words.split(caller)?;
    match given.value()?.unwrap_or_else(|| "on".into()).to_lowercase().as_str() {
        state @ ("on" | "off") => Ok(given.about(command(state == "on"))),
        other => Err(not_understood(other).hint(text::help_mute())),
    }
}
