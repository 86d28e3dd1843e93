//! Starting the child, and the threads that attend to its pipes and its exit.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread;

use portable_pty::{Child, MasterPty};

use super::state::Shared;
use super::terminal;
use crate::os;
use crate::process::Identity;
use crate::protocol::{CHUNK, ExitStatus, Plan, Wiring};

pub struct Spawned {
    pub child: Box<dyn Child + Send + Sync>,
    pub terminal: Option<Box<dyn MasterPty + Send>>,
}

/// Gives the child's identity if it is running. A program that cannot be started is an exit like any other.
pub fn start(plan: &Plan, shared: &Arc<Shared>) -> io::Result<Option<Identity>> {
    let spawned = match plan.wiring {
        Wiring::Pipes => spawn(plan, shared),
        Wiring::Terminal => terminal::spawn(plan, shared),
    };
    match spawned {
        Ok(spawned) => await_exit(spawned, shared),
        Err(error) => {
            let culprit = if Path::new(&plan.cwd).is_dir() { &plan.program } else { &plan.cwd };
            report(shared, ExitStatus::NotStarted(format!("{}: {error}", culprit.display())));
            Ok(None)
        }
    }
}

fn spawn(plan: &Plan, shared: &Arc<Shared>) -> io::Result<Spawned> {
    let ((stdin, mut input), (output, stdout), (errors, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
    feed(shared, move |bytes| input.write_all(bytes))?;
    collect(shared, output, keep_output)?;
    collect(shared, errors, |shared, bytes| shared.lock().push_stderr(bytes))?;
    let mut command = Command::new(&plan.program);
    command.args(&plan.args).current_dir(&plan.cwd).env_clear().envs(plan.env.iter().cloned());
    os::set_apart(command.stdin(stdin).stdout(stdout).stderr(stderr));
    Ok(Spawned { child: Box::new(command.spawn()?), terminal: None })
}

fn await_exit(Spawned { child, terminal }: Spawned, shared: &Arc<Shared>) -> io::Result<Option<Identity>> {
    // Until it is reaped, its pid cannot be anyone else's.
    let identity = child.process_id().and_then(Identity::of);
    shared.lock().child_pid = child.process_id();
    attend(shared, |shared| {
        os::reap(child, |status| report(shared, status));
        // On Windows the output ends only with this.
        drop(terminal);
    })?;
    Ok(identity)
}

fn report(shared: &Shared, status: ExitStatus) {
    shared.lock().status = Some(status);
    shared.end();
}

pub fn feed(shared: &Shared, mut write: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static) -> io::Result<()> {
    let (input, frames) = mpsc::channel::<Vec<u8>>();
    thread::Builder::new().spawn(move || frames.iter().try_for_each(|frame| write(&frame)))?;
    shared.lock().input = Some(input);
    Ok(())
}

pub fn keep_output(shared: &Shared, bytes: &[u8]) {
    shared.update(|state| state.output.push(bytes));
    drop(shared.wait(|state| state.has_room()));
}

pub fn collect(shared: &Arc<Shared>, mut from: impl Read + Send + 'static, keep: fn(&Shared, &[u8])) -> io::Result<()> {
    attend(shared, move |shared| {
        let mut buffer = vec![0; CHUNK];
        loop {
            match from.read(&mut buffer) {
                Ok(count @ 1..) => keep(shared, &buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
            }
        }
    })
}

/// Starts a thread that the keeper waits for before it reports the exit.
fn attend(shared: &Arc<Shared>, work: impl FnOnce(&Shared) + Send + 'static) -> io::Result<()> {
    let shared = shared.clone();
    shared.lock().attendants += 1;
    let attendant = move || {
        work(&shared);
        shared.update(|state| state.attendants -= 1);
    };
    thread::Builder::new().spawn(attendant).map(drop)
}
