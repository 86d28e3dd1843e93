//! How much a task's agent may do, and whose prompts may reach it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use agentbot_model::PermissionMode;
use agentbot_store::{Fact, Prompt, PromptKind, Subject, Task, Turn};
use serde::{Deserialize, Serialize};

use crate::db::Tx;
use crate::error::Result;

/// The folders holding our profile or program in which the owner has let agents work.
#[derive(Default, Serialize, Deserialize)]
pub struct AcceptedFolders(pub BTreeSet<PathBuf>);

impl Fact for AcceptedFolders {
    const NAME: &'static str = "accepted_folders";
}

/// What the task's next turn can do.
fn mode_ahead(tx: &Tx, task: &Task) -> PermissionMode {
    counted(tx, task, task.settings.permission_mode)
}

/// What its agent can do now. A narrower mode applies at once, and a wider one from the next turn.
pub fn mode_in_force(tx: &Tx, task: &Task) -> Result<PermissionMode> {
    let begun_in = running_mode(tx, task)?.unwrap_or(PermissionMode::Confirm);
    Ok(counted(tx, task, task.settings.permission_mode.min(begun_in)))
}

/// What the owner must allow before these prompts may begin a turn of this task.
pub fn leave_needed(tx: &Tx, task: &Task, prompts: &[Prompt]) -> Result<Option<Subject>> {
    let mode = mode_ahead(tx, task);
    if mode != task.settings.permission_mode && !tx.store.fact::<AcceptedFolders>()?.0.contains(&task.cwd) {
        return Ok(Some(Subject::Folder(task.cwd.clone())));
    }
    Ok(prompts.iter().any(|prompt| prompt.rights < mode).then_some(Subject::Prompt))
}

/// A prompt that needs the owner's leave gets it as a turn of its own.
pub fn may_steer(tx: &Tx, task: &Task, prompt: &Prompt) -> Result<bool> {
    let mode = running_mode(tx, task)?.map_or_else(|| mode_ahead(tx, task), |mode| counted(tx, task, mode));
    Ok(prompt.rights >= mode && matches!(prompt.kind, PromptKind::Words { .. }))
}

fn running_mode(tx: &Tx, task: &Task) -> Result<Option<PermissionMode>> {
    Ok(task.work.run.as_ref().map(|run| tx.store.get::<Turn>(run.turn)).transpose()?.map(|turn| turn.mode))
}

/// Whoever can write our profile or program has full access.
fn counted(tx: &Tx, task: &Task, mode: PermissionMode) -> PermissionMode {
    if mode == PermissionMode::Confirm && exposes_us(tx, &task.cwd) { PermissionMode::Auto } else { mode }
}

fn exposes_us(tx: &Tx, folder: &Path) -> bool {
    let (profile, config) = (&tx.setting.profile, &tx.setting.config);
    let data = profile.data();
    let ours = [profile.home(), profile.config_file(), &data, &config.database, &tx.setting.exe];
    // Both a link and what it leads to can be replaced.
    let mut ours = ours.into_iter().flat_map(|path| [Some(path.to_owned()), dunce::canonicalize(path).ok()]).flatten();
    ours.any(|path| path.starts_with(folder)) || dunce::canonicalize(&data).is_ok_and(|data| folder.starts_with(data))
}
