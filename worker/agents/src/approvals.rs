//! The agent's open requests, and those for permission in particular.

use agentbot_model::{ToolStatus, ToolUpdate, TurnEvent};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::questions::Questionnaire;
use crate::rpc::{Id, Link};
use crate::turn::Turn;
use crate::{Report, RequestId};

/// The results with which a request can be answered. None of them grants anything beyond it.
#[derive(Serialize, Deserialize)]
pub struct Answers {
    pub allow: Value,
    pub deny: Value,
    pub cancel: Value,
}

/// The tool item that shows what a request would allow.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The agent reports how it ends.
    Call(String),
    /// Made for this request, and closed with it.
    Grant(String),
}

#[derive(Serialize, Deserialize)]
pub struct Ask {
    /// Our own name for it, as an agent may use an id again.
    pub request: RequestId,
    pub id: Id,
    pub wanted: Wanted,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    Permission(Subject, Answers),
    Answers(Questionnaire),
}

impl<P> Turn<P> {
    /// Whether the request is open already: an agent may send it again.
    pub fn is_asked(&self, id: &Id) -> bool {
        self.asks.iter().any(|ask| ask.id == *id)
    }

    pub fn ask<C>(&mut self, id: Id, subject: Subject, reason: Option<String>, answers: Answers, link: &mut Link<C>) {
        if self.stopping {
            link.respond(id, &answers.cancel);
            return self.close(subject, false, link);
        }
        let request = RequestId(link.number().to_string());
        let (Subject::Call(item) | Subject::Grant(item)) = &subject;
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        self.report(Report::Asked { request: request.clone(), item: item.clone(), reason }, link);
        self.asks.push(Ask { request, id, wanted: Wanted::Permission(subject, answers) });
    }

    pub fn answer<C>(&mut self, request: &RequestId, allow: bool, link: &mut Link<C>) {
        let ask = self.take_ask(|ask| ask.request == *request && matches!(ask.wanted, Wanted::Permission(..)));
        if let Some(Ask { id, wanted: Wanted::Permission(subject, answers), .. }) = ask {
            link.respond(id, if allow { &answers.allow } else { &answers.deny });
            self.close(subject, allow, link);
        }
    }

    /// The agent has settled the request itself.
    pub fn forget_ask<C>(&mut self, id: &Id, link: &mut Link<C>) {
        if let Some(ask) = self.take_ask(|ask| ask.id == *id) {
            self.withdraw(ask, link);
        }
    }

    pub fn cancel_ask<C>(&mut self, id: &Id, link: &mut Link<C>) {
        if let Some(ask) = self.take_ask(|ask| ask.id == *id) {
            match &ask.wanted {
                Wanted::Permission(_, answers) => link.respond(id.clone(), &answers.cancel),
                Wanted::Answers(asked) => link.respond(id.clone(), &asked.cancelled()),
            }
            self.withdraw(ask, link);
        }
    }

    pub fn cancel_asks<C>(&mut self, link: &mut Link<C>) {
        while let Some(id) = self.asks.first().map(|ask| ask.id.clone()) {
            self.cancel_ask(&id, link);
        }
    }

    pub fn take_ask(&mut self, wanted: impl Fn(&Ask) -> bool) -> Option<Ask> {
        self.asks.iter().position(wanted).map(|at| self.asks.remove(at))
    }

    fn withdraw<C>(&mut self, ask: Ask, link: &mut Link<C>) {
        self.report(Report::Withdrawn { request: ask.request }, link);
        if let Wanted::Permission(subject, _) = ask.wanted {
            self.close(subject, false, link);
        }
    }

    fn close<C>(&mut self, subject: Subject, allowed: bool, link: &mut Link<C>) {
        let (item, status) = match (subject, allowed) {
            (Subject::Call(_), true) => return,
            (Subject::Grant(item), true) => (item, ToolStatus::Done),
            (Subject::Call(item) | Subject::Grant(item), false) => {
                self.items.deny(&item);
                (item, ToolStatus::Cancelled)
            }
        };
        self.emit(TurnEvent::Tool(ToolUpdate { item, status: Some(status), ..ToolUpdate::default() }), link);
    }
}
