//! What follows a chat command's name.

use std::str::FromStr;

use super::flags::{Flags, unquoted};
use crate::command::{Continuation, Folder, GoalAction, NewTask, Queued, Restart, Setting};
use crate::text::command as say;
use crate::{AskId, Command, Decision, Failure, Invocation, OutboxId, headline};

pub type Parsed = Result<Invocation, Failure>;

pub fn about(task: &str, command: Command) -> Parsed {
    Ok(Invocation { task: optional(unquoted(task)), command })
}

pub fn optional(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub fn required(text: &str) -> Result<String, Failure> {
    optional(text).ok_or_else(|| not_understood(text))
}

pub fn bare(rest: &str, command: Command) -> Parsed {
    one_of(rest, [("", command.into())])
}

pub fn one_of<T, const N: usize>(typed: &str, choices: [(&str, T); N]) -> Result<T, Failure> {
    let chosen = choices.into_iter().find(|(word, _)| word.eq_ignore_ascii_case(typed));
    chosen.map(|(_, choice)| choice).ok_or_else(|| not_understood(typed))
}

pub fn number<T: FromStr>(typed: &str) -> Result<T, Failure> {
    typed.trim_start_matches('#').parse().map_err(|_| not_understood(typed))
}

pub fn not_understood(typed: &str) -> Failure {
    Failure::usage(if typed.is_empty() { say::argument_missing() } else { say::not_understood(headline(typed, 40)) })
}

/// The first word in lower case, and the rest.
pub fn first_word(text: &str) -> (String, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word.to_lowercase(), rest.trim_start())
}

fn paged(rest: &str) -> Result<(Option<String>, usize), Failure> {
    let flags = Flags::parse(rest, &[], &["page"])?;
    let page = flags.value("page").map_or(Ok(1), |page| number(&page))?;
    Ok((flags.text, page))
}

pub fn new_task(rest: &str) -> Result<NewTask, Failure> {
    let flags = Flags::parse(rest, &["nodir"], &["dir", "agent"])?;
    let folder = match (flags.value("dir"), flags.has("nodir")) {
        (Some(_), true) => return Err(Failure::usage(say::dir_and_nodir())),
        (Some(path), false) => Folder::Dir(path),
        (None, true) => Folder::Projectless,
        (None, false) => Folder::Inherit,
    };
    Ok(NewTask { agent: flags.value("agent"), title: flags.text, folder })
}

pub fn sessions(rest: &str) -> Parsed {
    let (words, page) = paged(rest)?;
    let words = words.iter().flat_map(|words| words.split_whitespace()).map(str::to_owned).collect();
    Ok(Command::Sessions { words, page }.into())
}

pub fn switch(rest: &str) -> Parsed {
    let flags = Flags::parse(rest, &["previous"], &["agent"])?;
    let target = flags.text.as_deref().map(unquoted).map(str::to_owned);
    Ok(Command::Switch { target, agent: flags.value("agent") }.into())
}

/// A lone number is a task. Other words are passed over: whoever types `/stop` wants it stopped.
pub fn stop(rest: &str) -> Parsed {
    let flags = Flags::parse(rest, &["force"], &[]).unwrap_or_default();
    let command = if flags.has("force") { Command::ForceStop { turn: None } } else { Command::Stop { turn: None } };
    Ok(Invocation { task: flags.text.filter(|text| number::<u64>(text).is_ok()), command })
}

/// Only the bare forms act on the queue. Anything more is a prompt.
pub fn queue_command(rest: &str) -> Result<Command, Failure> {
    let (word, more) = first_word(rest);
    Ok(match (word.as_str(), more, number(more).map(Queued::Place)) {
        ("" | "list", "", _) => Command::ShowQueue,
        ("resume", "", _) => Command::ResumeQueue,
        ("clear", "", _) => Command::ClearQueue,
        ("cancel" | "steer", "", _) => return Err(not_understood("")),
        ("cancel", _, Ok(which)) => Command::CancelQueued { which },
        ("steer", _, Ok(which)) => Command::PromoteQueued { which },
        _ => Command::Queue { text: rest.to_owned() },
    })
}

/// Only a bare `clear`, `pause` or `resume` is one. Anything more is an objective.
pub fn goal_action(rest: &str) -> Result<GoalAction, Failure> {
    let (word, more) = first_word(rest);
    let objective = match (word.as_str(), more, tokens(more)) {
        ("" | "show", "", _) => return Ok(GoalAction::Show),
        ("pause", "", _) => return Ok(GoalAction::Pause),
        ("resume", "", _) => return Ok(GoalAction::Resume),
        ("clear", "", _) => return Ok(GoalAction::Clear),
        ("budget", "none" | "off", _) => return Ok(GoalAction::Budget(None)),
        ("budget", "", _) => return Err(not_understood("")),
        ("budget", _, Some(budget)) => return Ok(GoalAction::Budget(Some(budget))),
        ("edit", ..) => return required(more).map(GoalAction::Edit),
        ("set", ..) => more,
        _ => rest,
    };
    Ok(GoalAction::Set { objective: required(objective)?, budget: None })
}

