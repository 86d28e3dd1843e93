//! A conversation comes back as it was, or the user is told that it did not.

use agentbot_testkit::scripted::{Reopening, Wire};
use agentbot_testkit::{Peer, RealAgent, Scripted, Step};
use serde_json::json;

use crate::scene::{Scene, WIRES, answer, failure};

/// Has a first turn, and ends the agent's process, so that the next turn must reopen the conversation.
fn with_history(scene: Scene<Scripted>) -> Scene<Scripted> {
    scene.ask("one");
    scene.bot.kill(scene.bot.agent_pid("scripted"));
    scene.wait_agents_gone();
    scene
}

#[test]
fn a_conversation_that_another_client_writes_to_can_be_retried() {
    let scene = with_history(Scene::scripted(Wire::AppServer));
    scene.agent.set(|options| options.reopening = Reopening::Busy);
    let prompt = scene.chat.say("two");
    let told = failure(&scene.chat, &prompt);
    assert!(told.text().contains("Another program has this conversation open."), "{told:?}");
    assert_eq!(told.buttons(), ["Retry", "Fork"]);

    scene.agent.set(|options| options.reopening = Reopening::Works);
    told.click("Retry");
    assert_eq!(answer(&scene.chat, &prompt), "echo: two");
    assert_eq!(scene.sessions()[0], scene.sessions()[1]);
}

#[test]
fn a_task_goes_on_in_its_fork() {
    let scene = with_history(Scene::scripted(Wire::AppServer));
    scene.agent.set(|options| options.reopening = Reopening::Busy);
    let prompt = scene.chat.say("two");
    failure(&scene.chat, &prompt);
    scene.chat.say("/continue fork");

    assert_eq!([answer(&scene.chat, &prompt), scene.ask("three")], ["echo: two", "echo: three"]);
    let (sessions, forks) = (scene.sessions(), scene.agent.requests("thread/fork"));
    assert_eq!(forks.iter().map(|fork| fork.session()).collect::<Vec<_>>(), [&sessions[0]]);
    assert!(sessions[0] != sessions[1] && sessions[1] == sessions[2], "{sessions:?}");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_thread_that_another_codex_writes_to_can_be_forked() {
    let scene = Scene::real(RealAgent::Codex);
    scene.ask("one");
    let thread = scene.bot.json(&["task", "status", "1"])["remoteSessionId"].clone();
    scene.bot.kill(scene.bot.agent_pid("codex"));
    scene.wait_agents_gone();
    let launch = RealAgent::Codex.prepare(scene.bot.home(), &scene.agent.url());
    let mut desktop = Peer::spawn(launch.command(scene.bot.home()));
    desktop.call("initialize", json!({"clientInfo": {"name": "desktop", "version": "1"}}));
    assert_eq!(desktop.call("thread/resume", json!({"threadId": thread}))["result"]["thread"]["id"], thread);

    let prompt = scene.chat.say("two");
    failure(&scene.chat, &prompt).click("Fork");

    assert_eq!(answer(&scene.chat, &prompt), "echo: two");
    assert_eq!(scene.ask("three"), "echo: three");
    assert_eq!(scene.agent.requests().pop().unwrap().prompts, ["one", "two", "three"]);
}

#[test]
fn a_failed_resume_never_starts_a_blank_conversation_unasked() {
    for wire in WIRES {
        let scene = with_history(Scene::scripted(wire));
        scene.agent.set(|options| options.reopening = Reopening::Lost);
        let told = failure(&scene.chat, &scene.chat.say("two"));
        assert!(told.text().ends_with("The agent could not bring the conversation back. Your prompt is kept."));
        assert_eq!(told.buttons(), ["Retry", "Start without history"]);

        scene.agent.set(|options| options.reopening = Reopening::Works);
        assert_eq!(scene.ask("three"), "echo: three");
        assert_eq!(scene.agent.prompts(), ["one", "three"]);
        assert_eq!(scene.sessions()[0], scene.sessions()[1]);
    }
}

#[test]
fn an_agent_that_cannot_resume_starts_blank_at_a_click() {
    let scene = with_history(Scene::scripted(Wire::Acp));
    scene.agent.set(|options| (options.load, options.resume) = (false, false));
    let prompt = scene.chat.say("two");
    let told = failure(&scene.chat, &prompt);
    assert!(told.text().contains("This agent cannot reopen an earlier conversation."), "{told:?}");
    assert_eq!(scene.agent.prompts(), ["one"]);

    told.click("Start without history");
    assert_eq!(answer(&scene.chat, &prompt), "echo: two");
    assert_ne!(scene.sessions()[0], scene.sessions()[1]);
}

#[test]
fn a_crashed_turn_whose_conversation_is_lost_says_so() {
    let scene = Scene::scripted(Wire::Acp);
    scene.agent.set(|options| options.reopening = Reopening::Lost);
    let told = failure(&scene.chat, &scene.chat.say("build [[tools 1 1]] [[crash]]"));
    assert_eq!(told.buttons(), ["Retry", "Start without history"]);
    assert_eq!(scene.agent.prompts(), ["build"]);
}

#[test]
fn a_user_who_returns_after_two_hours_is_in_the_same_conversation() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        scene.ask("one");
        scene.skip_to(2 * 3600);
        scene.wait_agents_gone();
        // With the clock ahead, a message would seem to be two hours old.
        scene.skip_to(0);

        assert_eq!(scene.ask("two"), "echo: two");
        assert_eq!(scene.sessions()[0], scene.sessions()[1]);
    }
}

