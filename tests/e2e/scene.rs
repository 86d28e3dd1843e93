//! A running bot with one agent, and the owner's private chat with it.

use agentbot_testkit::feishu::{Chat, Fault, Kind, Message};
use agentbot_testkit::scripted::Wire;
use agentbot_testkit::{Bot, Feishu, Model, RealAgent, Scripted, Setup, wait_for, wait_until};
use serde_json::Value;

use crate::setup;

pub const HOUR: i64 = 3600;
pub const WIRES: [Wire; 2] = [Wire::Acp, Wire::AppServer];

pub struct Scene<A = Scripted> {
    pub bot: Bot,
    pub chat: Chat,
    pub feishu: Feishu,
    /// The scripted agent, which is named `scripted`, or the model behind a real one.
    pub agent: A,
}

impl Scene<Scripted> {
    pub fn scripted(wire: Wire) -> Self {
        Self::scripted_with(wire, "{}")
    }

    pub fn scripted_with(wire: Wire, yaml: &str) -> Self {
        let agent = Scripted::new(wire);
        Self::start(setup().scripted("scripted", &agent).yaml(yaml), agent)
    }

    /// Over ACP, with no default folder.
    pub fn plain() -> Self {
        Self::plain_with(|setup, _| setup)
    }

    pub fn plain_with(change: impl FnOnce(Setup, &Feishu) -> Setup) -> Self {
        let (feishu, agent) = (Feishu::start(), Scripted::acp());
        let bot = change(setup().feishu(&feishu).scripted("scripted", &agent), &feishu).start();
        Scene { bot, agent, chat: feishu.private_chat(), feishu }
    }

    /// Sends a prompt whose turn waits for the release of `gate`, and returns once it does.
    #[track_caller]
    pub fn begin(&self, chat: &Chat, prompt: &str, gate: &str) -> Message {
        let message = chat.say(&format!("{prompt} [[wait {gate}]]"));
        wait_until("the turn to wait", || self.agent.reached(gate));
        message
    }

    /// The session of each turn that the agent was given.
    pub fn sessions(&self) -> Vec<String> {
        self.agent.turns().iter().map(|turn| turn.session().into()).collect()
    }
}

impl Scene<Model> {
    /// The agent may do anything without asking.
    pub fn real(agent: RealAgent) -> Self {
        let model = Model::start();
        let auto = format!("agents: {{{}: {{defaults: {{permissionMode: auto}}}}}}", agent.name());
        Self::start(setup().real_agent(agent, &model).yaml(&auto), model)
    }
}

impl<A> Scene<A> {
    pub fn start(setup: Setup, agent: A) -> Self {
        let feishu = Feishu::start();
        Scene { bot: setup.feishu(&feishu).in_project().start(), chat: feishu.private_chat(), feishu, agent }
    }

    /// Sends a prompt, and gives the answer of its turn, which must complete.
    #[track_caller]
    pub fn ask(&self, prompt: &str) -> String {
        answer(&self.chat, &self.chat.say(prompt))
    }

    /// Goes on with a worker whose clock is this many seconds ahead of the real one.
    pub fn skip_to(&self, seconds: i64) {
        self.bot.set_clock(seconds);
        self.bot.kill_worker();
    }

    #[track_caller]
    pub fn wait_status(&self, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || Some(self.bot.status()).filter(&test))
    }

    /// From now on, every call of this kind is refused for good.
    pub fn forbid(&self, kind: Kind) {
        self.feishu.inject(Fault::code(kind, 400, 230027, "Lack of necessary permissions").always());
    }

    /// Waits until no agent has a process, and the worker knows it.
    #[track_caller]
    pub fn wait_agents_gone(&self) {
        wait_until("only the supervisor and the worker to run", || self.bot.processes().len() == 2);
        self.wait_status("the worker to notice", |status| {
            status["agents"].as_array().unwrap().iter().all(|agent| agent["pid"].is_null())
        });
    }

    /// The state that `/status` shows.
    #[track_caller]
    pub fn state(&self) -> String {
        let text = self.reply_to("/status");
        let state = text.lines().find_map(|line| line.strip_prefix("State"));
        state.unwrap_or_else(|| panic!("no state in {text:?}")).trim_start_matches([':', ' ', '|']).into()
    }

    #[track_caller]
    pub fn reply_to(&self, command: &str) -> String {
        let message = self.chat.say(command);
        wait_for("a reply", || replies(&self.chat, &message).pop()).text()
    }
}

impl<A> Drop for Scene<A> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.feishu.assert_clean();
        }
    }
}

/// What the bot has sent in reply to a message.
pub fn replies(chat: &Chat, to: &Message) -> Vec<Message> {
    chat.sent().into_iter().filter(|sent| sent.place().reply_to.as_ref() == Some(&to.id)).collect()
}

/// Waits for the progress card of a prompt's turn to have this title.
#[track_caller]
pub fn card(chat: &Chat, prompt: &Message, title: &str) -> Message {
    let has_title = |card: &Message| card.text().lines().next() == Some(title);
    wait_for(&format!("a card titled {title:?}"), || replies(chat, prompt).into_iter().find(has_title))
}

/// Waits for a prompt to be marked as done, and gives its answer.
#[track_caller]
pub fn answer(chat: &Chat, prompt: &Message) -> String {
    prompt.wait_reactions(&["DONE"]);
    replies(chat, prompt).pop().unwrap().text()
}

/// Waits for a prompt to be marked as failed, and gives the message that says why.
#[track_caller]
pub fn failure(chat: &Chat, prompt: &Message) -> Message {
    prompt.wait_reactions(&["ERROR"]);
    replies(chat, prompt).into_iter().rfind(|reply| reply.text().starts_with("The turn failed")).unwrap()
}

/// What an agent is told when a turn is continued.
pub fn continuation(request: &str) -> String {
    format!(
        "Your process was interrupted by a crash or a restart while you worked on the request below. Check what is \
         already done before you act, repeat nothing that has taken effect, and finish the work.\n\n{request}"
    )
}

/// Sends a prompt and waits until its answer is out. Whatever was sent here before has then been handled.
#[track_caller]
pub fn converse(chat: &Chat, prompt: &str) -> Message {
    let message = chat.say(prompt);
    message.wait_reactions(&["DONE"]);
    message
}

/// The scripted agent's answers, oldest first.
pub fn answers(chat: &Chat) -> Vec<String> {
    chat.texts().into_iter().filter(|text| text.starts_with("echo: ")).collect()
}

/// The refusal of a bot that was removed from a group.
pub fn kicked_out(words: &str) -> Fault {
    Fault::code(Kind::Send, 400, 230002, "The bot is not in the chat").containing(words)
}
