//! A turn whose agent crashes, whose computer reboots or whose model fails.

use std::fs;

use agentbot_testkit::feishu::{Message, OWNER};
use agentbot_testkit::scripted::Wire;
use agentbot_testkit::{Gate, RealAgent, Scripted, Step, wait_until};

use crate::scene::{Scene, WIRES, answer, card, continuation, failure, replies};

const CONTINUES: &str = "The turn continues in the agent's own conversation.";

fn a_killed_agent_goes_on_with_its_history(agent: RealAgent) {
    let scene = Scene::real(agent);
    let (chat, model, gate) = (&scene.chat, &scene.agent, Gate::new());
    let steps = [Step::run("echo step >> steps.txt"), Step::answer("Lost.").after(&gate), Step::answer("Built.")];
    model.on("build it", steps);
    scene.ask("remember the walrus");
    let prompt = chat.say("build it");
    gate.wait_reached();

    scene.bot.kill(scene.bot.agent_pid(agent.name()));

    assert_eq!(answer(chat, &prompt), "Built.");
    assert!(card(chat, &prompt, "Done").text().contains(CONTINUES));
    assert_eq!(replies(chat, &prompt).len(), 2);
    let seen = model.requests().pop().unwrap().prompts;
    assert_eq!((seen[0].as_str(), seen.last().unwrap()), ("remember the walrus", &continuation("build it")));
    assert_eq!(fs::read_to_string(scene.bot.project().join("steps.txt")).unwrap(), "step\n");
    assert_eq!(scene.ask("thanks"), "echo: thanks");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_killed_codex_goes_on_with_its_history() {
    a_killed_agent_goes_on_with_its_history(RealAgent::Codex);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_killed_opencode_goes_on_with_its_history() {
    a_killed_agent_goes_on_with_its_history(RealAgent::Opencode);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_killed_claude_goes_on_with_its_history() {
    a_killed_agent_goes_on_with_its_history(RealAgent::Claude);
}

#[test]
fn a_crashed_turn_is_continued_in_its_conversation_and_on_its_card() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let prompt = scene.chat.say("build [[tools 1 1]] [[crash]] [[answer Built.]]");

        assert_eq!(answer(&scene.chat, &prompt), "Built.");
        let shown = card(&scene.chat, &prompt, "Done").text();
        assert!(shown.contains(&format!("The agent exited with code 3. {CONTINUES}")), "{shown}");
        assert_eq!(scene.chat.sent().len(), 2);
        assert_eq!(scene.agent.prompts(), ["build".into(), continuation("build")]);
        assert_eq!(scene.sessions()[0], scene.sessions()[1]);
    }
}

#[test]
fn a_turn_is_continued_at_most_twice() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let prompt = scene.chat.say("build [[crash-always]]");

        let why = "The turn failed\nThe agent exited with code 3. The turn was already continued 2 times.";
        assert_eq!(failure(&scene.chat, &prompt).text(), why);
        assert_eq!(scene.ask("next"), "echo: next");
        assert_eq!(
            scene.agent.prompts(),
            ["build".into(), continuation("build"), continuation("build"), "next".into()]
        );
    }
}

#[test]
fn a_message_that_follows_a_kill_reaches_the_resumed_conversation() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let first = scene.begin(&scene.chat, "build", "go");
        scene.bot.kill(scene.bot.agent_pid("scripted"));
        let second = scene.chat.say("and test");
        second.wait_reactions(&["OnIt"]);
        scene.agent.release("go");

        first.wait_reactions(&["DONE"]);
        second.wait_reactions(&["DONE"]);
        // It joins the continued turn or follows it, depending on when the death is noticed.
        let answers = scene.chat.texts().into_iter().filter(|text| text.starts_with("echo: "));
        assert_eq!(answers.collect::<String>().matches("and test").count(), 1);
        assert!(scene.sessions().iter().all(|session| *session == scene.sessions()[0]));
    }
}

