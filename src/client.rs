//! The worker's client, which carries on across a crash or restart.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use agentbot_keeper::lock;
use agentbot_keeper::socket::Stream;
use agentbot_model::control::{self, Activity, Body, Entry, Health, Reply, Request, Response, Scope};
use agentbot_model::text::cli as text;
use agentbot_model::{Failure, Position};
use tokio::time::{Instant, sleep, timeout};

use crate::context::Context;
use crate::lines::JsonLines;
use crate::spool::Spool;

/// How long a command that changes something waits for a worker.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// How long a command waits when it has another way to go.
pub const BRIEFLY: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(20);
/// How long a watch goes on without a supervisor, which may be handing over to another.
const HANDOVER: Duration = Duration::from_secs(2);
/// Where agents tell their commands which conversation they belong to.
const SESSION_VARIABLES: [&str; 4] =
    ["CODEX_THREAD_ID", "TRAECLI_THREAD_ID", "QWEN_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ID"];

#[derive(Clone)]
pub struct Client {
    socket: PathBuf,
    supervisor_lock: PathBuf,
    cwd: PathBuf,
    agent_session: Option<String>,
    spool: Option<Spool>,
}

pub enum CallError {
    Down,
    /// The server runs, but no worker answered in time.
    Silent,
    Failed(Failure),
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Down => Failure::user(text::not_running()).hint(text::hint_start()),
            CallError::Silent => Failure::system(text::worker_silent()).hint(text::hint_silent()),
            CallError::Failed(failure) => failure,
        }
    }
}

impl Client {
    pub fn new(cx: &Context) -> Result<Self, Failure> {
        Ok(Self {
            socket: cx.profile.socket("worker")?,
            supervisor_lock: cx.profile.supervisor_lock(),
            // The server can still be stopped from a folder that has been deleted.
            cwd: std::env::current_dir().unwrap_or_else(|_| cx.profile.home().to_owned()),
            agent_session: SESSION_VARIABLES.iter().find_map(|name| cx.env.get(name)).map(str::to_owned),
            spool: Spool::of(cx),
        })
    }

    pub async fn call(&self, body: Body, patience: Duration) -> Result<Reply, CallError> {
        match self.ask(body, patience).await? {
            Response::Done(done) => done.map_err(CallError::Failed),
            _ => Err(CallError::Failed(not_understood())),
        }
    }

    pub async fn health(&self) -> Result<Health, CallError> {
        match self.ask(Body::Health, BRIEFLY).await? {
            Response::Health(health) => Ok(health),
            Response::Done(Err(failure)) => Err(CallError::Failed(failure)),
            _ => Err(CallError::Failed(not_understood())),
        }
    }

    pub fn watch(&self, scope: Scope, after: Option<Position>) -> Watch {
        Watch { client: self.clone(), scope, after, connection: None, server_seen: None }
    }

    /// Asks each worker in turn under one id, so that nothing is done twice.
    async fn ask(&self, body: Body, patience: Duration) -> Result<Response, CallError> {
        let request = self.request(body);
        let attempts = async {
            // Where the spool cannot be written, the socket may still answer, or says why not.
            if let (Some(spool), Body::Run(_)) = (&self.spool, &request.body)
                && let Ok(response) = spool.ask(&request).await
            {
                return Ok(response);
            }
            loop {
                match async { JsonLines::open(&self.socket, &request).await?.receive().await }.await {
                    Ok(response) => return Ok(response),
                    Err(error) => self.check_passing(&error).map_err(CallError::Failed)?,
                }
                if !self.server_runs() {
                    return Err(CallError::Down);
                }
                sleep(RETRY).await;
            }
        };
        timeout(patience, attempts).await.unwrap_or(Err(CallError::Silent))
    }

    fn request(&self, body: Body) -> Request {
        Request {
            version: control::VERSION,
            id: uuid::Uuid::new_v4().to_string(),
            cwd: self.cwd.clone(),
            agent_session: self.agent_session.clone(),
            body,
        }
    }

    /// Fails for an error that another attempt would only meet again.
    fn check_passing(&self, error: &io::Error) -> Result<(), Failure> {
        match error.kind() {
            io::ErrorKind::PermissionDenied => Err(Failure::user(text::socket_denied(self.socket.display()))),
            io::ErrorKind::InvalidData => Err(not_understood()),
            _ => Ok(()),
        }
    }

    pub fn server_runs(&self) -> bool {
        lock::is_held(&self.supervisor_lock)
    }
}

pub fn not_understood() -> Failure {
    Failure::system(text::reply_not_understood()).hint(text::hint_other_version())
}

/// Follows the journal, without a gap or a repeat.
pub struct Watch {
    client: Client,
    scope: Scope,
    after: Option<Position>,
    connection: Option<JsonLines<Stream>>,
    /// When the server last showed that it runs.
    server_seen: Option<Instant>,
}

pub enum Update {
    Entry(Box<Entry>),
    CaughtUp(Activity),
}

impl Watch {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Update, Failure> {
        loop {
            match self.receive().await {
                Ok(response) => return self.take(response),
                Err(error) => self.client.check_passing(&error)?,
            }
            if self.connection.take().is_some() || self.client.server_runs() {
                self.server_seen = Some(Instant::now());
            } else if self.server_seen.is_none_or(|seen| seen.elapsed() > HANDOVER) {
                return Err(CallError::Down.into());
            }
            sleep(RETRY).await;
        }
    }

    /// Drops what is under way, so that the next [`Update::CaughtUp`] is no older than this call.
    pub fn refresh(&mut self) {
        self.connection = None;
    }

    async fn receive(&mut self) -> io::Result<Response> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            absent => {
                let request = self.client.request(Body::Watch { scope: self.scope.clone(), after: self.after });
                absent.insert(JsonLines::open(&self.client.socket, &request).await?)
            }
        };
        connection.receive().await
    }

    fn take(&mut self, response: Response) -> Result<Update, Failure> {
        let (position, update) = match response {
            Response::Entry(entry) => (entry.position, Update::Entry(Box::new(entry))),
            Response::CaughtUp { position, activity } => (position, Update::CaughtUp(activity)),
            Response::Done(Err(failure)) => return Err(failure),
            Response::Done(Ok(_)) | Response::Health(_) => return Err(not_understood()),
        };
        self.after = self.after.max(Some(position));
        Ok(update)
    }
}
