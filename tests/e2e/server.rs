//! Starting, supervising and stopping the server, and the commands that talk to it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use agentbot_testkit::feishu::APP_SECRET;
use agentbot_testkit::{Bot, Feishu, Run, Signal, wait_until};
use serde_json::{Value, json};

use crate::setup;

/// Starts a turn of task 1 that runs until [`release`], and notes each start of its command in `runs`.
fn begin_long_turn(bot: &Bot) {
    bot.run(&["task", "new", "--dir", "."]).ok();
    bot.run(&["task", "prompt", "1", "run echo >> runs; until [ -e go ]; do sleep 0.02; done; echo released"]).ok();
    approve(bot);
    wait_until("the command to start", || bot.project().join("runs").exists());
}

fn approve(bot: &Bot) {
    wait_until("an approval", || bot.status()["waitingApprovals"] == 1);
    bot.run(&["task", "approve", "1"]).ok();
}

/// Lets the long turn end, and checks that it ran once.
fn release(bot: &Bot) {
    fs::write(bot.project().join("go"), "").unwrap();
    wait_until("the turn to complete", || bot.json(&["task", "status", "1"])["lastTurnStatus"] == "completed");
    assert_eq!(fs::read_to_string(bot.project().join("runs")).unwrap(), "\n");
}

fn count(bot: &Bot, role: &str) -> usize {
    bot.processes().iter().filter(|process| process.args.iter().any(|arg| arg == role)).count()
}

fn pick(value: &Value, names: &[&str]) -> Value {
    names.iter().map(|&name| (name, value[name].clone())).collect()
}

#[track_caller]
fn assert_fails(run: &Run, code: i32, words: &str) {
    assert!(run.code == code && run.stderr.contains(words), "expected {code} and {words:?}: {run:#?}");
}

#[test]
fn a_server_without_a_channel_starts_and_stops_any_number_of_times() {
    let bot = setup().build();
    assert_eq!(bot.run(&["server", "status"]).code, 3);
    assert_fails(&bot.run(&["task", "new"]), 1, "agentbot server start");
    assert_fails(&bot.run(&["server", "restart"]), 1, "agentbot server start");

    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| bot.start())));
    assert_eq!((count(&bot, "supervisor"), count(&bot, "worker")), (1, 1));
    assert_eq!(
        pick(&bot.json(&["server"]), &["running", "ready", "feishuAppId", "channels", "problems", "lastCrash"]),
        json!({"running": true, "ready": true, "feishuAppId": null, "channels": [], "problems": [], "lastCrash": null})
    );

    assert!(bot.run(&["server", "stop", "--help"]).ok().stdout.contains("Usage: agentbot server stop"));
    begin_long_turn(&bot);
    bot.stop();
    assert_eq!(bot.processes(), []);
    bot.stop();
    assert_eq!(
        pick(&bot.status(), &["running", "ready", "pid"]),
        json!({"running": false, "ready": false, "pid": null})
    );
    assert_eq!(bot.json(&["task"])[0]["lastTurnStatus"], "interrupted");
}

#[test]
fn start_returns_once_the_channel_is_connected() {
    let feishu = Feishu::start();
    let bot = setup().feishu(&feishu).start();
    assert_eq!(feishu.sockets(), 1);
    assert_eq!(pick(&bot.status(), &["ready", "feishuAppId"]), json!({"ready": true, "feishuAppId": feishu.app_id()}));
}

#[test]
fn a_start_that_cannot_work_gives_the_cause_and_leaves_nothing() {
    let bot = setup().yaml("language: klingon").build();
    assert_fails(&bot.run(&["server", "start"]), 1, "config.yaml:1");
    assert_eq!(bot.processes(), []);

    bot.configure("language: en");
    fs::write(bot.data().join("agentbot.db"), "This is no database, whatever its name.").unwrap();
    assert_fails(&bot.run(&["server", "start"]), 1, "damaged");
    assert_eq!(bot.processes(), []);
}

