//! What a command needs from an agent or a platform.
//!
//! A handler runs in a transaction and cannot wait. When it asks for something that is not yet
//! known, its transaction is rolled back, the step is done and its result stored, and the handler
//! runs again from the top. So no step is done twice, whenever the worker dies.

use std::time::Duration;

use agentbot_agents::Order;
use agentbot_channels::SendError;
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Failure, Finding, InboxId, KeeperId, Query, StepId, TaskId};
use agentbot_store::{Event, EventState, Got, Step, Want};

use crate::commands::Asker;
use crate::db::Tx;
use crate::delivery::{Call, Carrier, passes};
use crate::error::{Error, Result};
use crate::jobs::{Bell, Job, Pauses};
use crate::worker::Worker;
use crate::{avatar, content, models, processes};

const PATIENCE: Duration = Duration::from_secs(45);
/// A handler that wants more is going round in circles.
const MOST_STEPS: usize = 24;

/// A step that failed gives what went wrong.
pub fn want(tx: &Tx, asker: &Asker, want: Want) -> Result<std::result::Result<Got, String>> {
    if tx.setting.is_offline() {
        return Ok(Err(common::server_is_down()));
    }
    match done(tx, asker)?.into_iter().find(|step| step.want == want).and_then(|step| step.got) {
        Some(Got::Failed(cause) | Got::Finding(Finding::Failed(cause))) => Ok(Err(cause)),
        Some(got) => Ok(Ok(got)),
        None => Err(Error::Wants(Box::new(want))),
    }
}

/// The steps that this command has taken. What they changed cannot be taken back.
pub fn done(tx: &Tx, asker: &Asker) -> Result<Vec<Step>> {
    Ok(asker.origin().ok().map(|event| tx.store.steps_of(event)).transpose()?.unwrap_or_default())
}

/// For a step without which the command cannot go on.
pub fn need(tx: &Tx, asker: &Asker, wanted: Want) -> Result<Got> {
    Ok(want(tx, asker, wanted)?.map_err(Failure::user)?)
}

/// Asks an agent, starting it if need be. What goes wrong is a [`Finding::Failed`].
pub fn ask(tx: &Tx, asker: &Asker, agent: &str, query: Query) -> Result<Finding> {
    Ok(match want(tx, asker, Want::Finding { agent: agent.to_owned(), query })? {
        Ok(Got::Finding(finding)) => finding,
        Ok(_) => Finding::Unsupported,
        Err(cause) => Finding::Failed(cause),
    })
}

/// Why a finding is not the one that was asked for. `unsupported` words the case that it is not offered.
pub fn refusal(finding: Finding, unsupported: String) -> Error {
    Failure::user(if let Finding::Failed(cause) = finding { common::agent_failed(cause) } else { unsupported }).into()
}

pub fn begin(tx: &mut Tx, event: InboxId, want: Want, task: Option<TaskId>) -> Result<()> {
    if tx.store.steps_of(event)?.len() >= MOST_STEPS {
        return Err(Error::bug("a command that never ends"));
    }
    tx.store.change(event, |event: &mut Event| {
        (event.state, event.attempts, event.pinned) = (EventState::Waiting, 0, task)
    })?;
    let step = tx.store.add(|id| Step { id, event, want, keeper: None, got: None, created_at: tx.now })?;
    tx.wake(Job::Step(step.id));
    tx.announce();
    let Want::Finding { agent, query } = step.want.clone() else { return Ok(()) };
    let keeper = match tx.setting.config.agent(&agent) {
        Ok(agent) => processes::engage(tx, agent)?,
        Err(failure) => return resolve(tx, step.id, Got::Failed(failure.to_string())),
    };
    tx.store.save(&Step { keeper: Some(keeper), ..step })?;
    processes::order(tx, keeper, Order::Query { step: step.id, query })
}

/// The first result counts.
pub fn resolve(tx: &mut Tx, id: StepId, got: Got) -> Result<()> {
    let Some(mut step) = tx.store.find::<Step>(id)?.filter(|step| step.got.is_none()) else { return Ok(()) };
    let keeper = step.keeper.take();
    step.got = Some(got);
    tx.store.save(&step)?;
    keeper.into_iter().try_for_each(|keeper| processes::review(tx, keeper))?;
    let event = tx.store.change(step.event, |event: &mut Event| {
        // Unless it has been recalled meanwhile.
        if event.state == EventState::Waiting {
            event.state = EventState::Released;
        }
    })?;
    tx.wake(Job::Intake(event.conversation));
    tx.wake(Job::Step(id));
    Ok(())
}

pub fn waiting_on(tx: &Tx, keeper: KeeperId) -> Result<Vec<StepId>> {
    Ok(tx.store.open_steps()?.iter().filter(|step| step.keeper == Some(keeper)).map(|step| step.id).collect())
}

/// Does a step, or for an agent's only keeps the time.
pub async fn perform(worker: &Worker, id: StepId, mut bell: Bell) -> Result<()> {
    let open = move |tx: &mut Tx| Ok(tx.store.find::<Step>(id)?.filter(|step| step.got.is_none()));
    let Some(step) = worker.db.run("read", open).await? else { return Ok(()) };
    let patience = if matches!(step.want, Want::Content { .. }) { content::PATIENCE } else { PATIENCE };
    let got = tokio::select! {
        got = tokio::time::timeout(patience, fetch(worker, &step)) => got,
        // It has been resolved.
        () = bell.rung() => return Ok(()),
    };
    let got = got.unwrap_or_else(|_| Err(common::no_answer_within(patience.as_secs()))).unwrap_or_else(Got::Failed);
    crate::faults::point("step-done");
    worker.db.run("step-resolved", move |tx| resolve(tx, id, got)).await
}

async fn fetch(worker: &Worker, step: &Step) -> std::result::Result<Got, String> {
    let setting = &worker.setting;
    match &step.want {
        Want::Finding { .. } => std::future::pending().await,
        Want::Models { agent, list } => models::fetch(setting, agent, list).await.map(Got::Models),
        Want::Content { lead, root } => {
            let pieces = content::gather(worker, *lead, root.clone()).await;
            pieces
                .map(Got::Content)
                .map_err(|error| setting.report("gathering a message's content", &error).to_string())
        }
        Want::Group { name } => {
            let with_owner = setting.carriers.iter().find_map(|carrier| Some((carrier, carrier.policy.owner()?)));
            let (carrier, owner) = with_owner.ok_or_else(say::groups_need_a_chat)?;
            let (key, avatar) = (format!("group:{}@{}", step.id, step.created_at), avatar::png(name));
            persevere(carrier, || carrier.channel.create_group(&key, name, &avatar, owner)).await.map(Got::Group)
        }
        Want::Dissolve(group) => {
            let carrier = setting.carrier(group.channel).ok_or_else(say::groups_need_a_chat)?;
            persevere(carrier, || carrier.channel.dissolve_group(group)).await.map(|()| Got::Done)
        }
    }
}

async fn persevere<T, F: Future<Output = std::result::Result<T, SendError>>>(
    carrier: &Carrier,
    call: impl Fn() -> F,
) -> std::result::Result<T, String> {
    let mut pauses = Pauses::default();
    loop {
        carrier.pace(Call::Group).await;
        match call().await {
            Err(error) if passes(error.refusal) => carrier.rest(error.refusal, &mut pauses).await,
            result => return result.map_err(|error| error.cause),
        }
    }
}
