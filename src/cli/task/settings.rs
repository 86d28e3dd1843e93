//! Showing and choosing a task's settings.

use agentbot_model::command::Setting;
use agentbot_model::text::{cli as text, command as common};
use agentbot_model::{Command, Failure, Invocation};

use super::target::{Caller, Takes, Words};

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(about = common::about_agent(), takes("[NAME]", text::help_choice()))]
    Agent(Words),
    #[command(about = common::about_provider(), takes("[NAME]", text::help_choice()))]
    Provider(Words),
    #[command(about = common::about_model(), takes("[NAME]", text::help_choice()))]
    Model(Words),
    #[command(about = common::about_thinking(), takes("[EFFORT]", text::help_choice()))]
    Thinking(Words),
    #[command(about = common::about_permissions(), takes("[MODE]", text::help_mode()))]
    Permissions {
        #[command(flatten)]
        words: Words,
        #[arg(long, help = text::help_auto_default())]
        default: bool,
    },
}

impl Verb {
    pub fn read(self, caller: Caller) -> Result<Invocation, Failure> {
        let (setting, words, by_default) = match self {
            Self::Agent(words) => (Setting::Agent, words, false),
            Self::Provider(words) => (Setting::Provider, words, false),
            Self::Model(words) => (Setting::Model, words, false),
            Self::Thinking(words) => (Setting::Thinking, words, false),
            Self::Permissions { words, default } => (Setting::Permissions, words, default),
        };
        let given = words.split(caller)?;
        Ok(given.about(match if by_default { Some(given.required_value()?) } else { given.value()? } {
            Some(mode) if by_default && mode.eq_ignore_ascii_case("auto") => Command::AutoByDefault,
            value => Command::Set { setting, value },
        }))
    }
}
