//! An objective that the agent works toward, turn after turn.

use agentbot_model::command::GoalAction;
use agentbot_model::control::{Data, GoalInfo, Reply};
use agentbot_model::text::task as say;
use agentbot_model::{Failure, Finding, Goal, GoalChange, GoalStatus, Query};
use agentbot_store::{PromptKind, Task, Turn};

use super::prompt::{self, Timing};
use super::{Asker, show_with};
use crate::db::Tx;
use crate::error::Result;
use crate::{steps, tasks};

pub fn run(tx: &mut Tx, asker: &Asker, action: GoalAction) -> Result<Reply> {
    match action {
        GoalAction::Show => show(tx, asker),
        GoalAction::Set { objective, budget } => set(tx, asker, objective, budget),
        GoalAction::Resume => resume(tx, asker),
        GoalAction::Edit(objective) => change(tx, asker, GoalChange::Objective(objective)),
        GoalAction::Budget(budget) => change(tx, asker, GoalChange::Budget(budget)),
        GoalAction::Pause => change(tx, asker, GoalChange::Pause),
        GoalAction::Clear => change(tx, asker, GoalChange::Clear),
    }
}

fn show(tx: &mut Tx, asker: &Asker) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    match ask(tx, asker, &task, GoalChange::None)? {
        Finding::Goal(goal) => task.goal = goal,
        Finding::Unsupported => return Err(Failure::user(say::no_goals(&task.agent)).into()),
        // What the agent last said will do.
        _ => {}
    }
    Ok(reply(&task))
}

fn set(tx: &mut Tx, asker: &Asker, objective: String, budget: Option<u64>) -> Result<Reply> {
    let task = prompt::task_for(tx, asker, &objective)?;
    if is_pursuing(&task) {
        if budget.is_some() {
            ask(tx, asker, &task, GoalChange::Budget(budget))?;
        }
        return change(tx, asker, GoalChange::Objective(objective));
    }
    let goal =
        Goal { objective, status: GoalStatus::Active, token_budget: budget, tokens_used: 0, time_used_seconds: 0 };
    let kind = PromptKind::Goal { objective: Some(goal.objective.clone()), budget };
    pursue(tx, asker, task, goal, kind)
}

fn resume(tx: &mut Tx, asker: &Asker) -> Result<Reply> {
    let task = asker.task(tx)?;
    if is_pursuing(&task) {
        return Ok(reply(&task));
    }
    let goal = current(tx, asker, &task, GoalChange::None)?.ok_or_else(no_goal)?;
    let goal = Goal { status: GoalStatus::Active, ..goal };
    pursue(tx, asker, task, goal, PromptKind::Goal { objective: None, budget: None })
}

fn pursue(tx: &mut Tx, asker: &Asker, task: Task, goal: Goal, kind: PromptKind) -> Result<Reply> {
    let reply = prompt::submit(tx, asker, task, goal.objective.clone(), kind, Timing::OwnTurn)?;
    Ok(Reply { data: Data::Goal(GoalInfo { goal: Some(goal) }), ..reply })
}

fn change(tx: &mut Tx, asker: &Asker, change: GoalChange) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    let clearing = change == GoalChange::Clear;
    if clearing {
        let latest = task.last_turn.map(|(turn, _)| tx.store.get::<Turn>(turn)).transpose()?;
        asker.must_have_seen(tx, latest.map(|turn| turn.started_at))?;
    }
    task.goal = current(tx, asker, &task, change)?;
    if task.goal.is_none() && !clearing {
        return Err(no_goal().into());
    }
    tx.store.save(&task)?;
    Ok(reply(&task))
}

/// A goal's chain is one turn, with one sandbox. This ends it at the agent's next turn, and goes on in a new one.
pub fn begin_anew(tx: &mut Tx, asker: &Asker, mut task: Task) -> Result<()> {
    // When this runs again, after its step, the goal is paused already.
    if !is_pursuing(&task) && steps::done(tx, asker)?.is_empty() {
        return Ok(());
    }
    let Finding::Goal(Some(goal)) = ask(tx, asker, &task, GoalChange::Pause)? else {
        return tasks::apply(tx, &mut task, tasks::Happening::Stop);
    };
    task.goal = Some(goal.clone());
    pursue(tx, asker, task, goal, PromptKind::Goal { objective: None, budget: None }).map(drop)
}

fn is_pursuing(task: &Task) -> bool {
    task.work.run.is_some() && task.goal.as_ref().is_some_and(|goal| goal.status == GoalStatus::Active)
}

fn current(tx: &Tx, asker: &Asker, task: &Task, change: GoalChange) -> Result<Option<Goal>> {
    match ask(tx, asker, task, change)? {
        Finding::Goal(goal) => Ok(goal),
        other => Err(steps::refusal(other, say::no_goals(&task.agent))),
    }
}

fn ask(tx: &Tx, asker: &Asker, task: &Task, change: GoalChange) -> Result<Finding> {
    let Some(session) = task.session_id().map(str::to_owned) else { return Ok(Finding::Goal(None)) };
    steps::ask(tx, asker, &task.agent, Query::Goal { session, change })
}

fn no_goal() -> Failure {
    Failure::user(say::no_goal()).hint(say::no_goal_hint())
}

fn reply(task: &Task) -> Reply {
    show_with(tasks::goal_view(task), Data::Goal(GoalInfo { goal: task.goal.clone() }))
}
