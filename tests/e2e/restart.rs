//! Restarting and stopping the server while turns run.

use std::fs;

use agentbot_testkit::feishu::{Chat, Message};
use agentbot_testkit::scripted::Wire;
use agentbot_testkit::{Bot, Feishu, Model, RealAgent, Scripted, wait_until};

use crate::setup;
use crate::worker_crash::{begin_turn, converse, scripted_setup, steps, wait_replies};

pub const RESTARTED: &str = concat!("agentbot ", env!("CARGO_PKG_VERSION"), " has restarted.");

/// Where each notice of a restart went, and what it says.
pub fn notices(feishu: &Feishu) -> Vec<(String, Option<String>, String)> {
    let sent = feishu
        .sent()
        .into_iter()
        .filter(|message| message.text().starts_with("agentbot ") && message.text().contains("has restarted"));
    sent.map(|message| (message.place().chat, message.place().thread, message.text())).collect()
}

pub fn notice(chat: &Chat, more: &str) -> (String, Option<String>, String) {
    (chat.id.clone(), chat.thread.clone(), format!("{RESTARTED}{more}"))
}

fn has_ended(bot: &Bot, pid: u32) -> bool {
    bot.processes().iter().all(|process| process.pid != pid)
}

#[test]
fn each_way_to_restart_tells_whoever_asked_once_while_the_turn_runs_on() {
    let (feishu, agent) = (Feishu::start(), Scripted::app_server());
    let bot = scripted_setup(&feishu, &agent).start();
    let (owner, group) = (feishu.private_chat(), feishu.new_group());
    let topic = feishu.new_topic_group().say("/help").topic();
    let prompt = begin_turn(&group, &agent, "work");

    let ways: [(&dyn Fn(), _); 5] = [
        (&|| drop(bot.run(&["server", "restart"]).ok()), notice(&owner, "")),
        (&|| drop(bot.run(&["server", "restart", "--task", "1"]).ok()), notice(&group, "")),
        (&|| drop(bot.run(&["task", "restart", "1", "--reason", "new key"]).ok()), notice(&group, "\nReason: new key")),
        (&|| drop(group.say("/restart")), notice(&group, "")),
        (&|| drop(topic.say("/restart an upgrade")), notice(&topic, "\nReason: an upgrade")),
    ];
    let mut expected = Vec::new();
    for (restart, notice) in ways {
        let before = bot.wait_ready();
        restart();
        expected.push(notice);
        wait_until("the notice", || notices(&feishu).len() >= expected.len());
        let after = bot.wait_ready();
        assert!(["startedAt", "workerPid"].iter().all(|fact| before[fact] != after[fact]), "{before} {after}");
        // The next worker of the same supervisor has no restart to tell of.
        bot.kill_worker();
    }

    agent.release("work");
    prompt.wait_reactions(&["DONE"]);
    wait_replies(&feishu, &prompt, &["Done", "echo: work"]);
    assert_eq!((notices(&feishu), agent.prompts(), agent.pids().len()), (expected, vec!["work".into()], 1));
    feishu.assert_clean();
}

#[test]
fn a_broken_configuration_refuses_every_restart() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).start();
    let chat = feishu.private_chat();
    begin_turn(&chat, &agent, "work");
    let worker = bot.worker_pid();
    fs::write(bot.config_file(), "agents:\n  demo: [\n").unwrap();

    for args in [&["server", "restart"][..], &["task", "restart", "1"], &["server", "restart", "--force"]] {
        let run = bot.run(args);
        assert!(run.code == 1 && run.stderr.contains("config.yaml") && run.stderr.contains("not restarted"), "{run:?}");
    }
    chat.say("/restart --force");
    assert!(chat.wait_text("agentbot was not restarted.").text().contains("config.yaml"));

    agent.release("work");
    chat.wait_text("echo: work");
    assert_eq!((bot.worker_pid(), notices(&feishu)), (worker, vec![]));
}

