//! A turn outlives its worker and its supervisor.

use std::fs;

use agentbot_testkit::feishu::{Chat, Fault, Kind, Message};
use agentbot_testkit::scripted::Wire;
use agentbot_testkit::{Bot, Feishu, Gate, Model, RealAgent, Scripted, Setup, Signal, Step, wait_until};

use crate::setup;

pub fn with_scripted(setup: Setup, name: &str, agent: &Scripted) -> Setup {
    setup.agent(name, agent.launch()).yaml(&format!("agents: {{{name}: {{kind: {}}}}}", agent.kind()))
}

/// A bot on Feishu whose one agent, `scripted`, works in the project.
pub fn scripted_setup(feishu: &Feishu, agent: &Scripted) -> Setup {
    with_scripted(setup().feishu(feishu).in_project(), "scripted", agent)
}

/// Sends a prompt whose turn runs until the agent is given `name` to release, and waits for it to get there.
pub fn begin_turn(chat: &Chat, agent: &Scripted, name: &str) -> Message {
    let prompt = chat.say(&format!("{name} [[wait {name}]]"));
    wait_until("the turn to begin", || agent.reached(name));
    prompt
}

/// Has one more turn, after which whatever else the bot had to say here has been said.
pub fn converse(chat: &Chat, text: &str) {
    chat.say(text).wait_reactions(&["DONE"]);
    assert_eq!(chat.showing(&format!("echo: {text}")).len(), 1);
}

pub fn headline(message: &Message) -> String {
    message.text().lines().next().unwrap_or_default().to_owned()
}

/// Waits until the bot's replies to a message begin with exactly these lines.
#[track_caller]
pub fn wait_replies(feishu: &Feishu, to: &Message, expected: &[&str]) {
    let replies = || feishu.sent().into_iter().filter(|sent| sent.place().reply_to.as_ref() == Some(&to.id));
    wait_until(&format!("the replies {expected:?}"), || {
        replies().map(|reply| headline(&reply)).eq(expected.iter().copied())
    });
}

pub fn steps(bot: &Bot) -> String {
    fs::read_to_string(bot.project().join("steps")).unwrap_or_default()
}

/// The worker dies while an approval waits, while a command runs and while the answer streams.
fn a_real_turn_outlives_its_workers(agent: RealAgent) {
    let (feishu, model, streaming) = (Feishu::start(), Model::start(), Gate::new());
    let command = "echo once >> steps; while [ ! -e go ]; do sleep 0.05; done";
    model.on("tidy", [Step::run_escalated(command), Step::answer("It is ").saying("tidy.").pausing_at(&streaming)]);
    let bot = setup().feishu(&feishu).real_agent(agent, &model).in_project().start();
    let chat = feishu.private_chat();

    let prompt = chat.say("tidy up");
    let approval = chat.wait_button("Allow");
    let process = bot.agent_pid(agent.name());
    bot.kill_worker();
    assert_eq!((bot.status()["waitingApprovals"].as_u64(), steps(&bot)), (Some(1), String::new()));
    click_once_known(&approval, "Allow");
    wait_until("the command to run", || !steps(&bot).is_empty());
    bot.kill_worker();
    fs::write(bot.project().join("go"), "").unwrap();
    streaming.wait_reached();
    bot.kill_worker();
    streaming.open();

    prompt.wait_reactions(&["DONE"]);
    wait_replies(&feishu, &prompt, &["Done", "Allowed by the owner, in chat", "It is tidy."]);
    assert_eq!((chat.sent().len(), steps(&bot).as_str(), model.times_prompted("tidy")), (3, "once\n", 1));
    assert_eq!(bot.agent_pid(agent.name()), process);
    feishu.assert_clean();
}