#[test]
fn a_resumed_task_restates_its_settings() {
    let yaml = "agents: {scripted: {defaults: {permissionMode: readonly, model: small}}}";
    let scene = Scene::scripted_with(Wire::AppServer, yaml);
    scene.ask("one");
    scene.bot.stop();
    scene.bot.configure("agents: {scripted: {defaults: {permissionMode: auto, model: large}}}");
    scene.bot.start();
    scene.ask("two");

    let (thread, cwd) = (&scene.sessions()[0], scene.bot.project());
    let mut resume = scene.agent.requests("thread/resume").remove(0).params;
    let config = resume.as_object_mut().unwrap().remove("config").unwrap();
    assert!(config["shell_environment_policy.set.AGENT_BOT_SPOOL"].is_string(), "{config}");
    assert_eq!(
        resume,
        json!({"threadId": thread, "excludeTurns": true, "cwd": cwd, "model": "small", "sandbox": "read-only",
            "approvalPolicy": "never", "approvalsReviewer": "user"})
    );
    assert_eq!(
        scene.agent.turns()[1].params,
        json!({"threadId": thread, "input": [{"type": "text", "text": "two"}], "cwd": cwd, "model": "small",
            "sandboxPolicy": {"type": "readOnly"}, "approvalPolicy": "never", "approvalsReviewer": "user"})
    );
}

#[test]
fn the_history_that_a_load_replays_is_not_posted() {
    let scene = with_history(Scene::scripted(Wire::Acp));
    scene.agent.set(|options| options.resume = false);

    assert_eq!(scene.ask("two"), "echo: two");
    assert_eq!(scene.agent.requests("session/load").len(), 1);
    let versions: Vec<_> = scene.chat.sent().iter().flat_map(|sent| sent.versions()).collect();
    assert!(versions.iter().all(|version| !version.text.contains("replayed")));
}

#[test]
fn a_rejected_login_gets_one_new_process_and_then_an_explanation() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        assert_eq!(scene.ask("one [[flaky 1 401 Unauthorized]] [[answer Logged in.]]"), "Logged in.");

        let told = failure(&scene.chat, &scene.chat.say("two [[fail 401 Unauthorized]]"));
        assert!(told.text().contains("Log in to scripted on the computer"), "{told:?}");
        let (pids, turns) = (scene.agent.pids(), scene.agent.turns());
        assert_eq!(turns.iter().map(|turn| turn.pid).collect::<Vec<_>>(), [pids[0], pids[1], pids[1], pids[2]]);
    }
}

#[test]
fn a_rejected_login_does_not_interrupt_another_turn_and_works_afterwards() {
    let scene = Scene::scripted(Wire::AppServer);
    let group = scene.feishu.new_group();
    let other = scene.begin(&group, "other", "go");
    let prompt = scene.chat.say("one [[fail 401 Unauthorized]]");
    failure(&scene.chat, &prompt);

    scene.agent.release("go");
    assert_eq!(answer(&group, &other), "echo: other");
    assert_eq!(scene.ask("two"), "echo: two");
    let turns = scene.agent.turns();
    assert_ne!(turns[0].pid, turns.last().unwrap().pid);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_usage_limit_shows_its_reset_and_needs_no_restart() {
    let scene = Scene::real(RealAgent::Codex);
    let mid_june_2099 = 4_085_208_000;
    scene.agent.on("build it", [Step::usage_limit(mid_june_2099), Step::answer("Built.")]);
    let prompt = scene.chat.say("build it");
    let told = failure(&scene.chat, &prompt);
    assert!(told.text().contains("2099") && told.text().contains("A usage limit is reached."), "{told:?}");
    assert_eq!(scene.agent.requests().len(), 1);
    let pid = scene.bot.agent_pid("codex");

    told.click("Retry");
    assert_eq!(answer(&scene.chat, &prompt), "Built.");
    assert_eq!(scene.bot.agent_pid("codex"), pid);
}
