use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::{getpgid, getsid, test_kill_process};

use super::*;
use crate::protocol::{Frame, Kind};

#[tokio::test]
async fn a_folder_that_was_never_used_is_never_started() {
    let rig = Rig::new();
    assert!(matches!(attach(&rig.folder, 0).await.unwrap(), Attached::NeverStarted));
    end(&rig.folder).await.unwrap();
    remove(&rig.folder).await.unwrap();
}

#[tokio::test]
async fn a_folder_starts_one_child_ever() {
    let rig = Rig::new();
    let again = || async { rig.start(rig.spec("echo ran >> log; read line"), LIMIT).await.unwrap() };
    tokio::join!(again(), again(), again());
    again().await;
    rig.attach(0).await.writer.write(1, b"\n".to_vec());
    rig.gone().await;
    again().await;
    assert_eq!((rig.stage(), rig.text("log").as_str()), (Stage::Gone, "ran\n"));
}

#[tokio::test]
async fn a_keeper_given_half_a_plan_starts_nothing() {
    let rig = Rig::new();
    let lock = Folder::at(&rig.folder).claim().unwrap().unwrap();
    let mut keeper = role("tests::keeper_role", &rig.folder)
        .stdin(Stdio::piped())
        .stdout(lock)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let plan = Frame::versioned(Kind::PLAN, &rig.spec("echo first").plan(LIMIT)).unwrap().encode().unwrap();
    keeper.stdin.as_mut().unwrap().write_all(&plan[..plan.len() - 1]).unwrap();
    assert_eq!(rig.stage(), Stage::Starting);

    let (mut second, _) = tokio::join!(biased; rig.run("echo second"), async { keeper.wait().unwrap() });
    assert_eq!(second.outcome().await, (whole(&["second"]), ExitStatus::Code(0)));
}

#[tokio::test]
async fn a_keeper_that_cannot_listen_says_so_and_can_be_tried_again() {
    let rig = Rig::new();
    let spec = Spec { socket: rig.root.join("missing/socket"), ..rig.spec("echo ran >> log") };
    let error = rig.start(spec, LIMIT).await.unwrap_err();
    assert_eq!(error.to_string(), "the keeper did not start: No such file or directory (os error 2)");
    assert!(matches!(attach(&rig.folder, 0).await.unwrap(), Attached::NeverStarted));
    assert_eq!(rig.run("exit 3").await.outcome().await, (vec![], ExitStatus::Code(3)));
}

#[tokio::test]
async fn a_child_that_cannot_start_is_an_exit_that_names_the_path() {
    let changes: [fn(&mut Spec) -> &mut PathBuf; 2] = [|spec| &mut spec.program, |spec| &mut spec.cwd];
    for change in changes {
        let rig = Rig::new();
        let (mut spec, missing) = (rig.spec("true"), rig.root.join("missing"));
        change(&mut spec).clone_from(&missing);
        rig.start(spec, LIMIT).await.unwrap();
        let reason = format!("{}: No such file or directory (os error 2)", missing.display());
        assert_eq!(rig.attach(0).await.outcome().await, (vec![], ExitStatus::NotStarted(reason)));
    }
}

#[tokio::test]
async fn the_child_gets_exactly_its_environment() {
    let rig = Rig::new();
    let env = vec![("ONLY".into(), std::ffi::OsString::from_vec(b"\xff".to_vec()))];
    rig.start(Spec { program: "/usr/bin/env".into(), args: vec![], env, ..rig.spec("") }, LIMIT).await.unwrap();
    assert_eq!(rig.attach(0).await.finish().await.0, [Line::Whole(b"ONLY=\xff".to_vec())]);
}

#[tokio::test]
async fn the_folder_is_private_and_holds_nothing_of_the_environment() {
    let rig = Rig::new();
    let mut spec = rig.spec("read line");
    spec.env.push(("TOKEN".into(), "hunter2".into()));
    rig.start(spec, LIMIT).await.unwrap();
    end(&rig.folder).await.unwrap();

    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let as_numbers = serde_json::to_string(b"hunter2").unwrap();
    let mut files = Vec::new();
    for entry in fs::read_dir(&rig.folder).unwrap().map(Result::unwrap) {
        let content = fs::read_to_string(entry.path()).unwrap();
        assert!(!content.contains("hunter2") && !content.contains(&as_numbers));
        files.push(format!("{} {:o}", entry.file_name().display(), mode(&entry.path())));
    }
    files.sort();
    assert_eq!(files, ["child 600", "lock 600", "remains 600", "started 600"]);
    assert_eq!(mode(&rig.folder), 0o700);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_child_inherits_neither_lock_nor_socket() {
    let rig = Rig::new();
    let child = rig.run("echo $$; read line").await.processes(1).await[0];
    let open = fs::read_dir(format!("/proc/{}/fd", child.pid)).unwrap();
    let open = open.map(|entry| fs::read_link(entry.unwrap().path()).unwrap());
    let ours = |target: &PathBuf| target.starts_with(&rig.root) || target.to_string_lossy().starts_with("socket:");
    assert_eq!(open.filter(ours).collect::<Vec<_>>(), Vec::<PathBuf>::new());
}

#[tokio::test]
async fn the_keeper_has_its_own_session_and_leaves_no_zombie() {
    let rig = Rig::new();
    let mut client = rig.run("read line; kill -KILL 0").await;
    let keeper = pid(client.keeper());
    assert_eq!((getsid(Some(keeper)), getpgid(Some(keeper))), (Ok(keeper), Ok(keeper)));
    client.writer.write(1, b"\n".to_vec());
    assert_eq!(client.outcome().await, (vec![], ExitStatus::Signal(9)));
    until("the keeper is reaped", || test_kill_process(keeper).is_err()).await;
}

#[test]
fn an_unknown_version_is_refused() {
    let hello = Frame { kind: Kind::HELLO, number: 2, bytes: b"0".to_vec() };
    assert_eq!(hello.body::<u8>(Kind::HELLO).unwrap_err().to_string(), "keeper protocol 2 is not the supported 1");
}
