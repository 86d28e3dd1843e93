//! What to type in place of a button.

use std::sync::OnceLock;

use agentbot_model::command::{Continuation, GoalAction, ReleaseStep};
use agentbot_model::{AskId, Command, Decision, Invocation, chat};

/// Where the reader would type it.
#[derive(Clone)]
pub enum Typing {
    Console,
    /// With the task that the view is about, which an agent need not name.
    Shell(Option<String>),
}

static PROFILE_FLAGS: OnceLock<Vec<String>> = OnceLock::new();

/// Makes every command that is shown reach the profile that these flags chose.
pub fn show_profile_flags(flags: Vec<String>) {
    let _ = PROFILE_FLAGS.set(flags);
}

impl Typing {
    pub fn spell(&self, invocation: &Invocation) -> Option<String> {
        let Self::Shell(task) = self else { return chat::typed_form(invocation) };
        let words = arguments(&invocation.command, invocation.task.as_ref().or(task.as_ref()))?;
        let words = PROFILE_FLAGS.get().into_iter().flatten().chain(&words).map(String::as_str);
        Some(format!("agentbot {}", shlex::try_join(words).ok()?))
    }
}

fn arguments(command: &Command, task: Option<&String>) -> Option<Vec<String>> {
    let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
    let plain =
        |verb, flags: &[&str]| [owned(&["task", verb]), task.into_iter().cloned().collect(), owned(flags)].concat();
    // In an agent, a task before a value would be read as part of it.
    let valued = |verb, words: &[&str]| {
        [owned(&["task", verb]), task.map(|task| owned(&["--task", task])).unwrap_or_default(), owned(words)].concat()
    };
    let number = |ask: &Option<AskId>| ask.map(|ask| owned(&["--number", &ask.to_string()])).unwrap_or_default();
    Some(match command {
        Command::Decide { ask, decision: Decision::Allow } => [plain("approve", &[]), number(ask)].concat(),
        Command::Decide { ask, decision: Decision::AllowForTask } => {
            [plain("approve", &["--for-task"]), number(ask)].concat()
        }
        Command::Decide { ask, decision: Decision::Deny } => [plain("deny", &[]), number(ask)].concat(),
        Command::Answer { ask, .. } => [plain("answer", &[]), number(ask), owned(&["ANSWER"])].concat(),
        Command::Stop { .. } => plain("stop", &[]),
        Command::ForceStop { .. } => plain("stop", &["--force"]),
        Command::Continue { how: Continuation::Same, .. } => plain("continue", &[]),
        Command::Continue { how: Continuation::Fork, .. } => plain("continue", &["--fork"]),
        Command::Continue { how: Continuation::Blank, .. } => plain("continue", &["--blank"]),
        Command::Release { step: ReleaseStep::IfIdle } => plain("release", &[]),
        Command::Release { step: ReleaseStep::Now } => plain("release", &["--now"]),
        Command::Dismiss { confirmed: true } => plain("dismiss", &["--yes"]),
        Command::Turns { page } => plain("turns", &["--page", &page.to_string()]),
        Command::ResumeQueue => valued("queue", &["resume"]),
        Command::ClearQueue => valued("queue", &["clear"]),
        Command::Goal { action: GoalAction::Pause } => valued("goal", &["pause"]),
        Command::Goal { action: GoalAction::Resume } => valued("goal", &["resume"]),
        Command::Goal { action: GoalAction::Clear } => valued("goal", &["clear"]),
        Command::Reset { turn } => valued("reset", &[turn]),
        Command::Set { setting, value: Some(value) } => valued(setting.name(), &[value]),
        Command::AutoByDefault => valued("permissions", &["auto", "--default"]),
        Command::Dir { path: Some(path), page } => valued("dir", &[path, "--page", &page.to_string()]),
        Command::File { path, confirmed: true } => valued("file", &[path, "--yes"]),
        Command::Sessions { words, page } => {
            [owned(&["task", "list", "--external", "--page", &page.to_string()]), words.clone()].concat()
        }
        Command::Resend { item } => owned(&["why", "--resend", &item.to_string()]),
        _ => return None,
    })
}
