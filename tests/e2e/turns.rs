//! A turn's state stays true: steering, queueing, stopping, failing, and agents that misbehave.

use std::fs;
use std::path::Path;

use agentbot_testkit::scripted::{Reopening, Wire};
use agentbot_testkit::{Gate, Launch, RealAgent, Scripted, Step, wait_until};

use crate::scene::{Scene, WIRES, answer, card, failure, replies};
use crate::setup;

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_second_message_steers_codex() {
    let scene = Scene::real(RealAgent::Codex);
    let (chat, model, gate) = (&scene.chat, &scene.agent, Gate::new());
    model.on("fix the build", [Step::answer("Breaking").pausing_at(&gate), Step::answer("Fixed, with the API kept.")]);

    let first = chat.say("fix the build");
    gate.wait_reached();
    let second = chat.say("keep the API");

    assert_eq!(answer(chat, &first), "Fixed, with the API kept.");
    second.wait_reactions(&["DONE"]);
    assert!(card(chat, &first, "Done").text().contains("💬 keep the API"));
    assert_eq!(chat.sent().len(), 2);
    assert_eq!(model.requests().pop().unwrap().prompts, ["fix the build", "keep the API"]);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_second_message_is_queued_for_opencode() {
    let scene = Scene::real(RealAgent::Opencode);
    let (chat, model, gate) = (&scene.chat, &scene.agent, Gate::new());
    model.on("fix the build", [Step::answer("Fixed.").after(&gate)]);

    let first = chat.say("fix the build");
    gate.wait_reached();
    let second = chat.say("now test it");
    chat.wait_text("Queued as number 1.");
    gate.open();

    assert_eq!([answer(chat, &first), answer(chat, &second)], ["Fixed.", "echo: now test it"]);
    assert_eq!(model.requests().pop().unwrap().prompts, ["fix the build", "now test it"]);
}

#[test]
fn messages_for_an_agent_that_cannot_steer_run_in_order() {
    let scene = Scene::scripted(Wire::Acp);
    let first = scene.begin(&scene.chat, "one", "go");
    let prompts = [first, scene.chat.say("two"), scene.chat.say("three")];
    scene.chat.wait_text("Queued as number 2.");
    assert_eq!(scene.agent.prompts(), ["one"]);

    scene.agent.release("go");
    assert_eq!(prompts.map(|prompt| answer(&scene.chat, &prompt)), ["echo: one", "echo: two", "echo: three"]);
    assert_eq!(scene.agent.prompts(), ["one", "two", "three"]);
}

#[test]
fn a_steer_shares_the_card_and_the_answer_of_its_turn() {
    let scene = Scene::scripted(Wire::AppServer);
    let first = scene.begin(&scene.chat, "one", "go");
    let second = scene.chat.say("two");
    scene.chat.wait_text("💬 two");

    scene.agent.release("go");
    assert_eq!(answer(&scene.chat, &first), "echo: one | steered: two");
    second.wait_reactions(&["DONE"]);
    assert_eq!((scene.agent.prompts(), scene.chat.sent().len()), (vec!["one".into()], 2));
}

#[test]
fn a_refused_steer_runs_once_as_the_next_turn() {
    let scene = Scene::scripted(Wire::AppServer);
    let first = scene.begin(&scene.chat, "one [[no-steer]]", "go");
    let second = scene.chat.say("two");
    scene.chat.wait_text("Queued as number 1.");
    assert_eq!(scene.agent.prompts(), ["one"]);

    scene.agent.release("go");
    assert_eq!([answer(&scene.chat, &first), answer(&scene.chat, &second)], ["echo: one", "echo: two"]);
    assert_eq!(scene.agent.prompts(), ["one", "two"]);
    assert_eq!(scene.agent.requests("turn/steer").len(), 1);
}

#[test]
fn stop_ends_a_hung_turn_and_the_next_prompt_runs() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let hung = scene.begin(&scene.chat, "hang", "never");
        assert_eq!(scene.state(), "running");

        scene.chat.say("/stop");
        assert_eq!(scene.ask("next"), "echo: next");

        hung.wait_reactions(&["CrossMark"]);
        assert_eq!(hung.reaction_history(), ["OnIt", "CrossMark"]);
        assert!(card(&scene.chat, &hung, "Stopped").buttons().is_empty());
        assert_eq!((scene.state(), scene.reply_to("/stop")), ("ready".into(), "Nothing is running.".into()));
        assert_eq!(scene.agent.pids().len(), 1);
    }
}

