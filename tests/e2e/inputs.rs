//! Attachments, quotes and forwards on their way into a prompt.

use std::fs;
use std::path::{Path, PathBuf};

use agentbot_testkit::feishu::{BOT, Fault, Kind, Message, OTHER_BOT, STRANGER};
use agentbot_testkit::scripted::{Received, Wire};
use agentbot_testkit::{Gate, RealAgent, Scripted, Step, wait_for, wait_until};
use serde_json::json;

use crate::scene::{Scene, WIRES, answer, replies};

/// One red pixel, and how its Base64 begins.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0cIDAT\x08\xd7c\xf8\xcf\xc0\0\0\x03\x01\x01\0\x18\xdd\x8d\xb0\0\0\0\0IEND\xaeB`\x82";
const PNG_BASE64: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB";

fn scene() -> Scene<Scripted> {
    Scene::scripted(Wire::AppServer)
}

fn paths(prompt: &str) -> Vec<PathBuf> {
    prompt.lines().filter_map(|line| Some(line.split_once("Attached ")?.1.split_once(": ")?.1.into())).collect()
}

/// The agent's prompts, with each attachment's name for its path, and no times.
fn prompts(scene: &Scene<Scripted>) -> Vec<String> {
    let tidy = |prompt: String| {
        let short = |text: String, path: &PathBuf| {
            assert!(path.starts_with(scene.bot.data().join("attachments")), "{path:?}");
            text.replace(path.to_str().unwrap(), path.file_name().unwrap().to_str().unwrap())
        };
        let prompt = paths(&prompt).iter().fold(prompt.clone(), short);
        prompt.split('\n').map(|line| line.split(", at 2").next().unwrap()).collect::<Vec<_>>().join("\n")
    };
    scene.agent.turns().iter().map(Received::text).map(tidy).collect()
}

fn images(request: &Received) -> usize {
    request.params.to_string().matches(PNG_BASE64).count()
}

fn cached(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).into_iter().flatten().map(|child| child.unwrap().path());
    children.flat_map(|path| if path.is_dir() { cached(&path) } else { vec![path] }).collect()
}

/// Sends a file with its caption, and returns once half of it is on disk.
fn stalled(scene: &Scene<Scripted>, gate: &Gate) -> [Message; 2] {
    scene.feishu.inject(Fault::stall_download(gate));
    let sent = [scene.chat.draft_file("big.bin", vec![7; 200_000]).send(), scene.chat.say("check it")];
    let half = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() == 100_000);
    wait_until("half of the file", || cached(&scene.bot.data().join("attachments")).iter().any(half));
    sent.iter().for_each(|message| message.wait_reactions(&["OnIt"]));
    sent
}

#[test]
fn plain_text_is_unchanged_and_fetches_nothing() {
    let (scene, text) = (scene(), "  <p class=\"x\">Hi</p><br> &amp;\r\n\tend ");
    scene.ask(text);
    assert_eq!(prompts(&scene), [text]);
    assert_eq!([Kind::Get, Kind::Download].map(|kind| scene.feishu.calls_of(kind).len()), [0, 0]);
}

#[test]
fn attachments_and_their_caption_are_one_prompt() {
    for wire in WIRES {
        let scene = Scene::scripted(wire);
        let chat = &scene.chat;
        let sent = [
            chat.draft_image(PNG).send(),
            chat.draft_file("季度 报告（终）.pdf", "report").send(),
            chat.draft_file("../../x.png", PNG).send(),
            chat.say("compare these"),
        ];
        for message in &sent {
            message.wait_reactions(&["DONE"]);
            assert_eq!(message.reaction_history(), ["OnIt", "DONE"]);
        }
        let prompt = "compare these\n\nAttached image: image.png\n\nAttached file: 季度 报告（终）.pdf\n\nAttached file: .._.._x.png";
        assert_eq!(prompts(&scene), [prompt]);
        let turn = &scene.agent.turns()[0];
        let contents: Vec<_> = paths(&turn.text()).iter().map(|path| fs::read(path).unwrap()).collect();
        assert_eq!(contents, [PNG, b"report", PNG]);
        // The scripted ACP agent takes no images.
        assert_eq!(images(turn), if matches!(wire, Wire::Acp) { 0 } else { 2 });
        assert!(scene.reply_to("/status").contains("compare these"));
        let why = scene.reply_to("/why");
        assert!(why.contains("“季度 报告（终）.pdf”") && why.matches("Turn t1 of task #1").count() == 4, "{why}");
    }
}

