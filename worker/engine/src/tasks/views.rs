//! What a task tells its conversation when it needs a person.

use agentbot_model::command::{Continuation, GoalAction, Queued};
use agentbot_model::text::{self, command, task as about, turn as say};
use agentbot_model::{Block, Button, Command, Fault, FaultKind, GoalStatus, Tone, TurnId, View, abridge, headline};
use agentbot_store::{Task, Work};
use jiff::SignedDuration;

use crate::db::Tx;

/// How many queued prompts get buttons of their own.
const WITH_BUTTONS: usize = 8;

pub fn failure(tx: &Tx, task: &Task, turn: TurnId, fault: &Fault) -> View {
    let again = |label, how| Button::plain(label, Command::Continue { turn: Some(turn), how });
    let (hint, other_way) = match fault.kind {
        FaultKind::Temporary => (Some(say::hint_temporary()), None),
        FaultKind::Login => (Some(say::hint_login(&task.agent)), None),
        FaultKind::UsageLimit => (Some(say::hint_usage()), None),
        FaultKind::ContextFull => (Some(say::hint_context()), None),
        FaultKind::SessionBusy => (Some(say::hint_busy()), Some(again(say::fork(), Continuation::Fork))),
        FaultKind::SessionLost => (Some(say::hint_lost()), Some(again(say::start_blank(), Continuation::Blank))),
        FaultKind::Process | FaultKind::Other => (None, None),
    };
    View::titled(say::failed_title())
        .tone(Tone::Danger)
        .with(Block::Text(abridge(&tx.setting.masked(&fault.message), 3000)))
        .extend(hint.map(Block::Text))
        .with(Block::Buttons([again(say::retry(), Continuation::Same)].into_iter().chain(other_way).collect()))
}

pub fn cut_off(turn: TurnId, cause: String, since: SignedDuration) -> View {
    View::titled(say::cut_off_title())
        .tone(Tone::Warning)
        .with(Block::Text(say::cut_off_body(cause, text::ago(text::duration(since)))))
        .with(Block::Buttons(vec![
            Button::primary(say::carry_on(), Command::Continue { turn: Some(turn), how: Continuation::Same }),
            Button::plain(say::stop(), Command::Stop { turn: Some(turn) }),
        ]))
}

pub fn unresponsive(turn: TurnId, others: &[Task]) -> View {
    View::titled(say::unresponsive_title())
        .tone(Tone::Warning)
        .with(Block::Text(say::unresponsive_body()))
        .with(name_tasks(others))
        .with(Block::Buttons(vec![Button::danger(say::end_process(), Command::ForceStop { turn: Some(turn) })]))
}

pub fn name_tasks(tasks: &[Task]) -> Block {
    Block::Fields(tasks.iter().map(|task| (format!("#{}", task.id), task.title.clone().unwrap_or_default())).collect())
}

pub fn queue_view(tx: &Tx, task: &Task) -> View {
    let Work { run, queue, held, .. } = &task.work;
    if queue.is_empty() && held.is_empty() {
        return View::text(command::queue_empty());
    }
    let mut view = View::titled(say::queue_title()).tone(if held.is_empty() { Tone::Neutral } else { Tone::Warning });
    for (place, prompt) in (1..).zip(task.work.waiting()) {
        let which = Queued::Prompt(prompt.origin);
        let steer =
            run.as_ref().map(|_| Button::plain(say::steer_now(place), Command::PromoteQueued { which }.on(task.id)));
        let cancel = Button::plain(say::cancel_one(place), Command::CancelQueued { which }.on(task.id));
        view = view
            .extend((place == queue.len() + 1).then(|| Block::Note(say::held_title())))
            .with(Block::Text(format!("{place}. {}", headline(&tx.setting.masked(&prompt.text), 80))))
            .extend((place <= WITH_BUTTONS).then(|| Block::Buttons(steer.into_iter().chain([cancel]).collect())));
    }
    let resume = (!held.is_empty()).then(|| Button::primary(say::resume(), Command::ResumeQueue.on(task.id)));
    let clear = Button::plain(say::clear(), Command::ClearQueue.on(task.id));
    view.with(Block::Buttons(resume.into_iter().chain([clear]).collect()))
}

pub fn goal_view(task: &Task) -> View {
    let Some(goal) = &task.goal else { return View::text(about::no_goal()).with(Block::Note(about::no_goal_hint())) };
    let button = |label, action| Button::plain(label, Command::Goal { action }.on(task.id));
    let resume = || Some(button(say::resume(), GoalAction::Resume));
    let (state, next) = match goal.status {
        GoalStatus::Active if task.work.run.is_some() => {
            (about::goal_active(), Some(button(about::pause(), GoalAction::Pause)))
        }
        GoalStatus::Active | GoalStatus::Paused => (about::goal_paused(), resume()),
        GoalStatus::BudgetLimited => (about::goal_budget_spent(), None),
        GoalStatus::UsageLimited => (about::goal_usage_limited(), resume()),
        GoalStatus::Blocked => (about::goal_blocked(), resume()),
        GoalStatus::Complete => (about::goal_complete(), None),
    };
    let time = text::duration(SignedDuration::from_secs(goal.time_used_seconds.try_into().unwrap_or(i64::MAX)));
    let fields = [(command::state(), state), (about::goal_used(), about::goal_tokens(goal.tokens_used, time))];
    let budget = goal.token_budget.map(|budget| (about::goal_budget(), budget.to_string()));
    View::titled(command::goal())
        .extend([Block::Text(goal.objective.clone()), Block::Fields(fields.into_iter().chain(budget).collect())])
        .with(Block::Buttons(next.into_iter().chain([button(say::clear(), GoalAction::Clear)]).collect()))
}
