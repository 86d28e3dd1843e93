//! Listing tasks.

use agentbot_model::command::TaskFilter;
use agentbot_model::control::{Data, Reply, TaskInfo, TaskStatus};
use agentbot_model::text::{self, command as say};
use agentbot_model::{Block, View};

use super::{Asker, show, status};
use crate::db::Tx;
use crate::error::Result;

/// A chat shows this many; the CLI shows all.
const SHOWN_IN_CHAT: usize = 10;

pub fn run(tx: &Tx, asker: &Asker, filter: &TaskFilter) -> Result<Reply> {
    let (asks, most) = (tx.store.open_asks()?, if asker.is_at_cli() { usize::MAX } else { SHOWN_IN_CHAT });
    let (mut rows, mut infos, mut more) = (Vec::new(), Vec::new(), 0);
    for task in tx.store.tasks()? {
        let info = status::info(&task, &asks);
        if !matches(filter, &info) {
            continue;
        }
        if infos.len() == most {
            more += 1;
            continue;
        }
        let age = text::ago(text::duration(tx.now.duration_since(task.updated_at)));
        rows.push(vec![
            task.id.to_string(),
            status::state(&task, &info),
            task.agent,
            age,
            task.title.unwrap_or_default(),
        ]);
        infos.push(info);
    }
    let header = vec!["#".to_owned(), say::state(), say::agent(), say::updated(), say::title()];
    let view = match rows.is_empty() {
        true => View::text(say::no_tasks()),
        false => {
            View::default().with(Block::Table { header, rows }).extend((more > 0).then(|| Block::Note(say::more(more))))
        }
    };
    Ok(Reply { data: Data::Tasks(infos), ..show(view) })
}

fn matches(filter: &TaskFilter, task: &TaskInfo) -> bool {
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
