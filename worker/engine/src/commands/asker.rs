//! Who gives a command, from where, and which task they mean.

use std::path::PathBuf;

use agentbot_model::text::command as say;
use agentbot_model::{Command, Conversation, Failure, InboxId, Message, TaskId, TurnId};
use agentbot_store::{Caller, Event, Input, Task, Turn};

use crate::db::Tx;
use crate::error::{Error, Result};
use crate::tasks;

pub struct Asker {
    pub caller: Caller,
    pub conversation: Conversation,
    /// The task as they named it.
    pub named: Option<String>,
    /// Their terminal's folder.
    pub cwd: Option<PathBuf>,
    pub message: Option<Message>,
    /// A command that only reads has none when it comes from the CLI.
    origin: Option<InboxId>,
}

impl Asker {
    pub fn of(event: &Event, named: Option<String>) -> Self {
        let cwd = match &event.input {
            Input::Line { cwd, .. } | Input::Request { cwd, .. } => Some(cwd.clone()),
            Input::Message(_) | Input::Click(_) => None,
        };
        let (caller, conversation) = (event.caller.clone(), event.conversation.clone());
        Self { caller, conversation, named, cwd, message: event.message().cloned(), origin: Some(event.id) }
    }

    pub fn at_cli(caller: Caller, named: Option<String>, cwd: Option<PathBuf>) -> Self {
        Self { caller, conversation: Conversation::cli(), named, cwd, message: None, origin: None }
    }

    pub fn origin(&self) -> Result<InboxId> {
        self.origin.ok_or_else(|| Error::bug("a change that is not in the inbox"))
    }

    pub fn is_at_cli(&self) -> bool {
        self.conversation == Conversation::cli()
    }

    pub fn may(&self, command: &Command) -> std::result::Result<(), Failure> {
        match (&self.caller, command.rights()) {
            (Caller::Collaborator(_), rights) if !rights.collaborator => Err(Failure::user(say::owner_only())),
            (Caller::Agent(_), rights) if !rights.agent => {
                Err(Failure::user(say::not_for_agents()).hint(say::not_for_agents_hint()))
            }
            _ => Ok(()),
        }
    }

    /// The task that they named, or else their current one, if they have one.
    pub fn task_if_any(&self, tx: &Tx) -> Result<Option<Task>> {
        let id = match (&self.named, &self.caller) {
            (Some(name), _) => Some(find(tx, name)?),
            (None, Caller::Agent(own)) => *own,
            // Scripts share the CLI, so none of their tasks is current.
            (None, _) if self.is_at_cli() => None,
            (None, _) => tx.store.place(&self.conversation)?.and_then(|place| place.task),
        };
        id.map(|id| self.reach(tx, id)).transpose()
    }

    pub fn task(&self, tx: &Tx) -> Result<Task> {
        self.task_if_any(tx)?.ok_or_else(|| match self.is_at_cli() {
            true => Failure::user(say::which_task()).hint(say::which_task_hint()).into(),
            false => Failure::user(say::no_current_task()).hint(say::no_current_task_hint()).into(),
        })
    }

    /// A button names its task, which may no longer be the current one.
    pub fn task_or(&self, tx: &Tx, task: Option<TaskId>) -> Result<Task> {
        task.map_or_else(|| self.task(tx), |id| self.reach(tx, id))
    }

    pub fn task_of_turn(&self, tx: &Tx, turn: Option<TurnId>) -> Result<Task> {
        self.task_or(tx, turn.map(|id| tx.store.get::<Turn>(id)).transpose()?.map(|turn| turn.task))
    }

    fn reach(&self, tx: &Tx, id: TaskId) -> Result<Task> {
        let task = tasks::read(tx, id)??;
        let within_reach = match &self.caller {
            Caller::Owner => true,
            Caller::Collaborator(_) => task.conversation == self.conversation,
            Caller::Agent(own) => *own == Some(id),
        };
        if within_reach { Ok(task) } else { Err(Failure::user(say::not_your_task()).into()) }
    }
}

/// By number, or by the beginning of our id or the agent's.
fn find(tx: &Tx, name: &str) -> Result<TaskId> {
    /// A shorter run of digits is a number even if some id begins with it.
    const SHORTEST_NUMERIC_PREFIX: usize = 6;
    let number = name.trim_start_matches('#').parse().ok().map(TaskId);
    if let Some(task) = number.map(|id| tx.store.find::<Task>(id)).transpose()?.flatten() {
        return Ok(task.id);
    }
    let is_prefix = !name.is_empty() && (number.is_none() || name.len() >= SHORTEST_NUMERIC_PREFIX);
    let message = match &(if is_prefix { tx.store.tasks_with_prefix(name)? } else { Vec::new() })[..] {
        [task] => return Ok(task.id),
        [] => say::no_such_task(name),
        several => say::several_tasks(name, several.len()),
    };
    Err(Failure::user(message).hint(say::list_tasks_hint()).into())
}
