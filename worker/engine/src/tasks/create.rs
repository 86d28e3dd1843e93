//! Making a task, and which conversation it is current in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use agentbot_model::text::command as say;
use agentbot_model::{Conversation, Failure, Session, Settings, TurnId};
use agentbot_store::{Task, Work};
use jiff::tz::TimeZone;

use crate::db::Tx;
use crate::error::Result;

pub struct Draft {
    pub conversation: Conversation,
    pub agent: String,
    pub settings: Settings,
    /// Without one, the task gets a fresh folder.
    pub folder: Option<PathBuf>,
    pub projectless: bool,
    pub title: Option<String>,
    pub named: bool,
    pub session: Session,
    pub adopted: bool,
    pub base: Option<TurnId>,
    /// Whether its conversation's next message is to go to it.
    pub current: bool,
}

impl Draft {
    pub fn new(
        conversation: Conversation,
        agent: String,
        settings: Settings,
        project: Option<PathBuf>,
        title: Option<String>,
    ) -> Self {
        let (projectless, named) = (project.is_none(), title.is_some());
        let (session, adopted, base) = (Session::New, false, None);
        Self {
            conversation,
            agent,
            settings,
            folder: project,
            projectless,
            title,
            named,
            session,
            adopted,
            base,
            current: true,
        }
    }

    /// With the same agent, settings and files.
    pub fn like(task: &Task) -> Self {
        let (conversation, agent, settings) = (task.conversation.clone(), task.agent.clone(), task.settings.clone());
        let draft = Self::new(conversation, agent, settings, Some(task.cwd.clone()), None);
        Self { projectless: task.projectless, adopted: task.adopted, ..draft }
    }
}

pub fn create(tx: &mut Tx, draft: Draft) -> Result<Task> {
    let Draft { conversation, agent, settings, folder, projectless, title, named, session, adopted, base, current } =
        draft;
    let uuid = uuid::Uuid::new_v4().to_string();
    let fresh_folder = || {
        let day = tx.now.to_zoned_datetime(TimeZone::system()).date();
        make_folder(&tx.setting.profile.workspaces().join(format!("{day}-{}", &uuid[..8])))
    };
    let cwd = folder.map_or_else(fresh_folder, Ok)?;
    let task = tx.store.add(|id| Task {
        id,
        uuid,
        conversation,
        agent,
        cwd,
        projectless,
        title,
        named,
        archived: false,
        settings,
        model_in_use: None,
        adopted: adopted && session != Session::New,
        session,
        grants: BTreeSet::new(),
        work: Work::default(),
        goal: None,
        head: base,
        base,
        last_turn: None,
        created_at: tx.now,
        updated_at: tx.now,
    })?;
    if current {
        bind(tx, &task)?;
    }
    Ok(task)
}

pub fn bind(tx: &mut Tx, task: &Task) -> Result<()> {
    let bound = tx.store.visit(&task.conversation, tx.now, |place| {
        let replaced = place.task.replace(task.id).filter(|replaced| *replaced != task.id);
        (place.previous_task, place.used) = (replaced.or(place.previous_task), true);
    });
    Ok(bound?)
}

/// Returns whether the task was its conversation's current one.
pub fn unbind(tx: &mut Tx, task: &Task) -> Result<bool> {
    let Some(mut place) = tx.store.place(&task.conversation)?.filter(|place| place.task == Some(task.id)) else {
        return Ok(false);
    };
    place.task = None;
    tx.store.save(&place)?;
    Ok(true)
}

pub fn make_folder(folder: &Path) -> std::result::Result<PathBuf, Failure> {
    let made = std::fs::create_dir_all(folder).and_then(|()| dunce::canonicalize(folder));
    made.map_err(|error| Failure::system(say::folder_not_made(folder.display(), error)))
}
