//! Routes what the app-server announces to the turn that it concerns.

use agentbot_model::text::agent as text;
use agentbot_model::{Change, Outcome, PlanStatus, PlanStep, ToolUpdate, TurnEvent};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::failure::TurnError;
use super::items::{Item, Stage};
use super::threads::Described;
use super::{AppServer, Link, Phase, Source, Turn, Turns, Work, ending, goals, steering};
use crate::rpc::{Body, Id};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub thread_id: String,
    pub turn_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Delta {
    thread_id: String,
    turn_id: Option<String>,
    item_id: String,
    #[serde(default)]
    delta: String,
    #[serde(default)]
    summary_index: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TurnChanged {
    thread_id: String,
    turn: TurnInfo,
}

#[derive(Deserialize)]
struct TurnInfo {
    id: String,
    #[serde(default)]
    status: String,
    error: Option<TurnError>,
}

#[derive(Deserialize)]
struct ItemChanged {
    item: Item,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failed {
    error: TurnError,
    #[serde(default)]
    will_retry: bool,
}

#[derive(Deserialize)]
struct Warning {
    message: String,
}

#[derive(Deserialize)]
struct Plan {
    plan: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    step: String,
    status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageChanged {
    token_usage: Usage,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    last: Tokens,
    model_context_window: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    total_tokens: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resolved {
    request_id: Id,
}

impl AppServer {
    pub(super) fn take_notification(
        &mut self,
        method: &str,
        params: Body,
        turns: &mut Turns,
        link: &mut Link,
    ) -> Option<()> {
        match method {
            "item/agentMessage/delta" => self.delta(params, turns, link, message_delta)?,
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                self.delta(params, turns, link, reasoning_delta)?;
            }
            "item/reasoning/summaryPartAdded" => self.delta(params, turns, link, reasoning_break)?,
            "item/commandExecution/outputDelta" => self.delta(params, turns, link, output_delta)?,
            "item/started" => self.item_changed(Stage::Started, params, turns, link)?,
            "item/completed" => self.item_changed(Stage::Completed, params, turns, link)?,
            "turn/started" => self.turn_started(params.parse()?, turns, link)?,
            "turn/completed" => match params.parse() {
                Some(completed) => self.turn_completed(completed, turns, link)?,
                None => turns.all().for_each(|turn| ending::probe(turn, link)),
            },
            "turn/plan/updated" => self.own(params, turns, link, planned)?,
            "thread/tokenUsage/updated" => self.own(params, turns, link, used)?,
            "error" => self.own(params, turns, link, failed)?,
            "warning" => self.own(params, turns, link, |Warning { message }, turn, link| turn.notice(message, link))?,
            "thread/goal/updated" | "thread/goal/cleared" => self.goal_changed(params.parse()?, turns, link)?,
            "thread/started" => {
                let Described { thread, .. } = params.parse()?;
                let turn = self.owner(&thread.parent_thread_id?, turns)?;
                self.adopt(thread.id, turn, link);
            }
            "thread/closed" | "thread/archived" => {
                let Address { thread_id, .. } = params.parse()?;
                self.closed(&thread_id, self.owner(&thread_id, turns), link);
            }
            "serverRequest/resolved" => {
                let Resolved { request_id } = params.parse()?;
                turns.all().for_each(|turn| turn.forget_ask(&request_id, link));
            }
            _ => return None,
        }
        Some(())
    }

    /// Records that a thread is a sub-agent of the turn's.
    pub(super) fn adopt(&mut self, thread: String, turn: &mut Turn, link: &mut Link) {
        if let Some(root) = turn.session().filter(|_| !self.loaded.contains_key(&thread)) {
            self.sub_agents.insert(thread, root.to_owned());
            self.press_stop(turn, link);
        }
    }

    /// Handles a notification only if it is about a turn itself, and not about a sub-agent.
    fn own<T: DeserializeOwned>(
        &self,
        params: Body,
        turns: &mut Turns,
        link: &mut Link,
        handle: impl FnOnce(T, &mut Turn, &mut Link),
    ) -> Option<()> {
        let Address { thread_id, turn_id } = params.parse()?;
        if let (turn, Source::Own) = self.route(&thread_id, turn_id.as_deref(), turns)? {
            handle(params.parse()?, turn, link);
        }
        Some(())
    }

    fn delta(
        &self,
        params: Body,
        turns: &mut Turns,
        link: &mut Link,
        event: fn(Delta, &Source, &mut Turn, &mut Link) -> Option<TurnEvent>,
    ) -> Option<()> {
        let delta: Delta = params.parse()?;
        let (turn, source) = self.route(&delta.thread_id, delta.turn_id.as_deref(), turns)?;
        let event = event(delta, &source, turn, link)?;
        turn.emit(event, link);
        Some(())
    }

    fn item_changed(&mut self, stage: Stage, params: Body, turns: &mut Turns, link: &mut Link) -> Option<()> {
        let Address { thread_id, turn_id } = params.parse()?;
        let (turn, source) = self.route(&thread_id, turn_id.as_deref(), turns)?;
        let ItemChanged { item } = params.parse()?;
        self.take_item(item, stage, &source, turn, link);
        Some(())
    }

    fn turn_started(&mut self, started: TurnChanged, turns: &mut Turns, link: &mut Link) -> Option<()> {
        let TurnChanged { thread_id, turn: TurnInfo { id, .. } } = started;
        self.busy.insert(thread_id.clone(), Some(id.clone()));
        let Some(turn) = self.owner(&thread_id, turns).filter(|turn| turn.is_sent()) else {
            return self.loaded.get(&thread_id)?.halted.then(|| ending::interrupt(&thread_id, &id, link));
        };
        match turn.progress.phase {
            _ if turn.session() != Some(&thread_id) => {}
            Phase::Starting if turn.progress.work == Work::Review => {
                turn.progress.phase = Phase::Running;
                steering::send(turn, link);
            }
            // This can come before the answer to `turn/start`. If the thread began a turn of its
            // own at that moment, our prompt has joined it.
            Phase::Starting | Phase::Between { .. } => {
                turn.progress.id = Some(id);
                turn.progress.phase = Phase::Running;
                goals::next_turn(turn, link);
                super::mark(turn, link);
                steering::send(turn, link);
            }
            Phase::Halting(_) if turn.progress.interrupted.insert(id.clone()) => {
                ending::interrupt(&thread_id, &id, link)
            }
            _ => {}
        }
        self.press_stop(turn, link);
        Some(())
    }

    fn turn_completed(&mut self, completed: TurnChanged, turns: &mut Turns, link: &mut Link) -> Option<()> {
        let TurnChanged { thread_id, turn: info } = completed;
        self.busy.retain(|thread, running| *thread != thread_id || running.as_ref().is_some_and(|id| *id != info.id));
        let Some(turn) = self.owner(&thread_id, turns) else {
            self.sub_agents.remove(&thread_id);
            return None;
        };
        if !turn.is_sent() {
            self.send_input(turn, link);
        } else if turn.session() == Some(&thread_id) && turn.progress.awaits_end_of(&info.id) {
            if turn.progress.work == Work::Review {
                self.busy.remove(&thread_id);
            }
            let outcome = match (info.status.as_str(), info.error) {
                ("interrupted", _) => Outcome::Stopped,
                ("failed", Some(error)) => Outcome::Failed(error.fault()),
                ("failed", None) => turn.progress.failure(),
                _ => Outcome::Completed,
            };
            self.finish(outcome, turn, link);
        } else {
            self.press_stop(turn, link);
        }
        Some(())
    }
}

fn message_delta(delta: Delta, source: &Source, turn: &mut Turn, link: &mut Link) -> Option<TurnEvent> {
    (*source == Source::Own).then(|| {
        let item = turn.items.open(&delta.item_id, link).name();
        turn.progress.unfinished.insert(delta.item_id);
        TurnEvent::Message { item, change: Change::Append(delta.delta), role: None }
    })
}

fn reasoning_delta(delta: Delta, source: &Source, turn: &mut Turn, link: &mut Link) -> Option<TurnEvent> {
    (*source == Source::Own).then(|| TurnEvent::Reasoning {
        item: turn.items.open(&delta.item_id, link).name(),
        change: Change::Append(delta.delta),
    })
}

fn reasoning_break(delta: Delta, source: &Source, turn: &mut Turn, link: &mut Link) -> Option<TurnEvent> {
    let delta = (delta.summary_index > 0).then(|| Delta { delta: "\n\n".to_owned(), ..delta })?;
    reasoning_delta(delta, source, turn, link)
}

fn output_delta(delta: Delta, source: &Source, turn: &mut Turn, _: &mut Link) -> Option<TurnEvent> {
    let key = source.key(&delta.item_id);
    // A finished command's output is whole already.
    let item = turn.items.is_open(&key).then(|| turn.items.find(&key))??.name();
    Some(TurnEvent::Tool(ToolUpdate { item, output: Some(Change::Append(delta.delta)), ..ToolUpdate::default() }))
}

fn planned(Plan { plan }: Plan, turn: &mut Turn, link: &mut Link) {
    let steps = plan.into_iter().map(|Step { step, status }| PlanStep {
        text: step,
        status: match status.as_str() {
            "completed" => PlanStatus::Done,
            "inProgress" => PlanStatus::Running,
            _ => PlanStatus::Pending,
        },
    });
    turn.emit(TurnEvent::Plan(steps.collect()), link);
}

fn used(UsageChanged { token_usage: usage }: UsageChanged, turn: &mut Turn, link: &mut Link) {
    turn.emit(TurnEvent::Context { used: usage.last.total_tokens, size: usage.model_context_window }, link);
}

fn failed(Failed { error, will_retry }: Failed, turn: &mut Turn, link: &mut Link) {
    if !will_retry {
        turn.progress.fault = Some(error.fault());
        return;
    }
    // Codex retries a refused connection for ever, so ever fewer retries are told.
    turn.progress.retries = turn.progress.retries.saturating_add(1);
    if turn.progress.retries.is_power_of_two() {
        turn.notice(text::retrying(turn.progress.retries, error.retry_cause()), link);
    }
}
