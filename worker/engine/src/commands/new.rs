//! Starting a task.

use std::path::{Path, PathBuf};

use agentbot_model::command::{Folder, NewTask};
use agentbot_model::control::{Data, Reply};
use agentbot_model::text::command as say;
use agentbot_model::{Block, Failure, Tone, View, nearest};
use agentbot_store::{Caller, Purpose, Task};

use super::{Asker, show_with, status, title};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::tasks::{self, Draft};

pub fn run(tx: &mut Tx, asker: &Asker, wish: NewTask) -> Result<Reply> {
    let task = tasks::create(tx, draft(tx, asker, wish)?)?;
    let view = introduce(tx, asker, &task, View::titled(say::new_task(task.id)))?;
    Ok(show_with(view, Data::Task(Box::new(status::info(&task, &[])))))
}

/// Describes a task that was just made or switched to, and tells its conversation if the asker is elsewhere.
pub fn introduce(tx: &mut Tx, asker: &Asker, task: &Task, heading: View) -> Result<View> {
    let title = task.title.iter().map(|title| (say::title(), title.clone()));
    let view = heading.tone(Tone::Success).with(Block::Fields(title.chain(status::setup(task)).collect()));
    if task.conversation != asker.conversation {
        let to = tx.store.address(&task.conversation, None)?;
        delivery::post(tx, Letter::new(format!("current:{}", asker.origin()?), to, Purpose::Notice, view.clone()))?;
    }
    Ok(view)
}

/// The agent that a conversation's next new task gets.
pub fn next_agent(tx: &Tx, asker: &Asker, source: Option<&Task>) -> Result<String> {
    let chosen = tx.store.place(&asker.place(source))?.and_then(|place| place.agent);
    let config = &tx.setting.config;
    let mut candidates = chosen.into_iter().chain(source.map(|source| source.agent.clone()));
    Ok(candidates.find(|name| config.agent(name).is_ok()).unwrap_or_else(|| config.default_agent.clone()))
}

/// A new task takes after the asker's current one, where there is one.
pub fn draft(tx: &Tx, asker: &Asker, wish: NewTask) -> Result<Draft> {
    let source = match asker.task_if_any(tx) {
        // This is the way out of a current task that cannot be read.
        Err(Error::Refused(_)) if asker.named.is_none() => None,
        source => source?,
    };
    let config = &tx.setting.config;
    let agent = config.agent(&wish.agent.map_or_else(|| next_agent(tx, asker, source.as_ref()), Ok)?)?;
    let mut settings = match &source {
        Some(source) if source.agent == agent.name => source.settings.clone(),
        _ => tx.setting.defaults(agent),
    };
    if matches!(asker.caller, Caller::Agent(_)) {
        settings.permission_mode = settings.permission_mode.min(asker.rights(tx)?);
    }
    let inherited = source.as_ref().filter(|source| !source.projectless).map(|source| source.cwd.clone());
    let project = match wish.folder {
        Folder::Projectless => None,
        Folder::Inherit if source.is_some() => inherited,
        Folder::Inherit => config.default_cwd.clone(),
        Folder::Dir(typed) => Some(asker.path(tx, asker.cwd.clone().or(inherited), &typed)),
    };
    let project = project.as_deref().map(existing_folder).transpose()?;
    let title = wish.title.and_then(|text| title::clean(tx, &text));
    let draft = Draft::new(asker.place(source.as_ref()), agent.name.clone(), settings, project, title);
    Ok(Draft { current: may_take_over(tx, asker, source.as_ref())?, ..draft })
}

/// An agent's new task takes the place of its own, and never of one that the owner has turned to since.
pub fn may_take_over(tx: &Tx, asker: &Asker, source: Option<&Task>) -> Result<bool> {
    let Some(source) = source.filter(|_| asker.is_agent()) else { return Ok(true) };
    Ok(tx.store.place(&source.conversation)?.is_some_and(|place| place.task == Some(source.id)))
}

pub fn existing_folder(path: &Path) -> std::result::Result<PathBuf, Failure> {
    dunce::canonicalize(path).ok().filter(|path| path.is_dir()).ok_or_else(|| {
        Failure::user(say::no_such_folder(path.display()))
            .hint(say::nearest_path(nearest_path(path, Path::is_dir).display()))
    })
}

/// Follows the path as far as it can, taking the likeliest entry for each name that is wrong.
pub fn nearest_path(path: &Path, counts: fn(&Path) -> bool) -> PathBuf {
    let mut found = PathBuf::new();
    for name in path {
        if counts(&found.join(name)) {
            found.push(name);
            continue;
        }
        let typed = name.to_string_lossy();
        let entries = std::fs::read_dir(&found).into_iter().flatten().flatten().take(10_000);
        let names =
            entries.filter(|entry| counts(&entry.path())).filter_map(|entry| entry.file_name().into_string().ok());
        let alike =
            |name: &String| strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &typed.to_lowercase()) >= 0.5;
        match nearest(&typed, names).filter(alike) {
            Some(name) => found.push(name),
            None => break,
        }
    }
    found
}
