//! Beginning, answering, stopping and looking back on turns.

use std::path::PathBuf;

use agentbot_model::command::{Continuation, GoalAction};
use agentbot_model::text::{cli as text, command as common};
use agentbot_model::{AskId, Command, Decision, Failure, Invocation, chat};
use clap::builder::{PathBufValueParser, TypedValueParser};

use super::Action;
use super::target::{Caller, Given, Takes, Which, Words};

#[derive(clap::Subcommand)]
pub enum Verb {
    #[command(visible_alias = "send", about = text::help_task_prompt(), takes("<TEXT>", text::help_text()))]
    Prompt {
        #[command(flatten)]
        prompt: Prompt,
        #[arg(long = "image", value_name = "PATH", help = text::help_image())]
        #[arg(value_parser = PathBufValueParser::new().try_map(std::path::absolute))]
        images: Vec<PathBuf>,
    },
    #[command(about = common::about_steer(), takes("<TEXT>", text::help_text()))]
    Steer(Prompt),
    #[command(about = common::about_queue(), takes("[TEXT]", text::help_queue_text()))]
    Queue(Prompt),
    #[command(about = common::about_nosteer(), takes("<TEXT>", text::help_text()))]
    Nosteer(Prompt),
    #[command(about = text::help_task_watch())]
    Watch(Which),
    #[command(about = common::about_stop())]
    Stop {
        #[command(flatten)]
        which: Which,
        #[arg(long, help = text::help_stop_force())]
        force: bool,
    },
    #[command(about = common::about_goal(), takes("[TEXT]", text::help_goal_text()))]
    Goal {
        #[command(flatten)]
        words: Words,
        #[arg(long, value_name = "TOKENS", value_parser = budget, help = text::help_budget())]
        budget: Option<u64>,
    },
    #[command(about = common::about_approve())]
    Approve {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        ask: Ask,
        #[arg(long, help = text::help_for_task())]
        for_task: bool,
    },
    #[command(about = common::about_deny())]
    Deny {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        ask: Ask,
    },
    #[command(about = common::about_answer(), takes("<ANSWER>", text::help_answer()))]
    Answer {
        #[command(flatten)]
        words: Words,
        #[command(flatten)]
        ask: Ask,
    },
    #[command(about = text::help_task_turns())]
    Turns {
        #[command(flatten)]
        which: Which,
        #[arg(long, value_name = "N", default_value_t = 1, help = text::help_page())]
        page: usize,
    },
    #[command(about = common::about_turn(), takes("[TURN]", text::help_turn()))]
    Turn(Words),
    #[command(about = common::about_reset(), takes("<TURN>", text::help_turn()))]
    Reset(Words),
    #[command(about = common::about_compact())]
    Compact(Which),
    #[command(about = common::about_continue())]
    Continue {
        #[command(flatten)]
        which: Which,
        #[arg(long, conflicts_with = "blank", help = text::help_continue_fork())]
        fork: bool,
        #[arg(long, help = text::help_continue_blank())]
        blank: bool,
    },
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Prompt {
    #[command(flatten)]
    words: Words,
    #[arg(long, help = text::help_wait())]
    wait: bool,
}

#[derive(clap::Args)]
pub struct Ask {
    #[arg(long, value_name = "N", help = text::help_ask_number())]
    number: Option<u64>,
}

impl Verb {
    pub(super) fn read(self, caller: Caller) -> Result<Action, Failure> {
        Ok(Action::Run(match self {
            Self::Prompt { prompt, images } => {
                return prompt.read(caller, |given| Ok(Command::Prompt { text: given.required_text()?, images }));
            }
            Self::Steer(prompt) => return prompt.read(caller, |given| given.required_text().map(Command::say)),
            Self::Queue(prompt) => {
                return prompt.read(caller, |given| chat::queue_command(&given.text().unwrap_or_default()));
            }
            Self::Nosteer(prompt) => {
                return prompt.read(caller, |given| Ok(Command::Queue { text: given.required_text()? }));
            }
            Self::Watch(which) => return which.about(caller, Command::Status).map(Action::Watch),
            Self::Stop { which, force: false } => which.about(caller, Command::Stop { turn: None })?,
            Self::Stop { which, force: true } => which.about(caller, Command::ForceStop { turn: None })?,
            Self::Goal { words, budget } => goal(&words.split(caller)?, budget)?,
            Self::Approve { which, ask, for_task } => {
                which.about(caller, ask.decide(if for_task { Decision::AllowForTask } else { Decision::Allow }))?
            }
            Self::Deny { which, ask } => which.about(caller, ask.decide(Decision::Deny))?,
            Self::Answer { words, ask } => {
                let given = words.split(caller)?;
                given.about(Command::Answer { ask: ask.number.map(AskId), typed: Some(given.required_text()?) })
            }
            Self::Turns { which, page } => which.about(caller, Command::Turns { page })?,
            Self::Turn(words) => {
                let given = words.split(caller)?;
                given.about(given.value()?.map_or(Command::Turns { page: 1 }, |turn| Command::Turn { turn }))
            }
            Self::Reset(words) => {
                let given = words.split_pair(caller)?;
                given.about(Command::Reset { turn: given.required_value()? })
            }
            Self::Compact(which) => which.about(caller, Command::Compact)?,
            Self::Continue { which, fork, blank } => {
                let how = match (fork, blank) {
                    (true, _) => Continuation::Fork,
                    (_, true) => Continuation::Blank,
                    _ => Continuation::Same,
                };
                which.about(caller, Command::Continue { turn: None, how })?
            }
        }))
    }
}

impl Prompt {
    fn read(self, caller: Caller, command: impl FnOnce(&Given) -> Result<Command, Failure>) -> Result<Action, Failure> {
        let given = self.words.split(caller)?;
        let invocation = given.about(command(&given)?);
        match (self.wait, invocation.command.prompt()) {
            (false, _) => Ok(Action::Run(invocation)),
            (true, Some(_)) => Ok(Action::Wait(invocation)),
            (true, None) => Err(Failure::usage(text::wait_needs_prompt())),
        }
    }
}

impl Ask {
    fn decide(self, decision: Decision) -> Command {
        Command::Decide { ask: self.number.map(AskId), decision }
    }
}

fn goal(given: &Given, budget: Option<u64>) -> Result<Invocation, Failure> {
    let action = match (chat::goal_action(given.text().unwrap_or_default().trim())?, budget) {
        (action, None) => action,
        (GoalAction::Set { objective, .. }, budget) => GoalAction::Set { objective, budget },
        (_, budget) if given.text().is_none() => GoalAction::Budget(budget),
        _ => return Err(Failure::usage(text::budget_needs_objective())),
    };
    Ok(given.about(Command::Goal { action }))
}

fn budget(typed: &str) -> Result<u64, String> {
    chat::tokens(typed).ok_or_else(text::help_budget)
}
