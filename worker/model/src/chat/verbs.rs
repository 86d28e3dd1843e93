//! The chat commands: their names, help and arguments.

use super::flags::Flags;
use crate::command::{Continuation, Folder, Restart, TaskFilter};
use crate::text::command as say;
use crate::{AskId, Command, Decision, Failure, Invocation, OutboxId};

type Parsed = Result<Invocation, Failure>;

pub struct Verb {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub arguments: &'static str,
    pub summary: fn() -> String,
    /// A prefix need only be unique among the everyday commands.
    pub everyday: bool,
    pub(super) parse: fn(&str) -> Parsed,
}

const fn verb(name: &'static str, arguments: &'static str, summary: fn() -> String, parse: fn(&str) -> Parsed) -> Verb {
    Verb { name, aliases: &[], arguments, summary, everyday: false, parse }
}

impl Verb {
    const fn everyday(mut self) -> Self {
        self.everyday = true;
        self
    }

    const fn also(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }

    pub(super) fn explain(&self, failure: Failure) -> Failure {
        failure.hint(say::usage(self.usage()))
    }
}

pub static VERBS: &[Verb] = &[
    verb("new", "[TITLE] [--dir PATH | --nodir] [--agent NAME]", say::about_new, new).everyday(),
    verb("stop", "[--force]", say::about_stop, stop).everyday(),
    verb("queue", "[PROMPT | resume | clear]", say::about_queue, queue).everyday().also(&["nosteer", "ns"]),
    verb("status", "[TASK]", say::about_status, |task| Ok(about(task, Command::Status))).everyday(),
    verb("sessions", "[WORDS]", say::about_sessions, sessions).everyday(),
    verb("approve", "[NUMBER] [task]", say::about_approve, approve),
    verb("deny", "[NUMBER]", say::about_deny, |ask| decide(ask, Decision::Deny)),
    verb("continue", "[fork | blank]", say::about_continue, carry_on),
    verb("late", "run | discard", say::about_late, late),
    verb("anyway", "", say::about_anyway, |_| Ok(Command::SendAnyway { message: None }.into())),
    verb("why", "", say::about_why, |_| Ok(Command::Why { message: None }.into())),
    verb("resend", "NUMBER", say::about_resend, |item| Ok(Command::Resend { item: OutboxId(number(item)?) }.into())),
    verb("restart", "[--force] [REASON]", say::about_restart, restart).everyday(),
    verb("logs", "[LINES]", say::about_logs, logs),
    verb("help", "", say::about_help, |_| Ok(Command::Help.into())).everyday(),
];

/// What to type in place of a button, where there are none.
pub fn typed_form(command: &Command) -> Option<String> {
    let typed = match command {
        Command::Decide { ask, decision } => {
            let ask = ask.map(|ask| format!(" {ask}")).unwrap_or_default();
            return Some(match decision {
                Decision::Allow => format!("/approve{ask}"),
                Decision::AllowForTask => format!("/approve{ask} task"),
                Decision::Deny => format!("/deny{ask}"),
            });
        }
        Command::Resend { item } => return Some(format!("/resend {item}")),
        Command::Stop { .. } => "/stop",
        Command::ForceStop { .. } => "/stop --force",
        Command::Continue { how: Continuation::Same, .. } => "/continue",
        Command::Continue { how: Continuation::Fork, .. } => "/continue fork",
        Command::Continue { how: Continuation::Blank, .. } => "/continue blank",
        Command::Late { run: true, .. } => "/late run",
        Command::Late { run: false, .. } => "/late discard",
        Command::ResumeQueue { .. } => "/queue resume",
        Command::ClearQueue { .. } => "/queue clear",
        Command::SendAnyway { .. } => "/anyway",
        _ => return None,
    };
    Some(typed.to_owned())
}

fn about(task: &str, command: Command) -> Invocation {
    Invocation { task: (!task.is_empty()).then(|| task.to_owned()), command }
}

fn number(typed: &str) -> Result<u64, Failure> {
    typed.trim_start_matches('#').parse().map_err(|_| not_understood(typed))
}

fn not_understood(typed: &str) -> Failure {
    Failure::usage(if typed.is_empty() {
        say::argument_missing()
    } else {
        say::not_understood(crate::headline(typed, 40))
    })
}

fn new(rest: &str) -> Parsed {
    let flags = Flags::parse(rest, &["nodir"], &["dir", "agent"])?;
    let folder = match (flags.value("dir"), flags.has("nodir")) {
        (Some(_), true) => return Err(Failure::usage(say::dir_and_nodir())),
        (Some(path), false) => Folder::Dir(path),
        (None, true) => Folder::Projectless,
        (None, false) => Folder::Inherit,
    };
    Ok(Command::New { agent: flags.value("agent"), title: flags.text, folder }.into())
}

/// Other words are passed over: whoever types `/stop` wants it stopped.
fn stop(rest: &str) -> Parsed {
    let force = Flags::parse(rest, &["force"], &[]).is_ok_and(|flags| flags.has("force"));
    Ok(if force { Command::ForceStop { turn: None } } else { Command::Stop { turn: None } }.into())
}

fn queue(rest: &str) -> Parsed {
    let command = match rest.to_lowercase().as_str() {
        "" | "list" => Command::ShowQueue,
        "resume" => Command::ResumeQueue { task: None },
        "clear" => Command::ClearQueue { task: None },
        _ => Command::Queue { text: rest.to_owned() },
    };
    Ok(command.into())
}

fn sessions(rest: &str) -> Parsed {
    let words = rest.split_whitespace().map(str::to_owned).collect();
    Ok(Command::Tasks(TaskFilter { words, ..TaskFilter::default() }).into())
}

fn approve(rest: &str) -> Parsed {
    match rest.to_lowercase().strip_suffix("task") {
        Some(ask) => decide(ask.trim(), Decision::AllowForTask),
        None => decide(rest, Decision::Allow),
    }
}

fn decide(ask: &str, decision: Decision) -> Parsed {
    let ask = if ask.is_empty() { None } else { Some(AskId(number(ask)?)) };
    Ok(Command::Decide { ask, decision }.into())
}

fn carry_on(rest: &str) -> Parsed {
    let how = match rest.to_lowercase().as_str() {
        "" => Continuation::Same,
        "fork" => Continuation::Fork,
        "blank" => Continuation::Blank,
        _ => return Err(not_understood(rest)),
    };
    Ok(Command::Continue { turn: None, how }.into())
}

fn late(rest: &str) -> Parsed {
    let run = match rest.to_lowercase().as_str() {
        "run" => true,
        "discard" => false,
        _ => return Err(not_understood(rest)),
    };
    Ok(Command::Late { last: None, run }.into())
}

fn restart(rest: &str) -> Parsed {
    let flags = Flags::parse(rest, &["force", "immediate"], &["reason"])?;
    let force = flags.has("force") || flags.has("immediate");
    Ok(Command::Restart(Restart { force, reason: flags.value("reason").or(flags.text) }).into())
}

fn logs(rest: &str) -> Parsed {
    let lines = if rest.is_empty() { 30 } else { usize::try_from(number(rest)?).unwrap_or(usize::MAX) };
    Ok(Command::Logs { lines }.into())
}