#[test]
fn an_approval_dies_with_its_agent_and_is_asked_again() {
    let scene = Scene::scripted(Wire::AppServer);
    let prompt = scene.chat.say("clean [[ask rm old]] [[answer Cleaned.]]");
    let first = scene.chat.wait_button("Allow");

    scene.bot.kill(scene.bot.agent_pid("scripted"));
    first.wait_text("No longer needed");
    scene.chat.wait_button("Allow").click("Allow");

    assert_eq!(answer(&scene.chat, &prompt), "Cleaned. | allowed: rm old");
}

/// Cuts the power under a running turn, and starts again that many seconds later.
fn reboot_during_a_turn(scene: &Scene<Scripted>, seconds: i64) -> Message {
    let prompt = scene.begin(&scene.chat, "build [[think Planning.]] [[answer Built.]]", "go");
    scene.chat.wait_text("Planning.");
    reboot(scene, seconds);
    scene.agent.release("go");
    prompt
}

fn reboot<A>(scene: &Scene<A>, seconds: i64) {
    scene.bot.kill_all();
    scene.bot.set_clock(seconds);
    scene.bot.start();
}

#[test]
fn a_turn_is_continued_soon_after_a_reboot() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let prompt = reboot_during_a_turn(&scene, 4 * 60);

        assert_eq!(answer(&scene.chat, &prompt), "Built.");
        assert!(card(&scene.chat, &prompt, "Done").text().contains(&format!("perhaps after a reboot. {CONTINUES}")));
        assert_eq!(scene.agent.prompts(), ["build".into(), continuation("build")]);
        assert_eq!(scene.sessions()[0], scene.sessions()[1]);
    }
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn codex_goes_on_after_a_reboot() {
    let scene = Scene::real(RealAgent::Codex);
    let gate = Gate::new();
    scene.agent.on("build it", [Step::run("echo begun"), Step::answer("Lost.").after(&gate), Step::answer("Built.")]);
    let prompt = scene.chat.say("build it");
    gate.wait_reached();

    reboot(&scene, 0);

    assert_eq!(answer(&scene.chat, &prompt), "Built.");
    assert_eq!(scene.agent.requests().pop().unwrap().prompts, ["build it".into(), continuation("build it")]);
}

#[test]
fn work_that_was_cut_off_long_ago_waits_for_a_click() {
    let scene = Scene::scripted(Wire::AppServer);
    let prompt = reboot_during_a_turn(&scene, 6 * 60);
    card(&scene.chat, &prompt, "Cut off");
    let offer = scene.chat.wait_button("Continue");
    scene.skip_to(0);
    assert_eq!((scene.state(), scene.agent.prompts()), ("waiting for you".into(), vec!["build".into()]));

    let button = offer.button("Continue");
    offer.click("Continue");
    assert_eq!(answer(&scene.chat, &prompt), "Built.");
    offer.press(&button, OWNER).unwrap();

    assert_eq!(scene.ask("next"), "echo: next");
    assert_eq!(scene.agent.prompts(), ["build".into(), continuation("build"), "next".into()]);
}

#[test]
fn a_new_prompt_takes_the_place_of_work_that_was_cut_off() {
    let scene = Scene::scripted(Wire::Acp);
    let old = reboot_during_a_turn(&scene, 6 * 60);
    scene.chat.wait_button("Continue");
    scene.skip_to(0);

    assert_eq!(scene.ask("next"), "echo: next");
    old.wait_reactions(&["CrossMark"]);
    assert_eq!(scene.agent.prompts(), ["build", "next"]);
    assert_eq!(scene.sessions()[0], scene.sessions()[1]);
}

#[test]
fn a_stopped_turn_is_never_continued() {
    let crash = |scene: &Scene<Scripted>| scene.bot.kill(scene.bot.agent_pid("scripted"));
    for end in [crash, |scene: &Scene<Scripted>| reboot(scene, 0)] {
        let scene = Scene::scripted(Wire::AppServer);
        let prompt = scene.chat.say("write [[deaf lines]]");
        wait_until("the agent to write", || scene.agent.file("lines").exists());
        scene.chat.say("/stop");
        card(&scene.chat, &prompt, "Stopping");

        end(&scene);

        prompt.wait_reactions(&["CrossMark"]);
        assert_eq!(scene.ask("next"), "echo: next");
        assert_eq!(scene.agent.prompts(), ["write", "next"]);
    }
}

