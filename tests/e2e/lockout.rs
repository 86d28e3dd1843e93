//! Whatever breaks, the owner is told and keeps a way in.

use std::fs;

use agentbot_testkit::feishu::{Chat, Message};
use agentbot_testkit::{Bot, Feishu, Scripted, Signal, wait_until};

use crate::restart::{notice, notices};
use crate::worker_crash::{begin_turn, converse, headline, scripted_setup, steps, wait_replies};

const SET_ASIDE: &str = "Handling this crashed agentbot several times, so it was set aside.";

fn enter_safe_mode(bot: &Bot, owner: &Chat) {
    bot.crash_repeatedly_at("recovered", 5);
    bot.kill(bot.worker_pid());
    owner.wait_text("agentbot is in safe mode");
}

fn replies(feishu: &Feishu, to: &Message) -> Vec<String> {
    let replies = feishu.sent().into_iter().filter(|sent| sent.place().reply_to.as_ref() == Some(&to.id));
    replies.map(|reply| headline(&reply)).collect()
}

#[test]
fn a_broken_configuration_gives_way_to_the_last_good_one() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).start();
    let (owner, group) = (feishu.private_chat(), feishu.new_group());
    let prompt = begin_turn(&group, &agent, "work");
    let good = fs::read_to_string(bot.config_file()).unwrap();
    fs::write(bot.config_file(), "agents:\n  demo:\n\tcommand: oops\n").unwrap();

    bot.kill_worker();
    let warning = owner.wait_text("the last good one is in use").text();
    assert!(warning.contains("config.yaml") && warning.contains("line 3"), "{warning}");
    bot.kill_worker();
    agent.release("work");
    prompt.wait_reactions(&["DONE"]);
    converse(&owner, "still there");
    assert_eq!(owner.showing("the last good one is in use").len(), 1);

    fs::write(bot.config_file(), good).unwrap();
    owner.say("/restart");
    owner.wait_text("has restarted");
    assert_eq!(bot.wait_ready()["problems"], serde_json::json!([]));
}

#[test]
fn safe_mode_answers_three_commands_once_and_loses_nothing_else() {
    let (feishu, agent) = (Feishu::start(), Scripted::app_server());
    let bot = scripted_setup(&feishu, &agent).start();
    let (owner, group) = (feishu.private_chat(), feishu.new_group());
    let running = begin_turn(&group, &agent, "work");
    enter_safe_mode(&bot, &owner);
    let server = bot.status();
    assert_eq!((&server["safeMode"], &server["ready"]), (&true.into(), &false.into()));
    agent.release("work");

    let (status, logs, waiting) = (group.say("/status"), group.say("/logs"), owner.say("kept for later"));
    let answers = || [&status, &logs, &waiting].map(|message| replies(&feishu, message));
    wait_until("the answers", || answers().iter().all(|replies| !replies.is_empty()));
    let [about_status, about_logs, refusal] = answers();
    assert!(about_status[0].starts_with("agentbot is in safe mode") && about_status == refusal, "{refusal:?}");
    assert!(about_logs == ["Log"] && group.showing("the worker died").len() == 1);
    assert_eq!(agent.prompts(), ["work"]);

    group.say("/restart mended");
    running.wait_reactions(&["DONE"]);
    waiting.wait_reactions(&["DONE"]);
    [&status, &logs].into_iter().for_each(Message::redeliver);
    converse(&group, "last");
    wait_replies(&feishu, &running, &["Done", "echo: work"]);
    wait_replies(&feishu, &waiting, &[&refusal[0], "Done", "echo: kept for later"]);
    assert_eq!(agent.prompts(), ["work", "kept for later", "last"]);
    assert_eq!(answers()[..2], [about_status, about_logs]);
    assert_eq!(notices(&feishu), [notice(&group, "\nReason: mended")]);
    assert_eq!(bot.status()["safeMode"], false);
    feishu.assert_clean();
}

#[test]
fn a_forced_restart_out_of_safe_mode_ends_the_running_work() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).start();
    let owner = feishu.private_chat();
    let prompt = begin_turn(&owner, &agent, "work");
    enter_safe_mode(&bot, &owner);

    bot.run(&["server", "restart", "--force"]).ok();
    prompt.wait_reactions(&["CrossMark"]);
    let next = begin_turn(&owner, &agent, "next");
    bot.run(&["server", "restart"]).ok();
    agent.release("next");
    next.wait_reactions(&["DONE"]);
    assert_eq!(notices(&feishu), [notice(&owner, "\nRunning work was ended."), notice(&owner, "")]);
}

