//! A task's history, and one turn of it.

use agentbot_model::command::Anchor;
use agentbot_model::control::{Data, History, Reply, TurnInfo, TurnStatus};
use agentbot_model::text::{self, command as common, task as say};
use agentbot_model::{
    Block, Button, ChannelKind, Command, Failure, Finding, Query, Step, TurnId, View, abridge, headline,
};
use agentbot_store::{Summary, Task, Turn};

use super::pages::Page;
use super::{Asker, graph, show_with, status};
use crate::db::Tx;
use crate::delivery::{self, Progress};
use crate::error::Result;
use crate::{steps, tasks};

const PAGE: usize = 10;
/// How many turns that ran elsewhere are taken into the history at one time.
const MOST_LEARNT: usize = 100;
const STEPS_SHOWN: usize = 8;
const TEXT_SHOWN: usize = 6000;

pub fn list(tx: &mut Tx, asker: &Asker, page: usize) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    learn_of_others(tx, asker, &mut task)?;
    let turns = history(tx, &task)?;
    let page = Page::of(turns.len(), PAGE, page);
    let lanes = graph::lanes(&turns.iter().map(|turn| (turn.id, turn.parent)).collect::<Vec<_>>(), task.head);
    let rows: Vec<_> = page.cut((1..).zip(turns.iter().zip(lanes))).collect();

    let width = rows.iter().map(|(_, (_, lanes))| lanes.chars().count()).max().unwrap_or(0);
    let digits = turns.len().to_string().len();
    let lines = rows.iter().map(|(index, (turn, lanes))| {
        let state =
            if turn.status == TurnStatus::Completed { String::new() } else { format!(" ({})", state(turn.status)) };
        format!("{index:>digits$} {lanes:<width$} {} {}{state}", turn.id.name(), headline(&turn.title, 40))
    });
    let details = rows
        .iter()
        .map(|(index, (turn, _))| Button::plain(index.to_string(), Command::Turn { turn: turn.id.name() }.on(task.id)));
    let view = View::titled(say::turns_title(task.id));
    let view = match rows.is_empty() {
        true => view.with(Block::Text(say::no_turns())),
        false => view
            .with(Block::code("", lines.collect::<Vec<_>>().join("\n")))
            .extend((asker.conversation.channel != ChannelKind::Terminal).then(|| Block::Buttons(details.collect())))
            .with(Block::Note(if asker.is_at_cli() { text::cli::turns_legend(task.id) } else { say::turns_legend() }))
            .extend(page.footer(|page| Command::Turns { page }.on(task.id))),
    };
    let history = History {
        turns: rows.iter().map(|(index, (turn, _))| info(&task, *index, turn)).collect(),
        session: status::info(&task, &tx.store.open_asks()?),
        page: page.number,
        total_pages: page.total,
    };
    Ok(show_with(view, Data::Turns(Box::new(history))))
}

pub fn one(tx: &mut Tx, asker: &Asker, name: &str) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    if TurnId::from_name(name).is_none() {
        learn_of_others(tx, asker, &mut task)?;
    }
    let (index, turn) = find(tx, &task, name)?;
    let transcript = tx.store.transcript(turn.id)?;
    let Summary { prompt, answer } = turn.summary.clone().unwrap_or_else(|| {
        let prompt = transcript
            .steps
            .iter()
            .find_map(|step| if let Step::Prompt(text) = step { Some(text.clone()) } else { None });
        Summary { prompt: prompt.unwrap_or_default(), answer: transcript.answer() }
    });

    let shown = |text: &str| abridge(&tx.setting.masked(text), TEXT_SHOWN);
    let took = turn.ended_at.unwrap_or(tx.now).duration_since(turn.started_at);
    let fields = [
        (common::state(), state(turn.status)),
        (common::started(), text::ago(text::duration(tx.now.duration_since(turn.started_at)))),
    ];
    let fields = fields.into_iter().chain(turn.summary.is_none().then(|| (common::took(), text::duration(took))));
    let activity = match turn.summary {
        Some(_) => vec![Block::Note(say::ran_elsewhere())],
        None => {
            let most = if asker.conversation.channel == ChannelKind::Terminal { usize::MAX } else { STEPS_SHOWN };
            let (style, secrets) = (&delivery::style(tx, &turn)?, &tx.setting.config.secrets);
            Progress { transcript: &transcript, turn: &turn, style, secrets }.activity(most)
        }
    };
    let reset = Button::plain(text::turn::reset(), Command::Reset { turn: turn.id.name() }.on(task.id));
    let can_reset = turn.status == TurnStatus::Completed && turn.mark.is_some() && task.head != Some(turn.id);
    let view = View::titled(say::turn_title(turn.id.name(), task.id))
        .extend([Block::Fields(fields.collect()), Block::Text(format!("💬 {}", shown(&prompt)))])
        .extend(activity)
        .extend((!answer.is_empty()).then(|| Block::Markdown(shown(&answer))))
        .extend(can_reset.then(|| Block::Buttons(vec![reset])));
    Ok(show_with(view, Data::Turn(TurnInfo { prompt, answer: Some(answer), ..info(&task, index, &turn) })))
}