#[test]
fn the_agent_is_replaced_at_its_next_idle_moment_with_the_new_settings() {
    for (wire, reopening) in [(Wire::Acp, "session/resume"), (Wire::AppServer, "thread/resume")] {
        let (feishu, agent) = (Feishu::start(), Scripted::new(wire));
        let bot = scripted_setup(&feishu, &agent).yaml("agents: {scripted: {env: {FLAVOUR: old}}}").start();
        let chat = feishu.private_chat();
        chat.say("first [[wait go]] [[run echo $FLAVOUR >> steps]]");
        wait_until("the turn to begin", || agent.reached("go"));
        let queued = chat.say("/queue second [[run echo $FLAVOUR >> steps]]");
        chat.wait_text("Queued as number 1");

        bot.configure("agents: {scripted: {env: {FLAVOUR: new}}}");
        bot.run(&["server", "restart"]).ok();
        agent.release("go");
        queued.wait_reactions(&["DONE"]);

        let (pids, turns) = (agent.pids(), agent.turns());
        assert_eq!((steps(&bot).as_str(), agent.prompts()), ("old\nnew\n", vec!["first".into(), "second".into()]));
        assert_eq!(turns.iter().map(|turn| turn.pid).collect::<Vec<_>>(), pids);
        assert_eq!((turns[1].session(), agent.requests(reopening).len()), (turns[0].session(), 1));
        assert!(has_ended(&bot, pids[0]));

        // One that is idle already goes at once.
        bot.run(&["server", "restart"]).ok();
        wait_until("the idle agent to end", || has_ended(&bot, pids[1]));
    }
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn codex_keeps_its_conversation_across_a_restart() {
    let (feishu, model) = (Feishu::start(), Model::start());
    let bot = setup().feishu(&feishu).real_agent(RealAgent::Codex, &model).start();
    let chat = feishu.private_chat();
    converse(&chat, "before");
    let old = bot.agent_pid("codex");
    bot.run(&["server", "restart"]).ok();
    converse(&chat, "after");

    assert_eq!(model.requests().pop().unwrap().prompts, ["before", "after"]);
    assert!(has_ended(&bot, old));
}

#[test]
fn a_forced_restart_ends_running_work_for_good() {
    let ways: [fn(&Bot, &Chat); 3] = [
        |bot, _| drop(bot.run(&["server", "restart", "--force"]).ok()),
        |bot, _| drop(bot.run(&["task", "restart", "1", "--immediate"]).ok()),
        |_, chat| drop(chat.say("/restart --force")),
    ];
    for restart in ways {
        let (feishu, agent) = (Feishu::start(), Scripted::acp());
        let bot = scripted_setup(&feishu, &agent).start();
        let chat = feishu.private_chat();
        let prompt = chat.say("stubborn [[spawn]] [[deaf output]]");
        wait_until("the turn to begin", || agent.file("output").exists());

        restart(&bot, &chat);
        prompt.wait_reactions(&["CrossMark"]);
        wait_replies(&feishu, &prompt, &["Stopped"]);
        assert!(has_ended(&bot, agent.pids()[0]) && has_ended(&bot, agent.spawned()[0]));

        // Only the first worker after the restart ends work.
        let next = begin_turn(&chat, &agent, "next");
        bot.kill_worker();
        agent.release("next");
        next.wait_reactions(&["DONE"]);
        assert_eq!(agent.prompts(), ["stubborn", "next"]);
        assert_eq!(notices(&feishu), [notice(&chat, "\nRunning work was ended.")]);
    }
}

#[test]
fn an_agent_restarts_the_server_from_inside_its_turn_but_not_by_force() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).start();
    let group = feishu.new_group();
    let run = |flags| format!("[[run agentbot server restart {flags}; echo $? >> steps]]");
    let prompt = group.say(&format!("upgrade {} {}", run("--force"), run("--reason upgraded")));

    prompt.wait_reactions(&["DONE"]);
    wait_replies(&feishu, &prompt, &["Done", "echo: upgrade"]);
    converse(&group, "after");
    assert_eq!((steps(&bot).as_str(), agent.prompts()), ("1\n0\n", vec!["upgrade".into(), "after".into()]));
    assert_eq!(notices(&feishu), [notice(&group, "\nReason: upgraded")]);
}

#[test]
fn a_restart_runs_once_however_often_it_is_delivered_or_cut_short() {
    let (feishu, agent) = (Feishu::start(), Scripted::acp());
    let bot = scripted_setup(&feishu, &agent).start();
    let chat = feishu.private_chat();
    converse(&chat, "hello");
    let mut requests: Vec<Message> = Vec::new();
    for point in ["event-stored", "event-handled", "restart-due", "recovered"] {
        feishu.wait_acknowledged();
        bot.crash_at(point);
        requests.push(chat.say("/restart"));
        wait_until("the notice", || notices(&feishu).len() >= requests.len());
        assert!(bot.has_crashed_at(point), "{point}");
    }

    bot.set_clock(20 * 60);
    bot.kill_worker();
    let before = bot.wait_ready();
    requests.iter().for_each(Message::redeliver);
    feishu.wait_acknowledged();
    bot.run(&["task", "prompt", "1", "last", "--wait"]).ok();
    chat.wait_text("echo: last");
    assert_eq!(notices(&feishu), vec![notice(&chat, ""); 4]);
    assert_eq!((&bot.status()["workerPid"], chat.showing("arrived late")), (&before["workerPid"], vec![]));
}

#[test]
fn stopping_the_server_stops_its_turn_for_good_and_leaves_no_process() {
    for crashes in [false, true] {
        let (feishu, agent) = (Feishu::start(), Scripted::app_server());
        let bot = scripted_setup(&feishu, &agent).start();
        let chat = feishu.private_chat();
        let prompt = chat.say("long [[spawn-detached]] [[ask deploy]]");
        chat.wait_button("Allow");

        if crashes {
            bot.crash_at("stopping");
        }
        bot.stop();
        assert_eq!((bot.processes(), bot.has_crashed_at("stopping")), (vec![], true));

        // What the server had no time to tell the chat, the next one does.
        bot.start();
        prompt.wait_reactions(&["CrossMark"]);
        wait_replies(&feishu, &prompt, &["Stopped", "No longer needed"]);
        converse(&chat, "next");
        assert_eq!((agent.prompts(), notices(&feishu)), (vec!["long".into(), "next".into()], vec![]));
        feishu.assert_clean();
    }
}
