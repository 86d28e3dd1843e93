//! The command line as scripts and people use it.

use std::fs;

use agentbot_testkit::{Bot, Feishu, Gate, Model, RealAgent, Run, Step, wait_for, wait_until};
use serde_json::{Value, json};

use crate::setup;

const TASK: &str = "number localSessionId contextKey agentName cwd remoteSessionId title modelProvider model \
    reasoningEffort permissionMode lastTurnId lastTurnStatus status createdAt updatedAt waitingForUser";
const SETTINGS: &str = "session providers models reasoningOptions permissionModes";
const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\
    \0\0\0\nIDATx\x9cc\0\x01\0\0\x05\0\x01\r\n-\xb4\0\0\0\0IEND\xaeB`\x82";

#[track_caller]
fn run(bot: &Bot, line: &str) -> Run {
    bot.run(&shlex::split(line).unwrap().iter().map(String::as_str).collect::<Vec<_>>())
}

#[track_caller]
fn text(bot: &Bot, line: &str) -> String {
    run(bot, line).ok().stdout
}

/// The JSON of `task LINE`, which must have these fields.
#[track_caller]
fn task(bot: &Bot, line: &str, fields: &str) -> Value {
    let facts = run(bot, &format!("task {line} --json")).ok().json();
    assert_has(&facts, fields);
    facts
}

#[track_caller]
fn assert_has(facts: &Value, fields: &str) {
    let missing: Vec<_> = fields.split_whitespace().filter(|field| facts.get(field).is_none()).collect();
    assert!(missing.is_empty(), "{missing:?} are not in {facts:#}");
}

/// The command that some output shows beside this label.
#[track_caller]
fn shown(output: &str, label: &str) -> String {
    let command = output.lines().find_map(|line| line.strip_prefix("agentbot ")?.strip_suffix(label));
    command.unwrap_or_else(|| panic!("no command for {label:?} in:\n{output}")).trim().to_owned()
}

#[track_caller]
fn wait_waiting(bot: &Bot) -> String {
    wait_until("the task to wait", || task(bot, "status 1", TASK)["waitingForUser"] == true);
    text(bot, "task status 1")
}

fn codex() -> (Bot, Model) {
    let model = Model::start();
    (setup().real_agent(RealAgent::Codex, &model).in_project().start(), model)
}

fn question() -> Step {
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "a colour"}));
    let question = json!({"id": "c", "header": "Colour", "question": "Which colour?", "options": options});
    Step::call("request_user_input", json!({"questions": [question]}))
}

#[test]
fn every_command_has_help_and_its_usage_errors_are_json() {
    let bot = setup().start();
    let mut commands = vec![String::new()];
    let mut seen = 0;
    while let Some(command) = commands.pop() {
        let help = text(&bot, &format!("{command} --help"));
        assert!(help.contains(&format!("Usage: agentbot{command} ")) && help.contains("--json"), "{help}");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        commands.extend(listed.map(|line| format!("{command} {}", line.split_whitespace().next().unwrap())));

        let wrong = run(&bot, &format!("{command} --json --no-such-flag"));
        assert_eq!((wrong.code, &wrong.json()["error"]["kind"]), (2, &json!("usage")), "{command}");
        seen += 1;
    }
    assert!(seen > 45, "{seen}");
    // `server stop --help` was among them.
    assert_eq!(bot.status()["ready"], true);
}

#[test]
fn completions_know_the_verbs_and_no_hidden_role() {
    let bot = setup().without_profile().build();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = text(&bot, &format!("completions {shell}"));
        assert!(script.contains("forkgroup") && !script.contains("demo-agent"), "{shell}");
    }
    let complete = "COMP_WORDS=(agentbot task fo) COMP_CWORD=2; _agentbot agentbot fo task; echo ${COMPREPLY[*]}";
    let script = text(&bot, "completions bash") + complete;
    assert_eq!(Run::of(&mut std::process::Command::new("bash"), script).ok().stdout, "fork forkgroup\n");
}

#[test]
fn with_the_server_down_reading_works_and_the_rest_say_how_to_start_it() {
    let bot = setup().in_project().build();
    assert_eq!(run(&bot, "task --json").ok().json(), json!([]));
    bot.start();
    text(&bot, "task new notes");
    text(&bot, "task prompt 1 ls --wait");
    bot.stop();

    let reading = "list,list --external,status 1,chat 1,turns 1,turn 1 1,queue 1,goal 1,dir 1,agent 1,provider 1,\
        model 1,thinking 1,permissions 1";
    for line in reading.split(',') {
        let read = run(&bot, &format!("task {line} --json")).ok();
        assert_eq!(read.stderr, "The server is not running; this is what it last stored.\n", "{line}");
        assert_eq!(read.json().get("error"), None);
    }
    let hints = ["Start it with `agentbot server start`."];
    let refusal = json!({"error": {"kind": "user", "message": "The server is not running.", "hints": hints}});
    for line in "new,prompt 1 hi,title 1 x,stop 1,fork 1,model 1 x,goal 1 x,archive 1,watch 1,restart 1".split(',') {
        let refused = run(&bot, &format!("task {line} --json"));
        assert_eq!((refused.code, &refused.json()), (1, &refusal), "{line}");
    }
    assert_eq!(bot.processes(), []);
}

#[test]
fn a_slow_agent_is_waited_for_and_a_frozen_worker_is_not() {
    let args = json!(["-c", "sleep 6; exec \"$0\" demo-agent", env!("CARGO_BIN_EXE_agentbot")]);
    let bot = setup().yaml(&format!("agents: {{slow: {{command: sh, args: {args}}}}}")).start();
    assert_eq!(run(&bot, "task list --external").ok().stderr, "");

    bot.signal(bot.worker_pid(), agentbot_testkit::Signal::STOP);
    assert_eq!(run(&bot, "task list").ok().stderr, "The worker does not answer; this is what it last stored.\n");
}

#[test]
fn a_waiting_task_shows_commands_that_work_in_its_own_profile() {
    let setup = setup().in_project();
    let other_profile = setup.home().join("other").display().to_string();
    let bot = setup.env("AGENT_BOT_HOME", &other_profile).build();
    let here = |line: &str| format!("--profile {} {line}", bot.profile().display());
    for line in ["server start", "task new one", "task new two", "task prompt 1 run touch made"] {
        text(&bot, &here(line));
    }
    let status =
        wait_for("an approval", || Some(text(&bot, &here("task status 1"))).filter(|text| text.contains("Allow")));
    assert_eq!(shown(&status, "Allow"), here("task approve 1 --number 1"));
    assert_eq!(run(&bot, &here("task approve 2 --number 1")).code, 1);
    text(&bot, &shown(&status, "Allow"));
    wait_until("the command to run", || bot.project().join("made").exists());
    text(&bot, &here("server stop"));
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn tasks_and_their_history_give_their_facts() {
    let (bot, model) = codex();
    model.on("hi", [Step::answer("Hello.")]);
    model.on("look", [Step::answer("A dot.")]);
    fs::write(bot.project().join("dot.png"), PIXEL).unwrap();
    let first = task(&bot, "new the first", TASK);
    let id = first["localSessionId"].as_str().unwrap();
    assert_eq!(task(&bot, "prompt 1 hi --wait", "task turn status answer")["answer"], "Hello.");
    assert_eq!(text(&bot, "task send 1 look --image dot.png --wait"), "A dot.\n");
    assert_eq!(model.requests()[0].prompts, ["hi"]);
    assert!(model.requests()[1].body.to_string().contains("data:image/png"));

    assert_has(&task(&bot, "list first", "")[0], TASK);
    assert_has(&task(&bot, "sessions --external", "page totalPages tasks others")["tasks"][0], TASK);
    assert_eq!(task(&bot, &format!("title {} 2 bugs left", &id[..8]), TASK)["title"], "2 bugs left");
    assert_eq!(task(&bot, "chat 1", ""), json!({"taskId": id, "chatId": null, "contextKey": "cli", "threadId": null}));
    assert_eq!(task(&bot, "dir 1", "directory page totalPages entries")["entries"][0]["name"], "dot.png");
    assert_eq!(task(&bot, "turns 1", "session turns")["turns"].as_array().unwrap().len(), 2);
    assert_eq!(task(&bot, "turn 1 t1", "turnId prompt status")["answer"], "Hello.");

    let fork = task(&bot, "fork 1 a branch", "sourceLocalSessionId task sourceTurnId");
    assert_has(&fork["task"], TASK);
    assert_eq!(
        json!([fork["sourceLocalSessionId"], fork["sourceTurnId"], fork["task"]["title"]]),
        json!([id, "t2", "a branch"])
    );
    assert_eq!(task(&bot, "switch 2 --previous", TASK)["number"], 1);
    assert_eq!(task(&bot, "switch 1 2", TASK)["number"], 2);
    text(&bot, &shown(&text(&bot, "task turn 1 t1"), "Reset to here"));
    task(&bot, "reset 1 t2", TASK);
    task(&bot, "compact 1", "task queued");
    text(&bot, "task watch 1");

    assert_eq!(task(&bot, "archive 2", TASK)["status"], "closed");
    let way_back = text(&bot, "task archive 1");
    text(&bot, way_back.split('`').nth(1).unwrap().strip_prefix("agentbot ").unwrap());
    assert_eq!(task(&bot, "status 1", TASK)["status"], "ready");
    assert_eq!(task(&bot, "release 1", "message")["ok"], true);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn settings_and_goals_give_their_facts() {
    let (bot, model) = codex();
    task(&bot, "new", TASK);
    assert_eq!(task(&bot, "agent 1", ""), json!({"current": "codex", "agents": ["codex", "demo"]}));
    for verb in ["provider", "model", "thinking", "permissions"] {
        assert_has(&task(&bot, &format!("{verb} 1"), SETTINGS)["session"], TASK);
    }
    assert_eq!(task(&bot, "model 1 gpt-5.5", SETTINGS)["session"]["model"], "gpt-5.5");
    assert_eq!(task(&bot, "thinking 1 low", SETTINGS)["session"]["reasoningEffort"], "low");
    assert_eq!(task(&bot, "permissions 1 auto", SETTINGS)["session"]["permissionMode"], "auto");
    assert_eq!(task(&bot, "new", TASK)["permissionMode"], "confirm");
    task(&bot, "permissions 1 auto --default", SETTINGS);
    assert_eq!(task(&bot, "new", TASK)["permissionMode"], "auto");

    assert_eq!(task(&bot, "goal 1", ""), json!({"goal": null}));
    model.on("lint", [Step::answer("Never.").after(&Gate::new())]);
    let goal = &task(&bot, "goal 1 clear the lint warnings --budget 50k", "goal")["goal"];
    assert_eq!(json!([goal["objective"], goal["tokenBudget"]]), json!(["clear the lint warnings", 50_000]));
    wait_until("the model to be asked", || !model.requests().is_empty());
    text(&bot, &shown(&text(&bot, "task goal 1"), "Pause"));
    assert_eq!(task(&bot, "goal 1 show", "goal")["goal"]["status"], "paused");
    assert_eq!(task(&bot, "goal 1 edit lint less", "goal")["goal"]["objective"], "lint less");
    assert_eq!(task(&bot, "goal 1 --budget 1m", "goal")["goal"]["tokenBudget"], 1_000_000);
    assert_eq!(task(&bot, "goal 1 clear", ""), json!({"goal": null}));
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_running_turn_is_found_steered_stopped_and_answered() {
    let (bot, model) = codex();
    model.on("begin", [Step::answer("Never.").after(&Gate::new())]);
    model.on("paint", [question(), Step::run_escalated("touch painted"), Step::fail(400, "no luck")]);
    text(&bot, "task new busy");
    text(&bot, "task new idle");
    assert_eq!(task(&bot, "prompt 1 begin", "task")["queued"], false);
    wait_until("the model to be asked", || !model.requests().is_empty());
    let running = text(&bot, "task list --status running");
    let number = running.lines().last().unwrap().split(' ').next().unwrap();
    assert_eq!(task(&bot, &format!("status {number}"), TASK)["title"], "busy");

    for line in ["queue 1 paint", "nosteer 1 clear"] {
        assert_eq!(task(&bot, line, "task")["queued"], true);
    }
    assert_eq!(task(&bot, "queue 1 cancel 2", ""), json!([{"place": 1, "text": "paint", "held": false}]));
    assert_eq!(task(&bot, "stop 1", ""), json!({"turnId": "t1"}));
    let held = wait_waiting(&bot);
    assert_eq!(task(&bot, "stop 1 --force", ""), json!({"turnId": null}));
    text(&bot, &shown(&held, "Resume"));

    let asked = wait_waiting(&bot);
    assert!(asked.contains("Which colour?\n1  Red: a colour\n2  Blue: a colour\n"), "{asked}");
    text(&bot, &shown(&asked, "Submit").replace("ANSWER", "2"));
    wait_waiting(&bot);
    assert_eq!(task(&bot, "deny 1", "message")["ok"], true);
    wait_until("the turn to fail", || task(&bot, "status 1", TASK)["status"] == "failed");
    assert!(model.requests().pop().unwrap().tool_results[0].contains("Blue"));
    assert!(!bot.project().join("painted").exists());

    assert_eq!(task(&bot, "continue 1", "message")["ok"], true);
    wait_until("the turn to end", || task(&bot, "status 1", TASK)["lastTurnStatus"] == "completed");
    assert_eq!(task(&bot, "steer 1 /help --wait", "answer")["status"], "completed");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn groups_and_files_give_their_facts() {
    let (feishu, model) = (Feishu::start(), Model::start());
    let bot = setup().feishu(&feishu).real_agent(RealAgent::Codex, &model).in_project().start();
    let chat = feishu.private_chat();
    model.on("hello", [Step::answer("Welcome.")]);
    chat.say("hello").wait_reactions(&["DONE"]);
    assert_eq!(text(&bot, "task chat 1"), format!("{}\n", chat.id));
    text(&bot, &shown(&text(&bot, "why"), "Resend"));
    wait_until("the answer to come again", || chat.showing("Welcome.").len() == 2);

    fs::write(bot.project().join("notes.txt"), "one").unwrap();
    fs::write(bot.project().join(".env"), "A=b").unwrap();
    task(&bot, "file 1 notes.txt", "path size");
    assert_eq!(chat.wait_file("notes.txt"), b"one");
    let asked = run(&bot, "task file 1 .env --json");
    assert_eq!((asked.code, &asked.json()["error"]["kind"], chat.files().len()), (1, &json!("user"), 1));
    task(&bot, "file 1 .env --yes", "path size");
    assert_eq!(chat.wait_file(".env"), b"A=b");

    assert_has(&task(&bot, "forkgroup 1 branch", "sourceLocalSessionId task group sourceTurnId")["task"], TASK);
    let made = task(&bot, "newgroup 1 fresh --nodir", "sourceLocalSessionId task group");
    let group = feishu.wait_group("fresh");
    assert_eq!(made["group"]["chatId"], group.id);
    let key = format!("chat_id:{}", group.id);
    assert_eq!(task(&bot, "mute 3", ""), json!({"contextKey": key, "enabled": true}));
    assert_eq!(task(&bot, "mute 3 off", "")["enabled"], false);
    assert_eq!(task(&bot, &format!("list --context {key}"), "").as_array().unwrap().len(), 1);
    assert_eq!(run(&bot, "task dismiss 3").code, 2);
    assert_eq!(task(&bot, "dismiss 3 --yes", "localSessionId")["title"], "fresh");
    feishu.assert_clean();
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn an_agent_names_its_own_task_and_is_told_when_nothing_was_done() {
    let (bot, model) = codex();
    let script = "agentbot task title 2 bugs left; agentbot task current --json > current.json; \
        agentbot task archive --json > asked.json; echo $? > code";
    model.on("tidy", [Step::run(script), Step::answer("Tidied.")]);
    text(&bot, "task new one");
    text(&bot, "task new two");
    text(&bot, "task prompt 1 tidy --wait");
    let read = |name| serde_json::from_slice::<Value>(&fs::read(bot.project().join(name)).unwrap()).unwrap();
    assert_has(&read("current.json"), TASK);
    assert_eq!(
        json!([read("current.json")["title"], task(&bot, "status 2", "")["title"]]),
        json!(["2 bugs left", "two"])
    );
    assert!(read("asked.json")["error"]["message"].as_str().unwrap().starts_with("Nothing was done yet"));
    assert_eq!(read("code"), 1);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn the_console_takes_a_typed_line_as_the_answer_to_a_question() {
    let (bot, model) = codex();
    model.on("paint", [question(), question(), Step::answer("Painted.")]);
    let run = bot.pipe(&["console"], "paint\n2\n/queue\n/srv/mauve\n").ok();
    assert_eq!(run.stdout, "The queue is empty.\nPainted.\n");
    let results = model.requests().pop().unwrap().tool_results;
    assert!(results[0].contains("Blue") && results[1].contains("/srv/mauve"), "{results:?}");

    model.on("again", [question()]);
    assert!(bot.pipe(&["console"], "again\n").ok().stderr.contains("The input ended while a question was open"));
    assert_eq!(task(&bot, "status 1", TASK)["lastTurnStatus"], "interrupted");
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn views_at_a_terminal_show_only_what_can_be_typed_there() {
    let (bot, _model) = codex();
    let script = "first\nsecond\n/fork\n/sessions\n/turns\n/turn 2\n/dir\n/model\n/permissions auto\n/agent\n/goal\n";
    let console = bot.pipe(&["console"], script).ok().stdout;
    assert_eq!(console.matches("💬 first").count(), 1, "{console}");
    assert!(console.contains("\n/reset t1  Reset to here\n") && console.contains("\n/permissions auto --default"));
    assert!(!console.contains("\n/provider") && !console.contains("agentbot task"), "{console}");
    for line in ["list --external", "turns 1", "model 1", "permissions 1", "agent 1", "dir 1", "status 1"] {
        let shell = text(&bot, &format!("task {line}"));
        assert!(!shell.lines().any(|line| line.starts_with('/') && !line.starts_with("/tmp")), "{shell}");
    }
}
