//! Messages that come twice, late, or not at all.

use std::time::Duration;

use agentbot_testkit::feishu::{Chat, Fault, Kind, Message, OWNER, STRANGER};
use agentbot_testkit::{Gate, wait_until};

use crate::scene::{HOUR, Scene, answers, converse};

fn long_ago(chat: &Chat, text: &str) -> Message {
    chat.draft(text).aged(Duration::from_secs(9 * 3600 + 30)).send()
}

fn missed(chat: &Chat, text: &str) -> Message {
    chat.draft(text).unannounced().send()
}

#[test]
fn a_message_runs_once_however_often_and_late_it_comes() {
    let scene = Scene::plain();
    let message = scene.chat.say("deploy");
    message.redeliver();
    message.wait_reactions(&["DONE"]);
    scene.bot.kill_worker();
    message.redeliver();
    scene.chat.say("/new");
    scene.chat.wait_text("New task #2");
    scene.bot.set_clock(11 * HOUR);
    scene.bot.kill_worker();
    message.redeliver();
    scene.feishu.wait_acknowledged();

    scene.chat.say("the end");
    let list = scene.chat.wait_text("the end");
    assert!(!list.text().contains("deploy"), "{list:?}");
    assert_eq!(scene.agent.prompts(), ["deploy"]);
    assert_eq!(answers(&scene.chat), ["echo: deploy"]);
}

#[test]
fn a_copy_under_a_new_id_is_dropped_and_the_same_words_later_are_not() {
    let scene = Scene::plain();
    let copy = converse(&scene.chat, "again").duplicate();
    converse(&scene.chat, "again");

    assert_eq!(scene.agent.prompts(), ["again", "again"]);
    assert!(copy.reaction_history().is_empty());
}

#[test]
fn a_message_is_acknowledged_before_its_work_and_a_kill_then_loses_nothing() {
    let (scene, gate) = (Scene::plain(), Gate::new());
    scene.forbid(Kind::List);
    scene.feishu.inject(Fault::hold(Kind::Send, &gate).always());
    scene.chat.say("slow [[wait go]]");
    let behind = scene.chat.draft("behind").in_parts(3).send();
    scene.feishu.wait_acknowledged();

    scene.bot.kill_worker();
    gate.open();
    scene.agent.release("go");
    behind.wait_reactions(&["DONE"]);
    assert_eq!(scene.agent.prompts(), ["slow", "behind"]);
    assert_eq!(answers(&scene.chat), ["echo: slow", "echo: behind"]);
}

#[test]
fn a_message_sent_while_the_server_restarts_simply_runs() {
    let scene = Scene::plain();
    converse(&scene.chat, "before");
    scene.bot.stop();
    let message = scene.chat.draft("between").aged(Duration::from_secs(3)).send();
    scene.bot.start();

    message.wait_reactions(&["DONE"]);
    converse(&scene.chat, "after");
    assert_eq!(scene.agent.prompts(), ["before", "between", "after"]);
}

#[test]
fn a_late_burst_is_listed_and_runs_in_order_only_when_asked() {
    let scene = Scene::plain();
    let burst = ["make deploy", "/new", "write the report"].map(|text| long_ago(&scene.chat, text));
    let list = scene.chat.wait_text("write the report");
    assert_eq!(
        list.text(),
        "These messages arrived late and have not run\n9h 0m ago: make deploy\n9h 0m ago: /new\n9h 0m ago: write the report"
    );
    assert_eq!((scene.chat.sent(), list.buttons()), (vec![list.clone()], vec!["Run".into(), "Discard".into()]));
    assert_eq!(scene.agent.received(), []);

    scene.bot.kill_worker();
    assert_eq!(list.click("Run").toast.unwrap(), "Late messages run: 3.");
    burst[0].wait_reactions(&["DONE"]);
    burst[2].wait_reactions(&["DONE"]);
    list.wait_text("Late messages run: 3.");
    assert!(list.buttons().is_empty());
    let titles = ["1", "2"].map(|task| scene.bot.json(&["task", "status", task])["title"].clone());
    assert_eq!(titles, ["make deploy", "write the report"]);
    assert_eq!(scene.agent.turns().len(), 2);
}

