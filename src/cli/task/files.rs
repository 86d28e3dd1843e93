//! A task's folder and files.

use agentbot_model::text::{cli as text, command as common};
use agentbot_model::{Command, Failure, Invocation};

use super::target::{Caller, Takes, Words};

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(about = common::about_dir(), takes("[PATH]", text::help_path()))]
    Dir {
        #[command(flatten)]
        words: Words,
        #[arg(long, value_name = "N", default_value_t = 1, help = text::help_page())]
        page: usize,
    },
    #[command(about = common::about_file(), takes("<PATH>", text::help_path()))]
    File {
        #[command(flatten)]
        words: Words,
        #[arg(long, help = text::help_file_yes())]
        yes: bool,
    },
}

impl Verb {
    pub fn read(self, caller: Caller) -> Result<Invocation, Failure> {
        match self {
            Self::Dir { words, page } => {
                let given = words.split(caller)?;
                Ok(given.about(Command::Dir { path: given.value()?, page }))
            }
            Self::File { words, yes } => {
                let given = words.split_pair(caller)?;
                Ok(given.about(Command::File { path: given.required_value()?, confirmed: yes }))
            }
        }
    }
}