#[test]
fn an_event_that_kills_every_worker_is_set_aside() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).start();
    let (chat, group) = (feishu.private_chat(), feishu.new_group());
    let running = begin_turn(&group, &agent, "work");
    // The group's events are all handled by the time that this worker is replaced.
    bot.kill_worker();

    bot.crash_at("event-begun");
    bot.crash_repeatedly_at("event-retried", 3);
    let poison = chat.say("poison");
    wait_replies(&feishu, &poison, &[SET_ASIDE]);
    converse(&chat, "harmless");
    agent.release("work");
    running.wait_reactions(&["DONE"]);
    assert_eq!(agent.prompts(), ["work", "harmless"]);
    assert_eq!((bot.has_crashed_at("event-retried"), &bot.status()["safeMode"]), (true, &false.into()));
}

#[test]
fn a_crash_over_one_event_does_not_count_against_those_that_wait_beside_it() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).start();
    let chats = [(); 4].map(|()| feishu.new_group());
    for chat in &chats {
        wait_replies(&feishu, &chat.say("/help"), &["Commands"]);
    }
    bot.stop();
    // As if all four had been begun when three workers died.
    let unhandle = "UPDATE inbox SET body = json_set(body, '$.state', 'pending', '$.attempts', 3)";
    bot.database().execute_batch(&format!("{unhandle}; DELETE FROM outbox")).unwrap();

    bot.crash_at("event-retried");
    bot.start();
    wait_until("a second reply to each", || chats.iter().all(|chat| chat.sent().len() == 2));
    let mut outcomes = chats.map(|chat| headline(&chat.sent()[1]));
    outcomes.sort();
    assert_eq!(outcomes, ["Commands", "Commands", "Commands", SET_ASIDE]);
}

#[test]
fn a_turn_that_kills_the_worker_and_its_agent_every_time_is_given_up() {
    let (feishu, agent) = (Feishu::start(), Scripted::app_server());
    let bot = scripted_setup(&feishu, &agent).start();
    let chat = feishu.private_chat();
    let worker = r#"$(agentbot --json server status | sed -n 's/.*"workerPid": *\([0-9]*\).*/\1/p')"#;
    let ready = r#"until agentbot --json server status | grep -q '"ready": *true'; do sleep 0.1; done"#;
    let prompt = chat.say(&format!("wreck [[run {ready}; echo again >> steps; kill -9 {worker} $PPID]]"));

    prompt.wait_reactions(&["ERROR"]);
    wait_replies(&feishu, &prompt, &["Failed", "The turn failed"]);
    let told: Vec<_> = agent.prompts().iter().map(|prompt| prompt.contains("a crash or a restart")).collect();
    assert_eq!((told, steps(&bot)), (vec![false, true, true], "again\n".repeat(3)));
    assert_eq!(bot.logs().matches("the worker died").count(), 3);
    converse(&chat, "harmless");
}

#[test]
fn an_unreadable_task_takes_down_neither_the_others_nor_its_conversation() {
    let (feishu, agent) = (Feishu::start(), Scripted::app_server());
    let bot = scripted_setup(&feishu, &agent).start();
    let (chat, group) = (feishu.private_chat(), feishu.new_group());
    let broken = chat.say("broken [[ask deploy]]");
    chat.wait_button("Allow");
    let sound = group.say("sound [[wait go]] [[run agentbot task list; echo $? >> steps]]");
    wait_until("the turn to begin", || agent.reached("go"));

    bot.kill(bot.supervisor_pid());
    wait_until("the worker to leave", || bot.pids_in_role("worker").is_empty());
    let record = || bot.database().query_row("SELECT body FROM tasks WHERE id = 1", [], |row| row.get::<_, String>(0));
    bot.database().execute("UPDATE tasks SET body = json_set(body, '$.agent', 7) WHERE id = 1", []).unwrap();
    let damaged = record().unwrap();
    bot.crash_at("unreadable-failed");
    bot.start();
    assert!(bot.has_crashed_at("unreadable-failed"));

    agent.release("go");
    sound.wait_reactions(&["DONE"]);
    assert_eq!(steps(&bot), "0\n");
    broken.wait_reactions(&["ERROR"]);
    wait_replies(&feishu, &broken, &["Failed", "No longer needed", "The record of task #1 cannot be read."]);
    wait_replies(&feishu, &chat.say("go on"), &["The record of task #1 cannot be read."]);
    wait_replies(&feishu, &chat.say("/new"), &["New task #3"]);
    converse(&chat, "afresh");
    assert_eq!(agent.prompts(), ["broken", "sound", "afresh"]);
    assert_eq!((&bot.status()["runningTurns"], record().unwrap()), (&0.into(), damaged));
}

