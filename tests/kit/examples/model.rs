//! Serves the scripted model by hand, until it is ended: `cargo run -p agentbot-testkit --example model [HOME]`.
//!
//! Given a scratch home, it writes the real agents' settings there and prints how to start each of them.

use std::path::PathBuf;

use agentbot_testkit::{Model, RealAgent, Step};

fn main() {
    let model = Model::start();
    let scripts = [
        ("run", vec![Step::run("ls").thinking("A listing will do.").saying("Checking."), Step::answer("Listed.")]),
        ("escalate", vec![Step::run_escalated("touch made"), Step::answer("Touched.")]),
        ("write", vec![Step::write_file("notes.txt", "one\ntwo\n"), Step::answer("Written.")]),
        ("plan", vec![Step::plan(&[("Read", "completed"), ("Write", "in_progress")]), Step::answer("Planned.")]),
        ("sleep", vec![Step::run("sleep 8"), Step::answer("Slept.")]),
        ("500", vec![Step::fail(500, "The server had an error")]),
        ("401", vec![Step::fail(401, "The key is wrong")]),
        ("limit", vec![Step::usage_limit(4_000_000_000)]),
        ("cut", vec![Step::cut("Half an")]),
    ];
    println!("{}", model.url());
    for (words, steps) in scripts {
        println!("a script follows a prompt with: {words}");
        (0..100).for_each(|_| model.on(words, steps.clone()));
    }
    if let Some(home) = std::env::args_os().nth(1).map(PathBuf::from) {
        for agent in [RealAgent::Codex, RealAgent::Opencode, RealAgent::Claude] {
            println!("{:?}", agent.prepare(&home, &model.url()).command(&home));
        }
    }
    loop {
        std::thread::park();
    }
}
