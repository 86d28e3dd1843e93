//! People work in several conversations while the worker is killed again and again and Feishu misbehaves.
//!
//! `CHAOS_KILLS` and `CHAOS_SEED` set the run. The seed fixes the choices, though not how they fall in time.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use agentbot_testkit::feishu::{Chat, Message, OWNER};
use agentbot_testkit::{Bot, Feishu, Model, RealAgent, Scripted, Step, wait_until};
use fastrand::Rng;

use crate::restart::RESTARTED;
use crate::setup;
use crate::worker_crash::{headline, steps, wait_replies, with_scripted};

/// The share of Feishu's calls and events that meet a fault.
const FAULTY: f64 = 0.08;
/// Keeps a real agent's history, which it sends with every call, short.
const ROUNDS_IN_A_TASK: usize = 10;

/// What brings the worker to a point.
#[derive(Clone, Copy)]
enum Cause {
    Work,
    NewWorker,
    Restart,
    Refusal,
    Recall,
}

/// Every point between a commit and its effect. Other tests have `stopping`, `event-retried` and
/// `unreadable-failed`, which need a stop or a breakage, and nothing follows from `tidied`.
const POINTS: [(&str, Cause); 21] = [
    ("event-stored", Cause::Work),
    ("event-begun", Cause::Work),
    ("event-handled", Cause::Work),
    ("written", Cause::Work),
    ("writes-forgotten", Cause::Work),
    ("output-stored", Cause::Work),
    ("send-begun", Cause::Work),
    ("sent", Cause::Work),
    ("send-settled", Cause::Work),
    ("card-closed", Cause::Work),
    ("read", Cause::Work),
    ("recovered", Cause::NewWorker),
    ("attached", Cause::NewWorker),
    ("heard", Cause::NewWorker),
    ("timer", Cause::NewWorker),
    ("restart-due", Cause::Restart),
    ("agent-exited", Cause::Restart),
    ("keeper-removed", Cause::Restart),
    ("spawned", Cause::Restart),
    ("event-refused", Cause::Refusal),
    ("recalled", Cause::Recall),
];

#[test]
fn with_scripted_agents() {
    run(None);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn with_codex_among_the_agents() {
    run(Some(Model::start()));
}

fn run(model: Option<Model>) {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect(name));
    let kills = number("CHAOS_KILLS").map_or(2 * POINTS.len(), |kills| kills as usize);
    let seed = number("CHAOS_SEED").unwrap_or(1);
    let (feishu, acp, app_server) = (Feishu::start(), Scripted::acp(), Scripted::app_server());
    let mut setup = with_scripted(with_scripted(setup().feishu(&feishu).in_project(), "acp", &acp), "app", &app_server);
    let mut places = vec![
        (feishu.private_chat(), "acp", Agent::Scripted(&acp)),
        (feishu.new_group(), "app", Agent::Scripted(&app_server)),
        (feishu.new_topic_group().say("/help").topic(), "app", Agent::Scripted(&app_server)),
    ];
    if let Some(model) = &model {
        setup = setup.real_agent(RealAgent::Codex, model);
        places.extend([(); 2].map(|()| (feishu.new_group(), "codex", Agent::Codex(model))));
    }
    let bot = setup.start();
    let (mut random, start, over) = (Rng::with_seed(seed), Instant::now(), AtomicBool::new(false));
    feishu.chaos(random.u64(..), FAULTY);

    let (people, killer) = thread::scope(|scope| {
        let people = places.into_iter().enumerate().map(|(number, (chat, agent_name, agent))| {
            let person = Person { number, chat, agent_name, agent, random: random.fork(), prompts: Vec::new() };
            scope.spawn(|| person.work_until(&over))
        });
        let people: Vec<_> = people.collect();
        let mut killer = Killer::new(&bot, &feishu, random.fork());
        // A person stops early only by failing.
        let enough = |done| done >= kills || people.iter().any(|person| person.is_finished());
        let killed = catch_unwind(AssertUnwindSafe(|| killer.kill_until(enough)));
        over.store(true, SeqCst);
        killed.unwrap_or_else(|panic| resume_unwind(panic));
        (people.into_iter().map(|person| person.join().unwrap()).collect::<Vec<_>>(), killer)
    });

    feishu.recover();
    feishu.wait_acknowledged();
    bot.kill_worker();
    wait_until("every card to close and every message to go out", || {
        let cards_open = feishu.sent().iter().any(|message| message.buttons().contains(&"Stop".to_owned()));
        !cards_open && bot.status()["undelivered"] == 0
    });
    people.iter().for_each(|person| person.check(&steps(&bot)));
    let status = bot.status();
    assert_eq!(["runningTurns", "waitingApprovals", "setAside"].map(|count| status[count].as_u64()), [Some(0); 3]);
    killer.check();
    feishu.assert_clean();
    bot.stop();
    assert_eq!(bot.processes(), []);

    let count = |title| feishu.sent().iter().filter(|message| headline(message).starts_with(title)).count();
    let failed = feishu.calls().iter().filter(|call| call.status.is_none_or(|status| status >= 500)).count();
    println!(
        "chaos: seed {seed}, {} kills ({} at fixed points), {} restarts, {failed} failed calls, {} prompts, \
         {} turns, {} approvals, {} s: none lost, none doubled",
        killer.kills,
        killer.at_points,
        count(RESTARTED),
        people.iter().map(|person| person.prompts.len()).sum::<usize>(),
        count("Done"),
        count("Allowed"),
        start.elapsed().as_secs(),
    );
}

