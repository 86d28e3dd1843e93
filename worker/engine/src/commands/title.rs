//! Renaming a task.

use agentbot_model::control::{Data, Reply};
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Failure, Query, View, headline};

use super::{Asker, show_with, status};
use crate::db::Tx;
use crate::error::Result;
use crate::{processes, steps};

const LONGEST: usize = 200;

pub fn run(tx: &mut Tx, asker: &Asker, text: &str) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    let title = clean(tx, text).ok_or_else(|| Failure::usage(common::argument_missing()))?;
    // An agent that is not running learns the name with the task's next turn.
    if let Some(session) = task.session_id().filter(|_| processes::is_up(tx, &task.agent)) {
        steps::ask(tx, asker, &task.agent, Query::Rename { session: session.to_owned(), title: title.clone() })?;
    }
    let view = View::text(say::renamed(task.id, &title));
    (task.title, task.named, task.updated_at) = (Some(title), true, tx.now);
    tx.store.save(&task)?;
    Ok(show_with(view, Data::Task(Box::new(status::info(&task, &tx.store.open_asks()?)))))
}

pub fn clean(tx: &Tx, text: &str) -> Option<String> {
    Some(headline(&tx.setting.masked(text), LONGEST)).filter(|title| !title.is_empty())
}
