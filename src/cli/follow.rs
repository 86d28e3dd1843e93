//! `task prompt --wait` and `task watch`.

use std::process::ExitCode;

use agentbot_model::control::{Activity, Content, Data, Entry, Scope, TurnStatus};
use agentbot_model::text::cli as text;
use agentbot_model::{Failure, Fault, Invocation, Outcome, TaskId, TurnEvent, TurnId};
use serde::Serialize;

use super::{Format, reply};
use crate::client::{Client, Update, not_understood};
use crate::context::Context;
use crate::output;
use crate::render::{Ended, Feed, Typing};

#[derive(Serialize)]
struct TurnResult<'a> {
    task: TaskId,
    turn: TurnId,
    status: TurnStatus,
    answer: &'a str,
    fault: Option<&'a Fault>,
}

/// Sends a prompt and follows the turn that takes it.
pub async fn wait(cx: &Context, invocation: Invocation, format: Format) -> Result<ExitCode, Failure> {
    let Data::Accepted(accepted) = reply::fetch(cx, invocation).await?.data else { return Err(not_understood()) };
    if accepted.queued {
        output::note(&text::queued());
    }
    let mut watch = Client::new(cx)?.watch(Scope::Task(accepted.task), Some(accepted.position));
    let mut feed = Feed::streaming(Typing::Shell(Some(accepted.task.to_string())));
    feed.omit_prompt(accepted.prompt);
    let (mut ours, mut result) = (None, None);
    loop {
        match (watch.next().await?, &result) {
            // What explains a failure follows the end of its turn.
            (Update::Entry(entry), Some(_)) if entry.turn != ours => {}
            (Update::Entry(entry), _) => {
                if matches!(entry.content, Content::Event(TurnEvent::Prompt { origin, .. }) if origin == accepted.prompt)
                {
                    ours = entry.turn;
                }
                result = show(&mut feed, *entry).filter(|ended| Some(ended.turn) == ours).or(result);
            }
            (Update::CaughtUp(_), Some(ended)) => return Ok(conclude(accepted.task, ended, format)),
            (Update::CaughtUp(Activity::Idle), None) => return Err(Failure::user(text::prompt_dropped())),
            (Update::CaughtUp(_), None) => {}
        }
    }
}

/// Follows a task until it has nothing left to do.
pub async fn watch(cx: &Context, status: Invocation, format: Format) -> Result<ExitCode, Failure> {
    let task = reply::task(cx, status).await?;
    let mut watch = Client::new(cx)?.watch(Scope::Task(task.number), None);
    let mut feed = Feed::streaming(Typing::Shell(Some(task.number.to_string())));
    let mut code = None;
    loop {
        match watch.next().await? {
            Update::Entry(entry) => {
                if let Some(ended) = show(&mut feed, *entry) {
                    code = Some(conclude(task.number, &ended, format));
                }
            }
            Update::CaughtUp(Activity::Idle) => break,
            Update::CaughtUp(_) => {}
        }
    }
    if code.is_none() {
        output::note(&text::nothing_running(task.number));
    }
    Ok(code.unwrap_or(ExitCode::SUCCESS))
}

fn show(feed: &mut Feed, entry: Entry) -> Option<Ended> {
    let mut page = output::progress_page();
    let ended = feed.take(entry, &mut page);
    if let Some(ended) = &ended {
        page.ending(ended);
    }
    output::progress(&page);
    ended
}

fn conclude(task: TaskId, ended: &Ended, format: Format) -> ExitCode {
    let (status, fault) = match &ended.outcome {
        Outcome::Completed => (TurnStatus::Completed, None),
        Outcome::Stopped => (TurnStatus::Interrupted, None),
        Outcome::Failed(fault) => (TurnStatus::Failed, Some(fault)),
    };
    match format {
        Format::Json => output::json_line(&TurnResult { task, turn: ended.turn, status, answer: &ended.answer, fault }),
        Format::Text if ended.answer.is_empty() => {}
        Format::Text => output::answer(&ended.answer),
    }
    if status == TurnStatus::Completed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