pub fn steps(tx: &Tx, asker: &Asker, turn: TurnId, anchor: Anchor) -> Result<Reply> {
    asker.task_of_turn(tx, Some(turn))?;
    let (transcript, turn) = (&tx.store.transcript(turn)?, &tx.store.get(turn)?);
    let progress =
        Progress { transcript, turn, style: &delivery::style(tx, turn)?, secrets: &tx.setting.config.secrets };
    Ok(super::show(progress.page(anchor, &|view| delivery::fits(tx, &asker.conversation, view))))
}

/// A turn of the task's history, with its place in it.
pub fn find(tx: &Tx, task: &Task, name: &str) -> Result<(usize, Turn)> {
    let (place, id) = (name.parse().ok(), TurnId::from_name(name));
    let found = (1..)
        .zip(history(tx, task)?)
        .find(|(index, turn)| place == Some(*index) || id == Some(turn.id) || turn.mark.as_deref() == Some(name));
    found.ok_or_else(|| {
        Failure::user(say::no_such_turn(headline(name, 40), task.id)).hint(say::list_turns_hint()).into()
    })
}

/// The task's own turns and those that it inherited, newest first.
pub fn history(tx: &Tx, task: &Task) -> Result<Vec<Turn>> {
    let mut turns = tx.store.turns_of(task.id)?;
    let mut next = task.base;
    while let Some(id) = next {
        let turn: Turn = tx.store.get(id)?;
        next = turn.parent;
        turns.push(turn);
    }
    Ok(turns)
}

/// Takes into the history the turns that were added in the agent's own terminal or app.
pub fn learn_of_others(tx: &mut Tx, asker: &Asker, task: &mut Task) -> Result<()> {
    let head = task.head.map(|id| tx.store.get::<Turn>(id)).transpose()?;
    let known = head.as_ref().and_then(|head| head.mark.clone());
    // Without a mark there is no telling the agent's turns from ours.
    let can_tell = task.work.run.is_none() && !task.archived && (head.is_none() || known.is_some());
    let Some(session) = task.session_id().filter(|_| can_tell).map(str::to_owned) else { return Ok(()) };
    let query = Query::Turns { session: session.clone(), most: MOST_LEARNT };
    let Finding::Turns(turns) = steps::ask(tx, asker, &task.agent, query)? else { return Ok(()) };
    let new: Vec<_> = turns.into_iter().take_while(|turn| Some(&turn.mark) != known.as_ref()).collect();
    for remote in new.into_iter().rev().filter(|turn| turn.status != TurnStatus::Running) {
        let (started_at, address) = (remote.started_at.unwrap_or(tx.now), tx.store.address(&task.conversation, None)?);
        let blank = tasks::blank_turn(tx, task, address, &remote.prompt)?;
        let turn = tx.store.add(|id| Turn {
            session: Some(session.clone()),
            mark: Some(remote.mark),
            summary: Some(Summary { prompt: remote.prompt, answer: remote.answer }),
            status: remote.status,
            started_at,
            ended_at: Some(started_at),
            ..blank(id)
        })?;
        task.head = Some(turn.id);
        tx.store.save(task)?;
    }
    Ok(())
}

pub fn state(status: TurnStatus) -> String {
    match status {
        TurnStatus::Running => common::state_running(),
        TurnStatus::Completed => common::state_completed(),
        TurnStatus::Interrupted => common::state_stopped(),
        TurnStatus::Failed => common::state_failed(),
    }
}

fn info(task: &Task, index: usize, turn: &Turn) -> TurnInfo {
    TurnInfo {
        turn_id: turn.id.name(),
        index,
        parent_turn_id: turn.parent.map(TurnId::name),
        remote_turn_id: turn.mark.clone(),
        status: turn.status,
        current: task.head == Some(turn.id),
        prompt: turn.title.clone(),
        answer: None,
        started_at: turn.started_at,
        ended_at: turn.ended_at,
    }
}
