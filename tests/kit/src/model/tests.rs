use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Gate, Model, Peer, RealAgent, Step};

/// One conversation with a real agent, in which everything is allowed.
struct Talk {
    peer: Peer,
    agent: RealAgent,
    session: Value,
    approvals: usize,
    home: TempDir,
}

impl Talk {
    fn start(agent: RealAgent, model: &Model) -> Talk {
        let home = TempDir::new().unwrap();
        let cwd = home.path().join("project");
        fs::create_dir(&cwd).unwrap();
        let mut peer = Peer::spawn(agent.prepare(home.path(), &model.url()).command(home.path()));
        let client = json!({"name": "test", "version": "1"});
        peer.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client}));
        let session = if agent == RealAgent::Codex {
            let params = json!({"cwd": cwd, "approvalPolicy": "on-request", "sandbox": "workspace-write"});
            peer.call("thread/start", params)["result"]["thread"]["id"].take()
        } else {
            peer.call("session/new", json!({"cwd": cwd, "mcpServers": []}))["result"]["sessionId"].take()
        };
        Talk { peer, agent, session, approvals: 0, home }
    }

    fn prompt(&mut self, text: &str) {
        let input = json!([{"type": "text", "text": text}]);
        match self.agent {
            RealAgent::Codex => self.peer.request("turn/start", json!({"threadId": self.session, "input": input})),
            _ => self.peer.request("session/prompt", json!({"sessionId": self.session, "prompt": input})),
        };
    }

    /// Gives the message that ends the turn.
    fn finish(&mut self) -> Value {
        loop {
            let message = self.peer.until(|message| message["method"] == "turn/completed" || !message["id"].is_null());
            let result = match message["method"].as_str() {
                None if self.agent == RealAgent::Codex => continue,
                None | Some("turn/completed") => return message,
                Some("session/request_permission") => {
                    let options = message["params"]["options"].as_array().unwrap();
                    let allow = options.iter().find(|option| option["kind"] == "allow_once").unwrap();
                    json!({"outcome": {"outcome": "selected", "optionId": allow["optionId"]}})
                }
                Some(_) => json!({"decision": "accept"}),
            };
            self.approvals += 1;
            self.peer.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}));
        }
    }

    fn said(&self, words: &str) -> bool {
        self.peer.seen.iter().any(|message| message.to_string().contains(words))
    }
}

fn follows_a_script(agent: RealAgent) {
    let model = Model::start();
    let mut talk = Talk::start(agent, &model);
    let project = talk.home.path().join("project");
    let gate = Gate::new();
    model.on(
        "build",
        [
            Step::run("echo $((40 + 2))").thinking("Where to start?").saying("Checking."),
            Step::plan(&[("Write the notes", "in_progress")]),
            Step::write_file(project.join("notes.txt"), "one\ntwo\n"),
            Step::run_escalated("touch made"),
            Step::answer("All").saying(" done.").pausing_at(&gate),
        ],
    );
    let opener = std::thread::spawn(move || (gate.wait_reached(), gate.open()));
    talk.prompt("please build it");
    talk.finish();
    opener.join().unwrap();
    talk.prompt("and now?");
    talk.finish();

    assert_eq!(fs::read_to_string(project.join("notes.txt")).unwrap(), "one\ntwo\n");
    assert!(project.join("made").exists());
    assert_eq!(talk.approvals, usize::from(agent == RealAgent::Codex));
    for words in ["Where to start?", "Checking.", "Write the notes", " done.", "echo: and now?"] {
        assert!(talk.said(words), "{words}");
    }
    let last = model.requests().pop().unwrap();
    assert_eq!(last.prompts, ["please build it", "and now?"]);
    assert!(last.tool_results.len() == 4 && last.tool_results[0].contains("42"), "{:?}", last.tool_results);
    assert!(!last.tool_results.concat().to_lowercase().contains("error"), "{:?}", last.tool_results);
    assert!(!last.conversation.is_empty());
    assert_eq!((model.requests().len(), model.times_prompted("build")), (6, 1));

    model.on("log in", [Step::fail(401, "The key is wrong")]);
    talk.prompt("log in");
    talk.finish();
    assert!(talk.said("The key is wrong"));
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn codex_follows_a_script() {
    follows_a_script(RealAgent::Codex);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn opencode_follows_a_script() {
    follows_a_script(RealAgent::Opencode);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn claude_follows_a_script() {
    follows_a_script(RealAgent::Claude);
}

#[test]
#[ignore = "needs the tools that tests/run installs"]
fn codex_tells_the_failures_apart() {
    let model = Model::start();
    let mut talk = Talk::start(RealAgent::Codex, &model);
    model.on("try", [Step::fail(500, "Oops"), Step::usage_limit(4_000_000_000), Step::cut("Half")]);
    let causes = [(); 3].map(|()| {
        talk.prompt("try");
        talk.finish()["params"]["turn"]["error"]["codexErrorInfo"].take()
    });
    assert_eq!(causes, ["internalServerError", "usageLimitExceeded", "other"]);
    assert_eq!(model.times_prompted("try"), 3);
}