struct Killer<'a> {
    bot: &'a Bot,
    feishu: &'a Feishu,
    chat: Chat,
    random: Rng,
    kills: usize,
    at_points: usize,
    /// Its own messages, each with the one reply that it is due.
    replies: Vec<(Message, &'static str)>,
}

impl<'a> Killer<'a> {
    fn new(bot: &'a Bot, feishu: &'a Feishu, random: Rng) -> Self {
        Self { bot, feishu, chat: feishu.new_group(), random, kills: 0, at_points: 0, replies: Vec::new() }
    }

    /// Takes turns between random moments and the points, which it goes through in a random order.
    fn kill_until(&mut self, enough: impl Fn(usize) -> bool) {
        let mut points = Vec::new();
        while !enough(self.kills) {
            self.bot.wait_ready();
            thread::sleep(Duration::from_millis(self.random.u64(..400)));
            if points.is_empty() {
                points = POINTS.to_vec();
                self.random.shuffle(&mut points);
            }
            match points.pop_if(|_| self.at_points * 2 <= self.kills) {
                Some((point, cause)) => self.kill_at(point, cause),
                None => self.kill_now(),
            }
        }
    }

    fn kill_now(&mut self) {
        self.bot.kill(self.bot.worker_pid());
        self.kills += 1;
    }

    fn kill_at(&mut self, point: &str, cause: Cause) {
        self.bot.crash_at(point);
        match cause {
            Cause::Work => {}
            Cause::NewWorker => self.kill_now(),
            Cause::Restart => self.ask("/restart", RESTARTED),
            Cause::Refusal => self.ask("/approve 999999", "No approval is waiting."),
            Cause::Recall => {
                self.chat.draft("never mind").aged(Duration::from_secs(86_400)).unannounced().send().recall()
            }
        }
        wait_until(&format!("the worker to die at {point}"), || self.bot.has_crashed_at(point));
        (self.kills, self.at_points) = (self.kills + 1, self.at_points + 1);
    }

    fn ask(&mut self, command: &str, reply: &'static str) {
        let message = self.chat.say(command);
        wait_replies(self.feishu, &message, &[reply]);
        self.replies.push((message, reply));
    }

    fn check(&self) {
        let sent: Vec<_> = self.chat.sent().iter().map(|sent| (sent.place().reply_to, headline(sent))).collect();
        let due: Vec<_> = self.replies.iter().map(|(to, reply)| (Some(to.id.clone()), reply.to_string())).collect();
        assert_eq!(sent, due);
    }
}

#[derive(Clone, Copy)]
enum Agent<'a> {
    Scripted(&'a Scripted),
    Codex(&'a Model),
}

struct Prompt {
    /// Is in no other prompt.
    word: String,
    message: Message,
    /// Whether it has the agent add its word to the file of steps.
    has_step: bool,
    asks: bool,
}

struct Person<'a> {
    number: usize,
    chat: Chat,
    agent_name: &'static str,
    agent: Agent<'a>,
    random: Rng,
    prompts: Vec<Prompt>,
}

