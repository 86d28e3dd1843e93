//! Waiting for a reply while the worker shows life, as a command may itself be waiting for an agent.

use std::time::Duration;

use agentbot_model::control::{Body, Reply};
use tokio::time::{Instant, sleep};

use crate::client::{CallError, Client};

/// Well over what the worker allows the several steps of one command.
const LONGEST: Duration = Duration::from_secs(600);
const PROBE: Duration = Duration::from_secs(1);

/// Gives up when no worker has answered anything for as long as `silence`.
pub async fn call(client: &Client, body: Body, silence: Duration) -> Result<Reply, CallError> {
    let falls_silent = async {
        let mut heard = Instant::now();
        while heard.elapsed() < silence {
            sleep(PROBE).await;
            if !matches!(client.health().await, Err(CallError::Silent)) {
                heard = Instant::now();
            }
        }
    };
    tokio::select! {
        reply = client.call(body, LONGEST) => reply,
        () = falls_silent => Err(CallError::Silent),
    }
}
