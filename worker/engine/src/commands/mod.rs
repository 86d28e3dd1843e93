//! The one dispatcher, and a handler for each verb.

mod archive;
mod asker;
mod decide;
mod dir;
mod file;
mod fork;
mod goal;
mod graph;
mod group;
mod help;
mod list;
mod logs;
mod new;
mod pages;
mod prompt;
mod queue;
mod quiet;
mod release;
mod restart;
mod sessions;
mod settings;
mod shell;
mod status;
mod stop;
mod switch;
mod take_up;
mod title;
mod turns;
mod why;

use agentbot_model::control::{Data, Reply, Shown};
use agentbot_model::text::command as say;
use agentbot_model::{Command, View};
pub use asker::{Asker, Leave};
pub use group::renamed_title;
pub use help::agent_here;
pub use release::refresh_release;

use crate::db::Tx;
use crate::error::Result;
use crate::intake;

pub fn run(tx: &mut Tx, asker: &Asker, command: Command) -> Result<Reply> {
    asker.must_be_allowed(tx, &command)?;
    match command {
        Command::Prompt { text, images } => prompt::steer(tx, asker, text, images),
        Command::Queue { text } => prompt::queue(tx, asker, text),
        Command::SendAnyway { message } => prompt::anyway(tx, asker, message),
        Command::Compact => prompt::compact(tx, asker),
        Command::ShowQueue => queue::show(tx, asker),
        Command::ResumeQueue => queue::resume(tx, asker),
        Command::ClearQueue => queue::clear(tx, asker),
        Command::CancelQueued { which } => queue::cancel(tx, asker, which),
        Command::PromoteQueued { which } => queue::promote(tx, asker, which),
        Command::Goal { action } => goal::run(tx, asker, action),
        Command::Stop { turn } => stop::gently(tx, asker, turn),
        Command::ForceStop { turn } => stop::by_force(tx, asker, turn),
        Command::Decide { ask, decision } => decide::run(tx, asker, ask, decision),
        Command::Answer { ask, typed } => decide::answer(tx, asker, ask, typed),
        Command::Continue { turn, how } => take_up::run(tx, asker, turn, how),
        Command::Late { last, run } => intake::settle_late(tx, asker, last, run).map(receipt),

        Command::New(wish) => new::run(tx, asker, wish),
        Command::NewGroup(wish) => group::new(tx, asker, wish),
        Command::Fork { title } => fork::run(tx, asker, title),
        Command::ForkGroup { title } => group::fork(tx, asker, title),
        Command::Switch { target, agent } => switch::run(tx, asker, target, agent),
        Command::Title { text } => title::run(tx, asker, &text),
        Command::Archive => archive::run(tx, asker),
        Command::Dismiss { confirmed } => group::dismiss(tx, asker, confirmed),
        Command::Mute { on } => group::mute(tx, asker, on),
        Command::Release { step } => release::run(tx, asker, step),

        Command::Status => status::run(tx, asker),
        Command::Tasks(filter) => list::run(tx, &filter),
        Command::Sessions { words, page } => sessions::run(tx, asker, words, page),
        Command::Turns { page } => turns::list(tx, asker, page),
        Command::Turn { turn } => turns::one(tx, asker, &turn),
        Command::Steps { turn, anchor } => turns::steps(tx, asker, turn, anchor),
        Command::Reset { turn } => fork::reset(tx, asker, &turn),
        Command::Set { setting, value } => settings::run(tx, asker, setting, value),
        Command::AutoByDefault => settings::auto_by_default(tx, asker),
        Command::Quiet { on } => quiet::run(tx, asker, on),
        Command::Dir { path, page } => dir::run(tx, asker, path, page),
        Command::File { path, confirmed } => file::run(tx, asker, &path, confirmed),
        Command::Shell { line } => shell::run(tx, asker, line),
        Command::Shells => shell::list(tx),
        Command::OnShell { shell, action } => shell::act(tx, asker, shell, action),

        Command::Why { message } => why::run(tx, asker, message),
        Command::Resend { item } => why::resend(tx, asker, item),
        Command::Restart(restart) => restart::run(tx, asker, restart),
        Command::Logs { lines } => logs::run(tx, lines),
        Command::Help => help::run(tx, asker),
        Command::Cancel => Ok(show(View::text(say::cancelled()))),
    }
}

pub fn show(view: View) -> Reply {
    show_with(view, Data::None)
}

fn show_with(view: View, data: Data) -> Reply {
    Reply { shown: Shown::View(view), data }
}

fn receipt(text: String) -> Reply {
    Reply { shown: Shown::Receipt(text), data: Data::None }
}
