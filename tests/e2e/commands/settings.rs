//! Agent, provider, model, reasoning effort and permissions.

use std::fs;
use std::io::Write;

use agentbot_testkit::Step;

use super::*;

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_model_and_an_effort_bind_the_next_turn_and_become_the_default() {
    let scene = Scene::with(RealAgent::Codex, |setup, _| setup.demo());
    let (chat, file) = (&scene.chat, scene.bot.config_file());
    fs::write(&file, format!("# Mine.\n{}", fs::read_to_string(&file).unwrap())).unwrap();
    scene.agent.list(&["gpt-5.5", "small-model"]);
    turn(chat, "alpha");

    let card = command(chat, "/model");
    scene.snapshot("settings_model", &card);
    card.click("Thinking");
    card.wait_text("Thinking: ");
    scene.snapshot("settings_thinking", &card);
    card.click("high");
    card.wait_text("Saved as the default for codex.");
    turn(chat, "beta");
    assert_eq!(scene.agent.requests().pop().unwrap().body["reasoning"]["effort"], "high");

    expect(chat, "/model smal-model", "The nearest is small-model.");
    expect(chat, "/model small-model", "Saved as the default");
    turn(chat, "gamma");
    assert_eq!(scene.agent.requests().pop().unwrap().body["model"], "small-model");
    assert!(fs::read_to_string(&file).unwrap().starts_with("# Mine.\n"));
    assert_eq!(scene.bot.json(&["task", "new", "fresh"])["model"], "small-model");
    scene.bot.run(&["server", "restart"]).ok();
    assert_eq!(scene.bot.json(&["task", "new", "fresher"])["model"], "small-model");

    scene.snapshot("settings_agent", &command(chat, "/agent demo"));
    assert_eq!(scene.task(1)["agentName"], "codex");
    expect(chat, "/new", "demo");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn another_provider_keeps_the_task_and_its_history() {
    let other = Model::start();
    other.list(&["other-large", "other-small"]);
    let scene = Scene::with(RealAgent::Codex, |setup, _| {
        let mut config = fs::File::options().append(true).open(setup.home().join(".codex/config.toml")).unwrap();
        writeln!(
            config,
            "[model_providers.other]\nname = 'other'\nwire_api = 'responses'\nbase_url = '{}/v1'",
            other.url()
        )
        .unwrap();
        setup
    });
    let chat = &scene.chat;
    turn(chat, "alpha");
    let identity = scene.task(1)["localSessionId"].clone();

    let card = command(chat, "/provider");
    card.click("other");
    card.wait_text("Provider: other");
    turn(chat, "beta");
    let request = other.requests().pop().unwrap();
    assert_eq!((request.prompts, &request.body["model"]), (vec!["alpha".into(), "beta".into()], &"other-large".into()));
    assert_eq!(scene.task(1)["localSessionId"], identity);
    assert!(!command(chat, "/sessions").text().contains("begun elsewhere"));

    // This one lists no models, so the task keeps its own.
    expect(chat, "/provider mock", "Provider: mock");
    turn(chat, "gamma");
    assert_eq!(scene.remembered(), ["alpha", "beta", "gamma"]);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_narrower_mode_binds_the_next_turn_and_auto_is_saved_only_at_its_own_click() {
    let scene = Scene::codex();
    let (chat, home) = (&scene.chat, scene.bot.home());
    let saved_mode = || scene.bot.json(&["task", "new", "probe"])["permissionMode"].clone();
    let touch = |word: &str, path: std::path::PathBuf| {
        scene.agent.on(word, [Step::run(&format!("touch {}", path.display())), Step::answer("Tried.")]);
        turn(chat, word);
        path.exists()
    };
    expect(chat, "/new", "confirm");
    let card = command(chat, "/permissions auto");
    scene.snapshot("settings_permissions", &card);
    assert_eq!(saved_mode(), "confirm");
    assert!(touch("first", home.join("outside-1")));
    card.click("Make auto the default");
    card.wait_text("Saved as the default");
    assert_eq!(saved_mode(), "auto");

    command(chat, "/permissions confirm");
    assert!(!touch("second", home.join("outside-2")));
    assert!(touch("third", home.join("project/inside-1")));
    command(chat, "/permissions readonly");
    assert!(!touch("fourth", home.join("project/inside-2")));
    assert_eq!(saved_mode(), "readonly");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_folder_that_holds_the_profile_needs_one_click() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    expect(chat, "/new --dir ~", "New task");
    let message = chat.say("alpha");
    let consent = chat.wait_button("Allow");
    scene.snapshot("approval_folder", &consent);
    assert_eq!(scene.agent.requests().len(), 0);
    consent.click("Allow");
    message.wait_reactions(&["DONE"]);
    expect(chat, "/new", "New task");
    turn(chat, "beta");
}
