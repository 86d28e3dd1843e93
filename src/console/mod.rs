//! `agentbot console`: a conversation with the worker in a terminal, or through pipes.

mod completion;
mod editor;
mod interactive;
mod piped;
mod session;
mod shells;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use agentbot_model::Failure;
use agentbot_model::text::console as text;
use agentbot_profile::Config;

use self::session::Session;
use crate::context::{Context, usable_config};
use crate::output;
use crate::server::Server;

pub async fn run(cx: &Context, everything: bool) -> Result<ExitCode, Failure> {
    let config = usable_config(&cx.profile)?;
    if let Err(broken) = cx.config() {
        output::warn(&text::last_good_config(broken));
    }
    config.warnings.iter().for_each(|warning| output::warn(warning));

    let server = Server::new(cx)?;
    let hold = server.hold().await?;
    let mut session = Session::new(&server.worker, everything);
    let result = if io::stdin().is_terminal() && io::stdout().is_terminal() && cx.env.get("TERM") != Some("dumb") {
        interactive::run(&cx.profile, &agent_line(&config), &mut session).await
    } else {
        output::note(&agent_line(&config));
        piped::run(&mut session).await
    };
    hold.release().await;
    if result.is_ok() && !session.turns.is_empty() {
        output::note(&if server.worker.server_runs() { text::turn_goes_on() } else { text::turn_ended_with_console() });
    }
    result
}

fn agent_line(config: &Config) -> String {
    match config.default_agent.as_str() {
        "demo" => text::uses_demo(),
        agent => text::uses_agent(agent),
    }
}
