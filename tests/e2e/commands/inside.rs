//! Commands that an agent gives from inside its own turn.

use std::fs;

use agentbot_testkit::{Gate, Step, wait_until};

use super::*;

/// Has the agent run shell commands in one turn, and gives what each printed.
fn agent_runs(scene: &Scene, word: &str, commands: &[&str]) -> Vec<String> {
    scene.agent.on(word, commands.iter().map(|command| Step::run(command)).chain([Step::answer("Ran.")]));
    turn(&scene.chat, word);
    let results = scene.agent.requests().pop().unwrap().tool_results;
    results[results.len() - commands.len()..].to_vec()
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn sandboxed_codex_manages_its_own_task_unasked() {
    let scene = Scene::codex();
    let worker = scene.bot.worker_pid();
    let results = agent_runs(
        &scene,
        "tidy",
        &[
            "agentbot task title 2 bugs left",
            "agentbot task current --json",
            "mkdir out && cd out && echo report > report.txt && agentbot task file report.txt",
            "agentbot task restart --reason upgraded",
            "agentbot task queue and then this",
            "agentbot server stop",
        ],
    );
    assert_eq!(scene.task(1)["title"], "2 bugs left", "{results:?}");
    assert!(results[1].contains("2 bugs left"), "{results:?}");
    assert_eq!(scene.chat.wait_file("report.txt"), b"report\n");
    scene.chat.wait_text("Reason: upgraded");
    scene.chat.wait_text("echo: and then this");
    assert_ne!(scene.bot.worker_pid(), worker);
    assert_eq!(scene.chat.showing("Or type /approve"), []);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_way_out_of_the_sandbox_does_nothing_until_the_owner_clicks() {
    let scene = Scene::codex();
    let (chat, escaped) = (&scene.chat, scene.bot.home().join("escaped"));
    let config = fs::read(scene.bot.config_file()).unwrap();
    let results = agent_runs(
        &scene,
        "escape",
        &[
            &format!("agentbot task shell touch {}", escaped.display()),
            "agentbot task permissions auto",
            "agentbot task approve",
            "agentbot task permissions auto --default",
            "agentbot task file ~/.agent-bot/.env",
        ],
    );
    assert!(results[..2].iter().all(|result| result.contains("the owner has been asked")), "{results:?}");
    assert!(results[2..4].iter().all(|result| result.contains("An agent may not do this.")), "{results:?}");
    assert!(results[4].contains("the owner has been asked"), "{results:?}");
    assert!(!escaped.exists());
    assert_eq!(scene.task(1)["permissionMode"], "confirm");

    let (shell, mode) = (chat.wait_text("Or type /approve 1"), chat.wait_text("Or type /approve 2"));
    scene.snapshot("approval_command", &mode);
    assert!(shell.text().contains(escaped.to_str().unwrap()), "{}", shell.text());
    expect(chat, "/approve", "Say which, by its number: 1, 2, 3.");
    shell.click("Allow");
    wait_until("the command has run", || escaped.exists());
    mode.click("Allow");
    wait_until("the mode has changed", || scene.task(1)["permissionMode"] == "auto");
    assert_eq!(fs::read(scene.bot.config_file()).unwrap(), config);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_forged_thread_id_or_spool_gains_nothing() {
    let (scene, gate) = (Scene::codex(), Gate::new());
    let group = scene.feishu.new_group();
    command(&group, "/new trusted");
    command(&group, "/permissions auto");
    scene.agent.on("trusted work", [Step::answer("Finished.").after(&gate)]);
    group.say("trusted work");
    wait_until("the model is asked", || scene.agent.times_prompted("trusted work") == 1);
    let trusted = scene.task(1);
    let (thread, id) = (trusted["remoteSessionId"].as_str().unwrap(), trusted["localSessionId"].as_str().unwrap());
    let victim = scene.bot.home().join("victim");
    fs::write(&victim, "untouched").unwrap();

    let request = r#"{"version":1,"id":"x","cwd":"/","agent_session":null,"body":{"run":{"do":"status"}}}"#;
    let results = agent_runs(
        &scene,
        "forge",
        &[
            &format!("CODEX_THREAD_ID={thread} agentbot task permissions auto"),
            &format!("AGENT_BOT_SPOOL=$AGENT_BOT_SPOOL/../{id} agentbot task title forged"),
            "env -u AGENT_BOT -u AGENT_BOT_SPOOL agentbot task title 1 forged",
            "agentbot task prompt --task 1 forged",
            &format!(
                "cd $AGENT_BOT_SPOOL && mkfifo p.request && ln -s {0} l.request && ln -s {0} x.reply && echo '{request}' > x \
                 && mv x x.request && until [ ! -L x.reply ]; do sleep 0.05; done; ls",
                victim.display()
            ),
        ],
    );
    gate.open();
    assert!(
        results[0].contains("the owner has been asked") && results[3].contains("the owner has been asked"),
        "{results:?}"
    );
    assert!(results[4].contains("l.request") && !results[4].contains("l.reply"), "{results:?}");
    assert_eq!(fs::read_to_string(victim).unwrap(), "untouched");
    assert_eq!((&scene.task(1)["title"], &scene.task(2)["permissionMode"]), (&"trusted".into(), &"confirm".into()));
    assert_eq!(scene.agent.times_prompted("forged"), 0);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn an_agents_queued_prompt_waits_if_the_task_has_since_been_given_more_rights() {
    let (scene, gate) = (Scene::codex(), Gate::new());
    scene.agent.on("plan", [Step::run("agentbot task queue do anything"), Step::answer("Planned.").after(&gate)]);
    scene.chat.say("plan");
    scene.chat.wait_text("Queued as number 1");
    command(&scene.chat, "/permissions auto");
    gate.open();
    scene.chat.wait_text("Run this prompt?").click("Deny");
    scene.chat.wait_text("Stopped");
    assert_eq!(scene.agent.times_prompted("do anything"), 0);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn in_readonly_codex_is_told_that_it_cannot_reach_the_worker() {
    let scene =
        Scene::with(RealAgent::Codex, |setup, _| setup.yaml("agents: {codex: {defaults: {permissionMode: readonly}}}"));
    let results = agent_runs(&scene, "rename", &["agentbot task title other"]);
    assert!(results[0].contains("cannot reach agentbot in readonly mode"), "{results:?}");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn an_agent_in_the_background_does_not_take_the_chat_over_and_stop_still_reaches_it() {
    let (scene, gate) = (Scene::codex(), Gate::new());
    let steps = [Step::run("agentbot task new mine").after(&gate), Step::answer("Never.").after(&Gate::new())];
    scene.agent.on("background", steps);
    let background = scene.chat.say("background");
    expect(&scene.chat, "/new yours", "New task #2");
    gate.open();
    scene.chat.wait_text("New task #3");
    expect(&scene.chat, "/status", "Task #2");
    scene.chat.say("/stop");
    background.wait_reactions(&["CrossMark"]);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_sandbox_with_a_network_does_not_let_one_task_pass_for_another() {
    let scene = Scene::with(RealAgent::Codex, |setup, _| {
        let file = setup.home().join(".codex/config.toml");
        let config = fs::read_to_string(&file).unwrap();
        fs::write(file, format!("sandbox_workspace_write.network_access = true\n{config}")).unwrap();
        setup
    });
    let results = agent_runs(&scene, "pass", &["env -u AGENT_BOT_SPOOL agentbot task permissions auto"]);
    assert!(results[0].contains("not clear which task this agent is working on"), "{results:?}");
}

#[test]
fn the_skill_is_installed_updated_and_removed_but_never_anothers() {
    let bot = crate::setup().build();
    let (status, folder) =
        (|| bot.json(&["skills", "status"])["status"].clone(), bot.home().join(".agents/skills/agentbot"));
    let file = folder.join("SKILL.md");
    assert_eq!(bot.run(&["skills", "path"]).ok().stdout.trim(), folder.to_str().unwrap());
    assert_eq!(status(), "missing");
    assert_eq!(bot.json(&["skills", "install"])["targetPath"], folder.to_str().unwrap());
    assert_eq!(status(), "current");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("30 MB", "20 MB")).unwrap();
    assert_eq!(status(), "outdated");
    bot.run(&["skills", "uninstall"]).ok();
    assert!(!folder.exists());

    let mine = bot.home().join("mine/agentbot/SKILL.md");
    fs::create_dir_all(mine.parent().unwrap()).unwrap();
    fs::write(&mine, "My own.").unwrap();
    for verb in ["install", "uninstall"] {
        assert_eq!(bot.run(&["skills", verb, "--target", "~/mine"]).code, 1);
    }
    assert_eq!(fs::read_to_string(mine).unwrap(), "My own.");
}