#[test]
fn ending_a_shared_process_needs_a_click_and_continues_the_other_turns() {
    let scene = Scene::scripted(Wire::AppServer);
    let group = scene.feishu.new_group();
    let other = scene.begin(&group, "write the report [[answer Written.]]", "go");
    let deaf = scene.chat.say("loop [[deaf lines]]");
    wait_until("the agent to write", || scene.agent.file("lines").exists());
    let pid = scene.bot.agent_pid("scripted");

    scene.chat.say("/stop");
    let question = scene.chat.wait_button("End the process");
    assert!(question.text().contains("write the report"), "{question:?}");
    assert_eq!((scene.state(), scene.bot.agent_pid("scripted")), ("stopping".into(), pid));

    question.click("End the process");
    deaf.wait_reactions(&["CrossMark"]);
    scene.agent.release("go");
    assert_eq!(answer(&group, &other), "Written.");
    assert!(card(&group, &other, "Done").text().contains(&format!("agentbot ended the agent's process. {CONTINUES}")));
    assert_eq!(scene.agent.prompts(), ["write the report".into(), "loop".into(), continuation("write the report")]);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn codex_is_retried_without_repeating_the_prompt() {
    let scene = Scene::real(RealAgent::Codex);
    scene.agent.on("build it", [Step::fail(503, "Try later."), Step::answer("Built.")]);
    let prompt = scene.chat.say("build it");

    assert_eq!(answer(&scene.chat, &prompt), "Built.");
    assert!(card(&scene.chat, &prompt, "Done").text().contains("(1 of 3)"));
    assert_eq!(scene.chat.sent().len(), 2);
    assert_eq!(scene.agent.requests().pop().unwrap().prompts, ["build it"]);
}

#[test]
fn a_temporary_failure_is_retried_three_times_on_one_card() {
    let scene = Scene::scripted(Wire::Acp);
    let prompt = scene.chat.say("build [[fail The model is overloaded.]]");
    scene.chat.wait_text("Trying again in 2s (1 of 3).");
    scene.chat.wait_text("Trying again in 6s (2 of 3).");
    scene.skip_to(6);
    scene.chat.wait_text("Trying again in 20s (3 of 3).");
    assert_eq!(scene.agent.prompts().len(), 3);
    scene.skip_to(26);

    let why =
        "The turn failed\nThe model is overloaded.\nThe model's service stayed unavailable. Retry when it is back.";
    assert_eq!(failure(&scene.chat, &prompt).text(), why);
    assert_eq!((scene.agent.prompts().len(), scene.chat.sent().len()), (4, 2));
}

#[test]
fn stop_ends_the_wait_for_a_retry() {
    let scene = Scene::scripted(Wire::AppServer);
    let prompt = scene.chat.say("build [[fail The model is overloaded.]]");
    card(&scene.chat, &prompt, "Retrying").click("Stop");
    prompt.wait_reactions(&["CrossMark"]);
    let attempts = scene.agent.prompts().len();

    scene.skip_to(60);
    assert_eq!(scene.ask("next"), "echo: next");
    assert_eq!(scene.agent.prompts().len(), attempts + 1);
}

#[test]
fn a_permanent_failure_is_explained_and_not_retried() {
    let scene = Scene::scripted(Wire::Acp);
    let told = failure(&scene.chat, &scene.chat.say("build [[fail The prompt is too long.]]"));
    let hint = "The conversation no longer fits the model. Start another with /new.";
    assert_eq!(told.text(), format!("The turn failed\nThe prompt is too long.\n{hint}"));
    assert_eq!(scene.agent.prompts(), ["build"]);
}
