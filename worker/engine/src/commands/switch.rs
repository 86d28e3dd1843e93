//! Making another task a conversation's current one.

use agentbot_model::control::{Data, Reply};
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Conversation, Failure, Finding, RemoteSession, Session, View};
use agentbot_store::{Purpose, Task};

use super::{Asker, archive, new, sessions, show_with, status, title, turns};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::Result;
use crate::tasks::{self, Draft};

/// A search can offer a conversation from far back.
const MOST_REMOTE: usize = 5000;

pub fn run(tx: &mut Tx, asker: &Asker, target: Option<String>, agent: Option<String>) -> Result<Reply> {
    let source = asker.task_if_any(tx)?;
    let here = asker.place(source.as_ref());
    let mut task: Task = match target {
        None => {
            let previous = tx.store.place(&here)?.and_then(|place| place.previous_task);
            tx.store
                .get(previous.ok_or_else(|| Failure::user(say::no_previous_task()).hint(common::list_tasks_hint()))?)?
        }
        Some(name) => match asker.look_up(tx, &name)?.or(tx.store.task_of_session(&name)?) {
            Some(id) => tx.store.get(id)?,
            None => adopt(tx, asker, &here, &name, agent)?,
        },
    };
    make_current(tx, asker, &mut task, &here)?;
    let view = new::introduce(tx, asker, &task, View::titled(say::switched(task.id)))?;
    Ok(show_with(view, Data::Task(Box::new(status::info(&task, &tx.store.open_asks()?)))))
}

/// A task lives in one conversation. The one that loses it is told.
pub fn make_current(tx: &mut Tx, asker: &Asker, task: &mut Task, here: &Conversation) -> Result<()> {
    if task.archived {
        if let Finding::Failed(cause) = archive::tell_agent(tx, asker, task, false)? {
            return Err(Failure::user(common::agent_failed(cause)).into());
        }
        task.archived = false;
    }
    if task.conversation != *here && tasks::unbind(tx, task)? {
        let (to, view) = (tx.store.address(&task.conversation, None)?, View::text(say::moved_away(task.id)));
        delivery::post(tx, Letter::new(format!("moved:{}", asker.origin()?), to, Purpose::Notice, view))?;
    }
    (task.conversation, task.updated_at) = (here.clone(), tx.now);
    tx.store.save(task)?;
    tasks::bind(tx, task)
}

/// Makes a task of a conversation that was begun in the agent's own terminal or app.
fn adopt(tx: &mut Tx, asker: &Asker, here: &Conversation, name: &str, agent: Option<String>) -> Result<Task> {
    let unknown = || Failure::user(common::no_such_task(name)).hint(common::list_tasks_hint());
    if name.trim_start_matches('#').parse::<u32>().is_ok() {
        return Err(unknown().into());
    }
    let agents = agent.map_or_else(|| sessions::agents_in_use(tx, asker), |agent| Ok(vec![agent]))?;
    let wanted = |session: &RemoteSession| {
        session.id.starts_with(name) || session.title.as_deref().is_some_and(|title| title.eq_ignore_ascii_case(name))
    };
    let mut found = sessions::others(tx, asker, &agents, None, MOST_REMOTE)?.sessions;
    found.retain(|(_, session)| wanted(session));
    if found.len() > 1 {
        return Err(Failure::user(common::several_tasks(name, found.len())).hint(common::list_tasks_hint()).into());
    }
    let (agent, session) = found.pop().ok_or_else(unknown)?;

    let mut settings = tx.setting.defaults(tx.setting.config.agent(&agent)?);
    // The conversation keeps its provider, and so the model that it has been using.
    (settings.model_provider, settings.model) = (session.model_provider, None);
    let title = session.title.and_then(|text| title::clean(tx, &text));
    let draft = Draft::new(here.clone(), agent, settings, Some(new::existing_folder(&session.cwd)?), title);
    let mut task =
        tasks::create(tx, Draft { session: Session::Resume(session.id), named: false, adopted: true, ..draft })?;
    turns::learn_of_others(tx, asker, &mut task).map(|()| task)
}
