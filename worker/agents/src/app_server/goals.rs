//! A goal makes Codex start turn after turn by itself. The whole chain is one turn of ours, and no
//! goal stays active in a loaded thread once that turn has ended.

use std::hash::{DefaultHasher, Hash, Hasher};

use agentbot_model::text::agent as text;
use agentbot_model::{FaultKind, Goal, GoalStatus, Outcome, Role, ToolUpdate};
use serde::{Deserialize, Serialize};

use super::threads::on_thread;
use super::{AppServer, Call, Closing, Link, Phase, Turn, Turns, items};
use crate::rpc::{Error, Reply, methods};
use crate::{Input, Report};

pub const RESUME: Input = Input::Goal { objective: None, budget: None };

/// After this many of the agent's turns in a row without progress, the goal is paused.
const MOST_IDLE_TURNS: u8 = 3;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetGoal<'a> {
    pub thread_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<GoalStatus>,
    /// Null removes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_budget: Option<Option<u64>>,
    /// Without it the model is not told that a person wants this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<&'static str>,
}

methods! {
    SetGoal<'_> => "thread/goal/set",
}

impl<'a> SetGoal<'a> {
    pub fn by_user(thread_id: &'a str) -> Self {
        Self { thread_id, origin: Some("user"), ..Self::default() }
    }

    pub fn pause(thread_id: &'a str) -> Self {
        Self { thread_id, status: Some(GoalStatus::Paused), ..Self::default() }
    }
}

#[derive(Deserialize)]
pub struct GoalHeld {
    pub goal: Option<Goal>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GoalChanged {
    thread_id: String,
    /// Set if the change came about in one of the agent's turns.
    turn_id: Option<String>,
    goal: Option<Goal>,
}

/// Exists from the moment that a goal is active in the turn.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Chain {
    /// `None` once the goal is cleared.
    status: Option<GoalStatus>,
    /// Until our setting of the goal is announced, announcements are about what came before.
    unconfirmed: bool,
    pausing: bool,
    idle_turns: u8,
    /// A digest of the tool calls in the agent's turn, and in the last one that made any.
    calls: u64,
    earlier_calls: u64,
    /// What may be the answer so far.
    answers: Vec<Closing>,
    /// The last that was demoted, which stands if nothing follows.
    earlier_answer: Option<String>,
}

impl Chain {
    pub fn is_active(&self) -> bool {
        self.status == Some(GoalStatus::Active)
    }

    pub fn answered(&mut self, message: Closing) {
        self.answers.push(message);
    }

    pub fn called(&mut self, call: &ToolUpdate) {
        let mut digest = DefaultHasher::new();
        (self.calls, &call.title, &call.command, &call.input).hash(&mut digest);
        call.changes.iter().flatten().for_each(|change| (&change.path, &change.diff).hash(&mut digest));
        self.calls = digest.finish();
        self.answers.retain(|message| message.has_role);
    }

    /// Counts one of the agent's turns, and tells whether the goal deserves another.
    fn goes_on(&mut self) -> bool {
        match std::mem::take(&mut self.calls) {
            calls if calls == 0 || calls == self.earlier_calls => self.idle_turns = self.idle_turns.saturating_add(1),
            calls => (self.earlier_calls, self.idle_turns) = (calls, 0),
        }
        self.idle_turns < MOST_IDLE_TURNS
    }
}

pub fn is_missing(error: &Error) -> bool {
    error.message.contains("no goal exists")
}

pub fn pursue(thread_id: &str, objective: Option<&str>, budget: Option<u64>, turn: &mut Turn, link: &mut Link) {
    if objective.is_some() {
        // Otherwise the new goal inherits the old one's budget and what that has used.
        link.send(&on_thread("thread/goal/clear", thread_id));
    }
    let status = Some(GoalStatus::Active);
    let set = SetGoal { objective, status, token_budget: budget.map(Some), ..SetGoal::by_user(thread_id) };
    link.call(turn.id, Call::StartGoal, &set);
    turn.progress.chain = Some(Chain { status, unconfirmed: true, ..Chain::default() });
    turn.progress.phase = Phase::Between { probed: false };
}

/// Pauses the turn's goal if that is active, and tells whether it is.
pub fn pause(turn: &mut Turn, link: &mut Link) -> bool {
    let Some(chain) = turn.progress.chain.as_mut().filter(|chain| chain.is_active()) else { return false };
    if let (false, Some(thread_id)) = (std::mem::replace(&mut chain.pausing, true), turn.session()) {
        link.call(turn.id, Call::PauseGoal, &SetGoal::pause(thread_id));
    }
    true
}

/// The next of the agent's turns has begun.
pub fn next_turn(turn: &mut Turn, link: &mut Link) {
    turn.progress.chain.iter_mut().for_each(|chain| chain.unconfirmed = false);
    demote_answers(turn, link);
}

/// A person's message earns the goal a fresh start.
pub fn steered(turn: &mut Turn, link: &mut Link) {
    turn.progress.chain.iter_mut().for_each(|chain| chain.idle_turns = 0);
    demote_answers(turn, link);
}

/// The work goes on, so what was said until now is not the answer.
fn demote_answers(turn: &mut Turn, link: &mut Link) {
    let Some(chain) = &mut turn.progress.chain else { return };
    let answers = std::mem::take(&mut chain.answers);
    chain.earlier_answer = answers.last().map(|last| last.item.clone()).or(chain.earlier_answer.take());
    for Closing { item, .. } in answers {
        turn.emit(items::recast(item, Role::Commentary), link);
    }
}

