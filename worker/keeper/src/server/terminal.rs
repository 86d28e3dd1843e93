//! Starting the child on a terminal of its own.

use std::io;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;

use portable_pty::{CommandBuilder, PtyPair, PtySize, native_pty_system};

use super::child::{self, Spawned};
use super::state::Shared;
use crate::os;
use crate::protocol::Plan;

const SIZE: PtySize = PtySize { rows: 40, cols: 100, pixel_width: 0, pixel_height: 0 };

pub fn spawn(plan: &Plan, shared: &Arc<Shared>) -> io::Result<Spawned> {
    // The library would quietly use the home folder instead.
    Path::new(&plan.cwd).join(".").metadata()?;
    let mut command = CommandBuilder::new(&plan.program);
    command.args(&plan.args);
    command.cwd(&plan.cwd);
    command.env_clear();
    plan.env.iter().for_each(|(name, value)| command.env(name, value));

    let PtyPair { master, slave } = native_pty_system().openpty(SIZE).map_err(io::Error::other)?;
    // Dropping it would press Enter, and so say yes to a command that is being cancelled.
    let mut keys = ManuallyDrop::new(master.take_writer().map_err(io::Error::other)?);
    keys.write_all(os::TERMINAL_OPENING)?;
    child::feed(shared, move |bytes| keys.write_all(bytes))?;
    child::collect(shared, master.try_clone_reader().map_err(io::Error::other)?, child::keep_output)?;
    Ok(Spawned { child: slave.spawn_command(command).map_err(io::Error::other)?, terminal: Some(master) })
}