/// A chat has no flags but those among the objective's words.
pub fn goal(rest: &str) -> Parsed {
    let action = goal_action(rest)?;
    let GoalAction::Set { objective, .. } = action else { return Ok(Command::Goal { action }.into()) };
    let flags = Flags::parse(&objective, &[], &["budget"])?;
    let budget = flags.value("budget").map(|typed| tokens(&typed).ok_or_else(|| not_understood(&typed))).transpose()?;
    let objective = required(&flags.text.unwrap_or_default())?;
    Ok(Command::Goal { action: GoalAction::Set { objective, budget } }.into())
}

/// `50000`, `50,000`, `50k` or `2m`.
pub fn tokens(typed: &str) -> Option<u64> {
    let typed = typed.to_lowercase().replace([',', '_'], "");
    let scaled = |unit, scale| Some((typed.strip_suffix(unit)?, scale));
    let (digits, scale) = scaled('k', 1_000).or_else(|| scaled('m', 1_000_000)).unwrap_or((&typed, 1));
    digits.parse::<u64>().ok()?.checked_mul(scale).filter(|tokens| *tokens > 0)
}

pub fn approve(rest: &str) -> Parsed {
    match rest.to_lowercase().strip_suffix("task") {
        Some(ask) => decide(ask.trim(), Decision::AllowForTask),
        None => decide(rest, Decision::Allow),
    }
}

pub fn decide(ask: &str, decision: Decision) -> Parsed {
    let ask = optional(ask).map(|ask| number(&ask).map(AskId)).transpose()?;
    Ok(Command::Decide { ask, decision }.into())
}

pub fn answer(rest: &str) -> Parsed {
    Ok(Command::Answer { ask: None, typed: Some(required(rest)?) }.into())
}

pub fn turn(rest: &str) -> Parsed {
    Ok(match paged(rest)? {
        (Some(turn), _) => Command::Turn { turn }.into(),
        (None, page) => Command::Turns { page }.into(),
    })
}

pub fn carry_on(rest: &str) -> Parsed {
    let how = one_of(rest, [("", Continuation::Same), ("fork", Continuation::Fork), ("blank", Continuation::Blank)])?;
    Ok(Command::Continue { turn: None, how }.into())
}

pub fn set(setting: Setting, value: &str) -> Parsed {
    Ok(Command::Set { setting, value: optional(unquoted(value)) }.into())
}

pub fn permissions(rest: &str) -> Parsed {
    let flags = Flags::parse(rest, &["default"], &[])?;
    match flags.text.as_deref().unwrap_or_default() {
        mode if flags.has("default") && mode.eq_ignore_ascii_case("auto") => Ok(Command::AutoByDefault.into()),
        mode => set(Setting::Permissions, mode),
    }
}

pub fn dir(rest: &str) -> Parsed {
    let (path, page) = paged(rest)?;
    Ok(Command::Dir { path: path.as_deref().map(unquoted).map(str::to_owned), page }.into())
}

pub fn file(rest: &str) -> Parsed {
    let flags = Flags::parse(rest, &["yes"], &[])?;
    let path = required(unquoted(flags.text.as_deref().unwrap_or_default()))?;
    Ok(Command::File { path, confirmed: flags.has("yes") }.into())
}

pub fn on_or_off(rest: &str) -> Result<bool, Failure> {
    one_of(rest, [("", true), ("on", true), ("off", false)])
}

pub fn dismiss(rest: &str) -> Parsed {
    let flags = Flags::parse(rest, &["yes"], &[])?;
    bare(flags.text.as_deref().unwrap_or_default(), Command::Dismiss { confirmed: flags.has("yes") })
}

pub fn resend(item: &str) -> Parsed {
    Ok(Command::Resend { item: OutboxId(number(item)?) }.into())
}

pub fn late(rest: &str) -> Parsed {
    Ok(Command::Late { last: None, run: one_of(rest, [("run", true), ("discard", false)])? }.into())
}

pub fn restart(rest: &str) -> Parsed {
    let flags = Flags::parse(rest, &["force", "immediate"], &["reason"])?;
    let force = flags.has("force") || flags.has("immediate");
    Ok(Command::Restart(Restart { force, reason: flags.value("reason").or(flags.text) }).into())
}

pub fn logs(rest: &str) -> Parsed {
    Ok(Command::Logs { lines: optional(rest).map_or(Ok(30), |lines| number(&lines))? }.into())
}
