//! Starting a task.

use std::path::{Path, PathBuf};

use agentbot_model::command::Folder;
use agentbot_model::control::{Data, Reply};
use agentbot_model::text::command as say;
use agentbot_model::{Block, Failure, Tone, View, headline, nearest};
use agentbot_store::{Purpose, Task};

use super::{Asker, show, status};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::tasks::{self, Draft};

const LONGEST_TITLE: usize = 200;

pub fn run(tx: &mut Tx, asker: &Asker, title: Option<String>, folder: Folder, agent: Option<String>) -> Result<Reply> {
    let task = make(tx, asker, title, folder, agent)?;
    let title = task.title.iter().map(|title| (say::title(), title.clone()));
    let view = View::titled(say::new_task(task.id))
        .tone(Tone::Success)
        .with(Block::Fields(title.chain(status::setup(&task)).collect()));
    // Its conversation must know that the next message goes to another task.
    if task.conversation != asker.conversation {
        let to = tx.store.address(&task.conversation, None)?;
        delivery::post(tx, Letter::new(format!("new:{}", task.id), to, Purpose::Notice, view.clone()))?;
    }
    Ok(Reply { data: Data::Task(Box::new(status::info(&task, &[]))), ..show(view) })
}

/// A new task takes after the asker's current one, where there is one.
pub fn make(tx: &mut Tx, asker: &Asker, title: Option<String>, folder: Folder, agent: Option<String>) -> Result<Task> {
    let config = &tx.setting.config;
    let source = match asker.task_if_any(tx) {
        // This is the way out of a current task that cannot be read.
        Err(Error::Refused(_)) if asker.named.is_none() => None,
        source => source?,
    };
    let inherited = source.as_ref().and_then(|source| config.agent(&source.agent).ok());
    let agent = match (agent, inherited) {
        (None, Some(inherited)) => inherited,
        (named, _) => config.agent(named.as_ref().unwrap_or(&config.default_agent))?,
    };
    let settings = match &source {
        Some(source) if source.agent == agent.name => source.settings.clone(),
        _ => agent.defaults.clone(),
    };
    let project = match (folder, &source) {
        (Folder::Projectless, _) => None,
        (Folder::Inherit, Some(source)) => (!source.projectless).then(|| source.cwd.clone()),
        (Folder::Inherit, None) => config.default_cwd.clone(),
        (Folder::Dir(typed), _) => {
            let project = source.as_ref().filter(|source| !source.projectless).map(|source| source.cwd.clone());
            let base = asker.cwd.clone().or(project).or_else(|| config.default_cwd.clone());
            let base = base.unwrap_or_else(|| tx.setting.profile.expand_home("~"));
            Some(base.join(tx.setting.profile.expand_home(&typed)))
        }
    };
    let draft = Draft {
        conversation: source.map_or_else(|| asker.conversation.clone(), |source| source.conversation),
        agent: agent.name.clone(),
        settings,
        project: project.as_deref().map(existing_folder).transpose()?,
        title: title.map(|title| headline(&tx.setting.masked(&title), LONGEST_TITLE)).filter(|title| !title.is_empty()),
    };
    tasks::create(tx, draft)
}

fn existing_folder(path: &Path) -> std::result::Result<PathBuf, Failure> {
    dunce::canonicalize(path).ok().filter(|path| path.is_dir()).ok_or_else(|| {
        Failure::user(say::no_such_folder(path.display())).hint(say::nearest_folder(nearest_folder(path).display()))
    })
}

/// Follows the path as far as it can, taking the likeliest folder for each name that is wrong.
fn nearest_folder(path: &Path) -> PathBuf {
    let mut found = PathBuf::new();
    for name in path {
        if found.join(name).is_dir() {
            found.push(name);
            continue;
        }
        let typed = name.to_string_lossy();
        let entries = std::fs::read_dir(&found).into_iter().flatten().flatten().take(10_000);
        let folders =
            entries.filter(|entry| entry.path().is_dir()).filter_map(|entry| entry.file_name().into_string().ok());
        let alike =
            |name: &String| strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &typed.to_lowercase()) >= 0.5;
        match nearest(&typed, folders).filter(alike) {
            Some(name) => found.push(name),
            None => break,
        }
    }
    found
}
