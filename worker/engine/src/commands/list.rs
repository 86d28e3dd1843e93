//! Listing tasks.

use agentbot_model::command::TaskFilter;
use agentbot_model::control::{Data, Reply, TaskInfo, TaskStatus};
use agentbot_model::text::{self, command as say};
use agentbot_model::{Block, View};

use super::{show_with, status};
use crate::db::Tx;
use crate::error::Result;

pub fn run(tx: &Tx, filter: &TaskFilter) -> Result<Reply> {
    let (asks, mut rows, mut infos) = (tx.store.open_asks()?, Vec::new(), Vec::new());
    for task in tx.store.tasks()? {
        let info = status::info(&task, &asks);
        if matches(filter, &info) {
            let (state, age) =
                (status::state(&task, &info), text::ago(text::duration(tx.now.duration_since(task.updated_at))));
            rows.push(vec![task.id.to_string(), state, task.agent, age, task.title.unwrap_or_default()]);
            infos.push(info);
        }
    }
    let header = vec!["#".to_owned(), say::state(), say::agent(), say::updated(), say::title()];
    let block = if rows.is_empty() { Block::Text(say::no_tasks()) } else { Block::Table { header, rows } };
    Ok(show_with(View::default().with(block), Data::Tasks(infos)))
}

pub fn matches(filter: &TaskFilter, task: &TaskInfo) -> bool {
    let status = match (filter.status, task.status) {
        (None, _) | (Some(TaskStatus::Running), TaskStatus::Starting) => true,
        (Some(wanted), status) => wanted == status,
    };
    let has = |word: &String| {
        let (word, folder) = (word.to_lowercase(), task.cwd.to_string_lossy());
        let fields = [task.title.as_deref(), Some(&folder), Some(&task.agent_name)];
        let ids = [Some(task.local_session_id.as_str()), task.remote_session_id.as_deref()];
        fields.into_iter().chain(ids).flatten().any(|field| field.to_lowercase().contains(&word))
    };
    status && filter.context.as_ref().is_none_or(|key| *key == task.context_key) && filter.words.iter().all(has)
}
