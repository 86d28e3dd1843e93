//! What an agent writes gets out whole, as text, and for few calls.

use std::fs;
use std::os::unix::fs::symlink;

use agentbot_testkit::feishu::{Call, Chat, Fault, Kind, Message};
use agentbot_testkit::scripted::Wire;
use agentbot_testkit::{Gate, Scripted, wait_until};
use serde_json::json;

use crate::scene::{HOUR, Scene, answers, converse};
use crate::setup;

const TOKEN: &str = "5f0c2a1e-7b3d-4c9a-8e21-d94b6a7f3c10";

fn scene() -> Scene {
    Scene::scripted(Wire::AppServer)
}

/// Starts a turn whose answer is this text.
fn say_answer(scene: &Scene, text: &str) -> Message {
    fs::write(scene.agent.file("answer"), text).unwrap();
    scene.chat.say("go [[answer-file answer]]")
}

/// Runs such a turn until all that it sends is out, and gives what follows its progress card.
fn answer_with(scene: &Scene, text: &str) -> Vec<Message> {
    let before = scene.chat.sent().len();
    say_answer(scene, text).wait_reactions(&["DONE"]);
    wait_delivered(scene);
    scene.chat.sent().split_off(before + 1)
}

fn wait_delivered(scene: &Scene) {
    scene.wait_status("all to be delivered", |status| status["undelivered"] == 0);
}

fn kinds(messages: &[Message]) -> Vec<String> {
    messages.iter().map(|message| message.versions()[0].msg_type.clone()).collect()
}

/// Three of these fill a card.
fn tables(count: usize) -> String {
    (0..count).map(|number| format!("| table |\n|--|\n| row {number} |")).collect::<Vec<_>>().join("\n\n")
}

fn rows(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("row {number}")).collect()
}

fn rows_in(messages: &[Message]) -> Vec<String> {
    let text = messages.iter().map(Message::text).collect::<Vec<_>>().join("\n");
    text.lines().filter(|line| line.starts_with("row ")).map(str::to_owned).collect()
}

