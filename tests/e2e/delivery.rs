//! An answer arrives once and in order, whatever Feishu does to the calls that carry it.

use std::fs;
use std::time::Duration;

use agentbot_testkit::feishu::{BOT, Chat, Fault, Kind, Message, OWNER, Place};
use agentbot_testkit::{Gate, wait_until};
use serde_json::json;

use crate::scene::{HOUR, Scene, answers, converse, kicked_out};

const REPEAT: &str = "This may be a repeat of a message that you already have.";

fn wait_sends(scene: &Scene, words: &str, count: usize) {
    wait_until(&format!("{count} attempts to send {words:?}"), || {
        scene.feishu.calls_of(Kind::Send).iter().filter(|call| call.body.to_string().contains(words)).count() >= count
    });
}

/// The answer meets this fault, and its next attempt is two hours later, when Feishu has forgotten its key.
fn answer_after_two_hours(scene: &Scene, chat: &Chat, fault: Fault) -> Vec<String> {
    scene.feishu.inject(fault.containing("echo:"));
    scene.feishu.inject(Fault::status(Kind::Send, 503).containing("echo:").always());
    let message = chat.draft("@_user_1 report").mentioning(BOT).send();
    wait_sends(scene, "echo:", 2);
    scene.bot.kill_all();
    scene.feishu.recover();
    scene.feishu.age_keys(Duration::from_secs(2 * 3600));
    scene.bot.set_clock(2 * HOUR);
    scene.bot.start();
    message.wait_reactions(&["DONE"]);
    answers(chat)
}

fn quota_spent(kind: Kind) -> Fault {
    Fault::code(kind, 429, 99991403, "This month's API call quota has been exceeded").always()
}

fn kind_of(message: &Message) -> String {
    message.versions()[0].msg_type.clone()
}

#[test]
fn answers_wait_on_disk_through_an_outage_and_arrive_in_order() {
    let scene = Scene::plain();
    let messages = ["one [[wait go]]", "two", "three"].map(|prompt| scene.chat.say(prompt));
    scene.chat.wait_text("Queued as number 2");
    scene.feishu.go_down();
    scene.agent.release("go");
    // Three answers, and the cards of the last two.
    let status = scene.wait_status("the turns to end", |status| {
        status["undelivered"].as_u64() >= Some(5) && status["runningTurns"] == 0
    });
    assert_eq!(status["ready"], false);
    assert!(answers(&scene.chat).is_empty());

    scene.bot.kill(scene.bot.worker_pid());
    scene.feishu.recover();
    messages.iter().for_each(|message| message.wait_reactions(&["DONE"]));
    assert_eq!(answers(&scene.chat), ["echo: one", "echo: two", "echo: three"]);
    wait_until("every card to close", || scene.chat.showing("Done").len() == 3);
    let status = scene.bot.wait_ready();
    assert_eq!((&status["undelivered"], &status["problems"]), (&json!(0), &json!([])));
}

#[test]
fn lost_replies_double_nothing() {
    let scene = Scene::plain();
    for kind in [Kind::Send, Kind::Patch, Kind::React, Kind::Unreact] {
        scene.feishu.inject(Fault::lose_reply(kind).times(2));
    }
    scene.feishu.inject(Fault::lose_reply(Kind::Send).containing("echo:").times(2));
    let message = converse(&scene.chat, "hello");

    assert_eq!(scene.chat.sent(), [scene.chat.wait_text("Done"), scene.chat.wait_text("echo: hello")]);
    assert_eq!(message.reaction_history(), ["OnIt", "DONE"]);
}

#[test]
fn a_worker_that_dies_while_sending_doubles_nothing() {
    let (scene, gate) = (Scene::plain(), Gate::new());
    scene.feishu.inject(Fault::hold_reply(Kind::Send, &gate).containing("echo:"));
    let message = scene.chat.say("hello");
    gate.wait_reached();
    scene.bot.kill_worker();

    message.wait_reactions(&["DONE"]);
    assert_eq!(answers(&scene.chat), ["echo: hello"]);
}

#[test]
fn an_answer_whose_key_has_expired_is_looked_up_and_not_sent_again() {
    for in_topic in [false, true] {
        let scene = Scene::plain();
        let chat = if in_topic { scene.feishu.new_topic_group() } else { scene.chat.clone() };
        assert_eq!(answer_after_two_hours(&scene, &chat, Fault::lose_reply(Kind::Send)), ["echo: report"]);
    }
}

#[test]
fn a_very_late_answer_says_when_it_was_written() {
    let scene = Scene::plain();
    let answers = answer_after_two_hours(&scene, &scene.chat, Fault::lose_call(Kind::Send));
    let [answer] = &answers[..] else { panic!("{answers:?}") };
    assert!(answer.starts_with("echo: report\nWritten at 20") && answer.ends_with(", and delayed."), "{answer}");
}

