//! One binary in several roles: the CLI and console, the supervisor, the worker, a keeper and the demo agent.

mod cli;
mod client;
mod console;
mod context;
mod demo;
mod lines;
mod log;
mod output;
mod patient;
mod render;
mod server;
mod shell;
mod spool;
mod supervisor;
mod worker;

use std::process::ExitCode;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    // A keeper lives as long as its agent, so it touches none of the CLI's code or memory.
    if args.next().is_some_and(|role| role == "keeper") {
        return agentbot_keeper::serve(args.collect());
    }
    cli::main()
}
