//! Who is obeyed, where their work lands, and what they may see.

use std::fs;

use agentbot_testkit::feishu::{APP_SECRET, BOT, Chat, Fault, Kind, OTHER_BOT, OWNER, STRANGER};
use agentbot_testkit::{Setup, wait_until};
use serde_json::json;

use crate::scene::{Scene, answers, converse, kicked_out};

fn with_collaborators() -> Scene {
    Scene::plain_with(|setup, _| setup.yaml("feishu: {respondToOwnerOnly: false}"))
}

/// The agent's conversation that got this prompt.
fn session_of(scene: &Scene, prompt: &str) -> String {
    scene.agent.turns().iter().find(|turn| turn.text().lines().next() == Some(prompt)).unwrap().session().to_owned()
}

fn folders(scene: &Scene) -> Vec<String> {
    scene.agent.requests("session/new").iter().map(|new| new.params["cwd"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn strangers_and_bots_get_nothing_at_all() {
    let scene = Scene::plain();
    let (group, theirs) = (scene.feishu.new_group(), scene.feishu.private_chat_of(STRANGER));
    let calls = scene.feishu.calls().len();
    for text in ["hello", "/help", "/status", "/why", "/hlep"] {
        theirs.say(text);
        for sender in [STRANGER, OTHER_BOT] {
            group.draft(&format!("@_user_1 {text}")).mentioning(BOT).from(sender).send();
        }
    }
    theirs.draft_of("image", json!({"image_key": "img_1"})).send();
    scene.feishu.wait_acknowledged();
    assert_eq!(scene.bot.json(&["why"]), json!([]));
    assert_eq!(scene.feishu.calls().len(), calls);

    let message = group.say("tidy [[ask rm -r build]]");
    let approval = group.wait_button("Allow");
    for label in approval.buttons() {
        assert_eq!(approval.press(&approval.button(&label), STRANGER).unwrap().answer, json!({}));
    }
    group.draft("/approve").from(STRANGER).send();
    scene.feishu.wait_acknowledged();
    approval.click("Deny");
    message.wait_reactions(&["DONE"]);
    assert_eq!(answers(&group), ["echo: tidy | denied: rm -r build"]);
    assert_eq!((scene.agent.prompts(), scene.feishu.sent().len()), (vec!["tidy".to_owned()], 3));
}

#[test]
fn with_no_owner_nobody_is_obeyed_and_the_status_says_why() {
    let scene = Scene::plain();
    let dotenv = scene.bot.profile().join(".env");
    fs::write(&dotenv, fs::read_to_string(&dotenv).unwrap().replace(OWNER, "")).unwrap();
    scene.bot.kill(scene.bot.worker_pid());
    scene.feishu.private_chat_of(STRANGER).say("I am first");
    scene.chat.say("hello");
    scene.feishu.wait_acknowledged();

    wait_until("the status to say why", || scene.bot.status()["problems"][0].to_string().contains("No owner is set"));
    assert_eq!(scene.bot.status()["ready"], false);
    wait_until("the log to show who wrote", || scene.bot.logs().contains(OWNER));
    assert_eq!(scene.bot.json(&["why"]), json!([]));
    assert_eq!((scene.feishu.sent(), scene.agent.received()), (vec![], vec![]));
}

#[test]
fn a_collaborator_can_prompt_but_only_the_owner_approves() {
    let scene = with_collaborators();
    let group = scene.feishu.new_group();
    group.draft("@_user_1 beep").mentioning(BOT).from(OTHER_BOT).send();
    let message = group.draft("tidy [[ask rm -r build]]").from(STRANGER).send();
    let approval = group.wait_button("Allow");

    for label in ["Allow", "Allow for this task", "Deny"] {
        let click = approval.press(&approval.button(label), STRANGER).unwrap();
        assert!(click.toast.is_some_and(|toast| toast == "Only the owner may do this." || toast.contains("longer")));
    }
    let commands = ["/approve", "/permissions auto", "/restart", "/logs", "/why", "/new --dir /", "/file .env"];
    for command in commands {
        group.draft(command).from(STRANGER).send();
    }
    wait_until("each to be refused", || group.showing("Only the owner may do this.").len() == commands.len());
    assert_eq!(scene.bot.status()["waitingApprovals"], 1);

    approval.click("Allow");
    message.wait_reactions(&["DONE"]);
    assert_eq!(answers(&group), ["echo: tidy | allowed: rm -r build"]);
}

#[test]
fn a_collaborator_cannot_stop_a_task_of_another_conversation() {
    let scene = with_collaborators();
    let message = scene.chat.say("mine [[wait go]]");
    let stop = scene.chat.wait_button("Stop").button("Stop");
    let theirs = scene.feishu.private_chat_of(STRANGER);
    converse(&theirs, "theirs");

    theirs.wait_text("echo: theirs").press(&stop, STRANGER).unwrap();
    converse(&theirs, "later");
    scene.agent.release("go");
    message.wait_reactions(&["DONE"]);
}

#[test]
fn a_button_counts_only_on_a_message_of_the_bot() {
    let scene = Scene::plain();
    let message = scene.chat.say("tidy [[ask rm -r build]]");
    let approval = scene.chat.wait_button("Allow");
    let copied = approval.button("Allow");

    assert!(message.press(&copied, OWNER).unwrap().toast.unwrap().starts_with("This card is not known here."));
    approval.click("Deny");
    scene.chat.wait_text("denied: rm -r build");
}

#[test]
fn a_private_chat_a_group_and_a_topic_each_keep_their_own_task() {
    let scene = Scene::plain();
    let group = scene.feishu.new_group();
    converse(&scene.chat, "private 1");
    let first = converse(&group, "group 1");
    let topic = group.draft("@_user_1 lunch?").mentioning(STRANGER).send().topic();
    converse(&topic, "topic 1");
    scene.bot.kill_worker();
    converse(&scene.chat, "private 2");
    // A quote has a root, but is no topic.
    group.draft("group 2").quoting(&first).send().wait_reactions(&["DONE"]);
    converse(&topic, "topic 2");

    let sessions = |round| ["private", "group", "topic"].map(|place| session_of(&scene, &format!("{place} {round}")));
    assert_eq!(sessions(1), sessions(2));
    let mut folders = folders(&scene);
    folders.dedup();
    assert_eq!(folders.len(), 3);
    assert!(folders.iter().all(|folder| folder.starts_with(scene.bot.profile().join("workspaces").to_str().unwrap())));
    let with_root = "echo: topic 1\nThis topic began with this message from the user:\n@stranger lunch?";
    assert_eq!(answers(&topic), [with_root, "echo: topic 2"]);
}

#[test]
fn all_that_a_topic_causes_lands_in_it_also_after_a_restart() {
    let scene = Scene::plain();
    let group = scene.feishu.new_topic_group();
    let message = group.say("tidy [[ask rm -r build]]");
    let topic = message.topic();
    let approval = topic.wait_button("Allow");
    topic.say("/restart");
    topic.wait_text("has restarted");
    let refusal = Fault::code(Kind::Send, 400, 230099, "no such card");
    scene.feishu.inject(refusal.containing("echo: tidy"));
    scene.bot.wait_ready();
    approval.click("Allow");
    message.wait_reactions(&["DONE"]);
    scene.bot.run(&["task", "prompt", "1", "from the terminal"]).ok();
    topic.wait_text("echo: from the terminal");

    assert_eq!(topic.wait_text("echo: tidy").versions()[0].msg_type, "text");
    assert_eq!(scene.feishu.sent(), topic.sent());
}

#[test]
fn a_topic_is_found_though_its_events_do_not_name_it() {
    let scene = Scene::plain();
    let group = scene.feishu.new_topic_group();
    let say = |chat: &Chat, text| {
        let message = chat.draft(text).without_thread_id().send();
        message.wait_reactions(&["DONE"]);
        message.topic()
    };
    let (one, two) = (say(&group, "one"), say(&group, "two"));
    converse(&one, "one again");
    say(&two, "two again");

    assert_ne!(session_of(&scene, "one"), session_of(&scene, "two"));
    assert_eq!(session_of(&scene, "one"), session_of(&scene, "one again"));
    assert_eq!(session_of(&scene, "two"), session_of(&scene, "two again"));
}

#[test]
fn a_notice_to_the_owner_belongs_to_their_private_chat() {
    let scene = Scene::plain();
    let group = scene.feishu.new_group();
    let to_open_id = || scene.feishu.calls().iter().filter(|call| call.body["receive_id"] == OWNER).count();
    let lose = |prompt: &str| {
        let (answer, notices) = (format!("echo: {prompt}"), scene.chat.showing("could not be delivered").len());
        scene.feishu.inject(kicked_out(&answer));
        group.say(prompt);
        wait_until("a notice", || scene.chat.showing("could not be delivered").len() > notices);
        scene.chat.wait_button("Send it here").click("Send it here");
        scene.chat.wait_text(&answer);
    };

    // The chat's id is learnt from the first click or message in it.
    lose("first");
    assert_eq!(to_open_id(), 1);
    scene.bot.kill_worker();
    lose("second");
    assert_eq!(to_open_id(), 1);

    let scene = Scene::plain();
    converse(&scene.chat, "hello");
    scene.bot.run(&["server", "restart"]).ok();
    scene.chat.wait_text("has restarted");
    assert_eq!(scene.feishu.calls_of(Kind::Send).pop().unwrap().body["receive_id"], scene.chat.id);
}

#[test]
fn tasks_start_in_the_default_folder_if_there_is_one() {
    let scene = Scene::plain_with(|setup, _| setup.in_project());
    converse(&scene.chat, "private");
    converse(&scene.feishu.new_group(), "group");
    assert_eq!(folders(&scene), [scene.bot.project().to_str().unwrap(); 2]);
}

#[test]
fn the_language_comes_from_the_configuration_or_else_the_locale() {
    let speaks = |change: fn(Setup) -> Setup, allow: &str, done: &str| {
        let scene = Scene::plain_with(|setup, _| change(setup));
        scene.chat.say("tidy [[ask rm -r build]]");
        scene.chat.wait_button(allow).click(allow);
        scene.chat.wait_text(done);
    };
    speaks(|setup| setup.yaml("language: zh-CN"), "允许", "已完成");
    speaks(|setup| setup.env("LANG", "zh_CN.UTF-8"), "允许", "已完成");
    speaks(|setup| setup.env("LANG", "zh_CN.UTF-8").yaml("language: en"), "Allow", "Done");
}

#[test]
fn a_known_secret_reaches_neither_the_chat_nor_the_log() {
    const TOKEN: &str = "3f2b8c1e-7a44-4d09-9b1c-5e6f7a8b9c0d";
    let scene =
        Scene::plain_with(|setup, _| setup.dotenv(&format!("DEMO_TOKEN={TOKEN}")).yaml("logging: {level: trace}"));
    let dotenv = scene.bot.profile().join(".env");
    let prompt = format!(
        "{TOKEN} [[think is {TOKEN}]] [[run cat {}]] [[ask login {TOKEN}]] [[answer **{TOKEN}** and `{APP_SECRET}`]]",
        dotenv.display()
    );
    let message = scene.chat.say(&prompt);
    scene.chat.wait_button("Allow").click("Allow");
    message.wait_reactions(&["DONE"]);
    let card = scene.chat.wait_text("Done");
    for command in ["/status", "/logs", "/why"] {
        scene.chat.say(command);
    }
    scene.chat.wait_text("What became of messages");

    assert!(card.text().contains("DEMO_TOKEN="), "{card:?}");
    let posted = scene.feishu.calls().into_iter().filter(|call| matches!(call.kind, Kind::Send | Kind::Patch));
    for text in posted.map(|call| call.body.to_string()).chain([scene.bot.logs()]) {
        // A title that is cut short must not keep a secret's beginning.
        assert!(!text.contains(&TOKEN[..8]) && !text.contains(&APP_SECRET[..8]), "{text}");
    }
}
