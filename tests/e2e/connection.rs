//! The long connection and the token, when Feishu or the network misbehaves.

use std::time::Duration;

use agentbot_testkit::feishu::{BOT, Fault, Kind, STRANGER};
use agentbot_testkit::{Signal, wait_until};
use serde_json::json;

use crate::scene::{Scene, answers, converse};
use crate::setup;

fn pinging_often() -> Scene {
    Scene::plain_with(|setup, feishu| {
        feishu.set(|rules| rules.ping_interval = 2);
        setup
    })
}

fn wait_pings(scene: &Scene, count: usize) {
    let before = scene.feishu.pings();
    wait_until("pings", || scene.feishu.pings() >= before + count);
}

#[test]
fn a_silent_connection_is_closed_and_replaced() {
    let scene = pinging_often();
    scene.feishu.go_silent();
    converse(&scene.chat, "anyone there?");

    wait_until("the old socket to close", || scene.feishu.sockets() == 1);
    assert!(scene.bot.logs().contains("The connection went silent"));
    assert_eq!(answers(&scene.chat), ["echo: anyone there?"]);
}

#[test]
fn a_quiet_connection_is_left_alone_and_a_quiet_turn_costs_no_call() {
    let scene = pinging_often();
    assert_eq!(scene.bot.status()["channels"][0]["lastEventAt"], json!(null));
    let message = scene.chat.say("build [[say Building.]] [[wait go]]");
    message.wait_reactions(&["OnIt"]);
    scene.chat.wait_text("Building.");
    wait_pings(&scene, 1);
    let (calls, before) = (scene.feishu.calls().len(), scene.bot.status()["channels"][0].clone());

    wait_pings(&scene, 3);

    let after = scene.bot.status()["channels"][0].clone();
    assert_eq!((scene.feishu.calls().len(), scene.feishu.connections()), (calls, 1));
    assert!(before["lastEventAt"].is_string());
    assert_eq!(after["lastEventAt"], before["lastEventAt"]);
    assert_ne!(after["lastFrameAt"], before["lastFrameAt"]);
}

#[test]
fn a_wake_from_sleep_replaces_the_connection_long_before_a_ping_is_due() {
    let scene = Scene::plain();
    let worker = scene.bot.worker_pid();
    scene.bot.signal(worker, Signal::STOP);
    scene.feishu.go_silent();
    // This is the computer's sleep, and no wait for anything.
    std::thread::sleep(Duration::from_secs(13));
    scene.bot.signal(worker, Signal::CONT);

    converse(&scene.chat, "good morning");
    assert!(scene.bot.logs().contains("The computer woke from sleep"));
    assert_eq!(scene.bot.worker_pid(), worker);
}

#[test]
fn a_worker_that_starts_without_a_network_says_so_and_keeps_trying() {
    let scene = Scene::plain();
    scene.feishu.go_down();
    scene.bot.kill(scene.bot.worker_pid());
    let (message, before) = (scene.chat.say("hello"), scene.feishu.calls_of(Kind::Endpoint).len());

    let status = scene.wait_status("several attempts", |status| {
        assert_eq!(status["ready"], false, "{status}");
        status["channels"][0]["state"] == "reconnecting" && scene.feishu.calls_of(Kind::Endpoint).len() >= before + 5
    });
    assert!(status["channels"][0]["cause"].as_str().unwrap().contains("127.0.0.1"), "{status}");
    assert!(scene.bot.run(&["server", "status"]).stdout.contains("not ready"));

    scene.feishu.recover();
    message.wait_reactions(&["DONE"]);
    assert_eq!(scene.bot.wait_ready()["channels"][0]["cause"], json!(null));
    assert_eq!((answers(&scene.chat), scene.feishu.sockets()), (vec!["echo: hello".to_owned()], 1));
}

#[test]
fn an_app_that_feishu_turns_away_is_shown_as_refused() {
    let scene = Scene::plain();
    scene.feishu.inject(Fault::code(Kind::Endpoint, 200, 1000040345, "app_id or app_secret is invalid").always());
    scene.feishu.drop_sockets();

    let status = scene.wait_status("the refusal", |status| status["channels"][0]["state"] == "refused");
    assert_eq!(status["ready"], false);
    assert!(status["channels"][0]["cause"].as_str().unwrap().contains("Check feishu.appId"), "{status}");
}

#[test]
fn without_its_own_id_the_bot_is_degraded_and_still_answers_in_private() {
    let scene = Scene::plain_with(|setup, feishu| {
        feishu.inject(Fault::status(Kind::BotInfo, 500).always());
        setup.yaml("feishu: {respondToAllGroupMessages: false}")
    });
    let group = scene.feishu.new_group();
    let lunch = group.draft("@_user_1 lunch?").mentioning(STRANGER).send();
    converse(&scene.chat, "private");
    assert_eq!(scene.bot.status()["channels"][0]["state"], "degraded");

    scene.feishu.recover();
    scene.wait_status("the id", |status| status["channels"][0]["state"] == "connected");
    group.draft("@_user_1 public").mentioning(BOT).send().wait_reactions(&["DONE"]);
    assert_eq!(scene.agent.prompts(), ["private", "public"]);
    assert!(lunch.reaction_history().is_empty());
}

#[test]
fn a_second_profile_cannot_share_the_app() {
    let scene = Scene::plain();
    let second = setup().feishu(&scene.feishu).build();

    let refused = second.run(&["server", "start"]);
    assert_ne!(refused.code, 0);
    assert!(refused.stderr.contains(scene.bot.profile().to_str().unwrap()), "{refused:?}");
    assert_eq!(scene.feishu.connections(), 1);

    scene.bot.stop();
    second.start();
}

#[test]
fn a_rejected_token_is_renewed_once_for_all_callers() {
    let scene = Scene::plain();
    for status in [200, 400] {
        let (groups, before) = ([(); 3].map(|()| scene.feishu.new_group()), scene.feishu.calls_of(Kind::Token).len());
        scene.feishu.set(|rules| rules.bad_token_status = status);
        scene.feishu.invalidate_tokens();

        for message in groups.each_ref().map(|group| group.say("hello")) {
            message.wait_reactions(&["DONE"]);
        }
        assert_eq!(groups.each_ref().map(answers), [["echo: hello"]; 3]);
        assert_eq!(scene.feishu.calls_of(Kind::Token).len(), before + 1);
    }
}
