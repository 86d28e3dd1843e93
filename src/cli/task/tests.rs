use agentbot_model::command::{Continuation, GoalAction, Queued, ReleaseStep, Setting};
use agentbot_model::{AskId, Decision, FailureKind};
use clap::Parser;

use super::*;
use crate::cli::{Cli, Family};
use crate::render::Typing;

fn read(caller: Caller, line: &str) -> Result<Invocation, Failure> {
    let Family::Task { verb: Some(verb) } = Cli::parse_from(shlex::split(line).unwrap()).family else {
        panic!("{line}")
    };
    let action = match verb {
        Verb::Tasks(verb) => verb.read(caller)?,
        Verb::Turns(verb) => verb.read(caller)?,
        Verb::Settings(verb) => return verb.read(caller),
        Verb::Files(verb) => return verb.read(caller),
        Verb::Groups(verb) => return verb.read(caller),
        _ => panic!("{line}"),
    };
    let (Action::Run(invocation) | Action::Wait(invocation) | Action::Watch(invocation) | Action::Chat(invocation)) =
        action;
    Ok(invocation)
}

#[track_caller]
fn check(caller: Caller, line: &str, expected: impl Into<Invocation>) {
    assert_eq!(read(caller, &format!("agentbot task {line}")), Ok(expected.into()));
}

#[test]
fn an_agents_words_are_never_read_as_a_task() {
    let title = |text: &str| Command::Title { text: text.into() };
    check(Caller::Agent, "title 2 bugs left", title("2 bugs left"));
    check(Caller::Agent, "title 2 bugs left --task 5", title("2 bugs left").on(5));
    check(Caller::Person, "title 2 bugs left", title("bugs left").on(2));
    check(Caller::Agent, "turn 2", Command::Turn { turn: "2".into() });
    check(Caller::Agent, "reset 2", Command::Reset { turn: "2".into() });
    check(Caller::Agent, "reset 2 t7", Command::Reset { turn: "t7".into() }.on(2));
    check(Caller::Agent, "status 2", Command::Status.on(2));
}

#[test]
fn prompts_and_objectives_are_verbatim() {
    let set =
        |objective: &str, budget| Command::Goal { action: GoalAction::Set { objective: objective.into(), budget } };
    check(Caller::Agent, "goal 'fix the --budget flag' --budget 50k", set("fix the --budget flag", Some(50_000)));
    check(Caller::Agent, "goal clear the lint warnings", set("clear the lint warnings", None));
    check(Caller::Agent, "goal --budget 2m", Command::Goal { action: GoalAction::Budget(Some(2_000_000)) });
    check(Caller::Agent, "queue cancel 2", Command::CancelQueued { which: Queued::Place(2) });
    check(Caller::Agent, "queue clear the cache", Command::Queue { text: "clear the cache".into() });
    check(Caller::Agent, "nosteer clear", Command::Queue { text: "clear".into() });
    check(Caller::Agent, "prompt -- --wait", Command::say("--wait"));
    let images = vec![std::env::current_dir().unwrap().join("a.png")];
    check(Caller::Agent, "prompt --image a.png look", Command::Prompt { text: "look".into(), images });
}

#[test]
fn what_cannot_be_meant_is_wrong_usage() {
    let lines =
        "stop, title 2, model 1 a b, mute 1 of, queue 1 clear --wait, goal 1 pause --budget 5, switch 1 2 --previous";
    for line in lines.split(", ") {
        let kind = read(Caller::Person, &format!("agentbot task {line}")).map_err(|failure| failure.kind);
        assert_eq!(kind, Err(FailureKind::Usage), "{line}");
    }
}

#[test]
fn what_stands_for_a_button_does_what_the_button_does() {
    let decide = |decision| Command::Decide { ask: Some(AskId(7)), decision };
    let commands = [
        vec![Command::Stop { turn: None }, Command::ForceStop { turn: None }, Command::Dismiss { confirmed: true }],
        vec![Command::ResumeQueue, Command::ClearQueue, Command::AutoByDefault, Command::Turns { page: 2 }],
        vec![Command::Reset { turn: "t7".into() }, Command::Set { setting: Setting::Model, value: Some("a b".into()) }],
        vec![
            Command::Dir { path: Some("/it's $x".into()), page: 2 },
            Command::File { path: "/a".into(), confirmed: true },
        ],
        [Decision::Allow, Decision::AllowForTask, Decision::Deny].map(decide).into(),
        [Continuation::Same, Continuation::Fork, Continuation::Blank]
            .map(|how| Command::Continue { turn: None, how })
            .into(),
        [GoalAction::Pause, GoalAction::Resume, GoalAction::Clear].map(|action| Command::Goal { action }).into(),
        [ReleaseStep::IfIdle, ReleaseStep::Now].map(|step| Command::Release { step }).into(),
    ];
    for invocation in commands.concat().into_iter().map(|command| command.on(3)) {
        let line = Typing::Shell(None).spell(&invocation).unwrap();
        for caller in [Caller::Person, Caller::Agent] {
            assert_eq!(read(caller, &line).as_ref(), Ok(&invocation), "{line}");
        }
    }
}
