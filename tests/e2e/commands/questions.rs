//! Questions and other requests from the agent.

use std::fs;

use agentbot_testkit::Step;
use serde_json::json;

use super::*;

fn options(labels: &[&str]) -> Value {
    labels.iter().map(|label| json!({"label": label, "description": format!("all in {label}")})).collect()
}

fn codex_asks() -> Step {
    let question =
        json!({"id": "c", "header": "Colour", "question": "Which colour?", "options": options(&["Red", "Blue"])});
    Step::call("request_user_input", json!({"questions": [question]}))
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn codexs_question_is_answered_by_form_by_typing_or_not_at_all() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    scene.agent.on("paint", [codex_asks(), codex_asks(), codex_asks(), Step::answer("Painted.")]);
    let message = chat.say("paint");
    let first = chat.wait_button("Submit");
    scene.snapshot("question", &first);
    chat.wait_text("Waiting for your answer");
    scene.bot.kill_worker();
    first.form().choose("Which colour?", "Blue").submit("Submit");
    first.wait_text("Answered by the owner");
    scene.snapshot("question_answered", &first);

    let second = chat.wait_button("Submit");
    expect(chat, "/approve", "No approval is waiting.");
    chat.say("/answer mauve, please");
    second.wait_text("mauve, please");
    chat.wait_button("Submit").click("Skip");
    message.wait_reactions(&["DONE"]);

    let results = scene.agent.requests().pop().unwrap().tool_results;
    assert!(results[0].contains("Blue") && results[1].contains("mauve, please"), "{results:?}");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn claudes_multiple_choice_resolves_only_at_submit() {
    let scene = Scene::with(RealAgent::Claude, |setup, _| setup);
    let question = json!({"question": "Which colours?", "header": "Colours", "multiSelect": true, "options": options(&["Red", "Green", "Blue"])});
    scene
        .agent
        .on("paint", [Step::call("AskUserQuestion", json!({"questions": [question]})), Step::answer("Painted.")]);
    let message = scene.chat.say("paint");
    let card = scene.chat.wait_button("Submit");
    expect(&scene.chat, " ", "The prompt is empty.");

    let form = card.form().choose("Colours", "Red").choose("Colours", "Blue").write("Colours", "and gold");
    assert_eq!(scene.agent.requests().len(), 1);
    form.submit("Submit");
    card.wait_text("Red, Blue, and gold");
    message.wait_reactions(&["DONE"]);
    let result = scene.agent.requests().pop().unwrap().tool_results.concat();
    assert!(
        ["Red", "Blue", "and gold"].iter().all(|part| result.contains(part)) && !result.contains("Green"),
        "{result}"
    );
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_request_for_more_permissions_gets_a_card() {
    let scene = Scene::with(RealAgent::Codex, |setup, _| {
        let file = setup.home().join(".codex/config.toml");
        let config =
            fs::read_to_string(&file).unwrap().replace("[features]", "[features]\nrequest_permissions_tool = true");
        fs::write(file, config).unwrap();
        setup
    });
    let request = json!({"reason": "To fetch a crate", "permissions": {"network": {"enabled": true}}});
    scene.agent.on("fetch", [Step::call("request_permissions", request), Step::answer("Asked.")]);
    let message = scene.chat.say("fetch");
    let card = scene.chat.wait_button("Allow");
    scene.snapshot("approval_permissions", &card);
    card.click("Deny");
    message.wait_reactions(&["DONE"]);
}
