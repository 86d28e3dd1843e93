//! Making, finding, naming and putting away tasks.

use std::fs;

use agentbot_testkit::{Gate, Run, Step, wait_until};

use super::*;

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn tasks_are_made_named_switched_and_archived() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    expect(chat, "/title x", "no task yet");
    scene.snapshot("no_such_folder", &command(chat, "/new x --dir ~/projcet"));
    scene.snapshot("new", &command(chat, "/new don't break add —dir ~/project"));
    turn(chat, "alpha");
    scene.snapshot("status", &command(chat, "/status"));

    expect(chat, "/new --nodir", "workspaces");
    turn(chat, "beta");
    expect(chat, "/title 第二个 task", "Task #2 is now “第二个 task”");
    scene.snapshot("switch", &command(chat, "/switch"));
    turn(chat, "gamma");
    assert_eq!(scene.remembered(), ["alpha", "gamma"]);
    scene.snapshot("sessions", &command(chat, "/sessions"));

    expect(chat, "/switch 第二", "Now on task #2");
    scene.snapshot("archive", &command(chat, "/archive"));
    assert_eq!(scene.task(2)["status"], "closed");
    assert!(!command(chat, "/sessions").text().contains("第二个"));
    assert_eq!(scene.bot.run(&["task", "prompt", "2", "delta"]).code, 1);

    expect(chat, "/sessions 第二", "#2").click("Switch");
    wait_until("the task is back", || scene.task(2)["status"] == "ready");
    turn(chat, "delta");
    assert_eq!(scene.remembered(), ["beta", "delta"]);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_conversation_begun_in_codex_itself_is_found_and_taken_over() {
    let scene = Scene::codex();
    let mut launch = RealAgent::Codex.prepare(scene.bot.home(), &scene.agent.url());
    launch.args = ["exec", "--skip-git-repo-check", "typed at the desk"].map(String::from).into();
    Run::of(launch.command(scene.bot.home()).current_dir(scene.bot.project()), "").ok();

    let list = expect(&scene.chat, "/sessions desk", "begun elsewhere");
    scene.snapshot("sessions_elsewhere", &list);
    list.click("Switch");
    scene.chat.wait_text("Now on task #1");
    turn(&scene.chat, "and from the phone");
    scene.snapshot("turn_elsewhere", &command(&scene.chat, "/turn 2"));
    assert_eq!(scene.remembered(), ["typed at the desk", "and from the phone"]);
    assert!(!command(&scene.chat, "/sessions").text().contains("begun elsewhere"));
}

#[test]
fn a_long_list_is_paged_on_one_card_and_grouped_by_project() {
    let feishu = Feishu::start();
    let bot = crate::setup().feishu(&feishu).start();
    for number in 1..=12 {
        let project = bot.home().join(format!("project-{}", number % 2));
        fs::create_dir_all(&project).unwrap();
        bot.run(&["task", "new", &format!("job{number}."), "--dir", project.to_str().unwrap()]).ok();
    }
    let chat = feishu.private_chat();
    let list = expect(&chat, "/sessions", "Page 1 of 2");
    assert_eq!((list.text().matches("job").count(), list.text().matches("project-").count()), (10, 2));
    list.click("Next ›");
    list.wait_text("Page 2 of 2");
    assert!(list.text().contains("job1.") && list.text().contains("job2."), "{}", list.text());
    list.click("New");
    chat.wait_text("New task #13");
    assert_eq!(bot.json(&["task", "status", "13"])["cwd"], bot.home().join("project-0").to_str().unwrap());
    feishu.assert_clean();
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_task_that_moves_leaves_word_behind() {
    let scene = Scene::codex();
    turn(&scene.chat, "alpha");
    let group = scene.feishu.new_group();
    expect(&group, "/switch 1", "Now on task #1");
    scene.chat.wait_text("Task #1 has moved");
    turn(&group, "beta");
    assert_eq!(scene.remembered(), ["alpha", "beta"]);
    turn(&scene.chat, "gamma");
    assert_eq!(scene.remembered(), ["gamma"]);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn compacting_is_a_turn_that_shortens_the_conversation() {
    let scene = Scene::codex();
    expect(&scene.chat, "/new", "New task");
    expect(&scene.chat, "/compact", "no conversation to compact");
    scene.agent.on("alpha", [Step::run("echo marker-$((6 * 7))"), Step::answer("Seen.")]);
    turn(&scene.chat, "alpha");
    let card = turn(&scene.chat, "/compact").text();
    assert!(card.lines().any(|line| line.contains("Compact") && line.ends_with("s · turn 2")), "{card}");
    scene.chat.wait_text("The conversation is compacted.");
    turn(&scene.chat, "beta");
    assert_eq!(scene.agent.requests().pop().unwrap().tool_results, Vec::<String>::new());
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn release_ends_the_agents_process_only_at_a_click() {
    let (scene, gate) = (Scene::codex(), Gate::new());
    let has_process = || !scene.bot.status()["agents"][0]["pid"].is_null();
    scene.agent.on("slow", [Step::answer("Finished.").after(&gate)]);
    let slow = scene.chat.say("slow work");
    let card = command(&scene.chat, "/release");
    scene.snapshot("release_blocked", &card);

    gate.open();
    slow.wait_reactions(&["DONE"]);
    card.wait_text("No turn is running.");
    assert!(has_process());
    card.click("Release");
    card.wait_text("codex is released.");
    wait_until("the process ends", || !has_process());

    scene.agent.on("endless", [Step::answer("Never.").after(&Gate::new())]);
    let (endless, queued) = (scene.chat.say("endless"), scene.chat.say("/queue later"));
    wait_until("the model is asked", || scene.agent.times_prompted("endless") == 1);
    command(&scene.chat, "/release").click("Release now");
    endless.wait_reactions(&["CrossMark"]);
    queued.wait_reactions(&["CrossMark"]);
    wait_until("the process ends", || !has_process());
    assert_eq!(scene.agent.times_prompted("later"), 0);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn what_is_not_our_command_goes_to_the_agent_and_a_slip_waits() {
    let scene = Scene::with(RealAgent::Codex, |setup, _| {
        let skill = setup.home().join(".codex/skills/stat/SKILL.md");
        fs::create_dir_all(skill.parent().unwrap()).unwrap();
        fs::write(skill, "---\nname: stat\ndescription: Counts the lines\n---\nCount with zebra-method.").unwrap();
        setup
    });
    let chat = &scene.chat;
    for text in ["/usr/bin/python3 is broken", "!!! still broken"] {
        turn(chat, text);
        assert_eq!(scene.remembered().last().unwrap(), text);
    }
    let help = expect(chat, "/help", "Counts the lines");
    assert!(agentbot_model::chat::VERBS.iter().all(|verb| help.text().contains(&verb.usage())), "{}", help.text());
    turn(chat, "/stat now");
    assert!(scene.agent.requests().pop().unwrap().body.to_string().contains("zebra-method"));

    let doubt = command(chat, "/stpo the presses");
    scene.snapshot("doubt", &doubt);
    assert_eq!(scene.agent.times_prompted("/stpo"), 0);
    doubt.click("Send anyway");
    chat.wait_text("echo: /stpo the presses");
    assert_eq!(doubt.click("Send anyway").toast.unwrap(), "No message is waiting to be sent.");
}
