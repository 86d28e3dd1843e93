//! Archiving a task, here and in the agent's own list.

use agentbot_model::control::{Data, Reply};
use agentbot_model::text::{cli, task as say};
use agentbot_model::{Block, Failure, Finding, Query, View};
use agentbot_store::Task;

use super::{Asker, show_with, status};
use crate::db::Tx;
use crate::error::Result;
use crate::steps;
use crate::tasks::{self, Happening};

pub fn run(tx: &mut Tx, asker: &Asker) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    let trouble = archive(tx, asker, &mut task)?;
    let view = View::text(say::archived(task.id, task.title.as_deref().unwrap_or_default()))
        .extend(trouble.map(Block::Text))
        .with(Block::Note(way_back(asker, &task)));
    Ok(show_with(view, Data::Task(Box::new(status::info(&task, &[])))))
}

fn way_back(asker: &Asker, task: &Task) -> String {
    if asker.is_at_cli() { cli::archived_hint(task.id) } else { say::is_archived_hint(task.id) }
}

/// Returns what kept the agent from archiving its own conversation, if anything did.
pub fn archive(tx: &mut Tx, asker: &Asker, task: &mut Task) -> Result<Option<String>> {
    must_have_been_idle(tx, asker, task)?;
    let trouble = match tell_agent(tx, asker, task, true)? {
        Finding::Failed(cause) => Some(say::agent_kept_it(cause)),
        _ => None,
    };
    put_away(tx, task).map(|()| trouble)
}

pub fn put_away(tx: &mut Tx, task: &mut Task) -> Result<()> {
    task.archived = true;
    tasks::apply(tx, task, Happening::Stop)?;
    tasks::apply(tx, task, Happening::ClearQueue)?;
    tasks::void_commands(tx, task.id)?;
    tasks::unbind(tx, task).map(drop)
}

/// A turn that began while the command waited for a step is stopped instead, as the step cannot be undone.
pub fn must_have_been_idle(tx: &Tx, asker: &Asker, task: &Task) -> Result<()> {
    if steps::done(tx, asker)?.is_empty() { Ok(must_be_idle(task)?) } else { Ok(()) }
}

pub fn must_not_be_archived(asker: &Asker, task: &Task) -> std::result::Result<(), Failure> {
    if task.archived { Err(Failure::user(say::is_archived(task.id)).hint(way_back(asker, task))) } else { Ok(()) }
}

pub fn tell_agent(tx: &Tx, asker: &Asker, task: &Task, archived: bool) -> Result<Finding> {
    let Some(session) = task.session_id().map(str::to_owned) else { return Ok(Finding::Done) };
    steps::ask(tx, asker, &task.agent, Query::Archive { session, archived })
}

pub fn must_be_idle(task: &Task) -> std::result::Result<(), Failure> {
    if task.work.run.is_some() {
        Err(Failure::user(say::is_running(task.id)).hint(say::is_running_hint()))
    } else {
        Ok(())
    }
}
