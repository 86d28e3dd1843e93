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

pub fn way_back(asker: &Asker, task: &Task) -> String {
    if asker.is_at_cli() { cli::archived_hint(task.id) } else { say::is_archived_hint(task.id) }
}

/// Returns what kept the agent from archiving its own conversation, if anything did.
pub fn archive(tx: &mut Tx, asker: &Asker, task: &mut Task) -> Result<Option<String>> {
    must_be_idle(task)?;
    let trouble = match tell_agent(tx, asker, task, true)? {
        Finding::Failed(cause) => Some(say::agent_kept_it(cause)),
        _ => None,
    };
    task.archived = true;
    tasks::apply(tx, task, Happening::ClearQueue)?;
    tasks::unbind(tx, task)?;
    Ok(trouble)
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
