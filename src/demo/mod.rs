//! A small ACP agent with no model, so that agentbot can be tried before a real one is installed.

mod files;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod peer;
mod request;
mod shell;
mod turn;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AgentCapabilities, CancelNotification, ContentBlock, Error, Implementation, InitializeResponse, NewSessionRequest,
    NewSessionResponse, PromptRequest, PromptResponse, RawValue, RequestId, ResumeSessionRequest,
    ResumeSessionResponse, SessionCapabilities, SessionId, SessionResumeCapabilities, StopReason,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use self::peer::Peer;
use self::turn::Turn;
use crate::VERSION;

#[derive(Deserialize)]
struct Message {
    id: Option<RequestId>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
}

/// A session remembers only its folder, so any process can resume any.
struct Session {
    folder: PathBuf,
    /// Dropping it cancels the running turn.
    turn: Option<oneshot::Sender<()>>,
}

#[derive(Default)]
struct Agent {
    peer: Peer,
    sessions: HashMap<SessionId, Session>,
    turns: JoinSet<()>,
}

pub async fn run() -> ExitCode {
    let mut agent = Agent::default();
    let mut input = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Ok(Some(line)) = input.next_segment().await {
        match serde_json::from_slice(&line) {
            Ok(message) => agent.receive(message),
            Err(_) => peer::respond::<()>(RequestId::Null, Err(Error::parse_error())),
        }
        while agent.turns.try_join_next().is_some() {}
    }
    agent.turns.shutdown().await;
    ExitCode::SUCCESS
}

impl Agent {
    fn receive(&mut self, message: Message) {
        let params = message.params.as_deref();
        match (message.id, message.method.as_deref()) {
            (Some(id), Some("initialize")) => peer::respond(id, Ok(introduction())),
            (Some(id), Some("session/new")) => peer::respond(id, parse(params).map(|new| self.create(new))),
            (Some(id), Some("session/resume")) => peer::respond(id, parse(params).map(|old| self.resume(old))),
            (Some(id), Some("session/prompt")) => {
                if let Err(error) = parse(params).and_then(|prompt| self.prompt(id.clone(), prompt)) {
                    peer::respond::<()>(id, Err(error));
                }
            }
            (Some(id), Some(_)) => peer::respond::<()>(id, Err(Error::method_not_found())),
            (Some(id), None) => self.peer.answered(&id, parse(message.result.as_deref()).ok()),
            (None, Some("session/cancel")) => {
                let session =
                    parse(params).ok().and_then(|cancel: CancelNotification| self.sessions.get_mut(&cancel.session_id));
                session.into_iter().for_each(|session| session.turn = None);
            }
            (None, _) => {}
        }
    }

    fn create(&mut self, request: NewSessionRequest) -> NewSessionResponse {
        let id = SessionId::new(uuid::Uuid::new_v4().to_string());
        self.sessions.insert(id.clone(), Session { folder: request.cwd, turn: None });
        NewSessionResponse::new(id)
    }

    fn resume(&mut self, request: ResumeSessionRequest) -> ResumeSessionResponse {
        self.sessions.entry(request.session_id).or_insert(Session { folder: request.cwd, turn: None });
        ResumeSessionResponse::new()
    }

    fn prompt(&mut self, id: RequestId, request: PromptRequest) -> Result<(), Error> {
        let unknown = || Error::session_not_found(request.session_id.clone());
        let session = self.sessions.get_mut(&request.session_id).ok_or_else(unknown)?;
        let (cancel, cancelled) = oneshot::channel();
        session.turn = Some(cancel);
        let texts = request.prompt.into_iter().filter_map(|block| match block {
            ContentBlock::Text(block) => Some(block.text),
            _ => None,
        });
        let prompt = texts.collect::<Vec<_>>().join("\n");
        let turn = Turn::new(self.peer.clone(), request.session_id, session.folder.clone());
        self.turns.spawn(async move {
            let reason = tokio::select! {
                biased;
                _ = cancelled => StopReason::Cancelled,
                reason = turn.run(&prompt) => reason,
            };
            peer::respond(id, Ok(PromptResponse::new(reason)));
        });
        Ok(())
    }
}

fn introduction() -> InitializeResponse {
    let sessions = SessionCapabilities::new().resume(SessionResumeCapabilities::new());
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(AgentCapabilities::new().session_capabilities(sessions))
        .agent_info(Implementation::new("agentbot-demo", VERSION))
}

fn parse<T: DeserializeOwned>(params: Option<&RawValue>) -> Result<T, Error> {
    Ok(serde_json::from_str(params.map_or("null", RawValue::get))?)
}
