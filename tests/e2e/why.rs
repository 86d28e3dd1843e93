//! The server says truthfully how it is, and what became of each message.

use std::fs;
use std::time::Duration;

use agentbot_testkit::feishu::{Chat, Fault, Kind, Message, STRANGER};
use agentbot_testkit::{wait_for, wait_until};
use serde_json::{Value, json};

use crate::scene::{Scene, answers, converse, kicked_out};

/// The reply to `/why`.
fn ask(chat: &Chat, quoted: Option<&Message>) -> Message {
    let asked = quoted.into_iter().fold(chat.draft("/why"), |draft, quoted| draft.quoting(quoted)).send();
    wait_for("the reply", || chat.sent().into_iter().find(|reply| reply.place().reply_to.as_ref() == Some(&asked.id)))
}

/// Less the lines that depend on the time.
fn lines(reply: &Message) -> Vec<String> {
    reply.text().lines().skip(1).filter(|line| !line.starts_with("Received")).map(String::from).collect()
}

fn trace(scene: &Scene, message: &Message) -> Value {
    scene.bot.json(&["why", &message.id])[0].clone()
}

#[test]
fn the_status_shows_channels_agents_turns_approvals_and_undelivered_messages() {
    let scene = Scene::plain();
    scene.feishu.inject(Fault::status(Kind::Send, 503).containing("echo: stuck").always());
    scene.chat.say("tidy [[ask rm -r build]]");
    scene.chat.wait_button("Allow");
    scene.begin(&scene.feishu.new_group(), "build", "go");
    scene.feishu.new_group().say("stuck");

    let status =
        scene.wait_status("the trouble", |status| status["undelivered"] == 1 && status["problems"] != json!([]));
    let (app, pid, channel) = (scene.feishu.app_id(), scene.bot.agent_pid("scripted"), &status["channels"][0]);
    assert!(channel["lastFrameAt"].is_string() && channel["lastEventAt"].is_string(), "{status}");
    let expected = json!({
        "running": true, "ready": true, "safeMode": false, "feishuAppId": app, "lastCrash": null,
        "channels": [{"channel": "feishu", "account": app, "state": "connected", "cause": null,
            "lastFrameAt": channel["lastFrameAt"], "lastEventAt": channel["lastEventAt"],
            "callsThisMonth": channel["callsThisMonth"], "monthlyCallBudget": null}],
        "agents": [{"name": "scripted", "kind": "acp", "pid": pid, "runningTurns": 2},
            {"name": "demo", "kind": "acp", "pid": null, "runningTurns": 0}],
        "runningTurns": 2, "waitingApprovals": 1, "undelivered": 1, "setAside": 0,
        "problems": ["Messages to feishu are not going out: Feishu answered with HTTP 503: Service Unavailable"],
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&status[name], value, "{name}");
    }
    let text = scene.bot.run(&["server", "status"]).ok().stdout;
    let parts = ["with problems", "connected as", "last frame", "2 running, 1 waiting", "1 undelivered, 0 set aside"];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn trouble_in_one_chat_stays_in_the_status_while_others_get_through() {
    let scene = Scene::plain();
    // After this refusal the next attempt is a minute away.
    scene.feishu.inject(Fault::code(Kind::Send, 400, 230006, "Bot ability is not activated").containing("echo: stuck"));
    scene.feishu.new_group().say("stuck");
    let problems = scene.wait_status("the trouble", |status| status["problems"] != json!([]))["problems"].clone();

    converse(&scene.chat, "fine");
    assert_eq!(scene.bot.status()["problems"], problems);
}

#[test]
fn why_follows_a_quoted_prompt_card_or_answer_and_resends() {
    let scene = Scene::plain();
    let message = converse(&scene.chat, "first");
    let (card, answer) = (scene.chat.wait_text("Done"), scene.chat.wait_text("echo: first"));
    converse(&scene.chat, "second");

    let replies = [&message, &card, &answer].map(|quoted| ask(&scene.chat, Some(quoted)));
    let story = ["“first”", "Turn t1 of task #1: completed.", "Progress card: delivered.", "Answer: delivered."];
    assert_eq!(replies.each_ref().map(lines), [story; 3]);
    replies[0].click("Resend");
    wait_until("the copy", || answers(&scene.chat).len() == 3);
    assert_eq!(answers(&scene.chat), ["echo: first", "echo: second", "echo: first"]);
    assert_eq!(scene.agent.prompts(), ["first", "second"]);
}

#[test]
fn why_alone_tells_the_fate_of_the_last_few_in_this_conversation() {
    let scene = Scene::plain();
    let group = scene.feishu.new_group();
    assert_eq!(lines(&ask(&group, None)), ["No message has been received yet."]);
    group.say("running [[wait go]]");
    group.say("queued");
    let recalled = group.say("recalled");
    group.wait_text("Queued as number 2");
    recalled.recall();
    group.draft("old").aged(Duration::from_secs(3600)).send();
    group.draft("@_user_1 lunch?").mentioning(STRANGER).send();
    converse(&scene.chat, "elsewhere");
    group.wait_button("Discard");

    let mut told = lines(&ask(&group, None));
    told.retain(|line| !line.ends_with("delivered."));
    let expected = [
        "“running [[wait go]]”",
        "Turn t1 of task #1: running.",
        "“queued”",
        "It waits in task #1.",
        "“recalled”",
        "Recalled before it ran.",
        "“old”",
        "It arrived late, and waits for Run or Discard.",
        "Ignored: it was not addressed to the bot.",
    ];
    assert_eq!(told, expected);
}

#[test]
fn why_admits_that_a_message_never_came() {
    let scene = Scene::plain();
    let unheard = scene.chat.draft("unheard").unannounced().send();
    assert!(ask(&scene.chat, Some(&unheard)).text().contains("never reached agentbot"));
    assert_ne!(scene.bot.run(&["why", &unheard.id]).code, 0);
}

#[test]
fn the_command_line_explains_an_undelivered_answer_also_with_the_server_down() {
    let scene = Scene::plain();
    scene.feishu.inject(Fault::status(Kind::Send, 503).containing("echo:").always());
    let message = scene.chat.say("report");
    scene.wait_status("the trouble", |status| status["problems"] != json!([]));
    scene.bot.stop();

    let waiting = trace(&scene, &message);
    let step = "Answer: not delivered yet (Feishu answered with HTTP 503: Service Unavailable).";
    assert_eq!((&waiting["delivered"], &waiting["steps"][3]), (&json!(false), &json!(step)));
    assert!(scene.bot.run(&["why"]).ok().stdout.contains("Answer: not delivered yet"));

    scene.feishu.recover();
    scene.bot.start();
    message.wait_reactions(&["DONE"]);
    assert_eq!(trace(&scene, &message)["delivered"], true);
}

#[test]
fn a_file_that_has_not_gone_out_is_not_called_delivered() {
    let scene = Scene::plain_with(|setup, _| setup.in_project());
    fs::write(scene.bot.project().join("notes.txt"), "notes").unwrap();
    converse(&scene.chat, "hello");
    // A message that cannot go out holds the file behind it.
    scene.feishu.inject(Fault::status(Kind::Send, 503).always());
    scene.chat.say("/help");
    let message = scene.chat.say("/file notes.txt");
    scene.wait_status("both to wait", |status| status["undelivered"] == 2);

    let waiting = trace(&scene, &message);
    assert_eq!(
        (&waiting["delivered"], &waiting["steps"][2]),
        (&json!(false), &json!("notes.txt: waiting to be sent."))
    );
}

#[test]
fn resend_brings_every_part_of_an_answer_of_which_one_was_set_aside() {
    let scene = Scene::plain();
    let lines: Vec<_> = (0..1000).map(|number| format!("line {number:04} of a long answer, with more words")).collect();
    fs::write(scene.agent.file("long.md"), lines.join("\n\n")).unwrap();
    scene.feishu.inject(kicked_out("line 0000"));
    let message = converse(&scene.chat, "go [[answer-file long.md]]");
    scene.chat.wait_button("Send it here");
    assert_eq!(trace(&scene, &message)["delivered"], false);

    let reply = ask(&scene.chat, Some(&message));
    assert!(reply.text().contains("Answer: could not be delivered (Feishu answered with code 230002"), "{reply:?}");
    let before = scene.chat.sent().len();
    reply.click("Resend");
    wait_until("the last part", || scene.chat.showing("line 0999").len() == 2);
    let parts = scene.chat.texts().split_off(before);
    let arrived: Vec<_> = parts.iter().flat_map(|part| part.lines()).filter(|line| line.starts_with("line")).collect();
    assert_eq!(arrived, lines);
    wait_until("all to be delivered", || trace(&scene, &message)["delivered"] == true);
    assert_eq!(scene.bot.status()["setAside"], 0);
}
