//! Turns, resets, forks and topics.

use agentbot_testkit::{Gate, Step, wait_until};

use super::*;

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_reset_goes_on_from_an_earlier_turn_and_keeps_the_later_ones() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    scene.agent.on("beta", [Step::run("echo kept > file.txt").saying("Writing."), Step::answer("Written.")]);
    let first = turn(chat, "alpha");
    scene.snapshot("progress_done", &turn(chat, "beta"));
    let identity = scene.task(1)["localSessionId"].clone();

    first.click("Reset to here");
    scene.snapshot("reset", &chat.wait_text("goes on from turn t1"));
    turn(chat, "gamma");
    assert_eq!(scene.remembered(), ["alpha", "gamma"]);
    assert!(scene.bot.project().join("file.txt").exists());
    let history = command(chat, "/turns");
    scene.snapshot("turns", &history);

    history.click("2");
    let details = chat.wait_text("Turn t2 of task #1");
    scene.snapshot("turn", &details);
    assert_eq!(scene.task(1)["lastTurnId"], "t3");
    expect(chat, "/reset t2", "goes on from turn t2");
    scene.bot.run(&["server", "restart"]).ok();
    turn(chat, "delta");
    assert_eq!(scene.remembered(), ["alpha", "beta", "delta"]);
    assert_eq!(scene.task(1)["localSessionId"], identity);
    expect(chat, "/turn 9", "has no turn “9”");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_fork_takes_the_completed_turns_and_leaves_the_running_one_alone() {
    let (scene, gate) = (Scene::codex(), Gate::new());
    let chat = &scene.chat;
    expect(chat, "/new", "New task");
    expect(chat, "/fork", "no completed turn");
    turn(chat, "alpha");
    scene.agent.on("slow", [Step::answer("Slow is finished.").after(&gate)]);
    let slow = chat.say("slow");
    wait_until("the model is asked", || scene.agent.times_prompted("slow") == 1);

    expect(chat, "/reset t1", "is running a turn");
    scene.snapshot("fork", &command(chat, "/fork"));
    turn(chat, "beta");
    assert_eq!(scene.remembered(), ["alpha", "beta"]);
    let history = command(chat, "/turns").text();
    assert!(history.contains("alpha") && !history.contains("slow"), "{history}");

    gate.open();
    slow.wait_reactions(&["DONE"]);
    assert_eq!(chat.showing("Slow is finished.").len(), 1);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_fork_is_made_once_whenever_the_worker_dies() {
    let scene = Scene::codex();
    turn(&scene.chat, "alpha");
    for (number, point) in [(2, "step-begun"), (3, "output-stored"), (4, "event-handled")] {
        scene.bot.crash_at(point);
        expect(&scene.chat, "/fork", &format!("Task #{number}, forked"));
        assert!(scene.bot.has_crashed_at(point));
    }
    assert_eq!(scene.bot.json(&["task", "list"]).as_array().unwrap().len(), 4);
    assert!(!command(&scene.chat, "/sessions").text().contains("begun elsewhere"));
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_topics_first_prompt_forks_from_the_turn_that_it_grew_from() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    turn(chat, "alpha");
    turn(chat, "beta");
    let topic = chat.wait_text("echo: alpha").topic();

    for text in ["/help", "/status", "/sessions"] {
        command(&topic, text);
    }
    expect(&topic, "/title x", "no task yet");
    assert_eq!(scene.bot.json(&["task", "list"]).as_array().unwrap().len(), 1);

    turn(&topic, "gamma");
    assert_eq!(scene.remembered(), ["alpha", "gamma"]);
    assert!(scene.task(2)["contextKey"].as_str().unwrap().contains(":thread_id:"));
    let quote = chat.draft("delta").quoting(&chat.wait_text("echo: beta")).send();
    quote.wait_reactions(&["DONE"]);
    let quoting = "delta\n\nThe user quotes this message from you or agentbot:\n> echo: beta";
    assert_eq!(scene.remembered(), ["alpha", "beta", quoting]);

    let forum = scene.feishu.new_topic_group();
    forum.say("epsilon").wait_reactions(&["DONE"]);
    assert_eq!(scene.remembered(), ["epsilon"]);
}