#[test]
fn an_answer_that_cannot_be_looked_up_is_marked_as_a_possible_repeat() {
    let scene = Scene::plain();
    let group = scene.feishu.new_group();
    scene.feishu.set(|rules| rules.reads_groups = false);
    let answers = answer_after_two_hours(&scene, &group, Fault::lose_reply(Kind::Send));
    assert_eq!(answers.iter().map(|answer| answer.contains(REPEAT)).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_recall_drops_a_queued_prompt_and_running_work_arrives_without_its_anchor() {
    let scene = Scene::plain();
    let running = scene.begin(&scene.chat, "running", "go");
    let queued = scene.chat.say("queued");
    scene.chat.wait_text("Queued as number 1");
    running.recall();
    queued.recall();
    scene.feishu.wait_acknowledged();
    scene.agent.release("go");

    assert_eq!(scene.chat.wait_text("echo: running").place().reply_to, None);
    converse(&scene.chat, "next");
    assert_eq!(scene.agent.prompts(), ["running", "next"]);
}

#[test]
fn an_answer_stays_in_its_topic_when_the_reply_is_refused_by_code_or_in_words() {
    let scene = Scene::plain();
    let root = converse(&scene.feishu.new_topic_group(), "root");
    let topic = root.topic();
    let recalled = scene.begin(&topic, "recalled", "one");
    recalled.recall();
    scene.agent.release("one");
    let by_code = topic.wait_text("echo: recalled");
    scene.feishu.inject(Fault::status(Kind::Send, 400).containing("echo: refused"));
    topic.say("refused");

    for answer in [by_code, topic.wait_text("echo: refused")] {
        assert_eq!(answer.place(), Place { reply_to: Some(root.id.clone()), ..root.place() });
    }
}

#[test]
fn a_refused_card_steps_down_to_text_and_is_not_tried_again() {
    let scene = Scene::plain();
    let refusal = Fault::code(Kind::Send, 400, 230099, "ErrCode: 11310; ErrMsg: card table number over limit");
    scene.feishu.inject(refusal.containing("interactive").always());
    let message = scene.chat.say("tidy [[ask rm -r build]]");
    scene.chat.wait_text("/approve 1");
    scene.chat.say("/approve 1");
    message.wait_reactions(&["DONE"]);

    assert_eq!(answers(&scene.chat), ["echo: tidy | allowed: rm -r build"]);
    assert!(scene.chat.sent().iter().all(|message| kind_of(message) == "text"));
    wait_until("two attempts for each", || scene.feishu.calls_of(Kind::Send).len() == 2 * scene.chat.sent().len());
}

#[test]
fn an_undeliverable_answer_is_set_aside_blocks_nothing_and_can_be_fetched() {
    let scene = Scene::plain();
    let group = scene.feishu.new_group();
    scene.feishu.inject(kicked_out("echo: first"));
    group.say("first");
    converse(&group, "second");

    let notice = scene.chat.wait_button("Send it here");
    assert!(notice.text().contains("The bot is not in the chat"), "{notice:?}");
    assert_eq!(answers(&group), ["echo: second"]);
    assert_eq!(scene.bot.status()["setAside"], 1);
    notice.click("Send it here");
    scene.chat.wait_text("echo: first");
    assert_eq!(scene.bot.status()["setAside"], 0);
}

#[test]
fn the_owner_hears_of_a_notice_that_a_group_refuses() {
    let scene = Scene::plain();
    scene.feishu.inject(kicked_out("arrived late"));
    let old = scene.feishu.new_group().draft("make deploy").aged(Duration::from_secs(3600)).send();

    scene.chat.wait_button("Send it here").click("Send it here");
    scene.chat.wait_text("make deploy");
    assert!(old.reaction_history().is_empty());
}

#[test]
fn a_chat_that_refuses_everything_gets_no_endless_notices() {
    let scene = Scene::plain();
    scene.forbid(Kind::Send);
    converse(&scene.chat, "hello");

    // The answer, and the notice about it.
    scene.wait_status("both to be set aside", |status| status["setAside"] == 2 && status["undelivered"] == 0);
    assert_eq!(scene.feishu.calls_of(Kind::Send).len(), 3);
}

#[test]
fn a_chat_that_is_told_to_wait_holds_up_no_other() {
    let scene = Scene::plain();
    let group = scene.feishu.new_group();
    scene.feishu.inject(Fault::code(Kind::Send, 429, 99991400, "frequency limit").containing("echo: slowed").always());
    let slowed = group.say("slowed");
    wait_sends(&scene, "echo: slowed", 1);
    converse(&scene.chat, "free");

    assert_eq!(scene.bot.status()["undelivered"], 1);
    scene.feishu.recover();
    slowed.wait_reactions(&["DONE"]);
    assert_eq!(answers(&group), ["echo: slowed"]);
}

#[test]
fn a_reaction_that_keeps_failing_does_not_keep_a_verdict_off_its_card() {
    let scene = Scene::plain();
    scene.feishu.inject(Fault::status(Kind::React, 500).always());
    scene.chat.say("tidy [[ask rm -r build]]");
    let approval = scene.chat.wait_button("Allow");
    approval.click("Allow");
    approval.wait_text("Allowed by the owner");
}

#[test]
fn an_answer_of_100_kb_arrives_whole_and_in_order() {
    let scene = Scene::plain();
    let lines: Vec<_> =
        (0..2000).map(|number| format!("line {number:04} 汉字 of a long answer, with more words")).collect();
    let text = format!("{}\n\n```\n{}\n```", lines[..1000].join("\n\n"), lines[1000..].join("\n"));
    assert!(text.len() > 100_000);
    fs::write(scene.agent.file("long.md"), text).unwrap();
    scene.feishu.inject(Fault::lose_reply(Kind::Send).containing("line 1000"));
    converse(&scene.chat, "go [[answer-file long.md]]");

    let parts: Vec<_> = scene.chat.sent().iter().skip(1).map(Message::text).collect();
    let arrived: Vec<_> = parts.iter().flat_map(|part| part.lines()).filter(|line| line.starts_with("line")).collect();
    assert_eq!(arrived, lines);
}

#[test]
fn a_slow_update_neither_holds_up_the_answer_nor_lands_after_the_closing_one() {
    let (scene, gate) = (Scene::plain(), Gate::new());
    scene.feishu.inject(Fault::hold(Kind::Patch, &gate));
    let message = scene.chat.say("build [[tools 1 10]] [[wait go]]");
    gate.wait_reached();
    scene.agent.release("go");
    message.wait_reactions(&["DONE"]);
    let card = scene.chat.sent().remove(0);
    assert_eq!((answers(&scene.chat), card.versions().len()), (vec!["echo: build".to_owned()], 1));

    gate.open();
    card.wait_text("Done");
    scene.bot.stop();
    let closed: Vec<_> = card.versions().iter().map(|version| version.text.contains("Done")).collect();
    assert_eq!(closed, [false, false, true]);
}

#[test]
fn the_prompt_reaches_the_agent_while_every_call_is_held() {
    let (scene, gate) = (Scene::plain(), Gate::new());
    scene.feishu.invalidate_tokens();
    for kind in [Kind::Token, Kind::BotInfo, Kind::Send, Kind::Patch, Kind::Get, Kind::List, Kind::React] {
        scene.feishu.inject(Fault::hold(kind, &gate).always());
    }
    let answered = scene.feishu.calls().len();
    let message = scene.begin(&scene.chat, "hurry", "go");
    assert_eq!(scene.feishu.calls().len(), answered);

    gate.open();
    scene.agent.release("go");
    message.wait_reactions(&["DONE"]);
    assert_eq!(answers(&scene.chat), ["echo: hurry"]);
}

#[test]
fn a_click_counts_though_the_reply_to_sending_its_card_is_lost() {
    let scene = Scene::plain();
    scene.feishu.inject(Fault::lose_reply(Kind::Send).containing("Run this command?").always());
    let message = scene.chat.say("tidy [[ask rm -r build]]");
    let approval = scene.chat.wait_button("Allow");
    let deny = approval.button("Deny");
    approval.click("Allow");
    approval.press(&deny, OWNER);
    scene.feishu.recover();

    message.wait_reactions(&["DONE"]);
    approval.wait_text("Allowed by the owner");
    assert_eq!(answers(&scene.chat), ["echo: tidy | allowed: rm -r build"]);
}

#[test]
fn a_spent_quota_is_shown_stops_decoration_and_keeps_the_answer() {
    let scene = Scene::plain();
    let message = scene.chat.say("build [[wait one]] [[tools 3 10]] [[wait two]] [[tools 3 10]]");
    message.wait_reactions(&["OnIt"]);
    let card = scene.chat.wait_button("Stop");
    for kind in [Kind::Send, Kind::Patch, Kind::React, Kind::Unreact] {
        scene.feishu.inject(quota_spent(kind));
    }
    let problem = "The month's API calls for feishu are spent. Answers are kept until calls work again.";
    scene.agent.release("one");
    scene.wait_status("the quota to be shown", |status| status["problems"] == json!([problem]));
    scene.agent.release("two");
    wait_sends(&scene, "echo:", 1);

    let refused = scene.feishu.calls().into_iter().filter(|call| call.code == 99991403).map(|call| call.kind);
    assert_eq!(refused.collect::<Vec<_>>(), [Kind::Patch, Kind::Send]);
    assert_eq!(scene.bot.status()["undelivered"], 1);
    scene.feishu.recover();
    // A new connection ends the wait for the next attempt.
    scene.feishu.drop_sockets();
    message.wait_reactions(&["DONE"]);
    card.wait_text("Done");
    assert_eq!(answers(&scene.chat), ["echo: build"]);
    assert_eq!(scene.bot.status()["problems"], json!([]));
}

#[test]
fn an_answer_that_always_meets_a_server_error_does_not_block_its_only_chat() {
    let scene = Scene::plain();
    scene.feishu.inject(Fault::status(Kind::Send, 500).containing("echo: cursed").times(usize::MAX));
    scene.chat.say("cursed");
    scene.wait_status("the answer to wait", |status| status["problems"].to_string().contains("not going out"));
    for _ in 0..2 {
        assert!(scene.reply_to("/help").contains("/status"));
    }
    scene.chat.wait_text("could not be delivered");
    converse(&scene.chat, "next");
}
