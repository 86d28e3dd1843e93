use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::command::{Continuation, Folder, GoalAction, NewTask, Queued, ReleaseStep, Restart, Setting};
use crate::{AskId, Decision, OutboxId};

fn reading(text: &str) -> Result<Reading, Failure> {
    read(text, &|word| ["mod", "status", "review"].contains(&word))
}

#[track_caller]
fn check(text: &str, invocation: impl Into<Invocation>) {
    assert_eq!(reading(text), Ok(Reading::Command(invocation.into())), "{text}");
}

fn new(title: &str, folder: Folder) -> Command {
    Command::New(NewTask { title: Some(title.into()), folder, agent: None })
}

#[test]
fn what_is_no_command_reaches_the_agent_unchanged() {
    for text in ["/usr/bin/python3 is broken", "!!! still broken", "  indented\n", "/", "// note", "/tmp is full"] {
        check(text, Command::say(text));
    }
}

#[test]
fn the_agents_commands_come_after_our_names_and_before_our_prefixes() {
    check("/status", Command::Status);
    check("/mod x", Command::say("/mod x"));
    check("/Review this", Command::say("/Review this"));
    check("::mod x", Command::Set { setting: Setting::Model, value: Some("x".into()) });
}

#[test]
fn names_ignore_case_and_may_be_shortened() {
    for text in ["/stop", " /STOP", "/sto", "::stop", "\\stop", "/stop it now"] {
        check(text, Command::Stop { turn: None });
    }
    for text in ["/q run  the\ntests", "/ns run  the\ntests", "/nosteer run  the\ntests"] {
        check(text, Command::Queue { text: "run  the\ntests".into() });
    }
    check("/stop #3", Command::Stop { turn: None }.on("#3"));
    check("/di", Command::Dir { path: None, page: 1 });
    check("/ng", Command::NewGroup(NewTask::default()));
    check("/fg", Command::ForkGroup { title: None });
    check("/tu", Command::Turns { page: 1 });
    check("/res", Command::Restart(Restart::default()));
    check("/comp", Command::Compact);
}

#[test]
fn a_slip_or_an_ambiguous_prefix_runs_nothing() {
    assert_eq!(reading("/stpo"), Ok(Reading::Doubt(vec!["stop"])));
    assert_eq!(reading("/st"), Ok(Reading::Doubt(vec!["status", "stop", "steer"])));
}

#[test]
fn only_a_bare_word_is_an_action() {
    check("/queue clear", Command::ClearQueue);
    check("/queue cancel 2", Command::CancelQueued { which: Queued::Place(2) });
    check("/queue cancel the order", Command::Queue { text: "cancel the order".into() });
    let goal = |action| Command::Goal { action };
    let set = |objective: &str, budget| goal(GoalAction::Set { objective: objective.into(), budget });
    check("/goal clear", goal(GoalAction::Clear));
    check("/goal clear the lint warnings", set("clear the lint warnings", None));
    check("/goal budget the trip", set("budget the trip", None));
    check("/goal budget 50k", goal(GoalAction::Budget(Some(50_000))));
    check("/goal set pause —budget 1,000", set("pause", Some(1000)));
}

#[test]
fn flags_are_understood_as_a_phone_types_them() {
    let dir = |path: &str| Folder::Dir(path.into());
    check("/new don't break add --dir ~/project", new("don't break add", dir("~/project")));
    check("/new x —dir ~/project", new("x", dir("~/project")));
    check("/new --dir “~/my project” x", new("x", dir("~/my project")));
    check(r"/new x --dir=C:\w\a", new("x", dir(r"C:\w\a")));
    check("/new add a --verbose flag --nodir", new("add a --verbose flag", Folder::Projectless));
    check("/restart –force", Command::Restart(Restart { force: true, reason: None }));
    check("/file “my notes.txt”", Command::File { path: "my notes.txt".into(), confirmed: false });
}

#[test]
fn a_misused_flag_is_refused() {
    for text in ["/new x --dir", "/new x --dri ~/p", "/new --dir a --nodir", "/new --dir \"open", "/approve it"] {
        assert!(reading(text).is_err(), "{text}");
    }
}

#[test]
fn what_stands_in_for_a_button_does_the_same() {
    let (ask, path) = (Some(AskId(7)), "/my files/a".to_owned());
    let commands = [
        Command::Decide { ask, decision: Decision::Allow },
        Command::Decide { ask, decision: Decision::AllowForTask },
        Command::Decide { ask, decision: Decision::Deny },
        Command::Stop { turn: None },
        Command::ForceStop { turn: None },
        Command::Continue { turn: None, how: Continuation::Same },
        Command::Continue { turn: None, how: Continuation::Fork },
        Command::Continue { turn: None, how: Continuation::Blank },
        Command::Late { last: None, run: true },
        Command::Late { last: None, run: false },
        Command::ResumeQueue,
        Command::ClearQueue,
        Command::SendAnyway { message: None },
        Command::Resend { item: OutboxId(3) },
        Command::Goal { action: GoalAction::Resume },
        Command::New(NewTask { folder: Folder::Dir(path.clone()), ..NewTask::default() }),
        Command::Switch { target: Some("abc".into()), agent: Some("codex".into()) },
        Command::Sessions { words: vec!["a".into(), "b".into()], page: 2 },
        Command::Turns { page: 2 },
        Command::Reset { turn: "t4".into() },
        Command::Dir { path: Some(path.clone()), page: 3 },
        Command::File { path, confirmed: true },
        Command::Dismiss { confirmed: true },
        Command::Release { step: ReleaseStep::Now },
        Command::AutoByDefault,
        Command::Set { setting: Setting::Thinking, value: Some("high".into()) },
    ];
    for invocation in commands.map(Invocation::from).into_iter().chain([Command::Fork { title: None }.on(3)]) {
        let stored = serde_json::to_string(&invocation).unwrap();
        assert_eq!(serde_json::from_str::<Invocation>(&stored).unwrap(), invocation);
        check(&typed_form(&invocation).unwrap(), invocation);
    }
}

fn any_line() -> impl Strategy<Value = String> {
    let names: Vec<_> = VERBS.iter().map(|verb| verb.name).chain(["", "s", "stauts"]).collect();
    let flags = "--(dir|agent|input|cancel|force|file|nodir)?=?";
    let piece = prop_oneof![
        " ",
        " ",
        flags,
        "[—\"'“”\u{3000}\n#t@=.k-]",
        "[0-9]{1,25}",
        "(budget|cancel|edit|clear)",
        "\\PC{1,3}"
    ];
    (select(vec!["/", "／", "::", "!", "！", " /", ""]), select(names), prop::collection::vec(piece, 0..8))
        .prop_map(|(sigil, name, pieces)| format!("{sigil}{name} {}", pieces.concat()))
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_line_is_read_without_a_panic_and_plain_words_stay_whole(line in any_line()) {
        let read = reading(&line);
        if line.starts_with(char::is_alphabetic) {
            prop_assert_eq!(read, Ok(Reading::Command(Command::say(&line).into())));
        }
    }
}
