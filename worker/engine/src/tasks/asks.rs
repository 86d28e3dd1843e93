//! What is put to the owner: one card for each, and the first answer wins.

use agentbot_model::text::{command, turn as say};
use agentbot_model::{
    Address, AskId, Block, ChannelKind, Decision, Failure, Pause, TaskId, Tone, TurnEvent, TurnId, View, abridge,
};
use agentbot_store::{Ask, Purpose, Subject, Task, Turn, Verdict};

use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::Result;

/// A settled card keeps this many blocks, of about this many bytes each.
const SUMMARY: (usize, usize) = (6, 1200);

/// `controls` gives the buttons or form, and then what to type in their place.
pub fn put(
    tx: &mut Tx,
    task: &Task,
    turn: Option<&Turn>,
    subject: Subject,
    view: View,
    controls: impl FnOnce(AskId) -> (Vec<Block>, String),
) -> Result<AskId> {
    let mut summary = View::default().extend(view.blocks.iter().take(SUMMARY.0).cloned());
    summary.each_text(&mut |text| *text = abridge(&tx.setting.masked(text), SUMMARY.1));
    let (summary, waiting) = (summary.blocks, turn.map(|turn| turn.id));
    let ask = tx.store.add(|id| Ask {
        id,
        task: task.id,
        turn: waiting,
        subject,
        summary,
        verdict: None,
        created_at: tx.now,
    })?;

    let mut to: Address =
        turn.map_or_else(|| tx.store.address(&task.conversation, None), |turn| Ok(turn.address.clone()))?;
    // Only the owner can answer, and does not see a collaborator's private chat.
    let owners = delivery::owner_chat(tx)?;
    if to.conversation.chat != owners.chat && tx.store.place(&to.conversation)?.is_some_and(|place| place.private) {
        to = tx.store.address(&owners, None)?;
    }
    let (controls, typed) = controls(ask.id);
    let view = view
        .tone(Tone::Warning)
        .extend(controls)
        .with(Block::Note(say::ask_where(task.id, &task.agent, task.cwd.display())))
        .extend((to.conversation.channel != ChannelKind::Terminal).then_some(Block::Note(typed)));
    waiting.into_iter().try_for_each(|turn| note_pause(tx, turn))?;
    delivery::post(
        tx,
        Letter { task: Some(task.id), turn: waiting, ..Letter::new(key(ask.id), to, Purpose::Approval, view) },
    )?;
    Ok(ask.id)
}

/// Records the owner's answer, adding `given` to the card, and words it. Fails if it is not the first.
pub fn conclude(tx: &mut Tx, ask: &Ask, verdict: Verdict, given: Vec<Block>) -> Result<String> {
    if let Some(earlier) = ask.verdict {
        return Err(Failure::user(command::already_settled(wording(earlier).0)).into());
    }
    settle(tx, ask.clone(), verdict, given)?;
    ask.turn.into_iter().try_for_each(|turn| note_pause(tx, turn))?;
    Ok(wording(verdict).0)
}

pub fn withdraw(tx: &mut Tx, turn: TurnId, withdrawn: &str) -> Result<()> {
    for ask in open(tx, turn)? {
        if matches!(&ask.subject, Subject::Request { request, .. } | Subject::Questions { request, .. } if request == withdrawn)
        {
            conclude(tx, &ask, Verdict::Void, Vec::new())?;
        }
    }
    Ok(())
}

pub fn void_all(tx: &mut Tx, turn: TurnId) -> Result<()> {
    open(tx, turn)?.into_iter().try_for_each(|ask| settle(tx, ask, Verdict::Void, Vec::new()))
}

/// The commands that a task's agent has asked for wait for no turn, so no turn's end voids them.
pub fn void_commands(tx: &mut Tx, task: TaskId) -> Result<()> {
    let mut asks = tx.store.open_asks()?.into_iter().filter(|ask| ask.task == task && ask.turn.is_none());
    asks.try_for_each(|ask| settle(tx, ask, Verdict::Void, Vec::new()))
}

fn settle(tx: &mut Tx, mut ask: Ask, verdict: Verdict, given: Vec<Block>) -> Result<()> {
    let (title, tone) = wording(verdict);
    let view = View::titled(title).tone(tone).extend(std::mem::take(&mut ask.summary)).extend(given);
    ask.verdict = Some(verdict);
    tx.store.save(&ask)?;
    tx.announce();
    delivery::edit(tx, &key(ask.id), format!("settled:{}", ask.id), view)
}

fn note_pause(tx: &mut Tx, turn: TurnId) -> Result<()> {
    let pause = open(tx, turn)?.first().map(|ask| match ask.subject {
        Subject::Questions { .. } => Pause::Question,
        _ => Pause::Approval,
    });
    tx.journal(turn, TurnEvent::Paused(pause))
}

fn open(tx: &Tx, turn: TurnId) -> Result<Vec<Ask>> {
    Ok(tx.store.open_asks()?.into_iter().filter(|ask| ask.turn == Some(turn)).collect())
}

fn wording(verdict: Verdict) -> (String, Tone) {
    let place = |through| if through == ChannelKind::Terminal { say::at_terminal() } else { say::in_chat() };
    match verdict {
        Verdict::Decided { decision: Decision::Allow, through } => (say::allowed(place(through)), Tone::Success),
        Verdict::Decided { decision: Decision::AllowForTask, through } => {
            (say::allowed_for_task(place(through)), Tone::Success)
        }
        Verdict::Decided { decision: Decision::Deny, through } => (say::denied(place(through)), Tone::Neutral),
        Verdict::Answered { through } => (say::answered(place(through)), Tone::Success),
        Verdict::Void => (say::void(), Tone::Neutral),
    }
}

fn key(ask: AskId) -> String {
    format!("ask:{ask}")
}