#[test]
fn a_refused_start_spares_the_turns_that_still_run() {
    let feishu = Feishu::start();
    let bot = setup().feishu(&feishu).start();
    begin_long_turn(&bot);
    bot.kill(bot.supervisor_pid());
    bot.configure("feishu: {appSecret: not-the-secret}");
    assert_fails(&bot.run(&["server", "start"]), 1, "Cannot connect to feishu");
    assert_eq!((count(&bot, "supervisor"), count(&bot, "worker"), count(&bot, "keeper")), (0, 0, 1));

    bot.configure(&format!("feishu: {{appSecret: {APP_SECRET}}}"));
    bot.start();
    release(&bot);
}

#[test]
fn an_unreachable_channel_fails_the_start_but_is_tried_on() {
    let feishu = Feishu::start();
    feishu.go_down();
    let bot = setup().feishu(&feishu).build();
    assert_fails(&bot.run(&["server", "start"]), 1, "stays up and keeps trying");
    assert_eq!(pick(&bot.status(), &["running", "ready"]), json!({"running": true, "ready": false}));
    feishu.recover();
    bot.wait_ready();
}

#[test]
fn a_killed_worker_is_replaced_however_often() {
    let bot = setup().start();
    begin_long_turn(&bot);
    (0..8).for_each(|_| _ = bot.kill_worker());
    assert_eq!((bot.status()["safeMode"].clone(), count(&bot, "keeper")), (json!(false), 1));
    release(&bot);
}

#[test]
fn after_a_killed_supervisor_start_takes_over_and_stop_clears_up() {
    let bot = setup().start();
    begin_long_turn(&bot);
    bot.kill(bot.supervisor_pid());
    bot.start();
    assert_eq!(count(&bot, "worker"), 1);
    release(&bot);

    bot.run(&["task", "prompt", "1", "ls", "--wait"]).ok();
    bot.kill(bot.supervisor_pid());
    wait_until("the worker to leave", || count(&bot, "worker") == 0);
    assert_eq!(count(&bot, "keeper"), 1);
    bot.stop();
    assert_eq!(bot.processes(), []);
}

#[test]
fn term_ends_every_process_and_stops_no_turn() {
    let bot = setup().start();
    begin_long_turn(&bot);
    bot.signal(bot.supervisor_pid(), Signal::TERM);
    wait_until("every process to end", || bot.processes().is_empty());
    assert_eq!(bot.json(&["task", "status", "1"])["lastTurnStatus"], "running");
}

#[test]
fn a_restart_keeps_the_pid_and_the_turn_and_needs_a_good_configuration() {
    let bot = setup().start();
    begin_long_turn(&bot);
    let before = bot.status();
    let after = bot.json(&["server", "restart", "--reason", "a test"]);
    let same = |name: &str| before[name] == after[name];
    assert_eq!((same("pid"), same("workerPid"), same("startedAt"), same("ready")), (true, false, false, true));

    bot.configure("language: klingon");
    assert_fails(&bot.run(&["task", "restart", "1"]), 1, "not restarted");
    assert_eq!(bot.status()["workerPid"], after["workerPid"]);
    release(&bot);
}

#[test]
fn a_hung_worker_is_not_ready_and_a_forced_restart_gets_past_it() {
    let bot = setup().start();
    begin_long_turn(&bot);
    bot.signal(bot.worker_pid(), Signal::STOP);
    assert_eq!(
        pick(&bot.status(), &["running", "ready", "problems"]),
        json!({"running": true, "ready": false, "problems": ["The worker does not answer."]})
    );
    assert_eq!(bot.json(&["server", "restart", "--immediate"])["ready"], true);
    wait_until("the turn to end", || bot.json(&["task", "status", "1"])["lastTurnStatus"] == "interrupted");
}

