//! What to type in place of a button, where there are none.

use crate::command::{Continuation, Folder, GoalAction, NewTask, ReleaseStep, ShellAction};
use crate::{Command, Decision, Invocation};

pub(super) const INPUT: &str = "/bash --input …";
const ANSWER: &str = "/answer …";

/// A command without its words, if those may be a password.
pub fn concealed_form(command: &Command) -> Option<&'static str> {
    match command {
        Command::OnShell { action: ShellAction::Type(_), .. } => Some(INPUT),
        Command::Answer { .. } => Some(ANSWER),
        _ => None,
    }
}

/// `None` for a button that needs no stand-in, as its card names the command.
pub fn typed_form(invocation: &Invocation) -> Option<String> {
    let task = invocation.task.as_deref().unwrap_or_default();
    let typed = match &invocation.command {
        Command::Decide { ask, decision } => {
            let ask = ask.map(|ask| format!(" {ask}")).unwrap_or_default();
            match decision {
                Decision::Allow => format!("/approve{ask}"),
                Decision::AllowForTask => format!("/approve{ask} task"),
                Decision::Deny => format!("/deny{ask}"),
            }
        }
        Command::Answer { .. } => ANSWER.into(),
        Command::Stop { .. } => "/stop".into(),
        Command::ForceStop { .. } => "/stop --force".into(),
        Command::Continue { how: Continuation::Same, .. } => "/continue".into(),
        Command::Continue { how: Continuation::Fork, .. } => "/continue fork".into(),
        Command::Continue { how: Continuation::Blank, .. } => "/continue blank".into(),
        Command::Late { run: true, .. } => "/late run".into(),
        Command::Late { run: false, .. } => "/late discard".into(),
        Command::ResumeQueue => "/queue resume".into(),
        Command::ClearQueue => "/queue clear".into(),
        Command::SendAnyway { .. } => "/anyway".into(),
        Command::Resend { item } => format!("/resend {item}"),
        Command::Goal { action: GoalAction::Pause } => "/goal pause".into(),
        Command::Goal { action: GoalAction::Resume } => "/goal resume".into(),
        Command::Goal { action: GoalAction::Clear } => "/goal clear".into(),
        Command::New(NewTask { folder: Folder::Dir(path), title: None, agent: None }) => {
            format!("/new --dir \"{path}\"")
        }
        Command::Switch { target: Some(target), agent: None } => format!("/switch {target}"),
        Command::Switch { target: Some(target), agent: Some(agent) } => format!("/switch {target} --agent {agent}"),
        Command::Fork { title: None } => format!("/fork {task}"),
        Command::Sessions { words, page } => format!("/sessions --page {page} {}", words.join(" ")),
        Command::Turns { page } => format!("/turns --page {page}"),
        Command::Reset { turn } => format!("/reset {turn}"),
        Command::Dir { path: Some(path), page: 1 } => format!("/dir {path}"),
        Command::Dir { path: Some(path), page } => format!("/dir {path} --page {page}"),
        Command::File { path, confirmed } => format!("/file {path}{}", if *confirmed { " --yes" } else { "" }),
        Command::OnShell { shell: Some(shell), action } => super::shell::typed_form(*shell, action),
        Command::Dismiss { confirmed: true } => "/dismiss --yes".into(),
        Command::Release { step: ReleaseStep::IfIdle } => "/release idle".into(),
        Command::Release { step: ReleaseStep::Now } => "/release now".into(),
        Command::AutoByDefault => "/permissions auto --default".into(),
        Command::Set { setting, value } => format!("/{} {}", setting.name(), value.as_deref().unwrap_or_default()),
        _ => return None,
    };
    Some(typed.trim_end().to_owned())
}
