//! Sending a file to a chat.

use std::io::Read;
use std::path::Path;

use agentbot_model::control::{Data, FileInfo, Reply};
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Block, Button, Command, Failure, PermissionMode, Tone, View};
use agentbot_store::{Caller, Purpose};

use super::{Asker, new, receipt, show};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::Result;

pub fn run(tx: &mut Tx, asker: &Asker, typed: &str, confirmed: bool) -> Result<Reply> {
    let here = asker.here(tx)?;
    let carrier = tx.setting.carrier(here.channel).ok_or_else(|| Failure::user(say::files_need_a_chat()))?;
    let named = asker.file(tx, typed)?;
    let path = dunce::canonicalize(&named).map_err(|_| {
        let nearest = new::nearest_path(&named, Path::exists);
        Failure::user(say::no_such_file(named.display())).hint(common::nearest_path(nearest.display()))
    })?;
    must_be_in_reach(tx, asker, &path)?;
    let bytes = read(&path, carrier.channel.limits().largest_file)?;

    let to = tx.store.address(&here, asker.message.as_ref().map(|message| message.id.clone()))?;
    if crate::files::needs_a_click(tx.setting, &path, &bytes) && !confirmed {
        let send = Command::File { path: path.display().to_string(), confirmed: true };
        let view = View::titled(say::protected_title())
            .tone(Tone::Danger)
            .extend([Block::Text(path.display().to_string()), Block::Text(say::protected_why())])
            .with(Block::Buttons(vec![
                Button::danger(common::send_anyway(), send),
                Button::plain(common::cancel(), Command::Cancel),
            ]));
        if !asker.is_at_cli() {
            return Ok(show(view));
        }
        delivery::post(tx, Letter::new(format!("protected:{}", asker.origin()?), to, Purpose::Reply, view))?;
        return Ok(Reply { data: Data::Asked(say::protected_asked()), ..receipt(say::protected_asked()) });
    }
    let name = named.file_name().unwrap_or_default().to_string_lossy().into_owned();
    delivery::post_file(tx, asker.origin()?, to, name.clone(), &bytes)?;
    let data = Data::File(FileInfo { path, size: bytes.len() as u64 });
    // The card that asked is redrawn, so that its button goes.
    let reply = if confirmed { show(View::text(say::sending_file(name))) } else { receipt(say::sending_file(name)) };
    Ok(Reply { data, ..reply })
}

/// The worker runs outside an agent's sandbox, so for an agent it stays inside the task's folder.
pub fn must_be_in_reach(tx: &Tx, asker: &Asker, path: &Path) -> Result<()> {
    let confined = matches!(asker.caller, Caller::Agent(_)) && asker.rights(tx)? < PermissionMode::Auto;
    if confined && !path.starts_with(asker.task(tx)?.cwd) {
        return Err(Failure::user(say::outside_the_task(path.display())).into());
    }
    Ok(())
}

fn read(path: &Path, largest: u64) -> std::result::Result<Vec<u8>, Failure> {
    let unreadable = |error| Failure::user(say::unreadable(path.display(), error));
    let file = crate::files::open_regular(path).map_err(unreadable)?;
    let file = file.ok_or_else(|| Failure::user(say::not_a_file(path.display())))?;
    if file.metadata().map_err(unreadable)?.len() > largest {
        return Err(Failure::user(say::file_too_large(path.display(), largest / 1024 / 1024)));
    }
    let mut bytes = Vec::new();
    file.take(largest).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.is_empty() { Err(Failure::user(say::file_is_empty(path.display()))) } else { Ok(bytes) }
}
