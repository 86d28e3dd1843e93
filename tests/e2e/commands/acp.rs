//! What two real ACP agents offer, and what is said where they do not.

use agentbot_testkit::{Gate, Step, wait_until};

use super::*;

/// One transparent pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\0\0\0\rIDATx\xdac\xfc\xcf\xc0P\x0f\0\x04\x85\x01\x80\x84\xa9\x8c!\0\0\0\0IEND\xaeB`\x82";

fn offers_what_it_advertises(agent: RealAgent) {
    let scene = Scene::with(agent, |setup, _| setup);
    let (chat, name) = (&scene.chat, agent.name());
    turn(chat, "alpha");
    turn(chat, "beta");

    // Fork, and resume in a new process.
    expect(chat, "/reset t1", &format!("{name} cannot fork from an earlier turn"));
    expect(chat, "/fork", "Task #2, forked from #1");
    scene.bot.run(&["server", "restart"]).ok();
    turn(chat, "gamma");
    assert_eq!(scene.remembered(), ["alpha", "beta", "gamma"]);
    let topic = chat.wait_text("echo: alpha").topic();
    turn(&topic, "aside");
    topic.wait_text("This topic starts without the earlier turns.");

    // Its own list, choices and commands.
    let sessions = expect(chat, "/sessions", "#2").text();
    assert!(!sessions.contains("does not list") && !sessions.contains("could not be listed"), "{sessions}");
    let models = scene.bot.json(&["task", "model", "2"])["models"].clone();
    let model = models.as_array().unwrap().last().unwrap()["id"].as_str().unwrap();
    expect(chat, &format!("/model {model}"), "Saved as the default");
    expect(chat, "/provider x", &format!("{name} offers no choice of this."));
    expect(chat, "/goal", &format!("{name} does not offer goals."));
    expect(chat, "/help", &format!("Commands of {name}"));

    // An image.
    std::fs::write(scene.bot.project().join("dot.png"), PNG).unwrap();
    scene.bot.run(&["task", "prompt", "2", "--image", "dot.png", "--wait", "look"]).ok();
    assert!(scene.agent.requests().pop().unwrap().body.to_string().contains("iVBORw0KGgo"));
    assert_eq!(scene.task(2)["model"], model);
}

fn keeps_to_its_mode_and_rights(agent: RealAgent) {
    let (scene, gate) = (Scene::with(agent, |setup, _| setup), Gate::new());
    let chat = &scene.chat;
    let own = "agentbot task title from inside; agentbot task permissions auto; touch ran";
    scene.agent.on("inside", [Step::run(own).after(&gate), Step::answer("Named.")]);
    let inside = chat.say("inside");
    wait_until("the model is asked", || scene.agent.times_prompted("inside") == 1);
    let aside = chat.say("by the way");
    aside.wait_reactions(&["OnIt"]);
    gate.open();
    chat.wait_text("Run this command?").click("Allow");
    inside.wait_reactions(&["DONE"]);
    aside.wait_reactions(&["DONE"]);
    chat.wait_text("The agent asks agentbot to do this");
    let task = scene.task(1);
    assert_eq!((&task["title"], &task["permissionMode"]), (&"from inside".into(), &"confirm".into()));
    // Only Claude can be steered.
    assert_eq!(task["lastTurnId"], if agent == RealAgent::Claude { "t1" } else { "t2" });
    assert_eq!(scene.agent.times_prompted("by the way"), 1);

    for (mode, allowed) in [("readonly", false), ("auto", true)] {
        command(chat, &format!("/permissions {mode}"));
        scene.agent.on(&format!("try {mode}"), [Step::run(&format!("touch {mode}")), Step::answer("Tried.")]);
        turn(chat, &format!("try {mode}"));
        assert_eq!(scene.bot.project().join(mode).exists(), allowed);
    }
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn opencode_offers_what_it_advertises() {
    offers_what_it_advertises(RealAgent::Opencode);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn claude_offers_what_it_advertises() {
    offers_what_it_advertises(RealAgent::Claude);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn opencode_keeps_to_its_mode_and_rights() {
    keeps_to_its_mode_and_rights(RealAgent::Opencode);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn claude_keeps_to_its_mode_and_rights() {
    keeps_to_its_mode_and_rights(RealAgent::Claude);
}
