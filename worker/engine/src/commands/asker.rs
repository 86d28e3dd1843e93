//! Who gives a command, from where, and which task they mean.

use std::path::PathBuf;

use agentbot_model::command::AgentRight;
use agentbot_model::text::command as say;
use agentbot_model::{
    Command, Conversation, Failure, Filled, InboxId, Message, MessageId, PermissionMode, TaskId, TurnId,
};
use agentbot_store::{Caller, Event, Input, Task, Turn};
use jiff::Timestamp;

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
    /// The card that they clicked.
    clicked: Option<MessageId>,
    /// The task that the command was about when it began to wait for a step.
    pinned: Option<TaskId>,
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
        let asker = Self {
            conversation: event.conversation.clone(),
            pinned: event.pinned,
            origin: Some(event.id),
            ..Self::at_cli(event.caller.clone(), named, None)
        };
        match &event.input {
            Input::Line { cwd, .. } | Input::Request { cwd, .. } => Self { cwd: Some(cwd.clone()), ..asker },
            Input::Click(click) => Self { filled: click.filled.clone(), clicked: Some(click.message.clone()), ..asker },
            Input::Message(message) => Self { message: Some(message.clone()), ..asker },
        }
    }

    pub fn at_cli(caller: Caller, named: Option<String>, cwd: Option<PathBuf>) -> Self {
        let (message, filled, clicked, pinned, origin) = (None, Vec::new(), None, None, None);
        Self { caller, conversation: Conversation::cli(), named, cwd, message, filled, clicked, pinned, origin }
    }

    /// A button must not act on what came about after its card was drawn.
    pub fn must_have_seen(&self, tx: &Tx, change: Option<Timestamp>) -> Result<()> {
        let card = self.clicked.as_ref().map(|message| tx.store.item_sent_as(message)).transpose()?.flatten();
        match card.map(|card| card.redrawn_at.unwrap_or(card.created_at)) {
            Some(drawn_at) if change > Some(drawn_at) => Err(Failure::user(say::stale_card()).into()),
            _ => Ok(()),
        }
    }

    pub fn is_click(&self) -> bool {
        self.clicked.is_some()
    }

    pub fn is_agent(&self) -> bool {
        matches!(self.caller, Caller::Agent(_) | Caller::AllowedAgent(_))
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

    pub fn here(&self, tx: &Tx) -> Result<Conversation> {
        Ok(self.place(self.task_if_any_in_chat(tx)?.as_ref()))
    }

    /// A chat may have no task, but the CLI must name one.
    pub fn task_if_any_in_chat(&self, tx: &Tx) -> Result<Option<Task>> {
        if self.is_at_cli() { self.task(tx).map(Some) } else { self.task_if_any(tx) }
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
                let inside = match command {
                    Command::File { path, .. } | Command::Dir { path: Some(path), .. } => {
                        let (path, folder) = (self.file(tx, path)?, tx.store.get::<Task>(*own)?.cwd);
                        dunce::canonicalize(&path).unwrap_or(path).starts_with(folder)
                    }
                    _ => true,
                };
                let free = right == AgentRight::OwnTask && inside && target.is_none_or(|target| target == *own);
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
            _ if self.pinned.is_some() => self.pinned,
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

    /// A file or folder of their task's. An agent names it from where its command runs.
    pub fn file(&self, tx: &Tx, typed: &str) -> Result<PathBuf> {
        let folder = self.task_if_any_in_chat(tx)?.map(|task| task.cwd);
        Ok(self.path(tx, self.cwd.clone().filter(|_| self.is_agent()).or(folder), typed))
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