#[test]
fn stop_holds_the_queue_until_it_is_resumed_or_cleared() {
    let scene = Scene::scripted(Wire::AppServer);
    let chat = &scene.chat;
    let stop_with_queued = |gate: &str, queued: &str| {
        let running = scene.begin(chat, "build", gate);
        let queued = chat.say(&format!("/queue {queued}"));
        wait_until("the prompt to be queued", || !replies(chat, &queued).is_empty());
        card(chat, &running, "Working").click("Stop");
        running.wait_reactions(&["CrossMark"]);
        card(chat, &running, "Queue");
        assert_eq!(scene.state(), "waiting for you");
        queued
    };

    let deploy = stop_with_queued("first", "deploy");
    assert_eq!(scene.agent.prompts(), ["build"]);
    chat.wait_button("Resume").click("Resume");
    assert_eq!(answer(chat, &deploy), "echo: deploy");

    let publish = stop_with_queued("second", "publish");
    chat.wait_button("Clear").click("Clear");
    publish.wait_reactions(&["CrossMark"]);
    assert_eq!(scene.ask("last"), "echo: last");
    assert_eq!(scene.agent.prompts(), ["build", "deploy", "build", "last"]);
}

fn stop_ends_the_command_and_holds_the_queue(agent: RealAgent) {
    let scene = Scene::real(agent);
    let (chat, model) = (&scene.chat, &scene.agent);
    model.on("keep writing", [Step::run("while :; do echo line >> lines.txt; sleep 0.1; done")]);
    let writing = chat.say("keep writing");
    let writers = || {
        let processes = scene.bot.processes().into_iter();
        processes.filter(|process| process.args.concat().contains("lines.txt")).count()
    };
    wait_until("the command to write", || scene.bot.project().join("lines.txt").exists());
    chat.wait_text("⏳");
    let deploy = chat.say("/queue deploy");
    chat.wait_text("Queued as number 1.");
    assert_ne!(writers(), 0);

    chat.say("/stop");
    let stopped = card(chat, &writing, "Stopped").text();
    assert_eq!(writers(), 0);
    assert!(!stopped.contains('⏳'), "{stopped}");
    let held = chat.wait_button("Resume");
    assert_eq!(model.times_prompted("deploy"), 0);

    held.click("Resume");
    assert_eq!(answer(chat, &deploy), "echo: deploy");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn stop_ends_a_command_of_codex() {
    stop_ends_the_command_and_holds_the_queue(RealAgent::Codex);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn stop_ends_a_command_of_opencode() {
    stop_ends_the_command_and_holds_the_queue(RealAgent::Opencode);
}

#[test]
fn an_ignored_interrupt_is_stopping_until_the_process_is_ended() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let deaf = scene.chat.say("write [[deaf lines]]");
        wait_until("the agent to write", || scene.agent.file("lines").exists());
        let pid = scene.bot.agent_pid("scripted");

        scene.chat.say("/stop");
        card(&scene.chat, &deaf, "Stopping");
        assert_eq!((scene.state(), deaf.reactions()), ("stopping".into(), vec!["OnIt".into()]));

        scene.skip_to(10);
        card(&scene.chat, &deaf, "Stopped");
        assert!(scene.bot.processes().iter().all(|process| process.pid != pid));
        assert_eq!(scene.ask("next"), "echo: next");
        assert_eq!(scene.agent.prompts(), ["write", "next"]);
    }
}

#[test]
fn an_answer_whose_turn_never_completes_is_delivered() {
    let scene = Scene::scripted(Wire::AppServer);
    assert_eq!(scene.ask("build [[no-end]]"), "echo: build");
    assert_eq!(scene.agent.requests("thread/read").len(), 1);
    assert_eq!(scene.ask("next"), "echo: next");
    assert_eq!(scene.agent.prompts(), ["build", "next"]);
}

#[test]
fn a_silent_turn_is_left_to_run() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let build = scene.begin(&scene.chat, "build [[say Building.]]", "built");
        scene.skip_to(40 * 60);
        scene.agent.release("built");

        assert!(answer(&scene.chat, &build).ends_with("echo: build"));
        assert_eq!((scene.agent.prompts(), scene.agent.pids().len()), (vec!["build".into()], 1));
    }
}

#[test]
fn a_child_thread_does_not_end_its_parents_turn() {
    let scene = Scene::scripted(Wire::AppServer);
    let parent = scene.begin(&scene.chat, "delegate [[child]] [[say The child is back.]]", "go");
    scene.chat.wait_text("The child is back.");
    assert_eq!(scene.state(), "running");

    scene.agent.release("go");
    assert_eq!(answer(&scene.chat, &parent), "echo: delegate");
    assert_eq!(replies(&scene.chat, &parent), [card(&scene.chat, &parent, "Done"), scene.chat.wait_text("echo")]);
    assert_eq!(scene.chat.showing("the child's answer"), []);
}

#[test]
fn an_invented_request_is_refused_at_once() {
    for wire in WIRES {
        assert_eq!(Scene::scripted(wire).ask("try [[request item/invented]]"), "echo: try | refused: -32601");
    }
}

