//! Plays a prompt's directives, whichever protocol carries them.

use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io, thread};

use serde_json::{Value, json};

use super::act::{self, Act};
use super::agent::{Agent, PADDING, append, filler};
use super::{Received, SPAWNED};

/// How a protocol tells what a turn does.
pub trait Voice: Sync {
    fn think(&self, turn: &Turn, text: &str);
    fn say(&self, turn: &Turn, text: &str);
    fn start_command(&self, turn: &Turn, item: &str, command: &str);
    /// The message that ends a command.
    fn command_ended(&self, turn: &Turn, item: &str, command: &str, output: &str, ok: bool) -> Value;
    /// Whether the command is allowed.
    fn ask(&self, turn: &Turn, item: &str, command: &str) -> Result<bool, End>;
    fn end(&self, turn: &Turn, end: End);
}

pub enum End {
    Answer(String),
    Interrupted,
    Failed(String),
}

pub struct Turn {
    pub agent: &'static Agent,
    voice: &'static dyn Voice,
    pub session: String,
    pub id: String,
    /// The id of the request that began it.
    pub request: Value,
    pub cwd: PathBuf,
    /// The session's prompts, of which this turn's is the last.
    prompts: Vec<String>,
    pub interrupted: AtomicBool,
    pub steerable: AtomicBool,
    pub tells_end: AtomicBool,
    pub notes: Mutex<Vec<String>>,
}

impl Turn {
    /// Stores the prompt and makes the session busy.
    pub fn new(agent: &'static Agent, voice: &'static dyn Voice, id: &Value, request: &Received) -> Arc<Turn> {
        let mut stored = agent.stored(request.session()).unwrap();
        stored.prompts.push(request.text());
        agent.store(request.session(), &stored);
        let turn = Arc::new(Turn {
            agent,
            voice,
            session: request.session().into(),
            id: agent.name("turn"),
            request: id.clone(),
            cwd: stored.cwd,
            prompts: stored.prompts,
            interrupted: false.into(),
            steerable: true.into(),
            tells_end: true.into(),
            notes: Mutex::default(),
        });
        agent.open.lock().unwrap().insert(turn.session.clone(), Some(turn.clone()));
        turn
    }

    pub fn start(self: Arc<Turn>) {
        thread::spawn(move || {
            let played = self.play();
            // Held to the last message, so that a steer or a read sees the turn running or wholly over.
            let mut open = self.agent.open.lock().unwrap();
            open.insert(self.session.clone(), None);
            let notes: String = self.notes.lock().unwrap().iter().map(|note| format!(" | {note}")).collect();
            self.voice.end(&self, played.map_or_else(|end| end, |answer| End::Answer(answer + &notes)));
        });
    }

    fn play(&self) -> Result<String, End> {
        // A prompt is taken up again by a turn without input, or by one that quotes it.
        let prompt = self.prompts.iter().rfind(|prompt| !prompt.is_empty()).map_or("", String::as_str);
        let attempt = self.prompts.iter().rev().take_while(|earlier| prompt.contains(*earlier)).count();
        let (text, acts) = act::parse(prompt);
        let mut answer = format!("echo: {text}");
        for act in acts {
            match act {
                Act::Crash { attempts } | Act::Fail { attempts, .. } if attempt > attempts => {}
                act => self.act(act, &mut answer)?,
            }
        }
        Ok(answer)
    }