impl Person<'_> {
    fn work_until(mut self, over: &AtomicBool) -> Self {
        for round in (0..).take_while(|_| !over.load(SeqCst)) {
            if round % ROUNDS_IN_A_TASK == 0 {
                self.chat.say(&format!("/new --agent {}", self.agent_name));
            }
            self.round();
        }
        self
    }

    /// Starts a turn, adds steers and queued prompts, and allows what is asked until all are answered.
    fn round(&mut self) {
        let (first, seen) = (self.prompts.len(), self.chat.sent().len());
        self.send_work("");
        for _ in 0..self.random.usize(..3) {
            thread::sleep(Duration::from_millis(self.random.u64(..200)));
            if self.random.bool() {
                self.send_work("/queue ")
            } else {
                self.send(self.word(), self.word(), false, false)
            }
        }
        wait_until(&format!("the answers from {} on", self.prompts[first].word), || {
            for card in &self.chat.sent()[seen..] {
                let offered = card.versions().pop().unwrap().buttons;
                if let Some(allow) = offered.iter().find(|button| button.label == "Allow") {
                    card.press(allow, OWNER);
                    thread::sleep(Duration::from_millis(self.random.u64(..600)));
                }
            }
            self.prompts[first..].iter().all(|prompt| prompt.message.reactions() == ["DONE"])
        });
    }

    fn word(&self) -> String {
        format!("p{}n{}z", self.number, self.prompts.len())
    }

    fn send_work(&mut self, command: &str) {
        let (word, asks) = (self.word(), self.random.u8(..3) == 0);
        let step = format!("echo {word} | tee -a steps; sleep 0.{}", self.random.u8(..3));
        let directives = match self.agent {
            Agent::Scripted(_) => {
                let ask = if asks { "[[ask deploy]]" } else { "" };
                format!("[[think Hm.]] {ask} [[run {step}]] [[tools {} 200]]", self.random.u8(..4))
            }
            Agent::Codex(model) => {
                model.on(&word, [if asks { Step::run_escalated(&step) } else { Step::run(&step) }.thinking("Hm.")]);
                String::new()
            }
        };
        self.send(format!("{command}{word} {directives}"), word, true, asks);
    }

    fn send(&mut self, text: String, word: String, has_step: bool, asks: bool) {
        self.prompts.push(Prompt { word, message: self.chat.say(text.trim_end()), has_step, asks });
    }

    /// Checks all that became of the prompts.
    fn check(&self, steps: &str) {
        let sent = self.chat.sent();
        let first_showing = |words: &str| -> Vec<&Message> {
            sent.iter().filter(|message| message.versions()[0].text.starts_with(words)).collect()
        };
        let (cards, answers) = (first_showing("Working"), first_showing("echo: "));
        let approvals = first_showing("Run this command?");
        let anchors = |messages: &[&Message]| -> Vec<String> {
            messages.iter().map(|message| message.place().reply_to.unwrap()).collect()
        };
        let ids = |wanted: &dyn Fn(&Prompt) -> bool| -> Vec<String> {
            self.prompts.iter().filter(|prompt| wanted(prompt)).map(|prompt| prompt.message.id.clone()).collect()
        };

        // A prompt either joins a turn as a steer, which that turn's card shows, or has a turn of its own.
        let (card_texts, answer_texts) = (texts(&cards), texts(&answers));
        let joined = |prompt: &Prompt| card_texts.matches(&format!("💬 {}", prompt.word)).count();
        let own_turns = ids(&|prompt| joined(prompt) == 0);
        // Codex drops a response that a steer arrives in the middle of, and the step in it.
        let is_steered = |prompt: &Prompt| {
            let card = cards.iter().find(|card| card.place().reply_to.as_ref() == Some(&prompt.message.id));
            card.is_some_and(|card| card.text().contains('💬'))
        };
        let took_step = |prompt: &Prompt| match self.agent {
            Agent::Codex(model) if prompt.has_step && is_steered(prompt) => model.has_seen_result(&prompt.word),
            _ => prompt.has_step,
        };
        assert_eq!(anchors(&cards), own_turns, "one card for each turn, in order");
        assert_eq!(anchors(&answers), own_turns, "one answer for each turn, in order");
        assert_eq!(anchors(&approvals), ids(&|prompt| prompt.asks && took_step(prompt)), "one card for each approval");
        assert!(cards.iter().all(|card| headline(card) == "Done"), "{cards:?}");
        assert!(approvals.iter().all(|card| headline(card) == "Allowed by the owner, in chat"), "{approvals:?}");
        let queued = anchors(&first_showing("Queued as number"));
        assert!(queued.iter().all(|id| queued.iter().filter(|other| *other == id).count() == 1), "{queued:?}");
        let others = first_showing("New task").len() + first_showing("Commands").len();
        assert_eq!(sent.len(), cards.len() + answers.len() + approvals.len() + queued.len() + others, "{sent:#?}");

        let started = match self.agent {
            Agent::Scripted(agent) => agent.prompts().join("\n"),
            Agent::Codex(_) => String::new(),
        };
        for prompt @ Prompt { word, message, .. } in &self.prompts {
            let (reached, answered) = match self.agent {
                Agent::Scripted(_) => (
                    started.matches(word).count() + answer_texts.matches(&format!("steered: {word}")).count(),
                    answer_texts.matches(word).count() == 1,
                ),
                // The model echoes only the last of a turn's prompts.
                Agent::Codex(model) => (model.times_prompted(word), answer_texts.matches(word).count() <= 1),
            };
            let found = (reached, answered, joined(prompt) <= 1, steps.matches(word).count(), message.reactions());
            assert_eq!(found, (1, true, true, usize::from(took_step(prompt)), vec!["DONE".into()]), "{word}");
        }
        for (card, answer) in cards.iter().zip(&answers) {
            let (anchor, shown, answer) = (card.place().reply_to, card.text(), answer.text());
            let is_in_turn = |prompt: &&Prompt| {
                anchor.as_ref() == Some(&prompt.message.id) || shown.contains(&format!("💬 {}", prompt.word))
            };
            let last = self.prompts.iter().rfind(is_in_turn).unwrap();
            assert!(answer.contains(&last.word), "{answer:?} does not answer {}", last.word);
        }
    }
}

fn texts(messages: &[&Message]) -> String {
    messages.iter().map(|message| message.text() + "\n").collect()
}
