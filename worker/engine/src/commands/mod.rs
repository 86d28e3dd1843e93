//! The one dispatcher, and a handler for each verb.

mod asker;
mod decide;
mod help;
mod list;
mod logs;
mod new;
mod prompt;
mod queue;
mod restart;
mod status;
mod stop;
mod take_up;
mod why;

use agentbot_model::control::{Data, Reply, Shown};
use agentbot_model::{Command, View};
pub use asker::Asker;

use crate::db::Tx;
use crate::error::Result;
use crate::intake;

pub fn run(tx: &mut Tx, asker: &Asker, command: Command) -> Result<Reply> {
    asker.may(&command)?;
    match command {
        Command::Prompt { text } => prompt::steer(tx, asker, text),
        Command::Queue { text } => prompt::queue(tx, asker, text),
        Command::SendAnyway { message } => prompt::anyway(tx, asker, message),
        Command::ShowQueue => queue::show(tx, asker),
        Command::ResumeQueue { task } => queue::resume(tx, asker.task_or(tx, task)?),
        Command::ClearQueue { task } => queue::clear(tx, asker.task_or(tx, task)?),
        Command::New { title, folder, agent } => new::run(tx, asker, title, folder, agent),
        Command::Stop { turn } => stop::gently(tx, asker, turn),
        Command::ForceStop { turn } => stop::by_force(tx, asker, turn),
        Command::Decide { ask, decision } => decide::run(tx, asker, ask, decision),
        Command::Continue { turn, how } => take_up::run(tx, asker, turn, how),
        Command::Late { last, run } => {
            intake::settle_late(tx, &asker.conversation, asker.origin()?, last, run).map(receipt)
        }
        Command::Status => status::run(tx, asker),
        Command::Tasks(filter) => list::run(tx, asker, &filter),
        Command::Why { message } => why::run(tx, asker, message),
        Command::Resend { item } => why::resend(tx, asker, item),
        Command::Restart(restart) => restart::run(tx, asker, restart),
        Command::Logs { lines } => logs::run(tx, lines),
        Command::Help => Ok(show(help::view())),
    }
}

pub fn show(view: View) -> Reply {
    Reply { shown: Shown::View(view), data: Data::None }
}

fn receipt(text: String) -> Reply {
    Reply { shown: Shown::Receipt(text), data: Data::None }
}