fn png(seed: u8) -> Vec<u8> {
    [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x40\0\0\0\x40".as_slice(), &[seed]].concat()
}

fn put(scene: &Scene, name: &str, bytes: impl AsRef<[u8]>) {
    let path = scene.bot.project().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn images(chat: &Chat) -> Vec<Vec<u8>> {
    chat.files().into_iter().filter(|file| file.name.is_empty()).map(|file| file.bytes).collect()
}

fn metered(scene: &Scene) -> Vec<Call> {
    let is_free = |call: &Call| matches!(call.kind, Kind::Token | Kind::Endpoint | Kind::Connect);
    scene.feishu.calls().into_iter().filter(|call| !is_free(call) && call.status == Some(200)).collect()
}

fn counted(scene: &Scene) -> usize {
    scene.bot.status()["channels"][0]["callsThisMonth"].as_u64().unwrap() as usize
}

#[test]
fn a_long_answer_comes_as_its_beginning_and_a_masked_file_and_can_be_resent() {
    let agent = Scripted::acp();
    let scene = Scene::start(setup().scripted("scripted", &agent).dotenv(&format!("DEMO_TOKEN={TOKEN}")), agent);
    let text = format!("{TOKEN} 汉字\n\n{}\n\n{TOKEN}", tables(30));
    let sent = answer_with(&scene, &text);

    assert_eq!(kinds(&sent), ["interactive", "file"]);
    assert_eq!(rows_in(&sent), rows(3));
    assert!(sent[0].text().contains("\n•••••• 汉字"), "{sent:?}");
    assert!(sent[0].text().ends_with("The whole answer is in the file that follows."), "{sent:?}");
    assert_eq!(scene.chat.wait_file("answer.md"), text.replace(TOKEN, "••••••").as_bytes());

    scene.chat.draft("/why").quoting(&sent[1]).send();
    let why = scene.chat.wait_button("Resend");
    assert!(why.text().ends_with("Progress card: delivered.\nAnswer: delivered."), "{why:?}");
    let before = scene.chat.sent().len();
    why.click("Resend");
    wait_until("the second file", || scene.chat.files().len() == 2);
    wait_delivered(&scene);
    let again = scene.chat.sent().split_off(before);
    assert_eq!((kinds(&again), again[1].file()), (kinds(&sent), sent[1].file()));
}

#[test]
fn when_the_file_is_refused_or_keeps_failing_the_rest_comes_as_messages() {
    let refused = Fault::code(Kind::UploadFile, 400, 99991672, "Access denied");
    for fault in [refused, Fault::status(Kind::UploadFile, 500)] {
        let scene = scene();
        scene.feishu.inject(fault.always());
        let sent = answer_with(&scene, &tables(18));

        assert_eq!((sent.len(), rows_in(&sent)), (6, rows(18)));
        assert!(sent[1].text().starts_with("The file could not be sent"), "{sent:?}");
        assert_eq!(scene.bot.status()["setAside"], 0);
    }
}

#[test]
fn a_crash_while_the_file_goes_out_doubles_nothing() {
    let (scene, gate) = (scene(), Gate::new());
    scene.feishu.inject(Fault::hold_reply(Kind::Send, &gate).containing("file_key"));
    let message = say_answer(&scene, &tables(30));
    gate.wait_reached();
    scene.bot.kill_worker();

    message.wait_reactions(&["DONE"]);
    assert_eq!(kinds(&scene.chat.sent()), ["interactive", "interactive", "file"]);
}

#[test]
fn a_refused_answer_steps_down_from_card_to_text_to_file() {
    let scene = scene();
    scene.feishu.inject(Fault::code(Kind::Send, 400, 230001, "invalid content").containing("awkward").always());
    assert_eq!(kinds(&answer_with(&scene, "an **awkward** answer")), ["file"]);

    assert_eq!(scene.chat.wait_file("answer.md"), b"an **awkward** answer");
    let tried: Vec<_> = scene.feishu.calls_of(Kind::Send).iter().map(|call| call.body["msg_type"].clone()).collect();
    assert_eq!(tried[1..], ["interactive", "text", "file"]);
}

#[test]
fn a_long_approval_is_shown_in_full() {
    let scene = scene();
    let lines: Vec<_> = (0..3000).map(|number| format!("row {number} {}", "x".repeat(50))).collect();
    scene.chat.say(&format!("go [[ask {}]]", lines.join("\n")));
    scene.chat.wait_button("Allow");

    let parts = scene.chat.showing("Run this command?");
    assert!(parts.len() > 5 && scene.chat.files().is_empty());
    assert!(rows_in(&parts) == lines);
}

#[test]
fn seven_tables_lose_no_row_where_a_card_may_hold_three() {
    let scene = scene();
    scene.feishu.set(|rules| rules.card_tables = 3);
    let sent = answer_with(&scene, &tables(7));
    assert_eq!((sent.len(), rows_in(&sent)), (3, rows(7)));
}

#[test]
fn signs_stay_literal_and_nobody_is_mentioned_even_from_code() {
    let scene = scene();
    let prose = r"pkg/__init__.py C:\w\.cfg 3 * 4 * 5 Vec<T> && x https://a.test/x_y_z 👨‍👩‍👧 <at id=all></at>";
    let sent = answer_with(&scene, &format!("{prose}\n\n```\n<at id=all></at>\nif i < at {{}}\n```"));
    assert_eq!(sent[0].text(), format!("{prose}\n<\u{200b}at id=all></at>\nif i < at {{}}"));
}

#[test]
fn embedded_images_follow_the_answer_as_they_were_when_the_turn_ended() {
    let (scene, gate) = (scene(), Gate::new());
    for (seed, name) in (1..).zip(["out/p.png", "季度 图.png", "c d.png"]) {
        put(&scene, name, png(seed));
    }
    let folder = scene.bot.project().display().to_string();
    scene.feishu.inject(Fault::hold(Kind::Send, &gate).containing("plot"));
    let text =
        format!("![plot](out/p.png) ![](<{folder}/季度 图.png>) ![](file://{folder}/c%20d.png) ![](./out/p.png)");
    say_answer(&scene, &text);
    gate.wait_reached();
    put(&scene, "out/p.png", png(9));
    gate.open();
    wait_delivered(&scene);

    assert_eq!(kinds(&scene.chat.sent()[1..]), ["interactive", "image", "image", "image"]);
    assert_eq!(images(&scene.chat), [png(1), png(2), png(3)]);
    wait_until("the copies to go", || fs::read_dir(scene.bot.data().join("outgoing")).unwrap().count() == 0);
}

#[test]
fn other_images_stay_text() {
    let scene = scene();
    let outside = scene.bot.home().join("outside.png");
    fs::write(&outside, png(0)).unwrap();
    put(&scene, "code.png", png(1));
    put(&scene, ".ssh/key.png", png(2));
    put(&scene, "text.png", "not an image");
    symlink(&outside, scene.bot.project().join("link.png")).unwrap();
    symlink(scene.bot.home(), scene.bot.project().join("up")).unwrap();
    let names = ["../outside.png", "link.png", "up/outside.png", ".ssh/key.png", "text.png", "missing.png", ".ssh"];
    let embedded = names.map(|name| format!("![]({name})")).join(" ");
    let text = format!("{embedded} ![web](https://a.test/code.png) `![](code.png)`\n\n```\n![](code.png)\n```");
    let sent = answer_with(&scene, &text);

    let shown = format!("{} web ![](code.png)\n![](code.png)", names.join(" "));
    assert_eq!(sent.iter().map(Message::text).collect::<Vec<_>>(), [shown]);
    assert_eq!(sent[0].versions()[0].links, ["https://a.test/code.png"]);
    assert!(scene.feishu.calls_of(Kind::UploadImage).is_empty());
}

#[test]
fn images_beyond_the_limits_are_named() {
    let scene = scene();
    (1..=11).for_each(|seed| put(&scene, &format!("{seed}.png"), png(seed)));
    put(&scene, "0.png", [png(0), vec![0; 10 << 20]].concat());
    let sent = answer_with(&scene, &(0..=11).map(|seed| format!("![]({seed}.png) ")).collect::<String>());

    assert_eq!(images(&scene.chat), (1..=10).map(png).collect::<Vec<_>>());
    assert_eq!(sent[1].text(), "0.png is larger than the limit of 10 MB.");
    assert_eq!(sent[12].text(), "Only the first 10 images of a turn are sent.");
}

#[test]
fn a_failed_upload_is_told_and_blocks_nothing() {
    let scene = scene();
    put(&scene, "p.png", png(1));
    scene.feishu.inject(Fault::status(Kind::UploadImage, 500).always());
    let texts: Vec<_> = answer_with(&scene, "![plot](p.png)").iter().map(Message::text).collect();

    assert_eq!(
        texts,
        ["plot (p.png)", "p.png could not be sent: Feishu answered with HTTP 500: Internal Server Error"]
    );
    assert_eq!(scene.ask("next"), "echo: next");
}

#[test]
fn generated_images_are_sent_though_the_turn_has_no_text() {
    let scene = scene();
    let saved = scene.bot.home().join("generated.png");
    fs::write(&saved, png(2)).unwrap();
    let items = [
        json!({"type": "imageGeneration", "status": "completed", "result": "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQ=="}),
        json!({"type": "imageGeneration", "status": "completed", "fileId": "file_1", "savedPath": saved}),
        json!({"type": "imageGeneration", "status": "failed", "result": ""}),
    ];
    converse(&scene.chat, &format!("draw [[answer]] {}", items.map(|item| format!("[[item {item}]]")).concat()));
    wait_delivered(&scene);

    assert_eq!(kinds(&scene.chat.sent()), ["interactive", "image", "image"]);
    assert_eq!(images(&scene.chat), [png(1), png(2)]);
}

#[test]
fn an_image_that_an_acp_agent_says_is_sent() {
    let scene = Scene::plain();
    converse(&scene.chat, "draw [[answer]] [[image iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQ==]]");
    wait_delivered(&scene);
    assert_eq!(images(&scene.chat), [png(1)]);
}

#[test]
fn calls_are_counted_across_a_crash_and_anew_each_month() {
    let scene = scene();
    put(&scene, "p.png", png(1));
    scene.feishu.inject(Fault::status(Kind::Send, 503));
    answer_with(&scene, "![](p.png)");
    scene.chat.wait_text("Done");
    wait_until("the count to be right", || counted(&scene) == metered(&scene).len());
    scene.bot.kill_worker();
    scene.bot.wait_ready();
    wait_until("the count to be kept", || counted(&scene) == metered(&scene).len());
    assert!(scene.reply_to("/status").contains("\nfeishu · API calls this month: "));
    assert!(scene.bot.run(&["server", "status"]).ok().stdout.contains("API calls this month: "));

    let before = metered(&scene).len();
    scene.skip_to(32 * 24 * HOUR);
    scene.bot.wait_ready();
    wait_until("a new count", || counted(&scene) == metered(&scene).len() - before);
}

#[test]
fn near_the_budget_decoration_stops_the_owner_is_told_once_and_answers_go_on() {
    let scene = Scene::scripted_with(Wire::Acp, "feishu: {monthlyCallBudget: 10}");
    let running = scene.begin(&scene.chat, "first", "go");
    running.wait_reactions(&["OnIt"]);
    let card = scene.chat.wait_button("Stop");
    while counted(&scene) < 9 {
        scene.reply_to("/help");
    }
    scene.chat.wait_text("Most of this month's budget of 10 API calls");
    scene.agent.release("go");
    card.wait_text("Done");
    running.wait_reactions(&[]);

    let before = scene.feishu.calls().len();
    scene.bot.kill_worker();
    scene.bot.wait_ready();
    scene.chat.say("tidy [[tools 3 10]] [[ask rm -r build]]");
    scene.chat.wait_button("Allow").click("Allow");
    scene.chat.wait_text("echo: tidy");
    scene.chat.wait_text("Allowed by the owner");

    assert_eq!(answers(&scene.chat), ["echo: first", "echo: tidy | allowed: rm -r build"]);
    let count = |kind| scene.feishu.calls()[before..].iter().filter(|call| call.kind == kind).count();
    assert_eq!([Kind::Send, Kind::React, Kind::List].map(count), [2, 0, 0]);
    assert_eq!(scene.chat.showing("Most of this month's budget").len(), 1);
    assert_eq!(scene.bot.status()["channels"][0]["monthlyCallBudget"], 10);
}

#[test]
fn an_idle_bot_makes_no_metered_call_though_it_reconnects() {
    let scene = scene();
    scene.feishu.set(|rules| rules.ping_interval = 1);
    converse(&scene.chat, "yesterday");
    scene.chat.wait_text("Done");
    let wait_pings = || {
        let pings = scene.feishu.pings();
        wait_until("two more pings", || scene.feishu.pings() >= pings + 2);
    };
    // The first catch-up finds the prompt again, which counts as use of its chat.
    for hours in [1, 26] {
        scene.skip_to(hours * HOUR);
        scene.bot.wait_ready();
        wait_pings();
    }

    let before = metered(&scene).len();
    for _ in 0..2 {
        let connections = scene.feishu.connections();
        scene.feishu.go_silent();
        wait_until("a new connection", || scene.feishu.connections() > connections);
        wait_pings();
    }
    assert_eq!(metered(&scene).len(), before);
}

#[test]
fn thirty_chats_and_a_message_of_ten_parts_stay_under_the_rate_limits() {
    let scene = scene();
    scene.forbid(Kind::UploadFile);
    let groups: Vec<_> = (0..30).map(|_| scene.feishu.new_group()).collect();
    let mut messages: Vec<_> = groups.iter().map(|group| scene.begin(group, "hello [[tools 2 10]]", "go")).collect();
    wait_until("every turn to run", || scene.agent.turns().len() == 30);
    messages.push(say_answer(&scene, &tables(30)));
    scene.agent.release("go");
    messages.iter().for_each(|message| message.wait_reactions(&["DONE"]));

    assert_eq!(rows_in(&scene.chat.sent()), rows(30));
    assert!(groups.iter().all(|group| answers(group) == ["echo: hello"]));
    let refused: Vec<_> =
        scene.feishu.calls().into_iter().filter(|call| call.code != 0).map(|call| call.kind).collect();
    assert_eq!(refused, [Kind::UploadFile]);
}
