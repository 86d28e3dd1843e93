//! How the server is, as far as the worker can tell.

use agentbot_model::control::{AgentHealth, Health};
use agentbot_model::text::server as say;
use agentbot_store::{ItemState, KeeperState};

use crate::db::Tx;
use crate::error::Result;
use crate::worker::lock;

pub fn check(tx: &mut Tx) -> Result<Health> {
    let (store, setting) = (tx.store, tx.setting);
    let keepers = store.keepers()?;
    let mut agents = Vec::new();
    for agent in &setting.config.agents {
        let keeper = keepers.iter().find(|keeper| keeper.agent == agent.name && keeper.state < KeeperState::Gone);
        agents.push(AgentHealth {
            name: agent.name.clone(),
            kind: agent.protocol,
            pid: keeper.and_then(|keeper| keeper.child_pid),
            running_turns: keeper.map_or(Ok(0), |keeper| store.count_turns_on(keeper.id))?,
        });
    }
    let problems = (setting.safe_mode.iter().chain(&setting.store_failure()).map(ToString::to_string))
        .chain(setting.broken_config.iter().map(|failure| format!("{} {failure}", say::broken_config())))
        .chain(lock(&setting.failing_jobs).values().cloned())
        .chain(setting.carriers.iter().flat_map(|carrier| carrier.problems()))
        .collect();
    Ok(Health {
        safe_mode: setting.safe_mode.is_some(),
        blocked: setting.store_failure().is_some()
            || setting.carriers.iter().any(|carrier| carrier.policy.admits_nobody()),
        channels: setting.carriers.iter().map(|carrier| carrier.health()).collect(),
        agents,
        running_turns: store.running_turns()?.len(),
        running_commands: store.running_shells()?.len(),
        waiting_approvals: store.open_asks()?.len(),
        undelivered: store.count_posts(ItemState::Pending)?,
        set_aside: store.count_posts(ItemState::SetAside)?,
        problems,
    })
}
