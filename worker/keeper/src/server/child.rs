//! Starting the child, and the threads that attend to its pipes and its exit.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::thread;

use super::state::Shared;
use crate::os;
use crate::process::Identity;
use crate::protocol::{CHUNK, ExitStatus, Plan};

/// Gives the child's identity if it is running. A program that cannot be started is an exit like any other.
pub fn start(plan: &Plan, shared: &Arc<Shared>) -> io::Result<Option<Identity>> {
    let mut command = Command::new(&plan.program);
    command.args(&plan.args).current_dir(&plan.cwd).env_clear().envs(plan.env.iter().cloned());
    command.stdin(feed_stdin(shared)?).stdout(collect_stdout(shared)?).stderr(collect_stderr(shared)?);
    os::set_apart(&mut command);
    match command.spawn() {
        Ok(child) => await_exit(child, shared),
        Err(error) => {
            let culprit = if Path::new(&plan.cwd).is_dir() { &plan.program } else { &plan.cwd };
            report(shared, ExitStatus::NotStarted(format!("{}: {error}", culprit.display())));
            Ok(None)
        }
    }
}

fn await_exit(child: Child, shared: &Arc<Shared>) -> io::Result<Option<Identity>> {
    // Until it is reaped, its pid cannot be anyone else's.
    let identity = Identity::of(child.id());
    shared.lock().child_pid = Some(child.id());
    attend(shared, |shared| os::reap(child, |status| report(shared, status)))?;
    Ok(identity)
}

fn report(shared: &Shared, status: ExitStatus) {
    shared.lock().status = Some(status);
    shared.end();
}

fn feed_stdin(shared: &Shared) -> io::Result<PipeReader> {
    let (theirs, mut ours) = io::pipe()?;
    let (input, frames) = mpsc::channel::<Vec<u8>>();
    thread::Builder::new().spawn(move || frames.iter().try_for_each(|frame| ours.write_all(&frame)))?;
    shared.lock().input = Some(input);
    Ok(theirs)
}

fn collect_stdout(shared: &Arc<Shared>) -> io::Result<PipeWriter> {
    collect(shared, |shared, bytes| {
        shared.update(|state| state.output.push(bytes));
        drop(shared.wait(|state| state.has_room()));
    })
}

fn collect_stderr(shared: &Arc<Shared>) -> io::Result<PipeWriter> {
    collect(shared, |shared, bytes| shared.lock().push_stderr(bytes))
}

fn collect(shared: &Arc<Shared>, keep: fn(&Shared, &[u8])) -> io::Result<PipeWriter> {
    let (mut ours, theirs) = io::pipe()?;
    attend(shared, move |shared| {
        let mut buffer = vec![0; CHUNK];
        loop {
            match ours.read(&mut buffer) {
                Ok(count @ 1..) => keep(shared, &buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
            }
        }
    })?;
    Ok(theirs)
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
