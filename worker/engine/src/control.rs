//! The socket on which the CLI and the console reach the worker.

use std::sync::Arc;
use std::time::Duration;

use agentbot_keeper::socket::{self, Listener, Stream};
use agentbot_model::control::{Activity, Body, Entry, REQUEST_LIMIT, Reply, Request, Response, Scope, VERSION};
use agentbot_model::text::{command, server as say};
use agentbot_model::{Conversation, Failure, Position};
use agentbot_profile::Profile;
use agentbot_store::{Caller, Input, Phase, Subject};
use interprocess::local_socket::traits::tokio::Listener as _;
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::commands::{self, Asker};
use crate::db::Tx;
use crate::error::{Error, Result};
use crate::intake::{self, Arrival};
use crate::worker::Worker;
use crate::{health, processes};

pub fn listen(profile: &Profile) -> Result<Listener> {
    let path = profile.socket("worker")?;
    socket::listen(&path).map_err(|error| Failure::system(say::cannot_listen(path.display(), error)).into())
}

pub async fn serve(worker: Arc<Worker>, listener: Listener) {
    loop {
        match listener.accept().await {
            Ok(stream) => drop(tokio::spawn(attend(worker.clone(), stream))),
            Err(error) => {
                tracing::warn!("accepting a client: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

async fn attend(worker: Arc<Worker>, stream: Stream) {
    let failure = match converse(&worker, &stream).await {
        Ok(()) => return,
        Err(Error::Refused(failure)) => failure,
        Err(error) => worker.setting.report("a client's request", &error),
    };
    let _ = send(&stream, [Response::Done(Err(failure))]).await;
}

async fn converse(worker: &Worker, stream: &Stream) -> Result<()> {
    let request = read_request(stream).await?;
    match request.body {
        Body::Health => send(stream, [Response::Health(worker.db.run("read", health::check).await?)]).await,
        Body::Watch { scope, after } => {
            let mut reader = stream;
            tokio::select! {
                result = watch(worker, stream, scope, after) => result,
                _hung_up = reader.read_u8() => Ok(()),
            }
        }
        Body::ShellOutput(ref cursor) => {
            let (mut reader, caller) = (stream, identify(worker, stream, &request).await?);
            tokio::select! {
                reply = crate::shell::wait_for_output(worker, caller, cursor.clone()) => send(stream, [Response::Done(Ok(reply?))]).await,
                _hung_up = reader.read_u8() => Ok(()),
            }
        }
        Body::Run(ref invocation) => {
            let input = Input::Request { invocation: invocation.clone(), cwd: request.cwd.clone() };
            let reply = perform(worker, stream, request, Conversation::cli(), input).await?;
            send(stream, [Response::Done(Ok(reply))]).await
        }
        Body::Say(ref text) => {
            let input = Input::Line { text: text.clone(), cwd: request.cwd.clone() };
            let reply = perform(worker, stream, request, Conversation::console(), input).await?;
            send(stream, [Response::Done(Ok(reply))]).await
        }
    }
}

async fn read_request(stream: &Stream) -> Result<Request> {
    let mut line = Vec::new();
    BufReader::new(stream.take(REQUEST_LIMIT as u64)).read_until(b'\n', &mut line).await?;
    parse(&line)
}

pub fn parse(line: &[u8]) -> Result<Request> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    if serde_json::from_slice(line).is_ok_and(|request: Versioned| request.version != VERSION) {
        return Err(Failure::user(say::other_version()).hint(say::other_version_hint()).into());
    }
    Ok(serde_json::from_slice(line).map_err(|_| Failure::user(say::bad_request()))?)
}

async fn perform(
    worker: &Worker,
    stream: &Stream,
    request: Request,
    conversation: Conversation,
    input: Input,
) -> Result<Reply> {
    let caller = identify(worker, stream, &request).await?;
    ask(worker, request.id, conversation, caller, input).await
}

async fn identify(worker: &Worker, stream: &Stream, request: &Request) -> Result<Caller> {
    let lineage = socket::peer_pid(stream).map(agentbot_keeper::process::ancestors).unwrap_or_default();
    let (session, cwd) = (request.agent_session.clone(), request.cwd.clone());
    worker.db.run("read", move |tx| processes::caller(tx, &lineage, session.as_deref(), &cwd)).await
}

/// Has a client's command done, once for each `id`.
pub async fn ask(
    worker: &Worker,
    id: String,
    conversation: Conversation,
    caller: Caller,
    input: Input,
) -> Result<Reply> {
    intake::admit_in_safe_mode(&worker.setting, &input)?;
    match (&input, &caller) {
        (Input::Line { .. }, Caller::Agent(_)) => return Err(Failure::user(command::not_for_agents()).into()),
        (Input::Request { invocation, cwd }, _) if invocation.command.only_reads() => {
            let (asker, command) =
                (Asker::at_cli(caller.clone(), invocation.task.clone(), Some(cwd.clone())), invocation.command.clone());
            match worker.db.run("read", move |tx| commands::run(tx, &asker, command)).await {
                // A step belongs to an event in the inbox.
                Err(Error::Wants(_)) => {}
                result => return result,
            }
        }
        _ => {}
    }
    let arrival = Arrival { key: format!("request:{id}"), twin: None, conversation, caller, input };
    intake::result(worker, worker.db.run("event-stored", move |tx| intake::store(tx, arrival)).await?).await
}

async fn watch(worker: &Worker, stream: &Stream, scope: Scope, after: Option<Position>) -> Result<()> {
    let (mut after, mut told) = (after, None);
    loop {
        let scope = scope.clone();
        let news = worker.db.wait_for(move |tx| {
            let news = News::gather(tx, &scope, after)?;
            Ok((!news.entries.is_empty() || told != Some(news.activity)).then_some(news))
        });
        let News { entries, position, caught_up, activity } = news.await?;
        let state = caught_up.then_some(Response::CaughtUp { position, activity });
        send(stream, entries.into_iter().map(Response::Entry).chain(state)).await?;
        (after, told) = (Some(position), caught_up.then_some(activity));
    }
}

struct News {
    entries: Vec<Entry>,
    position: Position,
    caught_up: bool,
    activity: Activity,
}

impl News {
    fn gather(tx: &Tx, scope: &Scope, after: Option<Position>) -> Result<Self> {
        let mut turns = tx.store.running_turns()?;
        turns.retain(|turn| match scope {
            Scope::Conversation(conversation) => turn.address.conversation == *conversation,
            Scope::Task(task) => turn.task == *task,
            Scope::Everything => true,
        });
        let end = tx.store.journal_end()?;
        let after = after.or(turns.iter().map(|turn| turn.after).min()).unwrap_or(end).min(end);
        let entries = tx.store.entries(scope, after)?;
        let last = entries.last().map_or(after, |entry| entry.position);
        let caught_up = entries.is_empty() || tx.store.entries(scope, last)?.is_empty();

        let asks = tx.store.open_asks()?;
        let mut activity = Activity::Idle;
        for turn in &turns {
            let run = tx.store.get::<agentbot_store::Task>(turn.task)?.work.run;
            activity =
                activity.max(match (asks.iter().find(|ask| ask.turn == Some(turn.id)), run.map(|run| run.phase)) {
                    (Some(ask), _) if matches!(ask.subject, Subject::Questions { .. }) => Activity::Question(ask.id),
                    (Some(ask), _) => Activity::Approval(ask.id),
                    (None, Some(Phase::CutOff)) => Activity::Waiting,
                    (None, _) => Activity::Working,
                });
        }
        Ok(Self { entries, position: if caught_up { end } else { last }, caught_up, activity })
    }
}

async fn send(mut stream: &Stream, responses: impl IntoIterator<Item = Response>) -> Result<()> {
    let mut lines = Vec::new();
    for response in responses {
        serde_json::to_writer(&mut lines, &response).map_err(Error::bug)?;
        lines.push(b'\n');
    }
    Ok(stream.write_all(&lines).await?)
}
