//! Who gives a command, from where, and which task they mean.

use std::path::PathBuf;

use agentbot_model::command::AgentRight;
use agentbot_model::text::command as say;
use agentbot_model::{Command, Conversation, Failure, Filled, InboxId, Message, PermissionMode, TaskId, TurnId};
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
    /// The form that their click submitted.
    pub filled: Vec<Filled>,
    /// A command that only reads has none when it comes from the CLI.
    origin: Option<InboxId>,
}

pub enum Leave {
    Given,
    /// The agent of this task needs the owner's click.
    Needed(TaskId),
}

impl Asker {
    pub fn of(event: &Event, named: Option<String>) -> Self {
        let (cwd, filled) = match &event.input {
            Input::Line { cwd, .. } | Input::Request { cwd, .. } => (Some(cwd.clone()), Vec::new()),
            Input::Click(click) => (None, click.filled.clone()),
            Input::Message(_) => (None, Vec::new()),
        };
        let (caller, conversation) = (event.caller.clone(), event.conversation.clone());
        Self { caller, conversation, named, cwd, message: event.message().cloned(), filled, origin: Some(event.id) }
    }

    pub fn at_cli(caller: Caller, named: Option<String>, cwd: Option<PathBuf>) -> Self {
        Self { caller, conversation: Conversation::cli(), named, cwd, message: None, filled: Vec::new(), origin: None }
    }

    pub fn origin(&self) -> Result<InboxId> {
        self.origin.ok_or_else(|| Error::bug("a change that is not in the inbox"))
    }

    pub fn is_at_cli(&self) -> bool {
        self.conversation == Conversation::cli()
    }

    /// The conversation that the command is about: their own, or from the CLI the task's.
    pub fn place(&self, task: Option<&Task>) -> Conversation {
        task.filter(|_| self.is_at_cli()).map_or(&self.conversation, |task| &task.conversation).clone()
    }

    /// Fails if they can never give this command.
    pub fn leave(&self, tx: &Tx, command: &Command) -> Result<Leave> {
        let rights = command.rights();
        let refusal = match (&self.caller, rights.agent) {
            (Caller::Owner, _) => return Ok(Leave::Given),
            (Caller::Collaborator(_), _) if rights.collaborator => return Ok(Leave::Given),
            (Caller::Collaborator(_), _) => Failure::user(say::owner_only()),
            (_, AgentRight::Never) => Failure::user(say::not_for_agents()).hint(say::not_for_agents_hint()),
            (Caller::AllowedAgent(_), _) => return Ok(Leave::Given),
            (Caller::Agent(None), AgentRight::OwnTask) if self.named.is_none() => return Ok(Leave::Given),
            (Caller::Agent(None), _) => Failure::user(say::unknown_agent_task()),
            (Caller::Agent(Some(own)), right) => {
                let target = self.named.as_deref().map(|name| self.find(tx, name)).transpose()?;
                let free = right == AgentRight::OwnTask && target.is_none_or(|target| target == *own);
                return Ok(if free || self.rights(tx)? == PermissionMode::Auto {
                    Leave::Given
                } else {
                    Leave::Needed(*own)
                });
            }
        };
        Err(refusal.into())
    }

    pub fn must_be_allowed(&self, tx: &Tx, command: &Command) -> Result<()> {
        match self.leave(tx, command)? {
            Leave::Given => Ok(()),
            Leave::Needed(_) => Err(Failure::user(say::not_for_agents()).hint(say::not_for_agents_hint()).into()),
        }
    }

    /// The widest mode in which their prompts run without the owner's click.
    pub fn rights(&self, tx: &Tx) -> Result<PermissionMode> {
        Ok(match self.caller {
            Caller::Owner | Caller::AllowedAgent(_) => PermissionMode::Auto,
            Caller::Collaborator(_) => PermissionMode::Confirm,
            Caller::Agent(Some(task)) => tasks::mode_in_force(tx, &tx.store.get(task)?)?,
            Caller::Agent(None) => PermissionMode::Readonly,
        })
    }

    /// The task that they named, or else their current one, if they have one.
    pub fn task_if_any(&self, tx: &Tx) -> Result<Option<Task>> {
        let id = match (&self.named, &self.caller) {
            (Some(name), _) => Some(self.find(tx, name)?),
            (None, Caller::Agent(Some(own)) | Caller::AllowedAgent(own)) => Some(*own),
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

    /// A turn's button is about that turn's task, which may no longer be the current one.
    pub fn task_of_turn(&self, tx: &Tx, turn: Option<TurnId>) -> Result<Task> {
        let Some(turn) = turn else { return self.task(tx) };
        self.reach(tx, tx.store.get::<Turn>(turn)?.task)
    }

    /// By number, by the beginning of our id or the agent's, or in a chat by title.
    pub fn find(&self, tx: &Tx, name: &str) -> Result<TaskId> {
        self.look_up(tx, name)?
            .ok_or_else(|| Failure::user(say::no_such_task(name)).hint(say::list_tasks_hint()).into())
    }

    pub fn look_up(&self, tx: &Tx, name: &str) -> Result<Option<TaskId>> {
        /// Anything shorter is too likely to begin some id by chance.
        const SHORTEST_PREFIX: usize = 4;
        let number = name.trim_start_matches('#').parse().ok().map(TaskId);
        if let Some(task) = number.map(|id| tx.store.find::<Task>(id)).transpose()?.flatten() {
            return Ok(Some(task.id));
        }
        let mut found = if name.len() >= SHORTEST_PREFIX { tx.store.tasks_with_prefix(name)? } else { Vec::new() };
        if found.is_empty() && number.is_none() && !self.is_at_cli() && self.caller == Caller::Owner {
            let (name, title) =
                (name.to_lowercase(), |task: &Task| task.title.as_deref().unwrap_or_default().to_lowercase());
            found = tx.store.tasks()?;
            let exact = found.iter().any(|task| title(task) == name);
            found
                .retain(|task| if exact { title(task) == name } else { !task.archived && title(task).contains(&name) });
        }
        match &found[..] {
            [] => Ok(None),
            [task] => Ok(Some(task.id)),
            several => Err(Failure::user(say::several_tasks(name, several.len())).hint(say::list_tasks_hint()).into()),
        }
    }

    /// A path as they typed it. A relative one starts from `base`.
    pub fn path(&self, tx: &Tx, base: Option<PathBuf>, typed: &str) -> PathBuf {
        let profile = &tx.setting.profile;
        let base = base.or_else(|| tx.setting.config.default_cwd.clone()).unwrap_or_else(|| profile.expand_home("~"));
        base.join(profile.expand_home(typed))
    }

    fn reach(&self, tx: &Tx, id: TaskId) -> Result<Task> {
        let task = tasks::read(tx, id)??;
        let within_reach = match &self.caller {
            Caller::Owner | Caller::AllowedAgent(_) => true,
            Caller::Collaborator(_) => task.conversation == self.conversation,
            Caller::Agent(own) => *own == Some(id) || self.rights(tx)? == PermissionMode::Auto,
        };
        if within_reach { Ok(task) } else { Err(Failure::user(say::not_your_task()).into()) }
    }
}
