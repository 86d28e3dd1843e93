//! Finding tasks, ours and those that only an agent knows, a page at a time and grouped by project.

use std::cmp::Reverse;
use std::path::PathBuf;

use agentbot_model::command::{Folder, NewTask, TaskFilter};
use agentbot_model::control::{Data, OtherSession, Reply, Sessions};
use agentbot_model::text::{self, command as common, task as say};
use agentbot_model::{Block, Button, ChannelKind, Command, Finding, Query, RemoteSession, TaskId, View, headline};
use agentbot_store::{Ask, Task, Turn};
use jiff::Timestamp;

use super::pages::Page;
use super::{Asker, list, new, show_with, status};
use crate::db::Tx;
use crate::error::Result;
use crate::{processes, steps};

const PAGE: usize = 10;
/// How many of an agent's latest conversations are looked at. A search reaches further back.
const MOST_REMOTE: usize = 200;
const PROMPT_SHOWN: usize = 50;

enum Row {
    Ours(Box<Task>),
    Other(String, RemoteSession),
}

impl Row {
    fn project(&self) -> Option<PathBuf> {
        match self {
            Self::Ours(task) => (!task.projectless).then(|| task.cwd.clone()),
            Self::Other(_, session) => Some(session.cwd.clone()),
        }
    }

    fn age(&self, tx: &Tx) -> Option<String> {
        self.updated_at().map(|time| text::ago(text::duration(tx.now.duration_since(time))))
    }

    fn updated_at(&self) -> Option<Timestamp> {
        match self {
            Self::Ours(task) => Some(task.updated_at),
            Self::Other(_, session) => session.updated_at,
        }
    }
}

#[derive(Default)]
pub struct Others {
    pub sessions: Vec<(String, RemoteSession)>,
    /// Why some agent's are missing.
    notes: Vec<String>,
}

/// The agents to ask for their conversations. Starting every configured one would cost too much.
pub fn agents_in_use(tx: &Tx, asker: &Asker) -> Result<Vec<String>> {
    let next = new::next_agent(tx, asker, asker.task_if_any(tx)?.as_ref())?;
    let names = tx.setting.config.agents.iter().map(|agent| agent.name.clone());
    Ok(names.filter(|name| *name == next || processes::is_up(tx, name)).collect())
}

/// The agents' conversations that belong to no task.
pub fn others(tx: &Tx, asker: &Asker, agents: &[String], search: Option<String>, most: usize) -> Result<Others> {
    let mut others = Others::default();
    for agent in agents {
        match steps::ask(tx, asker, agent, Query::Sessions { search: search.clone(), most })? {
            Finding::Sessions(sessions) => {
                for session in sessions {
                    if tx.store.task_of_session(&session.id)?.is_none() {
                        others.sessions.push((agent.clone(), session));
                    }
                }
            }
            Finding::Failed(cause) => others.notes.push(say::sessions_failed(agent, cause)),
            _ => others.notes.push(say::sessions_unsupported(agent)),
        }
    }
    Ok(others)
}

pub fn run(tx: &Tx, asker: &Asker, words: Vec<String>, page: usize) -> Result<Reply> {
    let others =
        others(tx, asker, &agents_in_use(tx, asker)?, (!words.is_empty()).then(|| words.join(" ")), MOST_REMOTE)?;
    let (asks, filter) = (tx.store.open_asks()?, TaskFilter { words, ..TaskFilter::default() });
    let mut tasks = tx.store.tasks()?;
    tasks.retain(|task| {
        if filter.words.is_empty() { !task.archived } else { list::matches(&filter, &status::info(task, &asks)) }
    });
    let mut rows: Vec<_> = tasks.into_iter().map(|task| Row::Ours(Box::new(task))).collect();
    rows.extend(others.sessions.into_iter().map(|(agent, session)| Row::Other(agent, session)));
    rows.sort_by_key(|row| Reverse(row.updated_at()));

    let page = Page::of(rows.len(), PAGE, page);
    let mut projects: Vec<(Option<PathBuf>, Vec<Row>)> = Vec::new();
    for row in page.cut(rows) {
        match projects.iter_mut().find(|(project, _)| *project == row.project()) {
            Some((_, rows)) => rows.push(row),
            None => projects.push((row.project(), vec![row])),
        }
    }

    let current = asker.task_if_any(tx)?.map(|task| task.id);
    let mut view =
        View::titled(common::family_tasks()).extend(projects.is_empty().then(|| Block::Text(common::no_tasks())));
    let mut data = Sessions { page: page.number, total_pages: page.total, tasks: Vec::new(), others: Vec::new() };
    let in_chat = asker.conversation.channel != ChannelKind::Terminal;
    let hint = if asker.is_at_cli() { text::cli::switch_hint() } else { text::console::switch_hint() };
    let hint = (!in_chat && !projects.is_empty()).then_some(Block::Note(hint));
    for (project, rows) in projects {
        view = view.extend(heading(asker, project));
        if in_chat {
            for row in &rows {
                let id = u32::try_from(view.blocks.len()).unwrap_or_default();
                view = view.with(panel(tx, id, row, current, &asks)?);
            }
        } else {
            view = view.with(table(tx, &rows, current, &asks));
        }
        for row in rows {
            match row {
                Row::Ours(task) => data.tasks.push(status::info(&task, &asks)),
                Row::Other(agent_name, session) => data.others.push(OtherSession { agent_name, session }),
            }
        }
    }
    let view = view.extend(hint);
    let footer = page.footer(|page| Command::Sessions { words: filter.words.clone(), page }.into());
    Ok(show_with(view.extend(others.notes.into_iter().map(Block::Note)).extend(footer), Data::Sessions(data)))
}

