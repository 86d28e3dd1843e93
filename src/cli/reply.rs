//! Running a command and printing its reply.

use std::process::ExitCode;

use agentbot_model::control::{Body, Data, Reply, Shown, TaskInfo};
use agentbot_model::text::cli as text;
use agentbot_model::{Block, Failure, Invocation};
use serde::Serialize;

use super::Format;
use crate::client::{BRIEFLY, CallError, Client, PATIENCE, not_understood};
use crate::context::{Context, usable_config};
use crate::render::Typing;
use crate::{output, patient};

pub async fn run(cx: &Context, invocation: Invocation, format: Format) -> Result<ExitCode, Failure> {
    let typing = Typing::Shell(invocation.task.clone());
    let reply = fetch(cx, invocation).await?;
    match (format, &reply.shown) {
        (Format::Json, _) => print_facts(&reply),
        (Format::Text, Shown::Nothing) => {}
        (Format::Text, Shown::Receipt(receipt)) => output::say(receipt),
        (Format::Text, Shown::View(view)) => output::result(output::result_page().view(view, &typing)),
    }
    Ok(ExitCode::SUCCESS)
}

/// Fails for a command that only went as far as asking the owner.
pub async fn fetch(cx: &Context, invocation: Invocation) -> Result<Reply, Failure> {
    match ask(cx, invocation).await? {
        Reply { data: Data::Asked(notice), .. } => Err(Failure::user(notice)),
        reply => Ok(reply),
    }
}

/// The task that a status is about.
pub async fn task(cx: &Context, status: Invocation) -> Result<TaskInfo, Failure> {
    match fetch(cx, status).await? {
        Reply { data: Data::Task(task), .. } => Ok(*task),
        // In safe mode a status tells only of that.
        reply => Err(words(&reply.shown).map_or_else(not_understood, Failure::system)),
    }
}

/// Asks the worker, or for a command that only reads, the store if no worker answers.
async fn ask(cx: &Context, invocation: Invocation) -> Result<Reply, Failure> {
    let client = Client::new(cx)?;
    if !invocation.command.only_reads() {
        return Ok(patient::call(&client, Body::Run(invocation), PATIENCE).await?);
    }
    match patient::call(&client, Body::Run(invocation.clone()), BRIEFLY).await {
        Ok(reply) => return Ok(reply),
        Err(CallError::Failed(failure)) => return Err(failure),
        Err(CallError::Down) => output::note(&text::stored_while_down()),
        Err(CallError::Silent) => output::note(&text::stored_while_silent()),
    }
    agentbot_engine::read_offline(&cx.profile, &usable_config(&cx.profile)?, invocation)
}

/// For a command whose only fact is that it was done.
#[derive(Serialize)]
struct Done<'a> {
    ok: bool,
    message: Option<&'a str>,
}

fn print_facts(reply: &Reply) {
    match &reply.data {
        Data::None => output::json(&Done { ok: true, message: words(&reply.shown) }),
        Data::Asked(notice) => output::json(&Done { ok: false, message: Some(notice) }),
        Data::Task(facts) => output::json(facts),
        Data::Tasks(facts) => output::json(facts),
        Data::Accepted(facts) => output::json(facts),
        Data::Stop(facts) => output::json(facts),
        Data::Traces(facts) => output::json(facts),
        Data::Branch(facts) => output::json(facts),
        Data::Sessions(facts) => output::json(facts),
        Data::Agents(facts) => output::json(facts),
        Data::Settings(facts) => output::json(facts),
        Data::Goal(facts) => output::json(facts),
        Data::Turns(facts) => output::json(facts),
        Data::Turn(facts) => output::json(facts),
        Data::Queue(facts) => output::json(facts),
        Data::Mute(facts) => output::json(facts),
        Data::Directory(facts) => output::json(facts),
        Data::File(facts) => output::json(facts),
        Data::Shell(facts) => output::json(facts),
        Data::ShellOutput(facts) => output::json(facts),
    }
}

fn words(shown: &Shown) -> Option<&str> {
    match shown {
        Shown::Nothing => None,
        Shown::Receipt(receipt) => Some(receipt),
        Shown::View(view) => {
            view.blocks.iter().find_map(|block| if let Block::Text(text) = block { Some(text.as_str()) } else { None })
        }
    }
}
