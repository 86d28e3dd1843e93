//! `session/request_permission` and `elicitation/create`.

use agent_client_protocol_schema::v1::ToolCallUpdate;
use agentbot_model::text::agent as text;
use serde::Deserialize;
use serde_json::json;

use super::{Link, Turns, tools};
use crate::approvals::{Answers, Subject};
use crate::form::Form;
use crate::questions::Questionnaire;
use crate::rpc::{Body, Id, Refusal};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    session_id: String,
    tool_call: ToolCallUpdate,
    options: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    option_id: String,
    kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Withdrawal {
    request_id: Id,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scope {
    session_id: String,
}

pub fn requested(id: Id, params: Body, turns: &mut Turns, link: &mut Link) -> Result<(), Refusal> {
    let Request { session_id, tool_call, options } = params.parse().ok_or(Refusal::Unreadable)?;
    let cancel = json!({"outcome": {"outcome": "cancelled"}});
    let Some(turn) = turns.in_session(&session_id).filter(|turn| turn.is_sent()) else {
        link.respond(id, &cancel);
        return Ok(());
    };
    if turn.is_asked(&id) {
        return Ok(());
    }
    let select = |kind: &str| {
        let option = options.iter().find(|option| option.kind.as_deref() == Some(kind))?;
        Some(json!({"outcome": {"outcome": "selected", "optionId": option.option_id}}))
    };
    let deny = select("reject_once").unwrap_or_else(|| cancel.clone());
    let item = tools::announced(tool_call, turn, link);
    match select("allow_once") {
        Some(allow) => turn.ask(id, Subject::Call(item), None, Answers { allow, deny, cancel }, link),
        None => {
            link.respond(id, &deny);
            turn.notice(text::no_single_grant(), link);
        }
    }
    Ok(())
}

pub fn elicited(id: Id, params: Body, turns: &mut Turns, link: &mut Link) -> Result<(), Refusal> {
    let form = Form::parse(params)?;
    let turn = params.parse().and_then(|Scope { session_id }| turns.in_session(&session_id));
    let turn = turn.filter(|turn| turn.is_sent()).ok_or(Refusal::NoTurn)?;
    if !turn.is_asked(&id) {
        turn.question(id, Questionnaire::Form(form), None, link);
    }
    Ok(())
}

pub fn withdrawn(params: Body, turns: &mut Turns, link: &mut Link) -> Option<()> {
    let Withdrawal { request_id } = params.parse()?;
    turns.all().for_each(|turn| turn.cancel_ask(&request_id, link));
    Some(())
}
