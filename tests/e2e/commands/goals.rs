//! Goals.

use agentbot_testkit::{Gate, Step, wait_until};
use serde_json::json;

use super::*;

fn complete() -> Step {
    Step::call("goals.update_goal", json!({"status": "complete"}))
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_chain_of_turns_has_one_card_and_one_answer() {
    let scene = Scene::codex();
    scene
        .agent
        .on("lint warnings", [Step::run("touch a"), Step::answer("Half way."), complete(), Step::answer("All clear.")]);
    let card = turn(&scene.chat, "/goal clear the lint warnings");
    assert_eq!(scene.chat.sent().len(), 2);
    assert_eq!(scene.chat.sent()[1].text(), "All clear.");
    assert!(card.text().contains("Half way."), "{}", card.text());
    // How many tokens Codex books to a goal varies between runs.
    let goal = expect(&scene.chat, "/goal", "clear the lint warnings\nState: complete\nUsed: ");
    assert_eq!(goal.buttons(), ["Clear"]);
    expect(&scene.chat, "/goal clear", "has no goal");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn stop_pauses_a_goal_which_can_be_edited_and_resumed() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    scene.agent.on("ship", [Step::answer("Never.").after(&Gate::new()), complete(), Step::answer("Shipped.")]);
    let goal = chat.say("/goal ship it");
    wait_until("the model is asked", || !scene.agent.requests().is_empty());
    expect(chat, "/goal", "active");
    chat.say("/stop");
    goal.wait_reactions(&["CrossMark"]);
    chat.wait_button("Resume");

    expect(chat, "/goal edit ship it today", "paused");
    expect(chat, "/goal budget 50k", "Budget: 50000").click("Resume");
    chat.wait_text("Shipped.");
    assert!(scene.agent.requests().pop().unwrap().body.to_string().contains("ship it today"));
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn pausing_lets_the_turn_finish_and_starts_no_other() {
    let (scene, gate) = (Scene::codex(), Gate::new());
    scene.agent.on("ship", [Step::run("true"), Step::answer("One step.").after(&gate)]);
    let goal = scene.chat.say("/goal ship it");
    wait_until("the model is asked again", || scene.agent.requests().len() == 2);
    expect(&scene.chat, "/goal pause", "paused");
    gate.open();
    goal.wait_reactions(&["DONE"]);
    assert_eq!(scene.agent.requests().len(), 2);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_goal_ends_when_it_makes_no_progress_or_spends_its_budget() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    turn(chat, "/goal think about it");
    assert!(scene.agent.requests().len() <= 5, "{}", scene.agent.requests().len());
    chat.wait_text("State: paused");

    scene.agent.on("count", (0..3).map(|step| Step::run(&format!("echo {step}"))));
    turn(chat, "/goal count on --budget 200");
    chat.wait_text("State: out of budget");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_narrower_mode_binds_a_goals_next_turn() {
    let (scene, gate) = (Scene::codex(), Gate::new());
    let steps = [Step::run("touch early"), Step::answer("One step.").after(&gate), Step::run("touch late"), complete()];
    scene.agent.on("ship", steps.into_iter().chain([Step::answer("Shipped.")]));
    scene.chat.say("/goal ship it");
    wait_until("the model is asked again", || scene.agent.requests().len() == 2);
    scene.chat.say("/permissions readonly");
    scene.chat.wait_text("Permissions: readonly");
    gate.open();
    scene.chat.wait_text("Shipped.");
    assert_eq!(["early", "late"].map(|name| scene.bot.project().join(name).exists()), [true, false]);
}
