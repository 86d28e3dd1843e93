//! The chat commands: their names and help.

use super::arguments::{self as parse, Parsed, about};
use crate::command::{ReleaseStep, Setting};
use crate::text::command as say;
use crate::{Command, Decision, Failure};

pub struct Verb {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub initialism: Option<&'static str>,
    pub arguments: &'static str,
    pub summary: fn() -> String,
    pub family: Family,
    /// A prefix need only be unique among the everyday commands.
    pub(super) everyday: bool,
    pub(super) parse: fn(&str) -> Parsed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Tasks,
    Turns,
    Settings,
    Files,
    Groups,
    Server,
}

impl Family {
    pub const ALL: [Self; 6] = [Self::Tasks, Self::Turns, Self::Settings, Self::Files, Self::Groups, Self::Server];

    pub fn title(self) -> String {
        match self {
            Self::Tasks => say::family_tasks(),
            Self::Turns => say::family_turns(),
            Self::Settings => say::family_settings(),
            Self::Files => say::family_files(),
            Self::Groups => say::family_groups(),
            Self::Server => say::family_server(),
        }
    }

    pub fn verbs(self) -> impl Iterator<Item = &'static Verb> {
        VERBS.iter().filter(move |verb| verb.family == self)
    }

    const fn verb(
        self,
        name: &'static str,
        arguments: &'static str,
        summary: fn() -> String,
        parse: fn(&str) -> Parsed,
    ) -> Verb {
        Verb { name, aliases: &[], initialism: None, arguments, summary, family: self, everyday: true, parse }
    }
}

impl Verb {
    const fn rare(mut self) -> Self {
        self.everyday = false;
        self
    }

    const fn also(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    const fn short(mut self, initialism: &'static str) -> Self {
        self.initialism = Some(initialism);
        self
    }

    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }

    pub(super) fn explain(&self, failure: Failure) -> Failure {
        failure.hint(say::usage(self.usage()))
    }
}

const NEW: &str = "[TITLE] [--dir PATH | --nodir] [--agent NAME]";
const QUEUE: &str = "[PROMPT | resume | clear | cancel N | steer N]";
const BASH: &str = "[COMMAND | --cancel [N] | --input TEXT | --file [N] | --agent [N]]";
const GOAL: &str = "[OBJECTIVE [--budget TOKENS] | edit TEXT | budget TOKENS | pause | resume | clear]";

#[rustfmt::skip]
pub static VERBS: &[Verb] = {
    use Family::{Files, Groups, Server, Settings, Tasks, Turns};
    &[
        Tasks.verb("new", NEW, say::about_new, |rest| Ok(Command::New(parse::new_task(rest)?).into())),
        Tasks.verb("sessions", "[WORDS] [--page N]", say::about_sessions, parse::sessions),
        Tasks.verb("switch", "[TASK]", say::about_switch, parse::switch),
        Tasks.verb("fork", "[TASK]", say::about_fork, |task| about(task, Command::Fork { title: None })),
        Tasks.verb("status", "[TASK]", say::about_status, |task| about(task, Command::Status)),
        Tasks.verb("title", "TITLE", say::about_title, |text| Ok(Command::Title { text: parse::required(text)? }.into())),
        Tasks.verb("archive", "[TASK]", say::about_archive, |task| about(task, Command::Archive)),

        Turns.verb("stop", "[NUMBER] [--force]", say::about_stop, parse::stop),
        Turns.verb("queue", QUEUE, say::about_queue, |rest| Ok(parse::queue_command(rest)?.into())),
        Turns.verb("nosteer", "PROMPT", say::about_nosteer, |text| Ok(Command::Queue { text: parse::required(text)? }.into())).short("ns"),
        Turns.verb("steer", "PROMPT", say::about_steer, |text| Ok(Command::say(parse::required(text)?).into())).rare(),
        Turns.verb("goal", GOAL, say::about_goal, parse::goal),
        Turns.verb("approve", "[NUMBER] [task]", say::about_approve, parse::approve).rare(),
        Turns.verb("deny", "[NUMBER]", say::about_deny, |ask| parse::decide(ask, Decision::Deny)).rare(),
        Turns.verb("answer", "ANSWER [| ANSWER…]", say::about_answer, parse::answer).rare(),
        Turns.verb("turn", "[TURN | --page N]", say::about_turn, parse::turn).also(&["turns"]),
        Turns.verb("reset", "TURN", say::about_reset, |turn| Ok(Command::Reset { turn: parse::required(turn)? }.into())).rare(),
        Turns.verb("compact", "", say::about_compact, |rest| parse::bare(rest, Command::Compact)).rare(),
        Turns.verb("continue", "[fork | blank]", say::about_continue, parse::carry_on).rare(),

        Settings.verb("agent", "[NAME]", say::about_agent, |value| parse::set(Setting::Agent, value)),
        Settings.verb("provider", "[NAME]", say::about_provider, |value| parse::set(Setting::Provider, value)),
        Settings.verb("model", "[NAME]", say::about_model, |value| parse::set(Setting::Model, value)),
        Settings.verb("thinking", "[EFFORT]", say::about_thinking, |value| parse::set(Setting::Thinking, value)),
        Settings.verb("permissions", "[readonly | confirm | auto [--default]]", say::about_permissions, parse::permissions),
        Settings.verb("quiet", "[on | off]", say::about_quiet, |rest| Ok(Command::Quiet { on: parse::on_or_off(rest)? }.into())).rare(),

        Files.verb("dir", "[PATH] [--page N]", say::about_dir, parse::dir).short("di"),
        Files.verb("file", "PATH", say::about_file, parse::file),
        Files.verb("bash", BASH, crate::text::shell::about_bash, super::shell::bash).rare(),

        Groups.verb("newgroup", NEW, say::about_newgroup, |rest| Ok(Command::NewGroup(parse::new_task(rest)?).into())).short("ng"),
        Groups.verb("forkgroup", "[TITLE]", say::about_forkgroup, |title| Ok(Command::ForkGroup { title: parse::optional(title) }.into())).short("fg"),
        Groups.verb("mute", "[on | off]", say::about_mute, |rest| Ok(Command::Mute { on: parse::on_or_off(rest)? }.into())),
        Groups.verb("dismiss", "", say::about_dismiss, parse::dismiss),

        Server.verb("why", "", say::about_why, |_| Ok(Command::Why { message: None }.into())).rare(),
        Server.verb("resend", "NUMBER", say::about_resend, parse::resend).rare(),
        Server.verb("late", "run | discard", say::about_late, parse::late).rare(),
        Server.verb("anyway", "", say::about_anyway, |rest| parse::bare(rest, Command::SendAnyway { message: None })).rare(),
        Server.verb("release", "[idle | now]", say::about_release, |step| {
            let steps = [("", ReleaseStep::Ask), ("idle", ReleaseStep::IfIdle), ("now", ReleaseStep::Now)];
            Ok(Command::Release { step: parse::one_of(step, steps)? }.into())
        }),
        Server.verb("restart", "[--force] [REASON]", say::about_restart, parse::restart),
        Server.verb("logs", "[LINES]", say::about_logs, parse::logs).rare(),
        Server.verb("help", "", say::about_help, |_| Ok(Command::Help.into())),
    ]
};
