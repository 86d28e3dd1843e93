//! The queue, steering and stopping.

use agentbot_testkit::feishu::STRANGER;
use agentbot_testkit::scripted::Wire;
use agentbot_testkit::{Gate, Step, wait_until};

use super::*;

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn queued_prompts_outlive_the_worker_and_can_be_cancelled_or_made_steers() {
    let (scene, gate) = (Scene::codex(), Gate::new());
    let chat = &scene.chat;
    scene.agent.on("slow", [Step::run("true").after(&gate)]);
    let slow = chat.say("slow");
    wait_until("the model is asked", || scene.agent.times_prompted("slow") == 1);
    let [one, two, three] = ["/queue one", "/nosteer two", "/q three"].map(|text| chat.say(text));
    chat.wait_text("Queued as number 3");
    scene.bot.kill_worker();

    let list = command(chat, "/queue");
    scene.snapshot("queue", &list);
    list.click("Cancel 1");
    one.wait_reactions(&["CrossMark"]);
    list.wait_text("Removed from the queue: 1.");
    expect(chat, "/queue steer 2", "Taken out of the queue");
    let steer = chat.say("/steer /new is only a word here");
    steer.wait_reactions(&["OnIt"]);
    gate.open();

    for message in [&slow, &two, &three, &steer] {
        message.wait_reactions(&["DONE"]);
    }
    assert_eq!(scene.remembered(), ["slow", "three", "/new is only a word here", "two"]);
    assert_eq!(scene.task(1)["lastTurnId"], "t2");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn stop_cancels_an_open_approval_and_holds_the_queue() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    scene.agent.on("risky", [Step::run_escalated("touch made")]);
    let risky = chat.say("risky");
    let approval = chat.wait_button("Allow");
    scene.snapshot("approval", &approval);
    let (allow, deploy) = (approval.button("Allow"), chat.say("/queue deploy"));
    chat.say("/stop");

    risky.wait_reactions(&["CrossMark"]);
    approval.wait_text("No longer needed");
    assert_eq!(approval.buttons(), Vec::<String>::new());
    let late = approval.press(&allow, agentbot_testkit::feishu::OWNER).unwrap();
    assert_eq!(late.toast.unwrap(), "This is already settled: No longer needed");
    let held = chat.wait_button("Resume");
    scene.snapshot("queue_held", &held);
    assert_eq!(scene.agent.times_prompted("deploy"), 0);

    held.click("Resume");
    deploy.wait_reactions(&["DONE"]);
    assert!(!scene.bot.project().join("made").exists());
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn an_approval_can_be_typed_and_allowed_for_the_task() {
    let scene = Scene::codex();
    let group = scene.feishu.new_group();
    let count = Step::run_escalated("echo x >> count");
    scene.agent.on("count", [count.clone(), count, Step::run_escalated("touch denied"), Step::answer("Counted.")]);
    let message = group.say("count");
    let first = group.wait_text("Or type /approve 1 or /deny 1.");
    group.draft("@_user_1 /approve 1 task").mentioning(agentbot_testkit::feishu::BOT).send();
    first.wait_text("Allowed for this task by the owner, in chat");

    let second = group.wait_text("Or type /approve 2");
    scene.bot.run(&["task", "deny", "1"]).ok();
    second.wait_text("Denied by the owner, at the terminal");
    scene.snapshot("approval_settled", &second);
    message.wait_reactions(&["DONE"]);
    assert_eq!(std::fs::read_to_string(scene.bot.project().join("count")).unwrap(), "x\nx\n");
    assert!(!scene.bot.project().join("denied").exists());
}

#[test]
fn an_old_card_does_not_clear_what_it_never_showed() {
    let scene = crate::scene::Scene::scripted(Wire::Acp);
    scene.begin(&scene.chat, "first", "go");
    scene.chat.say("/queue old");
    let card = expect(&scene.chat, "/queue", "old");
    let new = scene.chat.say("/queue new");
    scene.chat.wait_text("Queued as number 2");
    assert_eq!(card.click("Clear").toast.unwrap(), "This card is out of date. Send its command again.");
    scene.agent.release("go");
    new.wait_reactions(&["DONE"]);
}

#[test]
fn a_collaborator_cannot_set_the_owners_held_prompt_going_with_full_access() {
    let yaml = "{feishu: {respondToOwnerOnly: false}, agents: {scripted: {defaults: {permissionMode: auto}}}}";
    let scene = crate::scene::Scene::scripted_with(Wire::Acp, yaml);
    let group = scene.feishu.new_group();
    scene.begin(&group, "first", "go");
    group.say("/queue deploy");
    group.say("/stop");
    let held = group.wait_button("Resume");
    held.press(&held.button("Resume"), STRANGER).unwrap();
    group.wait_text("Run this prompt?");
    assert_eq!(scene.agent.prompts().len(), 1);
}

#[test]
fn a_collaborators_private_turn_asks_in_the_owners_chat() {
    let scene = crate::scene::Scene::scripted_with(Wire::Acp, "feishu: {respondToOwnerOnly: false}");
    let theirs = scene.feishu.private_chat_of(STRANGER);
    theirs.say("work [[ask rm x]]");
    scene.chat.wait_text("rm x").click("Deny");
    theirs.wait_text("denied: rm x");
}
