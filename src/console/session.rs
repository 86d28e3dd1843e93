//! The console's conversation, apart from how it is read and shown.

use agentbot_model::chat::{self, Reading};
use agentbot_model::control::{Activity, Body, Content, Data, Entry, Reply, Scope};
use agentbot_model::text::console as text;
use agentbot_model::{Command, Conversation, Decision, Failure, Invocation, Outcome, TaskId, TurnEvent, TurnId};

use crate::client::{Client, PATIENCE, Update, Watch};
use crate::patient;
use crate::render::{Ended, Feed, Page, style};

pub struct Session {
    pub client: Client,
    own: Watch,
    /// With `--force`, entries are shown from here instead.
    everything: Option<Watch>,
    pub activity: Activity,
    /// The conversation's turns that have not ended, oldest first.
    pub turns: Vec<TurnId>,
    pub has_failed_turn: bool,
    /// The task that the last lines on the screen belong to.
    heading: Option<TaskId>,
}

pub enum Change {
    Show(Box<Entry>),
    /// The conversation's [`Session::activity`] is up to date.
    Activity,
    /// All that `--force` shows is up to date.
    Everything,
}

pub fn is_exit(line: &str) -> bool {
    ["/exit", "/quit"].iter().any(|exit| line.trim().eq_ignore_ascii_case(exit))
}

impl Session {
    pub fn new(client: &Client, everything: bool) -> Self {
        Self {
            client: client.clone(),
            own: client.watch(Scope::Conversation(Conversation::console()), None),
            everything: everything.then(|| client.watch(Scope::Everything, None)),
            activity: Activity::Idle,
            turns: Vec::new(),
            has_failed_turn: false,
            heading: None,
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Change, Failure> {
        loop {
            let own = tokio::select! {
                own = self.own.next() => own?,
                Some(any) = async { Some(self.everything.as_mut()?.next().await) } => return Ok(match any? {
                    Update::Entry(entry) => Change::Show(entry),
                    Update::CaughtUp(_) => Change::Everything,
                }),
            };
            match own {
                Update::CaughtUp(activity) => {
                    self.activity = activity;
                    return Ok(Change::Activity);
                }
                Update::Entry(entry) => {
                    self.track(&entry);
                    if self.everything.is_none() {
                        return Ok(Change::Show(entry));
                    }
                }
            }
        }
    }

    /// Makes the next [`Change::Activity`] no older than this call.
    pub fn refresh_activity(&mut self) {
        self.own.refresh();
    }

    /// The same for [`Change::Everything`]. False if there will be none.
    pub fn refresh_everything(&mut self) -> bool {
        self.everything.as_mut().map(Watch::refresh).is_some()
    }

    /// Sends a typed line. While an approval is open, one letter answers it; a question takes all but a command.
    pub async fn say(&self, line: &str, feed: &mut Feed) -> Result<Reply, Failure> {
        let reply = match (self.activity, decision(line)) {
            (Activity::Approval(ask), Some(decision)) => self.run(Command::Decide { ask: Some(ask), decision }).await?,
            (Activity::Question(ask), _) if is_plain(line) => {
                self.run(Command::Answer { ask: Some(ask), typed: Some(line.to_owned()) }).await?
            }
            _ => patient::call(&self.client, Body::Say(line.to_owned()), PATIENCE).await?,
        };
        if let Data::Accepted(accepted) = &reply.data
            && !accepted.queued
        {
            feed.omit_prompt(accepted.prompt);
        }
        Ok(reply)
    }

    /// Stops every turn of the conversation, also one of a task that is no longer its current one.
    pub async fn stop(&self) -> Result<(), Failure> {
        for &turn in &self.turns {
            self.run(Command::Stop { turn: Some(turn) }).await?;
        }
        Ok(())
    }

    /// Draws an entry's progress, under a heading where several tasks share the screen.
    pub fn draw(&mut self, entry: Entry, feed: &mut Feed, new_page: impl Fn() -> Page) -> (Page, Option<Ended>) {
        let task = entry.task.filter(|_| self.everything.is_some());
        let mut page = new_page();
        let ended = feed.take(entry, &mut page);
        if let Some(task) = task.filter(|_| ended.is_some() || !page.is_empty())
            && self.heading.replace(task) != Some(task)
        {
            let body = std::mem::replace(&mut page, new_page());
            page.text(&text::task_heading(task), style::DIM).append(body);
        }
        (page, ended)
    }

    async fn run(&self, command: Command) -> Result<Reply, Failure> {
        Ok(self.client.call(Body::Run(Invocation { task: None, command }), PATIENCE).await?)
    }

    fn track(&mut self, entry: &Entry) {
        let (Some(turn), Content::Event(event)) = (entry.turn, &entry.content) else { return };
        if let TurnEvent::Ended(outcome) = event {
            self.turns.retain(|&running| running != turn);
            self.has_failed_turn |= matches!(outcome, Outcome::Failed(_));
        } else if !self.turns.contains(&turn) {
            self.turns.push(turn);
        }
    }
}

fn is_plain(line: &str) -> bool {
    chat::read(line, &|_| false) == Ok(Reading::Command(Command::say(line).into()))
}

fn decision(line: &str) -> Option<Decision> {
    match line.trim().to_lowercase().as_str() {
        "y" | "yes" => Some(Decision::Allow),
        "a" | "always" => Some(Decision::AllowForTask),
        "n" | "no" => Some(Decision::Deny),
        _ => None,
    }
}