/// A worker that died before it noted a card's id learns the id by sending the card again.
fn click_once_known(card: &Message, label: &str) {
    wait_until("the click to count", || !card.click(label).toast.unwrap().contains("try again"));
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn a_codex_turn_outlives_its_workers() {
    a_real_turn_outlives_its_workers(RealAgent::Codex);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn an_opencode_turn_outlives_its_workers() {
    a_real_turn_outlives_its_workers(RealAgent::Opencode);
}

#[test]
fn five_kills_leave_one_agent_tree_and_one_card() {
    for wire in [Wire::Acp, Wire::AppServer] {
        let (feishu, agent) = (Feishu::start(), Scripted::new(wire));
        let bot = scripted_setup(&feishu, &agent).start();
        let script: String = (1..=5).map(|step| format!("[[run echo {step} >> steps]] [[wait {step}]]")).collect();
        let prompt = feishu.private_chat().say(&format!("count {script}"));
        for step in ["1", "2", "3", "4", "5"] {
            wait_until("the next step", || agent.reached(step));
            bot.kill_worker();
            agent.release(step);
        }

        prompt.wait_reactions(&["DONE"]);
        wait_replies(&feishu, &prompt, &["Done", "echo: count"]);
        assert_eq!(feishu.sent()[0].text().matches('✅').count(), 5);
        assert_eq!((steps(&bot).as_str(), agent.prompts()), ("1\n2\n3\n4\n5\n", vec!["count".into()]));
        assert_eq!(agent.pids(), [bot.agent_pid("scripted")]);
        assert_eq!(["supervisor", "worker", "keeper"].map(|role| bot.pids_in_role(role).len()), [1, 1, 1]);
        assert_eq!((bot.processes().len(), &bot.status()["safeMode"]), (4, &false.into()));
        feishu.assert_clean();
    }
}

#[test]
fn a_turn_and_its_approval_survive_the_supervisor() {
    let (feishu, agent) = (Feishu::start(), Scripted::app_server());
    let bot = scripted_setup(&feishu, &agent).start();
    let chat = feishu.private_chat();
    let prompt = chat.say("ship [[ask deploy]]");
    let approval = chat.wait_button("Allow");

    bot.kill(bot.supervisor_pid());
    bot.start();
    assert_eq!(bot.pids_in_role("worker"), [bot.worker_pid()]);
    wait_until("one connection", || feishu.sockets() == 1);
    click_once_known(&approval, "Allow");

    prompt.wait_reactions(&["DONE"]);
    wait_replies(&feishu, &prompt, &["Done", "Allowed by the owner, in chat", "echo: ship | allowed: deploy"]);
    assert_eq!((agent.prompts(), agent.pids().len(), chat.sent().len()), (vec!["ship".into()], 1, 3));
    feishu.assert_clean();
}

#[test]
fn what_is_said_while_there_is_no_worker_keeps_its_order() {
    let (feishu, agent) = (Feishu::start(), Scripted::app_server());
    let bot = scripted_setup(&feishu, &agent).start();
    let chat = feishu.private_chat();
    chat.say("first [[no-steer]] [[wait first]]");
    wait_until("the turn to begin", || agent.reached("first"));

    // The agent refuses the steer only after the prompt behind it has been queued.
    let process = bot.agent_pid("scripted");
    bot.signal(process, Signal::STOP);
    bot.kill(bot.worker_pid());
    chat.say("second");
    let last = chat.say("/queue third");
    chat.wait_text("Queued as number");
    bot.signal(process, Signal::CONT);
    agent.release("first");

    last.wait_reactions(&["DONE"]);
    assert_eq!(agent.prompts(), ["first", "second", "third"]);
}

#[test]
fn an_answer_that_was_on_its_way_arrives_once() {
    let (feishu, agent, reply) = (Feishu::start(), Scripted::acp(), Gate::new());
    let bot = scripted_setup(&feishu, &agent).start();
    feishu.inject(Fault::hold_reply(Kind::Send, &reply).containing("echo: hello"));
    let prompt = feishu.private_chat().say("hello");
    reply.wait_reached();
    bot.kill_worker();

    prompt.wait_reactions(&["DONE"]);
    wait_replies(&feishu, &prompt, &["Done", "echo: hello"]);
    assert_eq!(agent.prompts(), ["hello"]);
    feishu.assert_clean();
}
