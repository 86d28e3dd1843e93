//! The main job: a message in Feishu makes an agent work, and one answer comes back.

use std::fs;
use std::time::Duration;

use agentbot_testkit::feishu::{APP_SECRET, Message};
use agentbot_testkit::{Bot, Feishu, Gate, Model, RealAgent, Step};

use crate::setup;

const ANSWER: &str = "The notes are **written**.";

/// Long enough to be cut short in a summary. Its output is nowhere in its text.
fn long_command() -> String {
    format!("echo {} > padding.txt && env > env.txt && echo sum-$((40 + 2)) | tee sum.txt", "padding".repeat(60))
}

fn does_the_job(agent: RealAgent) {
    let (feishu, model, gate) = (Feishu::start(), Model::start(), Gate::new());
    let bot = setup().feishu(&feishu).real_agent(agent, &model).in_project();
    let bot = bot.env("FEISHU_APP_SECRET", APP_SECRET).dotenv(&format!("COPY={APP_SECRET}")).start();
    let codex_config = || fs::read_to_string(bot.home().join(".codex/config.toml")).ok();
    let (config_before, file) = (codex_config(), |name| bot.project().join(name));
    assert_eq!(config_before.is_some(), agent == RealAgent::Codex);
    model.on(
        "write the notes",
        [
            Step::plan(&[("Draft the notes", "in_progress"), ("Add them up", "pending")]),
            Step::write_file(file("notes.txt"), "one\ntwo\n").thinking("A file comes first.").saying("I am writing."),
            Step::run_escalated(&long_command()),
            Step::answer(ANSWER).after(&gate),
        ],
    );
    let chat = feishu.private_chat();

    let message = chat.say("write the notes");
    // Codex's sandbox lets it write in the task's folder. An ACP agent has none, and asks.
    let edit = (agent != RealAgent::Codex).then(|| {
        let edit = chat.wait_text("Make this change?");
        assert_shows(&edit, &["Add notes.txt", "+one\n+two"]);
        assert!(!file("notes.txt").exists());
        edit.click("Allow");
        edit
    });
    let approval = chat.wait_text("Run this command?");
    let card = chat.wait_text("Waiting for approval");
    message.wait_reactions(&["OnIt"]);
    assert_shows(&approval, &[&long_command()]);
    assert_eq!(approval.buttons(), ["Allow", "Allow for this task", "Deny", "Stop"]);
    assert_eq!(fs::read_to_string(file("notes.txt")).unwrap(), "one\ntwo\n");
    assert!(!file("sum.txt").exists());

    approval.click("Allow");
    approval.wait_text("Allowed by the owner, in chat");
    card.wait_text("sum-42");
    assert_shows(&card, &["Working", "A file comes first.", "I am writing.", "echo padding", "notes.txt"]);
    assert_eq!(card.buttons(), ["Stop"]);
    assert_no_credentials(&bot, agent);

    gate.open();
    message.wait_reactions(&["DONE"]);
    card.wait_text("Done");
    let answer = chat.wait_text("The notes are");
    bot.stop();

    let expected = [Some(&card), edit.as_ref(), Some(&approval), Some(&answer)];
    assert_eq!(chat.sent(), expected.into_iter().flatten().cloned().collect::<Vec<_>>());
    assert_eq!((answer.text().as_str(), answer.versions().len()), ("The notes are written.", 1));
    assert_shows(&card, &["A file comes first.", "I am writing.", "sum-42", "Changed files: 1"]);
    assert!(!card.text().contains("The notes are"), "{card:?}");
    // opencode reports its plan only as a tool call.
    if agent != RealAgent::Opencode {
        assert_shows(&card, &["Plan\n▶ Draft the notes\n○ Add them up"]);
    }
    assert_shows(&approval, &[&long_command()]);
    let reset = Vec::from_iter((agent == RealAgent::Codex).then(|| "Reset to here".to_owned()));
    assert_eq!((card.buttons(), approval.buttons()), (reset, vec![]));
    assert_eq!(message.reaction_history(), ["OnIt", "DONE"]);
    assert_eq!(fs::read_to_string(file("sum.txt")).unwrap(), "sum-42\n");
    assert_eq!(model.times_prompted("write the notes"), 1);
    assert_eq!(codex_config(), config_before);
    assert_eq!(bot.processes(), []);
    feishu.assert_clean();
}

#[track_caller]
fn assert_shows(message: &Message, parts: &[&str]) {
    for part in parts {
        assert!(message.text().contains(part), "{part:?} is not in:\n{}", message.text());
    }
}

/// Neither in the agent's own process, nor in the command that it ran.
fn assert_no_credentials(bot: &Bot, agent: RealAgent) {
    let pid = bot.agent_pid(agent.name());
    let own = bot.processes().iter().find(|process| process.pid == pid).unwrap().environment().join("\n");
    for environment in [own, fs::read_to_string(bot.project().join("env.txt")).unwrap()] {
        assert!(environment.contains("AGENT_BOT=1"), "{environment}");
        assert!(!environment.contains(APP_SECRET) && !environment.contains("FEISHU_"), "{environment}");
    }
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn codex_edits_a_file_and_runs_an_approved_command() {
    does_the_job(RealAgent::Codex);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn opencode_edits_a_file_and_runs_an_approved_command() {
    does_the_job(RealAgent::Opencode);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn claude_edits_a_file_and_runs_an_approved_command() {
    does_the_job(RealAgent::Claude);
}

#[test]
fn the_demo_agent_answers_across_a_new_worker() {
    let feishu = Feishu::start();
    let bot = setup().feishu(&feishu).start();
    let chat = feishu.private_chat();

    let message = chat.say("run echo one-$((1 + 1))");
    let approval = chat.wait_button("Allow");
    let agent = bot.agent_pid("demo");
    bot.kill_worker();
    approval.click("Allow");
    message.wait_reactions(&["DONE"]);

    chat.wait_text("one-2");
    assert_eq!(bot.agent_pid("demo"), agent);
    bot.stop();
    assert_eq!(bot.processes(), []);
    feishu.assert_clean();
}

#[test]
fn a_click_counts_when_it_overtakes_the_reply_that_names_its_card() {
    let feishu = Feishu::start();
    let _bot = setup().feishu(&feishu).start();
    feishu.set(|rules| rules.round_trip = Duration::from_millis(300));
    let chat = feishu.private_chat();

    let message = chat.say("run true");
    let click = chat.wait_button("Allow").click("Allow");

    assert_eq!(click.toast.as_deref(), Some("Allowed by the owner, in chat"));
    message.wait_reactions(&["DONE"]);
}
