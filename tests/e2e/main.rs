//! End-to-end tests on the real binary.

#![allow(clippy::unwrap_used, reason = "a failure in a helper is a failure of the test")]

mod access;
mod agent_crash;
mod chaos;
mod cli;
mod commands;
mod connection;
mod console;
mod delivery;
mod duplicates;
mod inputs;
mod lark_sdk;
mod lockout;
mod lost_context;
mod main_job;
mod orphans;
mod outputs;
mod progress;
mod proxies;
mod restart;
mod scene;
mod server;
mod shell;
mod turns;
mod why;
mod worker_crash;

/// A new installation of the binary under test.
fn setup() -> agentbot_testkit::Setup {
    agentbot_testkit::Setup::new(env!("CARGO_BIN_EXE_agentbot"))
}

/// Has work to do only when this binary is started as the scripted agent.
#[test]
fn scripted_agent() {
    agentbot_testkit::scripted::serve();
}
