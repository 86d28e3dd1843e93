//! Groups and mentions.

use agentbot_testkit::feishu::{BOT, OTHER_BOT, OWNER, STRANGER};
use agentbot_testkit::wait_until;

use super::*;

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_group_is_made_renamed_forked_and_dissolved() {
    let scene = Scene::codex();
    let chat = &scene.chat;
    turn(chat, "alpha");
    scene.bot.crash_at("step-done");
    scene.snapshot("newgroup", &command(chat, "/ng 修复 build"));
    assert_eq!(scene.feishu.groups().len(), 1);
    let group = scene.feishu.wait_group("修复");
    assert_eq!((group.name(), group.members()), ("[codex] [project] 修复 build".into(), vec![OWNER.to_owned()]));
    assert!(group.avatar().unwrap().starts_with(b"\x89PNG"));
    group.wait_text("New task #2");
    turn(&group, "beta");
    assert_eq!(scene.remembered(), ["beta"]);

    group.rename_as("[codex] [project] not theirs to name", STRANGER);
    group.rename("[codex] [project] green build");
    wait_until("the task is renamed", || scene.task(2)["title"] == "green build");

    expect(chat, "/forkgroup second try", "is ready, with task #3");
    turn(&scene.feishu.wait_group("second try"), "gamma");
    assert_eq!(scene.remembered(), ["alpha", "gamma"]);
    expect(chat, "/status", "Task #1");

    expect(chat, "/dismiss", "only in a group");
    let declined = command(&group, "/dismiss");
    scene.snapshot("dismiss", &declined);
    declined.click("Cancel");
    declined.wait_text("Cancelled.");
    assert!(!group.is_dissolved());
    command(&group, "/dismiss").click("Dissolve");
    chat.wait_text("The group is dissolved.");
    assert!(group.is_dissolved());
    assert_eq!(scene.task(2)["status"], "closed");
}

/// Messages are handled in order, so one that has been passed over by now was ignored.
#[track_caller]
fn assert_ignored(group: &Chat, messages: &[Message]) {
    reply_to(group, &group.draft("@_user_1 /status").mentioning(BOT).send());
    for message in messages {
        assert!(group.sent().iter().all(|sent| sent.place().reply_to.as_ref() != Some(&message.id)), "{message:?}");
        assert_eq!(message.reaction_history(), Vec::<String>::new());
    }
}

#[test]
fn a_muted_group_and_its_topics_hear_only_mentions() {
    let feishu = Feishu::start();
    let bot = crate::setup().feishu(&feishu).start();
    let group = feishu.new_group();
    let for_others = [
        group.draft("@_user_1 lunch?").mentioning("ou_colleague").send(),
        group.say("@_all lunch?"),
        group.draft("@_user_1 /help").mentioning(BOT).from(OTHER_BOT).send(),
    ];
    assert_ignored(&group, &for_others);

    let topic = expect(&group, "/mute", "Muted").topic();
    bot.kill_worker();
    assert_ignored(&group, &[group.say("/help")]);
    assert_ignored(&topic, &[topic.say("ls")]);
    let unmute = topic.draft("@_user_1 /mute off").mentioning(BOT).send();
    assert_eq!(reply_to(&topic, &unmute).text(), "Unmuted.");
    expect(&group, "/help", "Commands");
    feishu.assert_clean();
}

#[test]
fn in_mention_only_mode_a_group_needs_a_mention_and_a_private_chat_does_not() {
    let feishu = Feishu::start();
    let _bot = crate::setup().feishu(&feishu).yaml("feishu: {respondToAllGroupMessages: false}").start();
    let group = feishu.new_group();
    assert_ignored(&group, &[group.say("ls")]);
    assert!(reply_to(&group, &group.draft("@_user_1 /new").mentioning(BOT).send()).text().contains("New task #1"));
    expect(&feishu.private_chat(), "/new", "New task #2");
}
