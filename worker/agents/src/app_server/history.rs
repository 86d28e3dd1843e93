//! Lists of threads and of turns, which come in pages.

use std::path::PathBuf;

use agentbot_model::control::TurnStatus;
use agentbot_model::{RemoteSession, RemoteTurn, StepId, abridge};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Link;
use super::queries::{self, Inquiry};
use crate::rpc::{Error, Maybe, Method, Reply, methods};

/// Codex gives no more than this at once.
const PAGE: usize = 100;
/// A thread without a name is known by this much of its first prompt.
const LONGEST_TITLE: usize = 120;

pub trait List: Sized {
    type Entry: DeserializeOwned;
    type Found: From<Self::Entry> + Serialize + DeserializeOwned;

    fn request(&self, paging: Paging) -> impl Method + use<Self>;
    fn inquiry(search: Search<Self>) -> Inquiry;
}

#[derive(Serialize, Deserialize)]
pub struct Search<L: List> {
    list: L,
    most: usize,
    found: Vec<L::Found>,
}

#[derive(Serialize)]
pub struct Paging {
    limit: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    data: Vec<Maybe<T>>,
    next_cursor: Option<String>,
}

impl<L: List> Search<L> {
    pub fn new(list: L, most: usize) -> Self {
        Self { list, most, found: Vec::new() }
    }

    pub fn ask(self, step: StepId, cursor: Option<String>, link: &mut Link) {
        let limit = self.most.saturating_sub(self.found.len()).clamp(1, PAGE);
        let request = self.list.request(Paging { limit, cursor });
        queries::ask(step, L::inquiry(self), &request, link);
    }

    /// Gives all that was found, or asks for the next page.
    pub fn take_page(mut self, step: StepId, reply: Reply, link: &mut Link) -> Result<Option<Vec<L::Found>>, Error> {
        let Page::<L::Entry> { data, next_cursor } = reply.parse()?;
        let before = self.found.len();
        self.found.extend(data.into_iter().filter_map(Maybe::known).map(L::Found::from));
        if next_cursor.is_some() && (before + 1..self.most).contains(&self.found.len()) {
            self.ask(step, next_cursor, link);
            return Ok(None);
        }
        self.found.truncate(self.most);
        Ok(Some(self.found))
    }
}

/// The threads with this in their title, or all.
#[derive(Serialize, Deserialize)]
pub struct Sessions(pub Option<String>);

/// The turns of this thread.
#[derive(Serialize, Deserialize)]
pub struct Summaries(pub String);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListThreads {
    #[serde(skip_serializing_if = "Option::is_none")]
    search_term: Option<String>,
    /// Empty for all; left out, it means the default provider.
    model_providers: [(); 0],
    /// All but those of sub-agents.
    source_kinds: [&'static str; 4],
    sort_key: &'static str,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListTurns {
    thread_id: String,
    items_view: &'static str,
    #[serde(flatten)]
    paging: Paging,
}

methods! {
    ListThreads => "thread/list",
    ListTurns => "thread/turns/list",
}

impl List for Sessions {
    type Entry = ListedThread;
    type Found = RemoteSession;

    fn request(&self, paging: Paging) -> impl Method + use<> {
        let source_kinds = ["cli", "vscode", "exec", "appServer"];
        ListThreads { search_term: self.0.clone(), model_providers: [], source_kinds, sort_key: "updated_at", paging }
    }

    fn inquiry(search: Search<Self>) -> Inquiry {
        Inquiry::Sessions(search)
    }
}

impl List for Summaries {
    type Entry = ListedTurn;
    type Found = RemoteTurn;

    fn request(&self, paging: Paging) -> impl Method + use<> {
        ListTurns { thread_id: self.0.clone(), items_view: "summary", paging }
    }

    fn inquiry(search: Search<Self>) -> Inquiry {
        Inquiry::Turns(search)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedThread {
    id: String,
    cwd: PathBuf,
    name: Option<String>,
    preview: Option<String>,
    model_provider: Option<String>,
    updated_at: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedTurn {
    id: String,
    status: String,
    started_at: Option<i64>,
    #[serde(default)]
    items: Vec<Maybe<Message>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Message {
    UserMessage { content: Vec<Content> },
    AgentMessage { text: String },
}

#[derive(Deserialize)]
struct Content {
    text: Option<String>,
}

fn time(seconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_second(seconds?).ok()
}

impl From<ListedThread> for RemoteSession {
    fn from(ListedThread { id, cwd, name, preview, model_provider, updated_at }: ListedThread) -> Self {
        let beginning = preview.and_then(|prompt| Some(abridge(prompt.trim().lines().next()?, LONGEST_TITLE)));
        let title = name.filter(|name| !name.is_empty()).or(beginning);
        Self { id, cwd, title, model_provider, updated_at: time(updated_at) }
    }
}

impl From<ListedTurn> for RemoteTurn {
    fn from(ListedTurn { id, status, started_at, items }: ListedTurn) -> Self {
        let (mut prompt, mut answer) = (Vec::new(), String::new());
        for message in items.into_iter().filter_map(Maybe::known) {
            match message {
                Message::UserMessage { content } => prompt.extend(content.into_iter().filter_map(|part| part.text)),
                Message::AgentMessage { text } => answer = text,
            }
        }
        let status = match status.as_str() {
            "inProgress" => TurnStatus::Running,
            "interrupted" => TurnStatus::Interrupted,
            "failed" => TurnStatus::Failed,
            _ => TurnStatus::Completed,
        };
        Self { mark: id, prompt: prompt.join("\n"), answer, status, started_at: time(started_at) }
    }
}
