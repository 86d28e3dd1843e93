//! What is asked of an ACP agent outside a turn.

use std::cmp::Reverse;
use std::path::PathBuf;

use agentbot_model::text::agent as text;
use agentbot_model::{Finding, Query, RemoteSession, Settings, StepId};
use serde::{Deserialize, Serialize};

use super::sessions::{Open, Opened, SetTitle};
use super::{Acp, Call, Link};
use crate::Session;
use crate::rpc::{Error, Maybe, Method, Reply, methods};

/// A search reads no more pages than this, should the agent's cursors never end.
const MOST_PAGES: u32 = 50;

/// The call that a query waits for.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inquiry {
    Sessions(Search),
    /// A session that is opened only to see its choices.
    Sample(Settings),
    Fork {
        cwd: PathBuf,
        settings: Settings,
    },
    Rename,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// In lower case.
    words: String,
    most: usize,
    pages: u32,
    found: Vec<RemoteSession>,
}

/// A query for the choices of a session that is being opened.
#[derive(Serialize, Deserialize)]
pub struct Waiting {
    step: StepId,
    session: String,
    settings: Settings,
}

#[derive(Serialize)]
struct ListSessions {
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Close<'a> {
    session_id: &'a str,
}

methods! {
    ListSessions => "session/list",
    Close<'_> => "session/close",
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    sessions: Vec<Maybe<Listed>>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    session_id: String,
    cwd: PathBuf,
    title: Option<String>,
    updated_at: Option<String>,
}

fn ask(step: StepId, inquiry: Inquiry, params: &impl Method, link: &mut Link) {
    link.call_without_turn(Call::Query(step, Box::new(inquiry)), params);
}

impl Acp {
    pub(super) fn inquire(&mut self, step: StepId, query: Query, link: &mut Link) {
        match query {
            Query::Sessions { search, most } if self.abilities.list => {
                let search =
                    Search { words: search.unwrap_or_default().to_lowercase(), most, pages: 0, found: Vec::new() };
                ask(step, Inquiry::Sessions(search), &ListSessions { cursor: None }, link);
            }
            Query::Choices { session, cwd, settings } => self.choose(step, session, cwd, settings, link),
            Query::Fork { session, at: None, cwd, settings } => match self.opening(&Session::Fork(session), &cwd) {
                Some(fork) => ask(step, Inquiry::Fork { cwd: cwd.clone(), settings }, &fork, link),
                None => link.found(step, Finding::Unsupported),
            },
            Query::Rename { session, title } if self.abilities.title => {
                ask(step, Inquiry::Rename, &SetTitle { session_id: &session, title: &title }, link);
                self.loaded.entry(session).and_modify(|loaded| loaded.title = Some(title));
            }
            Query::Sessions { .. }
            | Query::Turns { .. }
            | Query::Fork { .. }
            | Query::Goal { .. }
            | Query::Rename { .. }
            | Query::Archive { .. } => link.found(step, Finding::Unsupported),
        }
    }

    /// Only a session has choices. A turn that starts meanwhile takes over the opening.
    fn choose(&mut self, step: StepId, session: Option<String>, cwd: PathBuf, settings: Settings, link: &mut Link) {
        if let Some(loaded) = session.as_ref().and_then(|id| self.loaded.get(id)) {
            return link.found(step, Finding::Choices(loaded.knobs.choices(&self.models, &settings)));
        }
        let resume = session.clone().map(Session::Resume);
        match (session, &resume, resume.as_ref().and_then(|resume| self.opening(resume, &cwd))) {
            (Some(id), Some(resume), Some(open)) => {
                if !link.is_awaited(|call| matches!(call, Call::Open { session, .. } if session == resume)) {
                    link.call_without_turn(Call::Open { session: resume.clone(), cwd: cwd.clone() }, &open);
                }
                self.waiting.push(Waiting { step, session: id, settings });
            }
            _ => ask(step, Inquiry::Sample(settings), &Open::blank(&cwd), link),
        }
    }

    /// Answers the queries that wait for a session, now that it is open or has failed to open.
    pub(super) fn tell_choices(&mut self, id: &str, error: Option<&Error>, link: &mut Link) {
        for Waiting { step, settings, .. } in self.waiting.extract_if(.., |waiting| waiting.session == id) {
            let choices = self.loaded.get(id).map(|loaded| loaded.knobs.choices(&self.models, &settings));
            let cause = || error.map_or_else(text::no_cause, Error::cause);
            link.found(step, choices.map_or_else(|| Finding::Failed(cause()), Finding::Choices));
        }
    }

    pub(super) fn query_answered(&mut self, step: StepId, inquiry: Inquiry, reply: Reply, link: &mut Link) {
        let finding = match inquiry {
            Inquiry::Sessions(search) => match reply.parse() {
                Ok(page) => return search.take_page(step, page, link),
                Err(error) => Err(error),
            },
            Inquiry::Sample(settings) => reply.parse().map(|opened| self.sampled(opened, &settings, link)),
            Inquiry::Fork { cwd, settings } => reply.parse().map(|opened| self.forked(opened, cwd, settings)),
            Inquiry::Rename => reply.ok().map(|()| Finding::Done),
        };
        link.found(step, finding.unwrap_or_else(Finding::from));
    }

    fn sampled(&mut self, Opened { session_id, offer }: Opened, settings: &Settings, link: &mut Link) -> Finding {
        if let Some(session_id) = session_id.as_deref().filter(|_| self.abilities.close) {
            link.send(&Close { session_id });
        }
        let knobs = self.knobs(offer, Some(settings));
        self.models.default = knobs.model();
        Finding::Choices(knobs.choices(&self.models, settings))
    }

    /// The model is set with the copy's first turn, as with any turn.
    fn forked(&mut self, Opened { session_id, offer }: Opened, cwd: PathBuf, settings: Settings) -> Finding {
        let Some(session) = session_id else { return Finding::Failed(text::reply_unreadable()) };
        let model = self.load(session.clone(), cwd, offer, Some(&settings));
        Finding::Forked { session, model: settings.model.or(model) }
    }
}

impl Search {
    fn take_page(mut self, step: StepId, Page { sessions, next_cursor }: Page, link: &mut Link) {
        let sessions = sessions.into_iter().filter_map(Maybe::known).map(|listed| RemoteSession {
            id: listed.session_id,
            cwd: listed.cwd,
            title: listed.title,
            model_provider: None,
            updated_at: listed.updated_at.and_then(|time| time.parse().ok()),
        });
        let title = |session: &RemoteSession| session.title.as_deref().unwrap_or_default().to_lowercase();
        self.found.extend(sessions.filter(|session| title(session).contains(&self.words)));
        self.pages += 1;
        if next_cursor.is_some() && self.found.len() < self.most && self.pages < MOST_PAGES {
            return ask(step, Inquiry::Sessions(self), &ListSessions { cursor: next_cursor }, link);
        }
        self.found.sort_by_key(|session| Reverse(session.updated_at));
        self.found.truncate(self.most);
        link.found(step, Finding::Sessions(self.found));
    }
}
