//! Requests from sandboxed agents, which come as files in a folder of their task's own.
//!
//! The folder alone says who is asking. The agent can put anything in it, so only regular files of
//! bounded size are read, and no link is followed, reading or replying.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use agentbot_model::control::{Body, REQUEST_LIMIT, Reply, Response, SPOOL_REPLY, SPOOL_REQUEST};
use agentbot_model::text::command as say;
use agentbot_model::{Conversation, Failure, Protocol, TaskId};
use agentbot_store::{Caller, Input, Task};
use notify::{RecursiveMode, Watcher};
use tokio::sync::watch;

use crate::db::Tx;
use crate::error::{Error, Result};
use crate::jobs::{Bell, Job};
use crate::worker::Worker;
use crate::{control, files};

/// An agent that fills its folder holds up only itself.
const MOST_ENTRIES: usize = 256;

/// Watches the folders of the tasks that are running in a sandbox, for as long as there are any.
pub async fn watch(worker: &Worker, mut bell: Bell) -> Result<()> {
    let mut wanted = worker.db.run("read", folders).await?;
    if wanted.is_empty() {
        return Ok(());
    }
    let (changed, mut changes) = watch::channel(());
    let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let idle = |event: notify::Event| {
            !event.need_rescan() && (event.kind.is_access() || !event.paths.iter().any(|path| is_request(path)))
        };
        if !event.is_ok_and(idle) {
            changed.send_replace(());
        }
    });
    let (mut watcher, mut watched) = (watcher.map_err(Error::bug)?, Folders::new());
    while !wanted.is_empty() {
        for folder in watched.keys().filter(|folder| !wanted.contains_key(*folder)) {
            let _ = watcher.unwatch(folder);
        }
        for (folder, task) in wanted.iter().filter(|(folder, _)| !watched.contains_key(*folder)) {
            if let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) {
                tracing::warn!("task {task} cannot be reached from its sandbox: {error}");
            }
        }
        let due: Vec<_> =
            wanted.iter().filter(|(folder, _)| next_request(folder).is_some()).map(|(_, task)| *task).collect();
        let wake = move |tx: &mut Tx| {
            due.into_iter().for_each(|task| tx.wake(Job::Spooled(task)));
            Ok(())
        };
        worker.db.run("read", wake).await?;
        watched = wanted;
        tokio::select! {
            () = bell.rung() => {}
            Ok(()) = changes.changed() => {}
        }
        wanted = worker.db.run("read", folders).await?;
    }
    Ok(())
}

type Folders = HashMap<PathBuf, TaskId>;

fn folders(tx: &mut Tx) -> Result<Folders> {
    let sandboxed =
        |task: &Task| tx.setting.config.agent(&task.agent).is_ok_and(|agent| agent.protocol == Protocol::AppServer);
    let tasks = tx.store.running_tasks()?.into_iter().filter(sandboxed);
    Ok(tasks.map(|task| (tx.setting.spool(&task), task.id)).filter(|(folder, _)| folder.exists()).collect())
}

/// Answers one task's requests, one at a time.
pub async fn answer_all(worker: &Worker, task: TaskId) -> Result<()> {
    let folder = worker.db.run("read", move |tx| Ok(tx.setting.spool(&tx.store.get(task)?))).await?;
    while let Some(file) = next_request(&folder) {
        let result = perform(worker, task, &file).await.map_err(|error| match error {
            Error::Refused(failure) => failure,
            error => worker.setting.report("an agent's request", &error),
        });
        // A request that is found again after a crash has its id, and gets the same reply.
        if let Err(error) = reply(&file, &Response::Done(result)) {
            tracing::warn!("replying to task {task}: {error}");
        }
        if std::fs::remove_file(&file).is_err() && file.exists() {
            break;
        }
    }
    Ok(())
}

fn next_request(folder: &Path) -> Option<PathBuf> {
    let entries =
        folder.symlink_metadata().ok().filter(|folder| folder.is_dir()).and_then(|_| std::fs::read_dir(folder).ok())?;
    let files = entries.flatten().take(MOST_ENTRIES).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    files.map(|entry| entry.path()).find(|path| is_request(path))
}

fn is_request(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == SPOOL_REQUEST)
}

async fn perform(worker: &Worker, task: TaskId, file: &Path) -> Result<Reply> {
    let mut bytes = Vec::new();
    if let Some(file) = files::open_regular(file)? {
        file.take(REQUEST_LIMIT as u64).read_to_end(&mut bytes)?;
    }
    let request = control::parse(&bytes)?;
    let Body::Run(invocation) = request.body else { return Err(Failure::user(say::not_for_agents()).into()) };
    let (id, input) = (format!("{task}:{}", request.id), Input::Request { invocation, cwd: request.cwd });
    control::ask(worker, id, Conversation::cli(), Caller::Agent(Some(task)), input).await
}

/// Creating a new file and renaming it never go through a link.
fn reply(request: &Path, response: &Response) -> std::io::Result<()> {
    let draft = request.with_file_name(uuid::Uuid::new_v4().to_string());
    File::create_new(&draft)?.write_all(&serde_json::to_vec(response)?)?;
    std::fs::rename(&draft, request.with_extension(SPOOL_REPLY)).or_else(|_| std::fs::remove_file(draft))
}
