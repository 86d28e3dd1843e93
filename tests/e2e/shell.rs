//! Shell commands: from a chat, the command line, the console and an agent.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use agentbot_testkit::feishu::{APP_SECRET, Fault, Kind, Message, STRANGER};
use agentbot_testkit::scripted::Wire;
use agentbot_testkit::{Bot, Scripted, Signal, wait_for, wait_until};
use serde_json::json;

use crate::scene::{Scene, card, replies};
use crate::setup;

const TOKEN: &str = "tok-0123456789abcdef";
/// Notes each run, and goes on once there is a file `go`.
const GATED: &str = "echo ran >> runs; echo before; until [ -e go ]; do sleep 0.05; done; echo after";

fn with_task() -> Bot {
    let bot = setup().demo().in_project().start();
    bot.run(&["task", "new"]).ok();
    bot
}

/// What a card shows between its command and its footer.
fn output(card: &Message) -> String {
    let text = card.text();
    text.lines().skip(2).take_while(|line| !line.starts_with("Command ")).collect::<Vec<_>>().join("\n")
}

fn wait_output(card: &Message, expected: &str) {
    wait_until(&format!("the output {expected:?}"), || output(card) == expected);
}

fn read(bot: &Bot, name: &str) -> String {
    fs::read_to_string(bot.project().join(name)).unwrap_or_default()
}

fn release(bot: &Bot) {
    fs::write(bot.project().join("go"), "").unwrap();
}

fn wait_all_gone(bot: &Bot) {
    let keepers = || fs::read_dir(bot.data().join("keepers")).into_iter().flatten().count();
    wait_until("the commands to be gone", || bot.processes().len() == 2 && keepers() == 0);
}

impl Scene<Scripted> {
    #[track_caller]
    fn bang(&self, line: &str, title: &str) -> Message {
        card(&self.chat, &self.chat.say(&format!("! {line}")), title)
    }
}

#[test]
fn task_shell_keeps_quoting_and_passes_on_the_exit_code() {
    let bot = with_task();
    let shell = |words: &[&str]| {
        let run = bot.run(&[&["task", "shell", "1"], words].concat());
        (run.code, run.stdout)
    };
    assert_eq!(shell(&["printf", "%s-", "a b", "c"]), (0, "a b-c-".into()));
    assert_eq!(
        shell(&["--", "printf", "%s|", "", "$HOME", "it's", "--json", "-h"]),
        (0, "|$HOME|it's|--json|-h|".into())
    );
    assert_eq!(
        shell(&["echo 1; echo 2 >&2; test -t 0 && pwd; exit 7"]),
        (7, format!("1\n2\n{}\n", bot.project().display()))
    );
    assert_eq!(shell(&["kill -9 $$"]), (137, String::new()));
    assert_eq!(shell(&["seq 200000"]).1, (1..=200_000).map(|number| format!("{number}\n")).collect::<String>());
    assert_eq!([shell(&[]).0, shell(&["--json", "ls"]).0], [2, 2]);

    let run = bot.run(&["task", "shell", "--json", "--task", "1", "echo hi; exit 3"]);
    assert_eq!((run.code, run.json()), (3, json!({"number": 6, "status": "exited", "exitCode": 3, "output": "hi\n"})));
    wait_all_gone(&bot);
}

