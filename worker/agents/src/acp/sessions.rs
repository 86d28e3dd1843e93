//! Opens a turn's session.

use std::path::{Path, PathBuf};

use agentbot_model::text::agent as text;
use agentbot_model::{FaultKind, Settings};
use serde::{Deserialize, Serialize};

use super::settings::{Knob, Knobs, Offer};
use super::{Acp, Call, Link, Loaded, Turn, prompts};
use crate::rpc::{Error, Method, Reply, methods};
use crate::{Session, fault};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Open<'a> {
    #[serde(skip)]
    method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
    cwd: &'a Path,
    mcp_servers: [(); 0],
}

impl<'a> Open<'a> {
    pub fn blank(cwd: &'a Path) -> Self {
        Self { method: "session/new", session_id: None, cwd, mcp_servers: [] }
    }
}

impl Method for Open<'_> {
    fn name(&self) -> &'static str {
        self.method
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    pub session_id: Option<String>,
    #[serde(flatten)]
    pub offer: Offer,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetTitle<'a> {
    pub session_id: &'a str,
    pub title: &'a str,
}

methods! {
    SetTitle<'_> => "session/set_title",
}

impl Acp {
    /// The request that opens a session, if the agent has one.
    pub(super) fn opening<'a>(&self, session: &Session, cwd: &'a Path) -> Option<Open<'a>> {
        let (method, id) = match session {
            Session::New => return Some(Open::blank(cwd)),
            Session::Resume(id) if self.abilities.resume => ("session/resume", id),
            // The history that a load replays comes before the prompt is sent, and so is dropped.
            Session::Resume(id) if self.abilities.load => ("session/load", id),
            Session::Fork(id) if self.abilities.fork => ("session/fork", id),
            Session::Resume(_) | Session::Fork(_) => return None,
        };
        Some(Open { method, session_id: Some(id.clone()), ..Open::blank(cwd) })
    }

    pub(super) fn open(&mut self, turn: &mut Turn, link: &mut Link) {
        if turn.session().and_then(|id| self.loaded.get(id)).is_some_and(|loaded| loaded.cwd == turn.cwd) {
            return self.adjust(Some(Knob::FIRST), turn, link);
        }
        let call = Call::Open { session: turn.session.clone(), cwd: turn.cwd.clone() };
        match self.opening(&turn.session, &turn.cwd) {
            Some(_) if link.adopt(turn.id, &call) => {}
            Some(open) => link.call(turn.id, call, &open),
            None if turn.session().is_some() => turn.fail(FaultKind::SessionLost, text::cannot_resume(), link),
            None => turn.fail(FaultKind::SessionLost, text::cannot_fork(), link),
        }
    }

    pub(super) fn opened(
        &mut self,
        session: Session,
        cwd: PathBuf,
        reply: Reply,
        turn: Option<&mut Turn>,
        link: &mut Link,
    ) {
        let Opened { session_id, offer } = match reply.parse::<Option<Opened>>() {
            Ok(opened) => opened.unwrap_or_default(),
            Err(error) => return self.not_opened(session, cwd, &error, turn, link),
        };
        let id = match (&session, session_id) {
            (Session::Resume(id), _) => id.clone(),
            (_, Some(id)) => id,
            (_, None) => {
                return turn.into_iter().for_each(|turn| turn.fail(FaultKind::Other, text::reply_unreadable(), link));
            }
        };
        let model = self.load(id.clone(), cwd, offer, turn.as_ref().map(|turn| &turn.settings));
        if session == Session::New {
            self.models.default = model;
        }
        self.tell_choices(&id, None, link);
        if let Some(turn) = turn {
            turn.session = Session::Resume(id);
            self.adjust(Some(Knob::FIRST), turn, link);
        }
    }

    /// Records an open session, and gives its model.
    pub(super) fn load(
        &mut self,
        id: String,
        cwd: PathBuf,
        offer: Offer,
        settings: Option<&Settings>,
    ) -> Option<String> {
        let knobs = self.knobs(offer, settings);
        let model = knobs.model();
        self.loaded.insert(id, Loaded { cwd, knobs, title: None });
        model
    }

    pub(super) fn knobs(&mut self, offer: Offer, settings: Option<&Settings>) -> Knobs {
        let mut knobs = Knobs::default();
        knobs.learn(offer, settings, &mut self.models);
        knobs
    }

    fn not_opened(&mut self, session: Session, cwd: PathBuf, error: &Error, turn: Option<&mut Turn>, link: &mut Link) {
        if let Session::Resume(id) = &session {
            let try_load = error.is_unsupported() && std::mem::take(&mut self.abilities.resume);
            if let Some(load) = self.opening(&session, &cwd).filter(|_| try_load) {
                let call = Call::Open { session: session.clone(), cwd: cwd.clone() };
                return match turn {
                    Some(turn) => link.call(turn.id, call, &load),
                    None => link.call_without_turn(call, &load),
                };
            }
            self.tell_choices(id, Some(error), link);
        }
        let kind = match session {
            Session::New => prompts::classify(error),
            _ if error.code == prompts::LOGIN_REQUIRED => FaultKind::Login,
            Session::Resume(_) | Session::Fork(_) => fault::classify_reopening(&error.cause()),
        };
        turn.into_iter().for_each(|turn| turn.fail(kind, error.cause(), link));
    }

    pub(super) fn send_title(&mut self, session_id: &str, title: Option<String>, link: &mut Link) {
        let Some(loaded) = self.loaded.get_mut(session_id).filter(|_| self.abilities.title) else { return };
        if let Some(title) = title.filter(|title| loaded.title.as_ref() != Some(title)) {
            link.send(&SetTitle { session_id, title: &title });
            loaded.title = Some(title);
        }
    }
}
