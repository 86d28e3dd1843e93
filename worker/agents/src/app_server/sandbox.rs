//! Permission modes as a sandbox and an approval policy.
//!
//! A thread that starts with a writable sandbox makes Codex mark its folder as trusted in the
//! user's `config.toml`, and load the repository's own configuration. So every thread is opened
//! read-only, and each turn brings its sandbox. That sandbox replaces the configured one whole,
//! which is why the user's settings for it are read first.

use std::path::{Path, PathBuf};

use agentbot_model::text::agent as text;
use agentbot_model::{FaultKind, PermissionMode};
use serde::{Deserialize, Serialize};

use super::{Call, Link, Turn};
use crate::rpc::{Reply, methods};

/// The sandbox with which every thread is opened.
pub const AT_OPENING: &str = "read-only";

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Policy {
    ReadOnly,
    WorkspaceWrite(WorkspaceWrite),
    DangerFullAccess,
}

/// The configuration spells these in snake case.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkspaceWrite {
    #[serde(alias = "writable_roots")]
    writable_roots: Vec<PathBuf>,
    #[serde(alias = "network_access")]
    network_access: bool,
    #[serde(alias = "exclude_tmpdir_env_var")]
    exclude_tmpdir_env_var: bool,
    #[serde(alias = "exclude_slash_tmp")]
    exclude_slash_tmp: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Approvals {
    approval_policy: &'static str,
    /// Otherwise the user's configuration could hand the decision to a model.
    approvals_reviewer: &'static str,
}

impl From<PermissionMode> for Approvals {
    fn from(mode: PermissionMode) -> Self {
        let approval_policy = match mode {
            PermissionMode::Confirm => "on-request",
            PermissionMode::Readonly | PermissionMode::Auto => "never",
        };
        Self { approval_policy, approvals_reviewer: "user" }
    }
}

#[derive(Serialize)]
pub struct ReadConfig<'a> {
    pub cwd: &'a Path,
}

methods! {
    ReadConfig<'_> => "config/read",
}

/// The rest of the reply holds the user's tokens, and is never kept.
#[derive(Deserialize)]
struct ConfigRead {
    config: Config,
}

#[derive(Deserialize)]
struct Config {
    sandbox_workspace_write: Option<WorkspaceWrite>,
}

pub fn choose(turn: &mut Turn, link: &mut Link) {
    match turn.settings.permission_mode {
        PermissionMode::Readonly => turn.progress.sandbox = Some(Policy::ReadOnly),
        PermissionMode::Confirm => link.call(turn.id, Call::ReadConfig, &ReadConfig { cwd: &turn.cwd }),
        PermissionMode::Auto => turn.progress.sandbox = Some(Policy::DangerFullAccess),
    }
}

pub fn config_read(reply: Reply, turn: &mut Turn, link: &mut Link) {
    let settings = match reply.parse::<ConfigRead>() {
        Ok(read) => read.config.sandbox_workspace_write,
        Err(error) if error.is_unsupported() => None,
        Err(error) => return turn.fail(FaultKind::Other, text::sandbox_unknown(error.cause()), link),
    };
    let mut sandbox = settings.unwrap_or_default();
    sandbox.writable_roots.push(turn.spool.clone());
    turn.progress.sandbox = Some(Policy::WorkspaceWrite(sandbox));
}
