//! A turn in hand, and the promises that both protocols keep about its reports.

use std::path::PathBuf;

use agentbot_model::{Fault, FaultKind, InboxId, Outcome, Settings, TurnEvent, TurnId};
use serde::{Deserialize, Serialize};

use crate::approvals::Ask;
use crate::items::Items;
use crate::rpc::Link;
use crate::{Image, Input, Report, Session, Start};

#[derive(Serialize, Deserialize)]
pub struct Turn<P> {
    pub id: TurnId,
    /// Becomes `Resume` once the conversation is open.
    pub session: Session,
    pub cwd: PathBuf,
    pub settings: Settings,
    pub spool: PathBuf,
    /// Held only until it is sent, as are the images and the title.
    pub input: Option<Input>,
    pub images: Vec<Image>,
    pub title: Option<String>,
    pub stopping: bool,
    /// Those not yet reported.
    pub steers: Vec<Steer>,
    pub asks: Vec<Ask>,
    pub items: Items,
    pub progress: P,
    #[serde(skip)]
    ended: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Steer {
    pub prompt: InboxId,
    pub unsent: Option<String>,
    /// Held only until it is sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl<P: Default> Turn<P> {
    pub fn new(Start { turn, session, cwd, settings, input, images, title, spool }: Start) -> Self {
        Self {
            id: turn,
            session,
            cwd,
            settings,
            spool,
            input: Some(input),
            images,
            title,
            stopping: false,
            steers: Vec::new(),
            asks: Vec::new(),
            items: Items::default(),
            progress: P::default(),
            ended: false,
        }
    }
}

impl<P> Turn<P> {
    pub fn session(&self) -> Option<&str> {
        match &self.session {
            Session::Resume(session) => Some(session),
            Session::New | Session::Fork(_) => None,
        }
    }

    pub fn is_sent(&self) -> bool {
        self.input.is_none()
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Reports the conversation as open and gives the input, which the caller must send. Works once.
    pub fn take_input<C>(&mut self, model: Option<String>, link: &mut Link<C>) -> Option<Input> {
        let session = self.session()?.to_owned();
        let input = self.input.take()?;
        self.report(Report::Opened { session, model }, link);
        Some(input)
    }

    pub fn report<C>(&self, report: Report, link: &mut Link<C>) {
        link.out.reports.push((self.id, report));
    }

    pub fn emit<C>(&self, event: TurnEvent, link: &mut Link<C>) {
        self.report(Report::Event(event), link);
    }

    pub fn notice<C>(&self, text: String, link: &mut Link<C>) {
        self.emit(TurnEvent::Notice(text), link);
    }

    /// The steers that the caller must now send or refuse.
    pub fn take_unsent_steers(&mut self) -> Vec<(InboxId, String, Vec<Image>)> {
        self.steers
            .iter_mut()
            .filter_map(|steer| Some((steer.prompt, steer.unsent.take()?, std::mem::take(&mut steer.images))))
            .collect()
    }

    /// Reports a steer's fate, unless that was done before.
    pub fn steered<C>(&mut self, prompt: InboxId, taken: bool, link: &mut Link<C>) {
        if let Some(at) = self.steers.iter().position(|steer| steer.prompt == prompt) {
            self.steers.remove(at);
            self.report(Report::Steered { prompt, taken }, link);
        }
    }

    pub fn fail<C>(&mut self, kind: FaultKind, message: String, link: &mut Link<C>) {
        self.end(Outcome::Failed(Fault { kind, message }), link);
    }

    /// A turn that was told to stop ends as stopped, whatever the agent calls it, so that it is
    /// never retried.
    pub fn end<C>(&mut self, outcome: Outcome, link: &mut Link<C>) {
        if std::mem::replace(&mut self.ended, true) {
            return;
        }
        self.cancel_asks(link);
        for Steer { prompt, .. } in std::mem::take(&mut self.steers) {
            self.report(Report::Steered { prompt, taken: false }, link);
        }
        self.report(Report::Ended(if self.stopping { Outcome::Stopped } else { outcome }), link);
    }
}
