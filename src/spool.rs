//! Reaching the worker from a sandbox that refuses sockets, through files in the task's spool folder.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use agentbot_model::control::{Request, Response, SPOOL_REPLY, SPOOL_REQUEST};

use crate::context::Context;

const POLL: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Spool(PathBuf);

impl Spool {
    /// The one that an agent's commands are given, unless they name another profile.
    pub fn of(cx: &Context) -> Option<Self> {
        let folder = std::fs::canonicalize(cx.env.get("AGENT_BOT_SPOOL")?).ok()?;
        folder.starts_with(cx.profile.data().canonicalize().ok()?).then_some(Self(folder))
    }

    /// The request stays until a worker has answered it, so it outlasts a restart.
    pub async fn ask(&self, request: &Request) -> io::Result<Response> {
        let file = |extension| self.0.join(&request.id).with_extension(extension);
        let _withdrawal = Withdrawal([file("draft"), file(SPOOL_REQUEST), file(SPOOL_REPLY)]);
        std::fs::write(file("draft"), serde_json::to_vec(request)?)?;
        std::fs::rename(file("draft"), file(SPOOL_REQUEST))?;
        loop {
            match std::fs::read(file(SPOOL_REPLY)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => tokio::time::sleep(POLL).await,
                reply => return Ok(serde_json::from_slice(&reply?)?),
            }
        }
    }
}

/// A request that was given up must not run later.
struct Withdrawal([PathBuf; 3]);

impl Drop for Withdrawal {
    fn drop(&mut self) {
        for file in &self.0 {
            let _ = std::fs::remove_file(file);
        }
    }
}