#[test]
fn a_crash_brings_back_the_same_version_and_a_restart_the_installed_one() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let installed = folder.path().join("agentbot");
    let install = || fs::hard_link(env!("CARGO_BIN_EXE_agentbot"), &installed).unwrap();
    install();
    let bot = setup().build();
    let template = bot.command(&[]);
    let mut start = std::process::Command::new(&installed);
    start.env_clear().envs(template.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Run::of(start.args(["server", "start"]), "").ok();
    let worker_program = || {
        let pid = bot.worker_pid();
        bot.processes().into_iter().find(|process| process.pid == pid).unwrap().args.remove(0)
    };

    fs::remove_file(&installed).unwrap();
    fs::write(&installed, "not a program").unwrap();
    bot.kill_worker();
    assert_eq!(Path::new(&worker_program()), bot.data().join("bin/agentbot"));
    bot.run(&["server", "restart"]).ok();
    begin_long_turn(&bot);

    fs::remove_file(&installed).unwrap();
    install();
    bot.run(&["server", "restart"]).ok();
    assert_eq!(Path::new(&worker_program()), installed.canonicalize().unwrap());
    release(&bot);
}

#[test]
fn a_crash_loop_ends_in_safe_mode_until_a_restart() {
    let bot = setup().start();
    let mut worker = bot.worker_pid();
    for _ in 0..4 {
        bot.signal(worker, Signal::USR1);
        worker = bot.wait_worker_after(worker);
    }
    bot.signal(worker, Signal::USR1);
    wait_until("safe mode", || bot.status()["safeMode"] == true);
    assert_fails(&bot.run(&["server", "start"]), 1, "safe mode");
    assert_eq!(bot.status()["ready"], false);
    assert_eq!(
        pick(&bot.json(&["server", "restart"]), &["ready", "safeMode"]),
        json!({"ready": true, "safeMode": false})
    );
}

#[test]
fn crash_reports_and_logs_are_private_bounded_and_free_of_secrets() {
    let feishu = Feishu::start();
    let bot = setup().feishu(&feishu).build();
    let (logs, reports) = (bot.profile().join("logs"), bot.data().join("crash-reports"));
    [&logs, &reports].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    let (old_log, foreign_log) = (logs.join("agent-bot.2020-01-01.log"), logs.join("agent-bot-notes.log"));
    [&old_log, &foreign_log].iter().for_each(|file| fs::write(file, "").unwrap());
    (0..30).for_each(|day| fs::write(reports.join(format!("2020{day:04}.json")), "").unwrap());
    bot.start();

    let worker = bot.worker_pid();
    fs::write(format!("/proc/{worker}/fd/2"), format!("thread 'main' panicked at a.rs:1:1:\nbad {APP_SECRET}\n"))
        .unwrap();
    bot.kill_worker();
    let report = fs::read_to_string(bot.data().join("last-crash.json")).unwrap();
    assert_eq!(
        pick(&serde_json::from_str(&report).unwrap(), &["pid", "exit", "wasReady", "stderr"]),
        json!({"pid": worker, "exit": "signal: 9 (SIGKILL)", "wasReady": true, "stderr": "thread 'main' panicked at a.rs:1:1:\nbad ••••••\n"})
    );
    let told = [report, bot.logs(), bot.run(&["server", "status"]).stdout];
    assert!(told.iter().all(|text| text.contains("a.rs:1:1") && !text.contains(APP_SECRET)), "{told:#?}");
    assert_eq!((fs::read_dir(&reports).unwrap().count(), old_log.exists(), foreign_log.exists()), (20, false, true));

    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let today =
        fs::read_dir(&logs).unwrap().map(|entry| entry.unwrap().path()).find(|path| *path != foreign_log).unwrap();
    assert_eq!([bot.profile(), bot.data(), logs, reports].map(|folder| mode(&folder)), [0o700; 4]);
    assert_eq!(
        [bot.profile().join(".env"), bot.data().join("last-crash.json"), today].map(|file| mode(&file)),
        [0o600; 3]
    );
}

#[test]
fn the_supervisor_carries_on_when_it_can_write_no_report() {
    let bot = setup().start();
    fs::write(bot.data().join("crash-reports"), "a file in the way").unwrap();
    bot.kill_worker();
}

