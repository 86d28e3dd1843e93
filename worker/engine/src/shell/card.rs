//! A command's card.

use std::time::Duration;

use agentbot_model::command::ShellAction;
use agentbot_model::control::ShellEnding;
use agentbot_model::text::{self, shell as say};
use agentbot_model::{Address, Block, Button, Command, Question, ShellId, Tone, View, abridge};
use agentbot_store::{Purpose, Shell};
use jiff::SignedDuration;

use super::Ends;
use crate::db::Tx;
use crate::delivery::live::{self, Card, End, Look, News, Subject};
use crate::delivery::{self, Letter};
use crate::error::Result;
use crate::jobs::Bell;
use crate::worker::{Setting, Worker};

/// A command that ends this soon costs one call, as its first card is its last.
const QUICK: Duration = Duration::from_millis(200);
/// The most bytes and lines of output shown, and the fewer that are tried until the card fits.
const WINDOWS: [(usize, usize); 3] = [(6000, 60), (2400, 32), (600, 12)];
const LONGEST_LINE: usize = 1000;

struct ShellCard {
    shell: Shell,
    to: Address,
    ends: Ends,
}

pub async fn follow(worker: &Worker, id: ShellId, bell: Bell) -> Result<()> {
    let settled = move |tx: &mut Tx| {
        let shell = tx.store.find::<Shell>(id)?;
        Ok(shell.is_none_or(|shell| shell.card.is_none() || shell.ending.is_some()).then_some(()))
    };
    let _ = tokio::time::timeout(QUICK, worker.db.wait_for(settled)).await;
    let opened = worker.db.run("shell-card-opened", move |tx| {
        let card = ShellCard::read(tx, id)?;
        card.iter().try_for_each(|card| delivery::post_to_chat(tx, card.letter(tx, key(id), Purpose::Card)))?;
        Ok(card)
    });
    let Some(card) = opened.await? else { return Ok(()) };
    let end = live::keep_up(worker, card, bell).await?;
    if end == End::Gone {
        return Ok(());
    }
    // How it ended is told in any case, so this waits for it.
    worker.db.wait_for(settled).await?;
    worker.db.run("shell-card-closed", move |tx| close(tx, id, end)).await
}

fn close(tx: &mut Tx, id: ShellId, end: End) -> Result<()> {
    let Some(card) = ShellCard::read(tx, id)? else { return Ok(()) };
    let first = tx.store.item(&key(id))?.filter(|item| item.receipt.is_some());
    let told = first.is_some_and(|item| item.post().is_some_and(|post| post.view.title == Some(state(&card.shell))));
    if end != End::Shown && !told {
        delivery::post(tx, card.letter(tx, format!("shell-end:{id}"), Purpose::Answer))?;
    }
    tx.announce();
    Ok(tx.store.save(&Shell { card: None, ..card.shell })?)
}

fn key(id: ShellId) -> String {
    format!("shell:{id}")
}

pub fn state(shell: &Shell) -> String {
    match &shell.ending {
        Some(ending) => ending.title(),
        None if shell.cancelled => say::cancelling(),
        None => say::running(),
    }
}

impl Subject for ShellCard {
    async fn look(&mut self, worker: &Worker) -> Result<Option<Look>> {
        let id = self.shell.id;
        let read = worker.db.run("read", move |tx| {
            let Some(now) = Self::read(tx, id)? else { return Ok(None) };
            Ok(Some((Card::find(tx, &now.to.conversation, &key(id))?, now)))
        });
        let Some((card, now)) = read.await? else { return Ok(None) };
        let stage = |shell: &Shell| (shell.ending.is_some(), shell.cancelled, shell.inputs);
        let news = match stage(&now.shell) == stage(&self.shell) {
            true => (now.ends != self.ends).then_some(News::Growth),
            false if now.shell.inputs != self.shell.inputs => Some(News::Input),
            false => Some(News::State),
        };
        *self = now;
        let Shell { created_at: started_at, ended_at, .. } = self.shell;
        Ok(Some(Look { channel: self.to.conversation.channel, card, started_at, ended_at, news }))
    }