#[test]
fn an_attachment_runs_alone_and_a_command_is_no_caption() {
    let scene = scene();
    answer(&scene.chat, &scene.chat.draft_file("a.txt", "a").send());
    let second = scene.chat.draft_image(PNG).send();
    assert!(scene.reply_to("/title Pictures").contains("Pictures"));
    answer(&scene.chat, &second);
    let expected = [
        "Sent without a comment: a.txt\n\nAttached file: a.txt",
        "Sent without a comment: image\n\nAttached image: image.png",
    ];
    assert_eq!(prompts(&scene), expected);
}

#[test]
fn an_image_in_rich_text_steers_a_running_turn() {
    let scene = scene();
    scene.begin(&scene.chat, "work", "gate");
    let lines =
        json!([[{"tag": "text", "text": "like this"}], [{"tag": "img", "image_key": scene.chat.image_key(PNG)}]]);
    let post = scene.chat.draft_post(lines).send();
    let steer = wait_for("a steer", || scene.agent.requests("turn/steer").pop());
    assert_eq!((steer.text().lines().next(), images(&steer)), (Some("like this"), 1));
    scene.agent.release("gate");
    post.wait_reactions(&["DONE"]);
    assert_eq!(scene.agent.turns().len(), 1);
}

#[test]
fn quotes_come_from_the_store_or_else_from_the_platform() {
    let scene = scene();
    let chat = &scene.chat;
    let first = chat.say("go [[answer **one**\ntwo]]");
    answer(chat, &first);
    answer(chat, &chat.draft("why?").quoting(&replies(chat, &first).pop().unwrap()).send());
    assert_eq!(scene.feishu.calls_of(Kind::Get).len(), 0);

    let card = json!({"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": "Build failed"}]}});
    let card = chat.draft_of("interactive", card).from(OTHER_BOT).unannounced().send();
    answer(chat, &chat.draft("fix").quoting(&card).send());
    let image = chat.draft_image(PNG).unannounced().send();
    answer(chat, &chat.draft("look").quoting(&image).send());
    let expected = [
        "why?\n\nThe user quotes this message from you or agentbot:\n> **one**\n> two",
        "fix\n\nThe user quotes this message from a bot:\n> Build failed",
        "look\n\nThe user quotes this message from the user:\n> Attached image: image.png",
    ];
    assert_eq!(prompts(&scene)[1..], expected);
    assert_eq!(images(&scene.agent.turns()[3]), 1);
}

#[test]
fn only_a_topics_first_prompt_gets_its_root() {
    let scene = scene();
    let topic = scene.chat.draft("the build is red").unannounced().send().topic();
    answer(&topic, &topic.say("why?"));
    answer(&topic, &topic.say("fix it"));
    assert_eq!(
        prompts(&scene),
        ["why?\n\nThis topic began with this message from the user:\n> the build is red", "fix it"]
    );
}

#[test]
fn nested_forwards_are_read_within_bounds() {
    let scene = scene();
    let (chat, elsewhere) = (&scene.chat, scene.feishu.new_group());
    let said = elsewhere.draft("it broke\nagain").from(STRANGER).unannounced().send();
    let log = elsewhere.draft_file("log.txt", "trace").unannounced().send();
    let mut inner = elsewhere.draft_forward(&[&log]).unannounced().send();
    chat.draft_forward(&[&said, &inner]).send();
    answer(chat, &chat.say("sum up"));
    let expected = "sum up\n\nThe user forwards this:\n> From person 1\n> > it broke\n> > again\n> From the user\n\
        > > From the user\n> > > Attached file: log.txt";
    assert_eq!(prompts(&scene), [expected]);

    for _ in 0..5 {
        inner = elsewhere.draft_forward(&[&inner]).unannounced().send();
    }
    chat.draft_forward(&[&inner]).send();
    chat.draft_forward(&[&said; 203]).send();
    answer(chat, &chat.say("and these"));
    chat.wait_text("This was left out: further forwarded messages (1); further forwarded messages (3)");
    assert_eq!(prompts(&scene)[1].matches("it broke").count(), 200);
}

