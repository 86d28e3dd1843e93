//! Running a command and printing its reply.

use std::process::ExitCode;

use agentbot_model::control::{Body, Data, Reply, Shown};
use agentbot_model::text::cli as text;
use agentbot_model::{Failure, Invocation, TaskId};

use super::Format;
use crate::client::{BRIEFLY, CallError, Client, PATIENCE};
use crate::context::{Context, usable_config};
use crate::output;
use crate::render::Typing;

pub async fn run(cx: &Context, invocation: Invocation, format: Format) -> Result<ExitCode, Failure> {
    print(&fetch(cx, invocation).await?, format);
    Ok(ExitCode::SUCCESS)
}

/// Asks the worker, or for a command that only reads, the store if no worker answers.
pub async fn fetch(cx: &Context, invocation: Invocation) -> Result<Reply, Failure> {
    let client = Client::new(cx)?;
    if !invocation.command.only_reads() {
        return Ok(client.call(Body::Run(invocation), PATIENCE).await?);
    }
    match client.call(Body::Run(invocation.clone()), BRIEFLY).await {
        Ok(reply) => return Ok(reply),
        Err(CallError::Failed(failure)) => return Err(failure),
        Err(CallError::Down) => output::note(&text::stored_while_down()),
        Err(CallError::Silent) => output::note(&text::stored_while_silent()),
    }
    agentbot_engine::read_offline(&cx.profile, &usable_config(&cx.profile)?, invocation)
}

pub fn print(reply: &Reply, format: Format) {
    match (format, &reply.shown, &reply.data) {
        (Format::Json, _, Data::None) => output::json(&serde_json::json!({ "ok": true })),
        (Format::Json, _, data) => {
            let tagged = serde_json::to_value(data).unwrap_or_default();
            output::json(&tagged.as_object().and_then(|variant| variant.values().next()));
        }
        (Format::Text, Shown::Nothing, _) => {}
        (Format::Text, Shown::Receipt(receipt), _) => output::say(receipt),
        (Format::Text, Shown::View(view), data) => {
            output::result(output::result_page().view(view, Typing::Shell(task_of(data))));
        }
    }
}

fn task_of(data: &Data) -> Option<TaskId> {
    match data {
        Data::Task(task) => Some(task.number),
        Data::Accepted(accepted) => Some(accepted.task),
        _ => None,
    }
}
