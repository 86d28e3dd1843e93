//! The agent's open questions to a person.

use agentbot_model::{Answers, Question};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::approvals::{Ask, Wanted};
use crate::form::{self, Form};
use crate::rpc::{Id, Link};
use crate::turn::Turn;
use crate::{Report, RequestId};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Questionnaire {
    /// Codex's own, whose answers go back as they are.
    Plain(Vec<Question>),
    Form(Form),
}

impl Questionnaire {
    /// The result when nobody is left to answer.
    pub fn cancelled(&self) -> Value {
        match self {
            Self::Plain(_) => json!({"answers": {}}),
            Self::Form(_) => form::unfilled("cancel"),
        }
    }

    fn result(&self, answers: Option<&Answers>) -> Result<Value, String> {
        match (self, answers) {
            (Self::Plain(_), answers) => {
                let answers = answers.into_iter().flatten().map(|(id, all)| (id.clone(), json!({"answers": all})));
                Ok(json!({"answers": Map::from_iter(answers)}))
            }
            (Self::Form(form), Some(answers)) => form.filled(answers),
            (Self::Form(_), None) => Ok(form::unfilled("decline")),
        }
    }
}

impl<P> Turn<P> {
    /// `remark` says what was wrong with the last answers.
    pub fn question<C>(&mut self, id: Id, asked: Questionnaire, remark: Option<String>, link: &mut Link<C>) {
        if self.stopping {
            return link.respond(id, &asked.cancelled());
        }
        let (intro, questions) = match &asked {
            Questionnaire::Plain(questions) => (None, questions.clone()),
            Questionnaire::Form(form) => form.shown(),
        };
        let intro = remark.into_iter().chain(intro).reduce(|remark, intro| format!("{remark}\n\n{intro}"));
        let request = RequestId(link.number().to_string());
        self.report(Report::Questioned { request: request.clone(), intro, questions }, link);
        self.asks.push(Ask { request, id, wanted: Wanted::Answers(asked) });
    }

    /// Answers that do not fit the form are asked for again, as a new request.
    pub fn reply<C>(&mut self, request: &RequestId, answers: Option<&Answers>, link: &mut Link<C>) {
        let ask = self.take_ask(|ask| ask.request == *request && matches!(ask.wanted, Wanted::Answers(_)));
        let Some(Ask { id, wanted: Wanted::Answers(asked), .. }) = ask else { return };
        match asked.result(answers) {
            Ok(result) => link.respond(id, &result),
            Err(remark) => self.question(id, asked, Some(remark), link),
        }
    }
}