    fn act(&self, act: Act, answer: &mut String) -> Result<(), End> {
        let file = |name: &str| self.agent.folder.join(name);
        match act {
            Act::Think(text) => self.voice.think(self, &text),
            Act::Say(text) => self.voice.say(self, &text),
            Act::Answer(text) => *answer = text,
            Act::AnswerFile(name) => *answer = fs::read_to_string(file(&name)).unwrap(),
            Act::Tools { count, bytes } => {
                for step in 1..=count {
                    self.command(&format!("step {step}"), |_| Ok(("x".repeat(bytes), true)))?;
                }
            }
            Act::Run(command) => self.command(&command, |item| self.run(&command, file(item)))?,
            Act::Ask(command) => self.command(&command, |item| {
                let allowed = self.voice.ask(self, item, &command)?;
                self.note(format!("{}: {command}", if allowed { "allowed" } else { "denied" }));
                Ok((String::new(), allowed))
            })?,
            Act::Wait(name) => {
                append(&file(&format!("{name}.reached")), &self.id);
                self.wait(|| file(&name).exists().then_some(()))?;
            }
            Act::Deaf(name) => self.command("keep writing", |_| {
                while !file(&format!("{name}.end")).exists() {
                    append(&file(&name), "more");
                    thread::sleep(Duration::from_millis(20));
                }
                Ok((String::new(), true))
            })?,
            Act::Spawn => self.spawn(|_| {}),
            Act::SpawnDetached => self.spawn(detach),
            Act::Crash { .. } => crash(),
            Act::Fail { message, .. } => return Err(End::Failed(message)),
            Act::Request(method) => {
                let params = json!({"sessionId": self.session, "threadId": self.session, "turnId": self.id});
                let (_, response) = self.agent.request(&method, params);
                let code = self.wait(|| response.try_recv().ok())?["error"]["code"].as_i64();
                self.note(code.map_or("answered".into(), |code| format!("refused: {code}")));
            }
            Act::Huge(bytes) => {
                let item = self.agent.name("call");
                self.voice.start_command(self, &item, "cat huge");
                self.agent.send_padded(self.voice.command_ended(self, &item, "cat huge", PADDING, true), bytes);
            }
            Act::Flood(bytes) => drop(io::copy(&mut filler(bytes), &mut io::stderr()).unwrap()),
            Act::NoEnd => self.tells_end.store(false, SeqCst),
            Act::Item(json) => super::app_server::whole_item(self, serde_json::from_str(&json).unwrap()),
            Act::Image(base64) => super::acp::image(self, &base64),
            Act::Child => super::app_server::child_turn(self),
            Act::NoSteer => self.steerable.store(false, SeqCst),
        }
        Ok(())
    }

    pub fn note(&self, note: String) {
        self.notes.lock().unwrap().push(note);
    }

    /// Polls until there is a value or an interrupt.
    pub fn wait<T>(&self, mut probe: impl FnMut() -> Option<T>) -> Result<T, End> {
        while !self.interrupted.load(SeqCst) {
            if let Some(value) = probe() {
                return Ok(value);
            }
            thread::sleep(Duration::from_millis(5));
        }
        Err(End::Interrupted)
    }

    /// As with real agents, a command that is interrupted is never reported as ended.
    fn command(&self, command: &str, work: impl FnOnce(&str) -> Result<(String, bool), End>) -> Result<(), End> {
        let item = self.agent.name("call");
        self.voice.start_command(self, &item, command);
        let (output, ok) = work(&item)?;
        self.agent.send(self.voice.command_ended(self, &item, command, &output, ok));
        Ok(())
    }

    fn run(&self, command: &str, output: PathBuf) -> Result<(String, bool), End> {
        let mut child = self.shell(command).stdout(fs::File::create(&output).unwrap()).spawn().unwrap();
        let status = self.wait(|| child.try_wait().unwrap()).inspect_err(|_| end(&mut child))?;
        Ok((String::from_utf8_lossy(&fs::read(output).unwrap()).into(), status.success()))
    }

    fn spawn(&self, prepare: fn(&mut Command)) {
        let mut command = self.shell(&format!("while [ -d '{}' ]; do sleep 1; done", self.agent.folder.display()));
        prepare(&mut command);
        let mut child = command.spawn().unwrap();
        append(&self.agent.folder.join(SPAWNED), &child.id().to_string());
        thread::spawn(move || child.wait());
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(format!("exec 2>&1 3>&-\n{script}")).current_dir(&self.cwd);
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command
    }
}

fn crash() -> ! {
    eprintln!("the scripted agent gives up");
    process::exit(3)
}

fn end(child: &mut Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[allow(unsafe_code)]
fn detach(command: &mut Command) {
    // SAFETY: `setsid` is one system call, which is safe between fork and exec.
    #[cfg(unix)]
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || Ok(rustix::process::setsid().map(drop)?));
    }
}