#[test]
fn logs_are_followed_across_midnight() {
    let bot = setup().build();
    let day = |date: &str| bot.profile().join(format!("logs/agent-bot.{date}.log"));
    fs::create_dir(bot.profile().join("logs")).unwrap();
    fs::write(day("2030-01-01"), "one\ntwo\nthree\n").unwrap();
    assert_eq!(bot.run(&["logs", "--lines", "2"]).ok().stdout, "two\nthree\n");

    let mut follower = bot.command(&["logs", "--lines", "1", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "three");
    fs::File::options().append(true).open(day("2030-01-01")).unwrap().write_all(b"four\n").unwrap();
    fs::write(day("2030-01-02"), "five\n").unwrap();
    assert_eq!(lines.take(2).collect::<Vec<_>>(), ["four", "five"]);

    // Its reader has gone, which is no error.
    fs::write(day("2030-01-03"), "six\n").unwrap();
    assert!(follower.wait().unwrap().success());
}

#[test]
fn wait_prints_the_answer_once_across_a_crash_and_a_restart() {
    let bot = setup().start();
    bot.run(&["task", "new", "--dir", "."]).ok();
    let waited = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| bot.run(&["task", "send", "1", "run echo hi", "--wait"]));
        wait_until("an approval", || bot.status()["waitingApprovals"] == 1);
        bot.kill_worker();
        bot.run(&["server", "restart"]).ok();
        approve(&bot);
        waiting.join().unwrap().ok()
    });
    assert_eq!((waited.stdout.as_str(), waited.stderr.matches("agentbot task deny 1").count()), ("```\nhi\n```\n", 1));

    let stopped = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| bot.run(&["task", "prompt", "--task", "1", "run true", "--wait", "--json"]));
        wait_until("an approval", || bot.status()["waitingApprovals"] == 1);
        bot.run(&["task", "stop", "1"]).ok();
        waiting.join().unwrap()
    });
    assert_eq!(
        (stopped.code, stopped.json()),
        (1, json!({"task": 1, "turn": 2, "status": "interrupted", "answer": "", "fault": null}))
    );
}

#[test]
fn an_agent_needs_no_task_and_can_restart_the_server() {
    let bot = setup().start();
    bot.run(&["task", "new", "--dir", "."]).ok();
    let script = "run agentbot task restart && agentbot task current --json > me && agentbot task queue 2 bugs left";
    bot.run(&["task", "prompt", "1", script]).ok();
    approve(&bot);
    wait_until("the queued prompt", || {
        bot.json(&["why"]).as_array().unwrap().iter().any(|trace| trace["text"] == "2 bugs left")
    });
    let me: Value = serde_json::from_slice(&fs::read(bot.project().join("me")).unwrap()).unwrap();
    assert_eq!(me["number"], 1);
}

#[test]
fn arguments_are_read_as_people_mean_them() {
    let bot = setup().start();
    assert_eq!(bot.json(&["task", "new", "fix", "--dir", "."])["title"], "fix");
    assert_eq!(pick(&bot.json(&["task", "new", "1"]), &["title", "cwd"]), json!({"title": null, "cwd": bot.project()}));
    assert_eq!(bot.run(&["task", "prompt", "2", "hi", "--json"]).ok().json()["task"], 2);
    assert_eq!(bot.json(&["task", "status", "--task", "2"])["title"], "hi");

    assert_fails(&bot.run(&["task", "prompt", "hi"]), 2, "“hi” was read as the task");
    for (args, code, kind) in [(["task", "status", "99"], 1, "user"), (["task", "list", "--nope"], 2, "usage")] {
        let run = bot.run(&[&args[..], &["--json"]].concat());
        assert_eq!((run.code, &run.json()["error"]["kind"]), (code, &json!(kind)));
    }
    bot.configure("language: zh-CN");
    assert!(bot.run(&["task", "--help"]).ok().stdout.starts_with("列出、创建和操作任务"));
}