#[test]
fn a_discarded_message_never_runs_and_a_fresh_one_passes_it() {
    let scene = Scene::plain();
    let old = long_ago(&scene.chat, "make deploy");
    let list = scene.chat.wait_button("Discard");
    converse(&scene.chat, "fresh");

    let run = list.button("Run");
    list.click("Discard");
    old.redeliver();
    let stale = list.press(&run, OWNER).unwrap();
    assert_eq!(stale.toast.unwrap(), "No late messages are waiting.");
    converse(&scene.chat, "last");
    assert_eq!(scene.agent.prompts(), ["fresh", "last"]);
}

#[test]
fn messages_that_only_the_history_holds_are_fetched_and_checked_as_usual() {
    let scene = Scene::plain();
    let group = scene.feishu.new_group();
    converse(&group, "before");
    scene.feishu.go_down();
    let stranger = group.draft("let me in").from(STRANGER).unannounced().send();
    missed(&group, "taken back").recall();
    missed(&group, "first");
    let second = missed(&group, "second");
    scene.feishu.recover();

    second.wait_reactions(&["DONE"]);
    let looks = scene.feishu.calls_of(Kind::List).len();
    second.redeliver();
    scene.feishu.drop_sockets();
    wait_until("another look", || scene.feishu.calls_of(Kind::List).len() > looks);
    converse(&group, "after");
    assert_eq!(scene.agent.prompts(), ["before", "first", "second", "after"]);
    assert!(stranger.reaction_history().is_empty());
}

#[test]
fn what_was_missed_hours_ago_is_listed_and_not_run() {
    let scene = Scene::plain();
    converse(&scene.chat, "before");
    scene.bot.stop();
    missed(&scene.chat, "make deploy");
    scene.bot.set_clock(9 * HOUR);
    scene.bot.start();

    let list = scene.chat.wait_button("Run");
    assert!(list.text().ends_with("ago: make deploy") && !list.text().contains("before"), "{list:?}");
    assert_eq!(scene.agent.prompts(), ["before"]);
}

#[test]
fn topics_are_caught_up_even_those_opened_during_the_outage() {
    let scene = Scene::plain();
    let group = scene.feishu.new_topic_group();
    let old = converse(&group, "old topic").topic();
    scene.feishu.go_down();
    let in_old = missed(&old, "in the old");
    let new = missed(&group, "new topic").topic();
    let in_new = missed(&new, "in the new");
    scene.feishu.recover();

    in_old.wait_reactions(&["DONE"]);
    in_new.wait_reactions(&["DONE"]);
    assert_eq!(answers(&old), ["echo: old topic", "echo: in the old"]);
    assert_eq!(answers(&new), ["echo: new topic", "echo: in the new"]);
}

#[test]
fn a_history_that_is_closed_or_broken_does_not_hold_up_the_others() {
    let scene = Scene::plain();
    let (closed, broken) = (scene.feishu.new_group(), scene.feishu.new_group());
    for chat in [&scene.chat, &closed, &broken] {
        converse(chat, "before");
    }
    scene.feishu.inject(Fault::code(Kind::List, 400, 230027, "No permission").containing(&closed.id).always());
    scene.feishu.inject(Fault::status(Kind::List, 500).containing(&broken.id).always());
    let (private, delayed) = (missed(&scene.chat, "private"), missed(&broken, "delayed"));
    scene.feishu.drop_sockets();
    private.wait_reactions(&["DONE"]);

    let next = missed(&scene.chat, "in the next outage");
    scene.feishu.drop_sockets();
    next.wait_reactions(&["DONE"]);

    scene.feishu.recover();
    scene.feishu.drop_sockets();
    delayed.wait_reactions(&["DONE"]);
}

#[test]
fn what_was_missed_runs_before_what_is_written_after_the_reconnect() {
    let scene = Scene::plain();
    converse(&scene.chat, "before");
    scene.feishu.go_down();
    missed(&scene.chat, "missed");
    let live = scene.chat.say("live");
    scene.feishu.recover();
    live.wait_reactions(&["DONE"]);
    assert_eq!(scene.agent.prompts(), ["before", "missed", "live"]);
}
