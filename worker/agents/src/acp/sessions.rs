//! Opens a turn's session.

use std::path::{Path, PathBuf};

use agentbot_model::FaultKind;
use agentbot_model::text::agent as text;
use serde::{Deserialize, Serialize};

use super::settings::{Knob, Knobs, Offer};
use super::{Acp, Call, Link, Loaded, Turn, prompts};
use crate::rpc::{Error, Method, Reply};
use crate::{Session, fault};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Open<'a> {
    #[serde(skip)]
    method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a String>,
    cwd: &'a Path,
    mcp_servers: [(); 0],
}

impl Method for Open<'_> {
    fn name(&self) -> &'static str {
        self.method
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opened {
    session_id: Option<String>,
    #[serde(flatten)]
    offer: Offer,
}

impl Acp {
    pub(super) fn open(&mut self, turn: &mut Turn, link: &mut Link) {
        let (method, session_id) = match &turn.session {
            Session::New => ("session/new", None),
            Session::Resume(id) if self.loaded.get(id).is_some_and(|loaded| loaded.cwd == turn.cwd) => {
                return self.adjust(Some(Knob::FIRST), turn, link);
            }
            Session::Resume(id) if self.abilities.resume => ("session/resume", Some(id)),
            // The history that a load replays comes before the prompt is sent, and so is dropped.
            Session::Resume(id) if self.abilities.load => ("session/load", Some(id)),
            Session::Resume(_) => return turn.fail(FaultKind::SessionLost, text::cannot_resume(), link),
            Session::Fork(id) if self.abilities.fork => ("session/fork", Some(id)),
            Session::Fork(_) => return turn.fail(FaultKind::SessionLost, text::cannot_fork(), link),
        };
        let call = Call::Open { session: turn.session.clone(), cwd: turn.cwd.clone() };
        if !link.adopt(turn.id, &call) {
            link.call(turn.id, call, &Open { method, session_id, cwd: &turn.cwd, mcp_servers: [] });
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
            Err(error) => return turn.into_iter().for_each(|turn| self.not_opened(&error, turn, link)),
        };
        let id = match session {
            Session::Resume(id) => Some(id),
            Session::New | Session::Fork(_) => session_id,
        };
        let mut knobs = Knobs::default();
        knobs.learn(offer, turn.as_ref().map(|turn| &turn.settings));
        self.loaded.extend(id.clone().map(|id| (id, Loaded { cwd, knobs })));
        match (turn, id) {
            (Some(turn), Some(id)) => {
                turn.session = Session::Resume(id);
                self.adjust(Some(Knob::FIRST), turn, link);
            }
            (Some(turn), None) => turn.fail(FaultKind::Other, text::reply_unreadable(), link),
            (None, _) => {}
        }
    }

    fn not_opened(&mut self, error: &Error, turn: &mut Turn, link: &mut Link) {
        let kind = match turn.session {
            Session::Resume(_) if error.is_unsupported() && self.abilities.resume => {
                self.abilities.resume = false;
                return self.open(turn, link);
            }
            Session::New => prompts::classify(error),
            _ if error.code == prompts::LOGIN_REQUIRED => FaultKind::Login,
            Session::Resume(_) | Session::Fork(_) => fault::classify_reopening(&error.cause()),
        };
        turn.fail(kind, error.cause(), link);
    }
}
