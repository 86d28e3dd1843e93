//! The task commands, as people give them in a chat and agents from their sandbox.

mod acp;
mod files;
mod goals;
mod groups;
mod history;
mod inside;
mod questions;
mod queue;
mod settings;
mod tasks;

use agentbot_testkit::feishu::{Chat, Message};
use agentbot_testkit::{Feishu, Model, RealAgent, Setup, wait_for};
use serde_json::Value;

use crate::scene::{card, replies};

type Scene = crate::scene::Scene<Model>;

impl Scene {
    fn codex() -> Self {
        Self::with(RealAgent::Codex, |setup, _| setup)
    }

    fn with(agent: RealAgent, adjust: impl FnOnce(Setup, &Model) -> Setup) -> Self {
        let model = Model::start();
        Self::start(adjust(crate::setup().real_agent(agent, &model), &model), model)
    }

    fn task(&self, number: u64) -> Value {
        self.bot.json(&["task", "status", &number.to_string()])
    }

    /// The prompts that the model had in its last call, which are the conversation as the agent knows it.
    fn remembered(&self) -> Vec<String> {
        self.agent.requests().pop().unwrap().prompts
    }

    /// Compares what a card shows with its snapshot, less what differs from run to run.
    #[track_caller]
    fn snapshot(&self, name: &str, card: &Message) {
        let text = card.text().replace(self.bot.home().to_str().unwrap(), "~");
        let is_measure =
            |word: &str| word.trim_end().strip_suffix(['s', 'm']).is_some_and(|count| count.parse::<u32>().is_ok());
        let lines = text.lines().map(|line| match line.split_once("On disk") {
            Some(_) => "On disk: SIZE".to_owned(),
            None if line.contains("API calls") => format!("{}COUNT", line.trim_end_matches(char::is_numeric)),
            None => {
                let mut words: Vec<_> =
                    line.split(' ').map(|word| if is_measure(word) { "TIME" } else { word }).collect();
                words.dedup_by(|word, before| *word == "TIME" && word == before);
                words.join(" ")
            }
        });
        let shown = format!("{}\n\nButtons: {}", lines.collect::<Vec<_>>().join("\n"), card.buttons().join(" | "));
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, shown);
        });
    }
}

/// The first thing that the bot sends in reply to a message.
#[track_caller]
fn reply_to(chat: &Chat, message: &Message) -> Message {
    wait_for("a reply", || replies(chat, message).into_iter().next())
}

#[track_caller]
fn command(chat: &Chat, text: &str) -> Message {
    reply_to(chat, &chat.say(text))
}

/// Gives a command whose reply must hold these words.
#[track_caller]
fn expect(chat: &Chat, text: &str, words: &str) -> Message {
    let reply = command(chat, text);
    assert!(reply.text().contains(words), "{words:?} is not in the reply to {text:?}:\n{}", reply.text());
    reply
}

/// Runs a prompt to its end, and gives its progress card.
#[track_caller]
fn turn(chat: &Chat, text: &str) -> Message {
    let message = chat.say(text);
    message.wait_reactions(&["DONE"]);
    card(chat, &message, "Done")
}
