use std::time::SystemTime;

use super::*;
use crate::folder::Record;
use crate::tree::Root;

/// Prints the pids of the child and of three descendants that hold its pipes: a plain one, an orphan that ignores
/// TERM, and on Linux an orphan with its own session and no environment.
fn family(then: &str) -> String {
    let escape = if cfg!(target_os = "linux") { "setsid env -i" } else { "" };
    let sleeper = "/bin/sh -c 'echo $$; exec sleep 600'";
    format!("echo $$; {sleeper} & (trap '' TERM; {sleeper} &); ({escape} {sleeper} &); {then}")
}

async fn run_family(rig: &Rig, then: &str) -> (Client, Vec<Identity>) {
    let mut client = rig.run_impatiently(&family(then)).await;
    let mut everyone = client.processes(4).await;
    everyone.push(client.keeper());
    (client, everyone)
}

#[tokio::test]
async fn end_leaves_nobody_and_the_attached_reader_sees_the_exit() {
    let rig = Rig::new();
    let (mut client, everyone) = run_family(&rig, "exec sleep 600").await;
    end(&rig.folder).await.unwrap();
    assert_eq!(living(&everyone), []);
    assert_eq!(client.outcome().await, (vec![], ExitStatus::Signal(15)));
}

#[tokio::test]
async fn a_child_that_exits_takes_its_tree_along() {
    let rig = Rig::new();
    let (mut client, everyone) = run_family(&rig, "read line; printf bye; exit 2").await;
    client.writer.write(1, b"\n".to_vec());
    assert_eq!(client.outcome().await, (whole(&["bye"]), ExitStatus::Code(2)));
    assert_eq!(living(&everyone[..4]), []);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_exit_is_reported_while_an_outsider_holds_the_pipe() {
    let rig = Rig::new();
    let mut client = rig.run("read line; echo bye").await;
    let _pipe = File::options().write(true).open(format!("/proc/{}/fd/1", client.hello.child_pid.unwrap())).unwrap();
    client.writer.write(1, b"\n".to_vec());
    assert_eq!(client.outcome().await, (whole(&["bye"]), ExitStatus::Code(0)));
}

#[tokio::test]
async fn kill_closes_stdin_and_forces_only_after_a_grace() {
    for (then, expected) in [
        ("cat; echo tidy", (whole(&["tidy"]), ExitStatus::Code(0))),
        ("exec sleep 600", (vec![], ExitStatus::Signal(9))),
    ] {
        let rig = Rig::new();
        let mut client = rig.run(&format!("trap '' TERM; echo ready; {then}")).await;
        client.lines(1).await;
        client.writer.kill();
        assert_eq!(client.outcome().await, expected);
    }
}

#[tokio::test]
async fn term_to_the_keeper_is_like_end() {
    let rig = Rig::new();
    let (mut client, everyone) = run_family(&rig, "exec sleep 600").await;
    signal(client.keeper(), Signal::TERM);
    assert_eq!(client.outcome().await, (vec![], ExitStatus::Signal(15)));
    assert_eq!(living(&everyone[..4]), []);
}

#[tokio::test]
async fn end_sweeps_up_after_a_killed_keeper_and_spares_its_neighbour() {
    let (rig, neighbour) = (Rig::new(), Rig::new());
    let (mut client, everyone) = run_family(&rig, "exec sleep 600").await;
    let (_, neighbours) = run_family(&neighbour, "exec sleep 600").await;
    ticks(&rig, 1).await;
    let alive_at = SystemTime::now();
    ticks(&rig, 2).await;
    signal(client.keeper(), Signal::KILL);
    assert!(client.reader.next().await.is_err());

    let (_, exit) = rig.attach(client.offset).await.finish().await;
    assert_eq!(exit.status, ExitStatus::Unknown);
    assert!((alive_at..SystemTime::now()).contains(&exit.last_alive));
    assert_eq!(living(&everyone[..4]), everyone[..4]);
    end(&rig.folder).await.unwrap();
    assert_eq!((living(&everyone), living(&neighbours)), (vec![], neighbours));
}

#[tokio::test]
async fn end_copes_with_a_keeper_that_does_not_answer() {
    let rig = Rig::new();
    let (client, everyone) = run_family(&rig, "exec sleep 600").await;
    signal(client.keeper(), Signal::STOP);
    end(&rig.folder).await.unwrap();
    assert_eq!(living(&everyone), []);
}

#[tokio::test]
async fn a_recorded_pid_that_is_now_someone_elses_is_left_alone() {
    let bystander = Rig::new();
    let mut client = bystander.run("echo $$; exec cat").await;
    let now = client.processes(1).await[0];
    let earlier = Identity { started: now.started - 1, ..now };
    for (boot, recorded) in [(os::boot(), earlier), ("another boot".to_owned(), now)] {
        let rig = Rig::new();
        let folder = Folder::at(&rig.folder);
        folder.claim().unwrap();
        let root = Root { boot, keeper: recorded, mark: 1 << 32 };
        folder.mark_started(&Record { socket: rig.root.join("socket").into(), root }).unwrap();
        folder.note_child(recorded).unwrap();
        remove(&rig.folder).await.unwrap();
    }
    client.writer.write(1, b"unharmed\n".to_vec());
    assert_eq!(client.lines(1).await, whole(&["unharmed"]));
}

#[tokio::test]
async fn files_cut_short_by_a_power_cut_give_an_unknown_exit() {
    let rig = Rig::new();
    rig.run("echo one; echo two").await;
    rig.gone().await;
    fs::write(rig.folder.join("remains"), rig.text("keeper/remains").strip_suffix("o\n").unwrap()).unwrap();
    fs::write(rig.folder.join("started"), "").unwrap();
    assert_eq!(rig.attach(0).await.outcome().await, (vec![], ExitStatus::Unknown));
    remove(&rig.folder).await.unwrap();
}

#[tokio::test]
async fn the_tree_lives_while_there_is_a_supervisor_and_no_longer() {
    let mut rig = Rig::new();
    let (mut client, everyone) = run_family(&rig, "exec sleep 600").await;
    ticks(&rig, 8).await;
    assert_eq!(living(&everyone), everyone);
    let left = Instant::now();
    rig.supervisor = None;
    until("the child is ended", || living(&everyone[..1]).is_empty()).await;
    assert!(left.elapsed() >= Duration::from_millis(200));
    assert_eq!(client.outcome().await, (vec![], ExitStatus::Signal(15)));
    assert_eq!(living(&everyone[..4]), []);
}

#[tokio::test]
async fn deleting_the_folder_ends_everything() {
    let rig = Rig::new();
    let (_, everyone) = run_family(&rig, "exec sleep 600").await;
    fs::remove_dir_all(&rig.folder).unwrap();
    until("everyone is gone", || living(&everyone).is_empty()).await;
    assert_eq!((rig.folder.exists(), rig.root.join("socket").exists()), (false, false));
}

#[tokio::test]
async fn a_keeper_whose_folder_was_made_again_leaves_the_new_one_alone() {
    let rig = Rig::new();
    let (_, old) = run_family(&rig, "exec sleep 600").await;
    fs::remove_dir_all(&rig.folder).unwrap();
    let hello = rig.run("cat").await.hello;
    until("the old tree is gone", || living(&old).is_empty()).await;
    assert_eq!((rig.attach(0).await.hello, rig.folder.join("remains").exists()), (hello, false));
}

#[tokio::test]
async fn remove_deletes_folder_and_socket_even_after_a_killed_keeper() {
    let rig = Rig::new();
    signal(rig.run("exec sleep 600").await.keeper(), Signal::KILL);
    remove(&rig.folder).await.unwrap();
    assert_eq!((rig.folder.exists(), rig.root.join("socket").exists()), (false, false));
}
