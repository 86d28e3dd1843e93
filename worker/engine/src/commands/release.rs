//! Ending an agent's process at the owner's word, so that another program can open its conversations.

use std::collections::BTreeMap;

use agentbot_model::command::ReleaseStep;
use agentbot_model::control::Reply;
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Block, Button, Command, Failure, TaskId, Tone, View};
use agentbot_store::{Fact, KeeperState, Task, Turn};
use serde::{Deserialize, Serialize};

use super::{Asker, show};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Happening};
use crate::{delivery, intake, processes};

/// For each agent, the key of the card that waits for a click, and the task that it was asked about.
#[derive(Default, Serialize, Deserialize)]
struct Releases(BTreeMap<String, (String, TaskId)>);

impl Fact for Releases {
    const NAME: &'static str = "releases";
}

pub fn run(tx: &mut Tx, asker: &Asker, step: ReleaseStep) -> Result<Reply> {
    let Task { id, agent, .. } = asker.task(tx)?;
    let card = (step == ReleaseStep::Ask).then_some((intake::reply_key(asker.origin()?), id));
    tx.store.change_fact(|Releases(cards)| match card {
        Some(card) => cards.insert(agent.clone(), card),
        None => cards.remove(&agent),
    })?;
    let busy = blocking(tx, &agent)?;
    match step {
        ReleaseStep::Ask => return Ok(show(view(&agent, id, &busy))),
        ReleaseStep::Cancel => return Ok(show(View::text(common::cancelled()))),
        ReleaseStep::IfIdle if !busy.is_empty() => return Err(Failure::user(say::release_blocked(busy.len())).into()),
        ReleaseStep::IfIdle | ReleaseStep::Now => {}
    }
    for mut task in busy {
        let turn = task.last_turn.map(|(turn, _)| tx.store.get::<Turn>(turn)).transpose()?;
        asker.must_have_seen(tx, turn.map(|turn| turn.started_at))?;
        tasks::apply(tx, &mut task, Happening::Stop)?;
        tasks::apply(tx, &mut task, Happening::ClearQueue)?;
    }
    for keeper in tx.store.keepers()?.into_iter().filter(|keeper| keeper.agent == agent) {
        processes::advance(tx, keeper.id, KeeperState::Ending)?;
    }
    Ok(show(View::text(say::released(&agent)).tone(Tone::Success)))
}

/// Brings a waiting card up to date when one of the agent's turns begins or ends.
pub fn refresh_release(tx: &mut Tx, agent: &str) -> Result<()> {
    let Some((card, task)) = tx.store.fact::<Releases>()?.0.remove(agent) else { return Ok(()) };
    let (key, view) = (format!("release:{card}:{}", tx.store.journal_end()?), view(agent, task, &blocking(tx, agent)?));
    delivery::edit(tx, &card, key, view)
}

fn blocking(tx: &Tx, agent: &str) -> Result<Vec<Task>> {
    Ok(tx.store.running_tasks()?.into_iter().filter(|task| task.agent == agent).collect())
}

fn view(agent: &str, task: TaskId, busy: &[Task]) -> View {
    let command = |step| Command::Release { step }.on(task);
    let (state, go) = match busy.len() {
        0 => (say::release_ready(), Button::primary(say::release(), command(ReleaseStep::IfIdle))),
        count => (say::release_blocked(count), Button::danger(say::release_now(), command(ReleaseStep::Now))),
    };
    View::titled(say::release_title(agent))
        .tone(Tone::Warning)
        .with(Block::Text(state))
        .extend((!busy.is_empty()).then(|| tasks::name_tasks(busy)))
        .with(Block::Note(say::release_explained()))
        .with(Block::Buttons(vec![go, Button::plain(common::cancel(), command(ReleaseStep::Cancel))]))
}
