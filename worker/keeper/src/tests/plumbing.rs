use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::*;
use crate::socket::prelude::*;

#[test]
fn a_lock_has_one_holder() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("lock");
    assert_eq!((lock::is_held(&path), path.exists()), (false, false));
    let _holder = lock::try_take(&path).unwrap().unwrap();
    assert_eq!((lock::is_held(&path), lock::try_take(&path).unwrap().is_some()), (true, false));
}

#[test]
fn probes_never_keep_a_lock_from_being_taken() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("lock");
    let done = AtomicBool::new(false);
    let refusals = thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                lock::is_held(&path);
            }
        });
        // Unlocked by hand, because another test's fork may have a copy of the file.
        let taken = || lock::try_take(&path).ok().flatten().is_some_and(|file| file.unlock().is_ok());
        let refusals = (0..2000).filter(|_| !taken()).count();
        done.store(true, Ordering::Relaxed);
        refusals
    });
    assert_eq!(refusals, 0);
}

#[tokio::test]
async fn a_listener_replaces_a_stale_socket_and_knows_its_peer() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("socket");
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    let listener = socket::listen(&path).unwrap();
    let _client = socket::connect(&path).await.unwrap();
    assert_eq!(socket::peer_pid(&listener.accept().await.unwrap()), Some(process::id()));
}

#[tokio::test]
async fn ancestors_lead_through_the_keeper() {
    let rig = Rig::new();
    let mut client = rig.run("sleep 600 & echo $!; wait").await;
    let ancestors = crate::process::ancestors(client.processes(1).await[0].pid);
    assert_eq!(ancestors[..3], [client.hello.child_pid.unwrap(), client.keeper().pid, process::id()]);
}