fn heading(asker: &Asker, project: Option<PathBuf>) -> Vec<Block> {
    let name = project.as_ref().map(|project| project.display().to_string());
    let wish = NewTask { folder: name.clone().map_or(Folder::Projectless, Folder::Dir), ..NewTask::default() };
    let in_chat = asker.conversation.channel != ChannelKind::Terminal;
    let heading = Block::Text(format!("📁 {}", name.unwrap_or_else(say::no_project)));
    [heading].into_iter().chain(in_chat.then(|| Block::Buttons(start_buttons(wish)))).collect()
}

pub fn start_buttons(wish: NewTask) -> Vec<Button> {
    vec![
        Button::plain(say::new_here(), Command::New(wish.clone())),
        Button::plain(say::new_group_here(), Command::NewGroup(wish)),
    ]
}

/// For a terminal, where a task is named by typing and nothing folds.
fn table(tx: &Tx, rows: &[Row], current: Option<TaskId>, asks: &[Ask]) -> Block {
    let cells = |row: &Row| {
        let (name, state, agent, title) = match row {
            Row::Ours(task) => {
                let name = format!("{}{}", task.id, if current == Some(task.id) { " ◀" } else { "" });
                (name, status::state(task, &status::info(task, asks)), &task.agent, &task.title)
            }
            Row::Other(agent, session) => (session.id.clone(), say::begun_elsewhere(), agent, &session.title),
        };
        let title = headline(&tx.setting.masked(title.as_deref().unwrap_or_default()), PROMPT_SHOWN);
        vec![name, state, agent.clone(), row.age(tx).unwrap_or_default(), title]
    };
    let header = vec!["#".to_owned(), common::state(), common::agent(), common::updated(), common::title()];
    Block::Table { header, rows: rows.iter().map(cells).collect() }
}

fn panel(tx: &Tx, id: u32, row: &Row, current: Option<TaskId>, asks: &[Ask]) -> Result<Block> {
    let (title, prompt, facts, buttons) = match row {
        Row::Ours(task) => {
            let last = task.last_turn.map(|(turn, _)| tx.store.get::<Turn>(turn)).transpose()?;
            let switch = Command::Switch { target: Some(task.id.to_string()), agent: None };
            let buttons = [
                (current != Some(task.id)).then(|| Button::primary(say::switch(), switch)),
                task.head.map(|_| Button::plain(text::turn::fork(), Command::Fork { title: None }.on(task.id))),
                Some(match &task.work.run {
                    Some(run) => Button::danger(text::turn::stop(), Command::Stop { turn: Some(run.turn) }),
                    None => Button::plain(say::archive(), Command::Archive.on(task.id)),
                }),
            ];
            let sign = if current == Some(task.id) { "▶ " } else { "" };
            let title =
                format!("{sign}#{} {}", task.id, headline(task.title.as_deref().unwrap_or_default(), PROMPT_SHOWN));
            let facts = [task.agent.clone(), status::state(task, &status::info(task, asks))];
            (
                title,
                last.map(|turn| headline(&turn.title, PROMPT_SHOWN)),
                facts,
                buttons.into_iter().flatten().collect(),
            )
        }
        Row::Other(agent, session) => {
            let switch = Command::Switch { target: Some(session.id.clone()), agent: Some(agent.clone()) };
            let title = headline(&tx.setting.masked(session.title.as_deref().unwrap_or(&session.id)), PROMPT_SHOWN);
            (title, None, [agent.clone(), say::begun_elsewhere()], vec![Button::primary(say::switch(), switch)])
        }
    };
    let facts = Block::Note(facts.into_iter().chain(row.age(tx)).collect::<Vec<_>>().join(" · "));
    Ok(Block::Panel {
        id,
        title,
        blocks: prompt.map(Block::Text).into_iter().chain([facts, Block::Buttons(buttons)]).collect(),
    })
}