#[test]
fn what_cannot_be_had_is_named_and_the_rest_runs() {
    let scene = scene();
    let chat = &scene.chat;
    chat.draft_of("audio", json!({"file_key": "file_v3_voice", "duration": 900})).send();
    chat.wait_text("left out: voice message");

    // The second half never comes, so only the stated length can have told.
    scene.feishu.inject(Fault::stall_download(&Gate::new()));
    let huge = chat.draft_file("huge.iso", vec![0; 50_000_001]).send();
    huge.wait_reactions(&["ERROR"]);
    chat.wait_text("This was left out: huge.iso (it is larger than the limit of 50.0 MB)");
    assert_eq!((prompts(&scene), cached(&scene.bot.data().join("attachments"))), (vec![], vec![]));

    let old = chat.draft("old").unannounced().send();
    scene.feishu.inject(Fault::code(Kind::Get, 400, 230027, "Lack of necessary permissions"));
    scene.feishu.inject(Fault::status(Kind::Download, 503));
    chat.draft_file("a.txt", "a").send();
    answer(chat, &chat.draft("read").quoting(&old).send());
    chat.wait_text("This was left out: the quoted message (Feishu answered with code 230027");
    assert_eq!(prompts(&scene), ["read\n\nAttached file: a.txt\n\nNot available: the quoted message"]);
}

#[test]
fn a_download_outlives_the_worker_and_keeps_the_order() {
    let (scene, gate) = (scene(), Gate::new());
    let sent = stalled(&scene, &gate);
    let later = scene.chat.say("/queue then this");
    let other = scene.feishu.new_group();
    answer(&other, &other.draft("@_user_1 meanwhile").mentioning(BOT).send());
    scene.bot.kill_worker();
    sent.iter().chain([&later]).for_each(|message| message.wait_reactions(&["DONE"]));
    assert_eq!(prompts(&scene)[1..], ["check it\n\nAttached file: big.bin", "then this"]);
    let files = cached(&scene.bot.data().join("attachments"));
    assert_eq!(files.iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>(), [vec![7; 200_000]]);
}

#[test]
fn a_caption_joins_across_a_crash() {
    let scene = scene();
    scene.bot.crash_at("gathering");
    let image = scene.chat.draft_image(PNG).send();
    wait_until("the crash", || scene.bot.has_crashed_at("gathering"));
    answer(&scene.chat, &scene.chat.say("what is it?"));
    image.wait_reactions(&["DONE"]);
    assert_eq!(prompts(&scene), ["what is it?\n\nAttached image: image.png"]);
}

#[test]
fn stop_drops_a_download() {
    for stop in ["/stop", "/stop --force"] {
        let (scene, gate) = (scene(), Gate::new());
        let sent = stalled(&scene, &gate);
        scene.chat.say(stop);
        sent.iter().for_each(|message| message.wait_reactions(&["CrossMark"]));
        scene.ask("next");
        assert_eq!(prompts(&scene), ["next"]);
    }
}

#[test]
fn stop_drops_the_download_of_what_is_sent_anyway() {
    let (scene, gate) = (scene(), Gate::new());
    scene.feishu.inject(Fault::stall_download(&gate));
    let lines = json!([[{"tag": "text", "text": "/stauts"}], [{"tag": "img", "image_key": scene.chat.image_key(PNG)}]]);
    let doubted = scene.chat.draft_post(lines).send();
    scene.chat.wait_button("Send anyway").click("Send anyway");
    doubted.wait_reactions(&["OnIt"]);
    scene.chat.say("/stop");
    doubted.wait_reactions(&["CrossMark"]);
    scene.ask("next");
    assert_eq!(prompts(&scene), ["next"]);
}