impl AppServer {
    pub(super) fn goal_started(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        match reply.parse::<GoalHeld>() {
            Ok(GoalHeld { goal: Some(goal) }) if goal.status == GoalStatus::Active => {
                turn.report(Report::Settling, link)
            }
            // A goal that has spent its budget does not become active.
            Ok(GoalHeld { goal }) => self.take_goal(goal, turn, link),
            Err(error) if error.is_unsupported() => turn.fail(FaultKind::Other, text::no_goals(), link),
            Err(error) if is_missing(&error) => turn.fail(FaultKind::Other, text::no_goal_to_resume(), link),
            Err(error) => self.not_started(&error, turn, link),
        }
    }

    pub(super) fn goal_paused(&mut self, reply: Reply, turn: &mut Turn, link: &mut Link) {
        match reply.parse::<GoalHeld>() {
            Ok(GoalHeld { goal }) => self.take_goal(goal, turn, link),
            Err(error) if is_missing(&error) => self.take_goal(None, turn, link),
            Err(error) => turn.notice(text::goal_not_paused(error.cause()), link),
        }
        match &turn.progress.phase {
            Phase::Halting(_) if turn.stopping => self.finish(Outcome::Stopped, turn, link),
            Phase::Halting(outcome) => self.end(outcome.clone(), turn, link),
            _ => {}
        }
    }

    pub(super) fn goal_changed(&mut self, changed: GoalChanged, turns: &mut Turns, link: &mut Link) -> Option<()> {
        let GoalChanged { thread_id, turn_id, goal } = changed;
        let is_active = goal.as_ref().is_some_and(|goal| goal.status == GoalStatus::Active);
        let Some(turn) = turns.in_session(&thread_id).filter(|turn| turn.is_sent()) else {
            // Another program has made the goal active behind our back.
            let thread = self.loaded.get_mut(&thread_id).filter(|thread| !thread.halted)?;
            if is_active && turn_id.is_some() {
                thread.halted = true;
                link.send(&SetGoal::pause(&thread_id));
            }
            return Some(());
        };
        match &mut turn.progress.chain {
            // The answer to our pause tells the outcome.
            Some(chain) if chain.pausing || (chain.unconfirmed && !is_active) => return None,
            Some(chain) => chain.unconfirmed = false,
            None if is_active => turn.progress.chain = Some(Chain::default()),
            // Every resume repeats the goal, whatever state it is in.
            None => drop(turn_id?),
        }
        self.take_goal(goal, turn, link);
        if turn.stopping {
            pause(turn, link);
        }
        Some(())
    }

    fn take_goal(&mut self, goal: Option<Goal>, turn: &mut Turn, link: &mut Link) {
        let status = goal.as_ref().map(|goal| goal.status);
        turn.report(Report::Goal(goal), link);
        let Some(chain) = &mut turn.progress.chain else { return };
        chain.status = status;
        if !chain.is_active() && matches!(turn.progress.phase, Phase::Between { .. }) {
            self.end(Outcome::Completed, turn, link);
        }
    }

    /// One of the agent's turns is over, and was not stopped. Ours ends too, unless a goal goes on.
    pub(super) fn after_turn(&mut self, outcome: Outcome, turn: &mut Turn, link: &mut Link) {
        let thread = turn.session().and_then(|id| self.loaded.get_mut(id));
        let (Some(chain), Some(thread)) = (&mut turn.progress.chain, thread) else {
            return self.end(outcome, turn, link);
        };
        // Codex calls a goal blocked when its model fails.
        let is_unfinished =
            matches!(chain.status, Some(GoalStatus::Active | GoalStatus::Blocked | GoalStatus::UsageLimited));
        thread.pursued = (is_unfinished && outcome != Outcome::Completed).then_some(turn.id);
        if chain.is_active() && outcome == Outcome::Completed && chain.goes_on() {
            turn.progress.phase = Phase::Between { probed: false };
            turn.cancel_asks(link);
            turn.report(Report::Settling, link);
        } else {
            self.halt(outcome, turn, link);
        }
    }

    /// Ends the turn as soon as its goal is not active.
    pub(super) fn halt(&mut self, outcome: Outcome, turn: &mut Turn, link: &mut Link) {
        if pause(turn, link) {
            turn.progress.phase = Phase::Halting(outcome);
        } else {
            self.end(outcome, turn, link);
        }
    }

    /// Says how the goal stands as the turn ends.
    pub(super) fn close_chain(&mut self, turn: &mut Turn, link: &mut Link) {
        let Some(chain) = turn.progress.chain.take() else { return };
        if let Some(thread) = turn.session().and_then(|id| self.loaded.get_mut(id)) {
            thread.halted = true;
        }
        if let Some(item) = chain.earlier_answer.filter(|_| chain.answers.is_empty()) {
            turn.emit(items::recast(item, Role::Answer), link);
        }
        let notice = match chain.status {
            Some(GoalStatus::Active) => return,
            Some(GoalStatus::Paused) if chain.idle_turns >= MOST_IDLE_TURNS => text::goal_stalled(MOST_IDLE_TURNS),
            Some(GoalStatus::Paused) => text::goal_paused(),
            Some(GoalStatus::Complete) => text::goal_complete(),
            Some(GoalStatus::Blocked) => text::goal_blocked(),
            Some(GoalStatus::BudgetLimited) => text::goal_out_of_budget(),
            Some(GoalStatus::UsageLimited) => text::goal_out_of_quota(),
            None => text::goal_cleared(),
        };
        turn.notice(notice, link);
    }
}
