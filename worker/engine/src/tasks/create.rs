//! Making a task.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use agentbot_model::text::command as say;
use agentbot_model::{Conversation, Failure, Session, Settings};
use agentbot_store::{Task, Work};
use jiff::tz::TimeZone;

use crate::db::Tx;
use crate::error::Result;

pub struct Draft {
    pub conversation: Conversation,
    pub agent: String,
    pub settings: Settings,
    /// Without one, the task gets a fresh folder.
    pub project: Option<PathBuf>,
    pub title: Option<String>,
}

/// Makes a task, and makes it its conversation's current one.
pub fn create(tx: &mut Tx, draft: Draft) -> Result<Task> {
    let Draft { conversation, agent, settings, project, title } = draft;
    let uuid = uuid::Uuid::new_v4().to_string();
    let projectless = project.is_none();
    let cwd = match project {
        Some(project) => project,
        None => {
            let day = tx.now.to_zoned_datetime(TimeZone::system()).date();
            let folder = tx.setting.profile.workspaces().join(format!("{day}-{}", &uuid[..8]));
            make_folder(&folder)?
        }
    };
    let task = tx.store.add(|id| Task {
        id,
        uuid,
        conversation,
        agent,
        cwd,
        projectless,
        title,
        settings,
        model_in_use: None,
        session: Session::New,
        grants: BTreeSet::new(),
        work: Work::default(),
        last_turn: None,
        created_at: tx.now,
        updated_at: tx.now,
    })?;
    tx.store.visit(&task.conversation, tx.now, |place| place.task = Some(task.id))?;
    Ok(task)
}

pub fn make_folder(folder: &Path) -> std::result::Result<PathBuf, Failure> {
    let made = std::fs::create_dir_all(folder).and_then(|()| dunce::canonicalize(folder));
    made.map_err(|error| Failure::system(say::folder_not_made(folder.display(), error)))
}