#[test]
fn a_continued_turn_gets_its_steers_image_again() {
    let scene = scene();
    scene.begin(&scene.chat, "work", "gate");
    let post = scene.chat.draft_image(PNG).send();
    wait_for("a steer", || scene.agent.requests("turn/steer").pop());
    wait_until("the steer to be taken", || scene.reply_to("/why").matches("Turn t1").count() == 2);
    scene.bot.kill(scene.bot.agent_pid("scripted"));
    let again = wait_for("the turn to go on", || scene.agent.turns().into_iter().nth(1));
    assert_eq!(images(&again), 1);
    scene.agent.release("gate");
    post.wait_reactions(&["DONE"]);
}

#[test]
fn the_sender_is_told_when_a_forward_is_cut() {
    let scene = scene();
    let long = scene.feishu.new_group().draft(&"word ".repeat(10_000)).unannounced().send();
    scene.chat.draft_forward(&[&long; 5]).send();
    answer(&scene.chat, &scene.chat.say("sum up"));
    scene.chat.wait_text("This was left out: the middle of");
}

#[test]
fn a_recalled_attachment_leaves_its_caption_to_run() {
    let (scene, gate) = (scene(), Gate::new());
    let [file, caption] = stalled(&scene, &gate);
    file.recall();
    answer(&scene.chat, &caption);
    assert_eq!(prompts(&scene), ["check it"]);
}

#[test]
fn a_command_leaves_its_image_out_and_a_doubted_prompt_keeps_it() {
    let scene = scene();
    let post = |text: &str| {
        let image = json!([{"tag": "img", "image_key": scene.chat.image_key(PNG)}]);
        scene.chat.draft_post(json!([[{"tag": "text", "text": text}], image])).send()
    };
    post("/help");
    scene.chat.wait_text("This was left out: image (only a prompt takes attachments)");
    let doubted = post("/stauts");
    scene.chat.wait_button("Send anyway").click("Send anyway");
    answer(&scene.chat, &doubted);
    assert_eq!(prompts(&scene), ["/stauts\n\nAttached image: image.png"]);
}

#[test]
fn old_attachments_go_unless_a_prompt_needs_them() {
    let scene = scene();
    let send = |name: &str, caption: &str| {
        scene.chat.draft_file(name, "x").send();
        scene.chat.say(caption)
    };
    answer(&scene.chat, &send("old.txt", "one"));
    send("needed.txt", "two [[wait gate]]");
    wait_until("the turn to wait", || scene.agent.reached("gate"));
    let root = scene.bot.data().join("attachments");
    for folder in fs::read_dir(&root).unwrap() {
        fs::File::open(folder.unwrap().path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    send("new.txt", "three");
    wait_for("a steer", || scene.agent.requests("turn/steer").pop());
    let mut names: Vec<_> = cached(&root).iter().map(|path| path.file_name().unwrap().to_owned()).collect();
    names.sort();
    assert_eq!(names, ["needed.txt", "new.txt"]);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn codex_shows_its_model_the_image_and_reads_a_file_from_its_sandbox() {
    let model = agentbot_testkit::Model::start();
    let scene = Scene::start(crate::setup().real_agent(RealAgent::Codex, &model), model);
    let read = format!("cat {}/attachments/*/*/notes.txt", scene.bot.data().display());
    scene.agent.on("describe", [Step::run(&read), Step::answer("Red.")]);
    scene.chat.draft_image(PNG).send();
    scene.chat.draft_file("notes.txt", "forty-two").send();
    assert_eq!(scene.ask("describe"), "Red.");
    let request = scene.agent.requests().pop().unwrap();
    let body = request.body.to_string();
    assert!(body.contains("input_image") && body.contains(&format!("data:image/png;base64,{PNG_BASE64}")));
    assert!(request.tool_results[0].contains("forty-two"), "{:?}", request.tool_results);
}
