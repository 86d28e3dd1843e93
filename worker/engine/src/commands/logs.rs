//! The end of the log.

use agentbot_model::control::Reply;
use agentbot_model::text::command as say;
use agentbot_model::{Block, Failure, View, abridge};

use super::show;
use crate::db::Tx;
use crate::error::Result;

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 400;

pub fn run(tx: &Tx, lines: usize) -> Result<Reply> {
    let lines = agentbot_profile::logs::tail(&tx.setting.config.log_path, lines.min(MOST_LINES))
        .map_err(|error| Failure::system(say::logs_unreadable(error)))?;
    let lines: Vec<_> = lines.iter().map(|line| abridge(&tx.setting.masked(line), LONGEST_LINE)).collect();
    let block = if lines.is_empty() { Block::Text(say::logs_empty()) } else { Block::code("", lines.join("\n")) };
    Ok(show(View::titled(say::logs_title()).with(block)))
}