    fn draw(&self, setting: &Setting, elapsed: SignedDuration, fits: &dyn Fn(&View) -> bool) -> View {
        let excerpts = WINDOWS.into_iter().map(|(bytes, lines)| self.ends.excerpt(bytes, lines));
        let mut views = excerpts.map(|excerpt| self.frame(setting, elapsed, &excerpt));
        views.find(|view| fits(view)).unwrap_or_else(|| self.frame(setting, elapsed, ""))
    }
}

impl ShellCard {
    fn read(tx: &Tx, id: ShellId) -> Result<Option<Self>> {
        let Some(shell) = tx.store.find::<Shell>(id)? else { return Ok(None) };
        let Some(to) = shell.card.clone() else { return Ok(None) };
        Ok(Some(Self { ends: Ends::read(tx, &shell, WINDOWS[0].0)?, shell, to }))
    }

    fn letter(&self, tx: &Tx, key: String, purpose: Purpose) -> Letter {
        let (shell, conversation) = (&self.shell, &self.to.conversation);
        let fits =
            |view: &View| tx.setting.carrier(conversation.channel).is_none() || delivery::fits(tx, conversation, view);
        let view = self.draw(tx.setting, shell.ended_at.unwrap_or(tx.now).duration_since(shell.created_at), &fits);
        Letter { origin: Some(shell.origin), task: shell.task, ..Letter::new(key, self.to.clone(), purpose, view) }
    }

    fn frame(&self, setting: &Setting, elapsed: SignedDuration, output: &str) -> View {
        let shell = &self.shell;
        let tone = match shell.ending {
            None if shell.cancelled => Tone::Warning,
            None => Tone::Active,
            Some(ShellEnding::Code(0)) => Tone::Success,
            Some(ShellEnding::Cancelled) => Tone::Neutral,
            Some(ShellEnding::CutOff) => Tone::Warning,
            Some(_) => Tone::Danger,
        };
        let silent = self.ends.is_empty() && matches!(shell.ending, Some(ShellEnding::Code(_)));
        let footer = format!("{} · {} · {}", say::number(shell.id), shell.cwd.display(), text::duration(elapsed));
        View::titled(state(shell))
            .tone(tone)
            .with(Block::code("bash", abridge(&setting.masked(&shell.line), LONGEST_LINE)))
            .extend((!output.trim().is_empty()).then(|| Block::code("", output.trim_end())))
            .extend(silent.then(|| Block::Note(say::no_output())))
            .extend(shell.ending.as_ref().and_then(ShellEnding::cause).map(Block::Text))
            .with(Block::Note(setting.masked(&footer)))
            .extend(self.controls())
    }

    fn controls(&self) -> Vec<Block> {
        let on = |action| Command::OnShell { shell: Some(self.shell.id), action };
        let running = self.shell.ending.is_none() && !self.shell.cancelled;
        let mut buttons = Vec::from_iter(running.then(|| Button::danger(say::cancel(), on(ShellAction::Cancel))));
        if !self.ends.is_empty() {
            buttons.push(Button::plain(say::send_file(), on(ShellAction::SendFile)));
            buttons.push(Button::plain(say::hand_over(), on(ShellAction::HandOver)));
        }
        let submit = Button::plain(say::enter(), on(ShellAction::Type(None)));
        let form = running.then(|| Block::Form { questions: vec![self.question()], submit });
        form.into_iter().chain((!buttons.is_empty()).then_some(Block::Buttons(buttons))).collect()
    }

    /// Nothing tells whether a program is waiting for input, so the field is always there.
    fn question(&self) -> Question {
        let asked = self.ends.last_line().to_lowercase();
        Question {
            id: String::new(),
            text: say::input(),
            options: Vec::new(),
            multiple: false,
            other: false,
            required: false,
            secret: ["password", "passphrase", "密码", "口令"].iter().any(|word| asked.contains(word)),
        }
    }
}