#[test]
fn a_failed_turn_says_why_and_can_be_retried() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let prompt = scene.chat.say("build [[flaky 1 The moon is wrong.]]");
        let told = failure(&scene.chat, &prompt);
        assert_eq!(told.text(), "The turn failed\nThe moon is wrong.");
        card(&scene.chat, &prompt, "Failed");
        assert_eq!((scene.state(), scene.agent.prompts()), ("failed".into(), vec!["build".into()]));

        told.click("Retry");
        assert!(answer(&scene.chat, &prompt).ends_with("build"));
        assert_eq!(prompt.reaction_history(), ["OnIt", "ERROR", "OnIt", "DONE"]);
    }
}

#[test]
fn a_missing_program_is_named_and_works_once_installed() {
    let (setup, agent) = (setup(), Scripted::acp());
    let program = setup.home().join("not-installed");
    let launch = Launch { program: program.clone(), ..agent.launch() };
    let scene = Scene::start(setup.agent("scripted", launch), agent);

    let prompt = scene.chat.say("hello");
    let told = failure(&scene.chat, &prompt);
    assert!(told.text().contains(&format!("`{}` was not found", program.display())), "{told:?}");
    assert!(told.text().contains("agents.scripted.command"), "{told:?}");

    std::os::unix::fs::symlink("/bin/sh", program).unwrap();
    told.click("Retry");
    assert_eq!(answer(&scene.chat, &prompt), "echo: hello");
}

#[test]
fn an_agent_that_exits_at_its_start_is_quoted() {
    let script = "echo 'unknown option --acp' >&2; exit 2";
    let launch = Launch { program: "/bin/sh".into(), args: vec!["-c".into(), script.into()], env: Vec::new() };
    let scene = Scene::start(setup().agent("broken", launch), ());

    let told = failure(&scene.chat, &scene.chat.say("hello"));
    assert_eq!(told.text(), "The turn failed\nThe agent exited with code 2.\nunknown option --acp");
}

#[test]
fn an_old_codex_is_refused_and_works_once_updated() {
    let scene = Scene::scripted(Wire::AppServer);
    scene.agent.set(|options| options.version = "0.153.3".into());
    let prompt = scene.chat.say("hello");
    let told = failure(&scene.chat, &prompt);
    assert!(told.text().contains("Codex 0.153.3 is too old; agentbot needs 0.153.4 or later."), "{told:?}");
    assert_eq!(scene.agent.received().len(), 1);

    scene.agent.set(|options| options.version = "0.153.4".into());
    told.click("Retry");
    assert_eq!(answer(&scene.chat, &prompt), "echo: hello");
}

const HUGE: usize = 130 << 20;

/// Asserts that no process of the product has ever held, and no folder now holds, a large part of [`HUGE`].
#[track_caller]
fn assert_bounded(scene: &Scene<Scripted>) {
    for process in scene.bot.processes() {
        let status = fs::read_to_string(format!("/proc/{}/status", process.pid)).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        let kilobytes: usize = peak.trim_end_matches("kB").trim().parse().unwrap();
        assert!(kilobytes << 10 < HUGE * 2 / 3, "{process:?} held {kilobytes} kB");
    }
    assert!(bytes_under(&scene.bot.profile()) < HUGE as u64 / 8);
}

fn bytes_under(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_under(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

#[test]
fn a_huge_reply_fails_only_its_own_request() {
    let scene = Scene::scripted(Wire::AppServer);
    scene.ask("one");
    scene.bot.kill(scene.bot.agent_pid("scripted"));
    scene.wait_agents_gone();
    let group = scene.feishu.new_group();
    let other = scene.begin(&group, "other", "go");
    let worker = scene.bot.worker_pid();

    scene.agent.set(|options| options.reopening = Reopening::Huge(HUGE));
    let told = failure(&scene.chat, &scene.chat.say("two"));
    assert!(told.text().contains("The agent's reply is too large to read."), "{told:?}");
    assert_eq!(scene.agent.requests("thread/resume")[0].params["excludeTurns"], true);

    scene.agent.release("go");
    assert_eq!(answer(&group, &other), "echo: other");
    assert_eq!((scene.bot.worker_pid(), scene.agent.pids().len()), (worker, 2));
    assert_bounded(&scene);
}

#[test]
fn a_huge_line_and_a_flood_of_stderr_leave_the_turn_running() {
    let scene = Scene::scripted(Wire::Acp);
    let prompt = scene.chat.say(&format!("print [[huge {HUGE}]] [[flood {HUGE}]]"));

    assert_eq!(answer(&scene.chat, &prompt), "echo: print");
    assert!(!card(&scene.chat, &prompt, "Done").text().contains('⏳'));
    assert_eq!(scene.agent.pids().len(), 1);
    assert_bounded(&scene);
}
