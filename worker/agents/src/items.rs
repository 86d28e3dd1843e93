//! Our names for a turn's items. Agents pass on the model's ids, which some models use again in
//! every reply, and an approval must never show a mixture of two calls.

use std::path::PathBuf;

use agentbot_model::{ToolKind, ToolStatus};
use serde::{Deserialize, Serialize};

use crate::rpc::Link;

/// How many finished items are remembered, for the updates that trail them.
const FINISHED_KEPT: usize = 4;

#[derive(Default, Serialize, Deserialize)]
pub struct Items {
    open: Vec<Item>,
    finished: Vec<Item>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    /// The agent's id.
    key: String,
    number: u64,
    pub kind: ToolKind,
    /// Where a command runs, if not in the task's folder. A later update may leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<PathBuf>,
    denied: bool,
}

impl Item {
    pub fn name(&self) -> String {
        name(&self.key, self.number)
    }

    /// Agents call a denied call failed.
    pub fn status(&self, reported: ToolStatus) -> ToolStatus {
        if self.denied && reported == ToolStatus::Failed { ToolStatus::Cancelled } else { reported }
    }
}

/// A name for an item that needs no remembering.
pub fn fresh_name<C>(key: &str, link: &mut Link<C>) -> String {
    name(key, link.number())
}

fn name(key: &str, number: u64) -> String {
    format!("{key}#{number}")
}

impl Items {
    pub fn is_open(&self, key: &str) -> bool {
        self.open.iter().any(|item| item.key == key)
    }

    /// The open item with this id, or else a new one.
    pub fn open<C>(&mut self, key: &str, link: &mut Link<C>) -> &mut Item {
        let at = self.open.iter().position(|item| item.key == key).unwrap_or_else(|| {
            self.finished.retain(|item| item.key != key);
            self.open.push(Item {
                key: key.to_owned(),
                number: link.number(),
                kind: ToolKind::Other,
                cwd: None,
                denied: false,
            });
            self.open.len() - 1
        });
        &mut self.open[at]
    }

    /// The item with this id, open or lately finished.
    pub fn find(&mut self, key: &str) -> Option<&mut Item> {
        self.open.iter_mut().chain(&mut self.finished).find(|item| item.key == key)
    }

    pub fn finish(&mut self, key: &str) {
        self.finished.extend(self.open.extract_if(.., |item| item.key == key));
        self.finished.drain(..self.finished.len().saturating_sub(FINISHED_KEPT));
    }

    /// A denied call is over, whether or not the agent says so.
    pub fn deny(&mut self, name: &str) {
        if let Some(item) = self.open.iter_mut().find(|item| item.name() == name) {
            item.denied = true;
            let key = item.key.clone();
            self.finish(&key);
        }
    }
}