#[test]
fn task_shell_outlasts_the_worker_and_cancels_when_it_is_interrupted_or_unread() {
    let bot = with_task();
    let begin = |line| {
        let mut client = bot.command(&["task", "shell", "1", line]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(client.stdout.take().unwrap()).lines().map(Result::unwrap);
        lines.next().unwrap();
        (lines, move || wait_for("the client to exit", || client.try_wait().unwrap()).code())
    };
    let (lines, mut code) = begin(GATED);
    bot.kill_worker();
    bot.run(&["server", "restart"]).ok();
    release(&bot);
    assert_eq!((lines.collect::<Vec<_>>(), code()), (vec!["after".to_owned()], Some(0)));

    let (_lines, mut code) = begin("echo begun; sleep 600");
    let client = bot.processes().into_iter().find(|process| process.args.contains(&"shell".into())).unwrap();
    bot.signal(client.pid, Signal::INT);
    assert_eq!(code(), Some(130));

    let (lines, mut code) = begin("yes");
    drop(lines);
    assert_eq!(code(), Some(130));
    wait_all_gone(&bot);
}

#[test]
fn a_missing_folder_or_shell_runs_nothing() {
    let bot = setup().demo().env("SHELL", "/no/such/shell").start();
    fs::create_dir(bot.project().join("gone")).unwrap();
    bot.run(&["task", "new", "--dir", "gone"]).ok();
    let run = bot.run(&["task", "shell", "1", "true"]);
    assert!(run.code == 1 && run.stderr.contains("Not started: /no/such/shell"), "{run:#?}");
    fs::remove_dir(bot.project().join("gone")).unwrap();
    let run = bot.run(&["task", "shell", "1", "true"]);
    assert!(run.code == 1 && run.stderr.contains("project/gone"), "{run:#?}");
}

#[test]
fn a_card_shows_what_a_terminal_would() {
    let scene = Scene::scripted(Wire::Acp);
    let html = r#"<p class="x">Hi</p><br> &amp; <at id=all></at>"#;
    let done = card(&scene.chat, &scene.chat.say(&format!("！echo '{html}'; echo $GIT_PAGER $PAGER")), "Exit code 0");
    assert_eq!(output(&done), format!("{html}\ncat cat").replace("<at", "<\u{200b}at"));
    assert_eq!(done.buttons(), ["Send as file", "Give to agent"]);
    assert_eq!(output(&scene.bang("pwd", "Exit code 0")), scene.bot.project().display().to_string());

    let line = r"printf 'a\n\346\261'; until [ -e go ]; do sleep 0.05; done; printf '\211\377\033[31m!\033[0m\n1%%\r99%%'; exit 2";
    let split = scene.bang(line, "Running");
    wait_output(&split, "a");
    release(&scene.bot);
    split.wait_text("Exit code 2");
    assert_eq!(output(&split), "a\n汉\u{fffd}!\n99%");
    assert_eq!((scene.chat.sent().len(), scene.bot.json(&["task", "list"])), (3, json!([])));
}

#[test]
fn no_secret_reaches_the_card_the_file_or_the_agent() {
    let agent = Scripted::acp();
    let setup = setup().scripted("scripted", &agent).env("FEISHU_APP_SECRET", APP_SECRET);
    let scene = Scene::start(setup.dotenv(&format!("MY_TOKEN={TOKEN}")).dotenv(&format!("COPY={APP_SECRET}")), agent);
    let line = "env > env.txt; printf 'is %.9s' $MY_TOKEN; until [ -e go ]; do sleep 0.05; done; echo ${MY_TOKEN#?????????}; env";
    let card = scene.bang(line, "Running");
    wait_output(&card, "is ••••••");
    release(&scene.bot);
    card.wait_text("Exit code 0");
    let env = read(&scene.bot, "env.txt");
    assert!(env.contains(TOKEN) && env.contains("AGENT_BOT=1\n") && !env.contains(APP_SECRET), "{env}");

    card.click("Send as file");
    let file = wait_for("the file", || scene.chat.sent().iter().find_map(Message::file));
    let saved = String::from_utf8(file.bytes).unwrap();
    assert_eq!(
        (file.name.as_str(), &saved),
        ("command-1.txt", &format!("is ••••••\n{}", env.replace(TOKEN, "••••••")))
    );

    card.click("Give to agent");
    let intro =
        format!("I ran this command in {} (Exit code 0). Its output follows it.", scene.bot.project().display());
    let prompt = wait_for("the prompt", || scene.agent.prompts().pop());
    assert!(prompt.ends_with(&format!("{intro}\n\n```\n{line}\n```\n\n```\n{saved}```")), "{prompt}");
    assert!(card.versions().iter().all(|version| !version.text.contains("tok-0")));
}

#[test]
fn input_is_typed_once_and_cancelling_presses_no_key() {
    let scene = Scene::scripted(Wire::Acp);
    let line = "printf 'Name? '; read a; stty -echo; printf 'Password: '; read b; echo; echo $a ${#b}; cat > rest";
    let card = scene.bang(line, "Running");
    wait_output(&card, "Name?");
    assert!(!card.form().hides("Input"));
    card.form().write("Input", "小明").submit("Enter");
    wait_output(&card, "Name? 小明\nPassword:");
    assert!(card.form().hides("Input"));
    scene.bot.crash_at("written");
    scene.chat.say("/bash --input hunter2");
    scene.chat.say("/bash --input ^D");
    card.wait_text("Exit code 0");
    assert_eq!((output(&card).as_str(), read(&scene.bot, "rest").as_str()), ("Name? 小明\nPassword: \n小明 7", ""));
    let why = scene.reply_to("/why");
    assert!(why.contains("/bash --input …") && !why.contains("hunter2"), "{why}");

    let card = scene.bang("trap '' TERM; echo 'Go on?'; read a; touch went-on", "Running");
    wait_output(&card, "Go on?");
    card.click("Cancel");
    card.wait_text("Cancelled");
    assert!(!scene.bot.project().join("went-on").exists());
}

#[test]
fn a_flood_is_bounded_and_cancel_ends_the_whole_tree() {
    let scene = Scene::scripted(Wire::Acp);
    let flood = scene.bang("echo first; setsid sleep 600 & yes 0123456789012345678901234567890123456789", "Running");
    let database = scene.bot.database();
    let number = |sql: &str| database.query_row(sql, [], |row| row.get::<_, Option<u64>>(0)).unwrap().unwrap_or(0);
    wait_until("much output", || number("SELECT max(until) FROM shell_text") > 8 << 20);
    assert_eq!(output(&scene.bang("echo beside", "Exit code 0")), "beside");
    assert_eq!(scene.bot.status()["runningCommands"], 1);
    assert!(scene.reply_to("/bash").contains("echo first"));

    flood.click("Cancel");
    flood.wait_text("Cancelled");
    wait_all_gone(&scene.bot);
    let shown = output(&flood);
    assert!(
        shown.starts_with("first\n0123") && shown.contains(" MB left out …\n0123") && shown.len() < 7000,
        "{shown}"
    );
    assert!(number("SELECT sum(length(text)) FROM shell_text") < 3_300_000);
    flood.click("Send as file");
    let file =
        String::from_utf8(wait_for("the file", || scene.chat.sent().iter().find_map(Message::file)).bytes).unwrap();
    assert!(file.starts_with("first\n") && file.matches("left out").count() == 1 && file.len() > 3 << 20);
}

#[test]
fn a_command_runs_once_on_one_card_wherever_the_worker_dies() {
    let scene = Scene::scripted(Wire::Acp);
    let points =
        "event-handled spawned shell-attached shell-output-stored shell-card-opened sent shell-ended shell-removed";
    for (runs, point) in (1..).zip(points.split(' ')) {
        scene.bot.crash_at(point);
        let message = scene.chat.say("! echo ran >> runs; echo one; echo two");
        assert_eq!(output(&card(&scene.chat, &message, "Exit code 0")), "one\ntwo", "{point}");
        wait_until(point, || scene.bot.has_crashed_at(point));
        // A worker that soon dies by itself again counts toward safe mode.
        scene.bot.wait_ready();
        scene.bot.run(&["server", "restart"]).ok();
        wait_all_gone(&scene.bot);
        assert_eq!(
            (replies(&scene.chat, &message).len(), read(&scene.bot, "runs")),
            (1, "ran\n".repeat(runs)),
            "{point}"
        );
    }
}

#[test]
fn a_command_outlasts_a_restart_but_is_never_run_again_after_a_reboot() {
    let scene = Scene::scripted(Wire::Acp);
    let card = scene.bang(GATED, "Running");
    wait_output(&card, "before");
    scene.bot.kill_worker();
    scene.bot.run(&["server", "restart"]).ok();
    release(&scene.bot);
    card.wait_text("Exit code 0");
    assert_eq!(output(&card), "before\nafter");

    fs::remove_file(scene.bot.project().join("go")).unwrap();
    let card = scene.bang(GATED, "Running");
    wait_output(&card, "before");
    scene.bot.kill_all();
    scene.bot.start();
    card.wait_text("Cut off");
    wait_all_gone(&scene.bot);
    assert_eq!(read(&scene.bot, "runs"), "ran\nran\n");

    for ending in [&["server", "restart", "--force"][..], &["server", "stop"]] {
        let card = scene.bang("sleep 600", "Running");
        scene.bot.run(ending).ok();
        card.wait_text("Cancelled");
    }
    assert_eq!(scene.bot.processes(), []);
}

#[test]
fn the_end_is_told_even_where_no_card_can_be_updated() {
    let scene = Scene::scripted(Wire::Acp);
    scene.feishu.inject(Fault::code(Kind::Send, 400, 230099, "no such card").containing("interactive").always());
    let running = scene.bang(GATED, "Running");
    assert!(running.text().contains("/bash --cancel 1"), "{}", running.text());
    release(&scene.bot);
    assert!(scene.chat.wait_text("Exit code 0").text().contains("before\nafter"));
    assert_eq!(scene.chat.sent().len(), 2);
}

#[test]
fn only_the_owner_runs_commands_and_a_topic_needs_a_task() {
    let scene = Scene::scripted_with(Wire::Acp, "feishu: {respondToOwnerOnly: false}");
    let guest = scene.feishu.private_chat_of(STRANGER);
    guest.say("! touch made");
    guest.wait_text("owner");
    let running = scene.bang("sleep 600", "Running");
    let refusal = running.press(&running.button("Cancel"), STRANGER).unwrap();
    assert!(refusal.toast.unwrap().contains("owner"));

    let topic = running.topic();
    topic.say("! touch made");
    topic.wait_text("This topic has no task");
    assert_eq!((scene.bot.project().join("made").exists(), scene.bot.json(&["task", "list"])), (false, json!([])));
    assert_eq!(scene.bot.status()["runningCommands"], 1);
}

#[test]
fn an_agents_command_needs_the_owners_click_and_keeps_the_agents_rights() {
    let scene = Scene::scripted(Wire::Acp);
    scene.ask("go [[run agentbot task shell 'touch made; agentbot why']]");
    let approval = scene.chat.wait_button("Allow");
    assert!(approval.text().contains("touch made; agentbot why") && !scene.bot.project().join("made").exists());
    approval.click("Allow");
    let card = scene.chat.wait_text("Exit code 1");
    assert!(scene.bot.project().join("made").exists() && output(&card).contains("agent"), "{}", card.text());

    scene.bang("agentbot why", "Exit code 0");
}

#[test]
fn the_piped_console_waits_for_a_command() {
    let bot = setup().build();
    let run = bot.pipe(&["console"], "! sleep 0.3; pwd\n/bash echo two; exit 4\n");
    assert_eq!((run.code, &run.stdout), (1, &format!("{}\ntwo\n", bot.home().display())));
    assert!(run.stderr.ends_with("Exit code 4\n"), "{run:#?}");
    assert_eq!(bot.processes(), []);
}

#[test]
fn finished_commands_are_forgotten_in_time() {
    let bot = with_task();
    bot.run(&["task", "shell", "1", "echo old"]).ok();
    bot.set_clock(8 * 24 * 3600);
    bot.kill_worker();
    let kept = || bot.database().query_row("SELECT group_concat(text) FROM shell_text", [], |row| row.get(0)).ok();
    bot.run(&["task", "shell", "1", "echo new"]).ok();
    wait_until("the old output to go", || kept() == Some("new\n".to_owned()));
}
