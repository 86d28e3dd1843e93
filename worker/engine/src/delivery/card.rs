//! A turn's progress card.

use agentbot_model::{ChannelKind, Position, Transcript, TurnEvent, TurnId, View};
use agentbot_store::{Purpose, Turn};
use jiff::{SignedDuration, Timestamp};

use super::Letter;
use super::live::{self, Card, End, Look, News, Subject};
use super::progress::{Progress, Style};
use crate::db::Tx;
use crate::error::Result;
use crate::jobs::Bell;
use crate::tasks;
use crate::worker::{Setting, Worker};

fn key(turn: TurnId) -> String {
    format!("card:{turn}")
}

pub fn open_card(tx: &mut Tx, turn: &mut Turn) -> Result<()> {
    turn.card_open = turn.address.conversation.channel != ChannelKind::Terminal;
    let (transcript, style) = (&Transcript::default(), &style(tx, turn)?);
    let progress = Progress { transcript, turn, style, secrets: &tx.setting.config.secrets };
    let view = progress.draw(SignedDuration::ZERO, &|_| true);
    super::post_to_chat(tx, Letter::about(turn, key(turn.id), Purpose::Card, view))
}

pub fn style(tx: &Tx, turn: &Turn) -> Result<Style> {
    let agent = tasks::read(tx, turn.task)?.ok().map(|task| format!(" · {}", task.agent));
    let here = &turn.address.conversation;
    let quiet = |of| tx.store.place(of).map(|place| place.and_then(|place| place.quiet));
    Ok(Style {
        caption: format!("#{}{}", turn.task, agent.unwrap_or_default()),
        number: tx.store.number_of(turn)?,
        layout: tx.setting.config.feishu.as_ref().map(|feishu| feishu.layout).unwrap_or_default(),
        quiet: quiet(here)?.or(quiet(&here.whole_chat())?).unwrap_or(false),
    })
}

struct TurnCard {
    turn: Turn,
    style: Style,
    transcript: Transcript,
    cursor: Position,
}

pub async fn follow(worker: &Worker, id: TurnId, bell: Bell) -> Result<()> {
    let Some(turn) = worker.db.run("read", move |tx| with_open_card(tx, id)).await? else { return Ok(()) };
    let card = TurnCard { turn, style: Style::default(), transcript: Transcript::default(), cursor: Position(0) };
    if live::keep_up(worker, card, bell).await? == End::Gone {
        return Ok(());
    }
    let close = worker.db.run("card-closed", move |tx| {
        tx.announce();
        Ok(tx.store.change(id, |turn: &mut Turn| turn.card_open = false).map(drop)?)
    });
    close.await
}

fn with_open_card(tx: &Tx, id: TurnId) -> Result<Option<Turn>> {
    Ok(tx.store.find::<Turn>(id)?.filter(|turn| turn.card_open))
}

impl Subject for TurnCard {
    async fn look(&mut self, worker: &Worker) -> Result<Option<Look>> {
        let (id, mut cursor) = (self.turn.id, self.cursor);
        let read = worker.db.run("read", move |tx| {
            let Some(turn) = with_open_card(tx, id)? else { return Ok(None) };
            let mut events = Vec::new();
            tx.store.fold_turn(id, &mut cursor, |event, at| events.push((event, at)))?;
            let style = style(tx, &turn)?;
            Ok(Some((Card::find(tx, &turn.address.conversation, &key(id))?, turn, style, events, cursor)))
        });
        let Some((card, turn, style, events, cursor)) = read.await? else { return Ok(None) };
        let news = events.into_iter().filter_map(|(event, at)| self.apply(event, at)).max();
        let (channel, started_at, ended_at) = (turn.address.conversation.channel, turn.started_at, turn.ended_at);
        (self.turn, self.style, self.cursor) = (turn, style, cursor);
        Ok(Some(Look { channel, card, started_at, ended_at, news }))
    }

    fn draw(&self, setting: &Setting, elapsed: SignedDuration, fits: &dyn Fn(&View) -> bool) -> View {
        let (transcript, secrets) = (&self.transcript, &setting.config.secrets);
        Progress { transcript, turn: &self.turn, style: &self.style, secrets }.draw(elapsed, fits)
    }
}

impl TurnCard {
    fn apply(&mut self, event: TurnEvent, at: Timestamp) -> Option<News> {
        let news = match &event {
            TurnEvent::Paused(_) | TurnEvent::Ended(_) => Some(News::State),
            TurnEvent::Plan(_) => Some(News::Step),
            TurnEvent::Tool(update) if update.status.is_some() => Some(News::Step),
            TurnEvent::Context { .. } => None,
            _ => Some(News::Growth),
        };
        let steps = self.transcript.steps.len();
        let added = (self.transcript.apply_at(event, at) == Some(steps)).then_some(News::Step);
        news.max(added)
    }
}