#[test]
fn a_full_disk_is_told_and_nothing_is_acknowledged_until_it_is_stored() {
    let (feishu, agent) = (Feishu::start(), Scripted::app_server());
    let bot = scripted_setup(&feishu, &agent).build();
    bot.start_on_fillable_disk();
    let (owner, group) = (feishu.private_chat(), feishu.new_group());
    let running = begin_turn(&group, &agent, "work");
    feishu.wait_acknowledged();
    let worker = bot.worker_pid();

    bot.fill_disk();
    let waiting = owner.say("kept for later");
    agent.release("work");
    assert!(owner.wait_text("cannot be used").text().contains("free some space"));
    wait_until("the platform to be refused twice", || feishu.refused_events() >= 2);
    assert!(bot.status()["problems"].to_string().contains("cannot be used"));
    let refused = bot.run(&["task", "queue", "1", "not stored"]);
    assert!(refused.code == 1 && refused.stderr.contains("free some space"), "{refused:?}");
    assert_eq!((agent.prompts(), waiting.reactions()), (vec!["work".into()], vec![]));

    bot.free_disk();
    for (prompt, answer) in [(&running, "echo: work"), (&waiting, "echo: kept for later")] {
        prompt.wait_reactions(&["DONE"]);
        wait_replies(&feishu, prompt, &["Done", answer]);
    }
    assert_eq!(agent.prompts(), ["work", "kept for later"]);
    assert_eq!((bot.worker_pid(), owner.showing("cannot be used").len()), (worker, 1));
    feishu.assert_clean();
}

#[test]
fn a_worker_that_dies_on_a_full_disk_loses_nothing() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).build();
    bot.start_on_fillable_disk();
    let owner = feishu.private_chat();
    let running = begin_turn(&owner, &agent, "work");

    bot.fill_disk();
    bot.kill(bot.worker_pid());
    agent.release("work");
    let told = owner.wait_text("agentbot is in safe mode").text();
    assert!(told.contains("free some space") && told.contains("/restart"), "{told}");
    let waiting = owner.say("kept for later");

    bot.free_disk();
    owner.say("/restart");
    waiting.wait_reactions(&["DONE"]);
    wait_replies(&feishu, &running, &["Done", "echo: work"]);
    assert_eq!(agent.prompts(), ["work", "kept for later"]);
}

#[test]
fn a_damaged_database_is_named_and_kept_and_its_backup_is_offered() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).start();
    let owner = feishu.private_chat();
    converse(&owner, "before");
    wait_until("the card to close", || !owner.showing("Done").is_empty());
    let (database, backup) = (bot.data().join("agentbot.db"), bot.data().join("agentbot-backups/daily.db"));
    fs::create_dir(backup.parent().unwrap()).unwrap();
    bot.database().execute("VACUUM INTO ?", [backup.to_str().unwrap()]).unwrap();
    let explains = |text: &str| text.contains("is damaged") && text.contains(backup.to_str().unwrap());

    // Under a running server, it leads to safe mode.
    let (supervisor, worker) = (bot.supervisor_pid(), bot.worker_pid());
    bot.signal(supervisor, Signal::STOP);
    bot.kill(worker);
    let log = fs::read(bot.data().join("agentbot.db-wal")).unwrap();
    fs::write(&database, "").unwrap();
    bot.signal(supervisor, Signal::CONT);
    let told = owner.wait_text("agentbot is in safe mode").text();
    assert!(explains(&told), "{told}");
    let waiting = owner.say("kept for later");
    wait_until("the refusal", || !replies(&feishu, &waiting).is_empty());
    bot.stop();
    assert!(fs::read(&database).unwrap().is_empty() && fs::read(bot.data().join("agentbot.db-wal")).unwrap() == log);

    // A server does not start on one.
    for name in ["agentbot.db-wal", "agentbot.db-shm"] {
        fs::remove_file(bot.data().join(name)).unwrap();
    }
    let whole = fs::read(&backup).unwrap();
    for bytes in [&[][..], &whole[..whole.len() / 2], &[b'x'; 9000]] {
        fs::write(&database, bytes).unwrap();
        let run = bot.run(&["server", "start"]);
        assert!(run.code == 1 && explains(&run.stderr), "{run:?}");
        wait_until("the server to leave", || bot.processes().is_empty());
        assert!(fs::read(&database).unwrap() == bytes);
    }

    fs::copy(&backup, &database).unwrap();
    bot.start();
    waiting.wait_reactions(&["DONE"]);
    let turns = agent.turns();
    assert_eq!(agent.prompts(), ["before", "kept for later"]);
    assert_eq!(turns[1].session(), turns[0].session());
}
