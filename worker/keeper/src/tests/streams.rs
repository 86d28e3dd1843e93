use tokio::io::AsyncWriteExt;

use super::*;
use crate::protocol::{Frame, Kind};

const MIB: usize = 1 << 20;

/// A command that prints `count` of one character.
fn repeat(character: char, count: usize) -> String {
    format!("head -c {count} /dev/zero | tr '\\0' {character}")
}

#[cfg(target_os = "linux")]
fn peak_memory(process: Identity) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", process.pid)).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
}

#[tokio::test]
async fn a_late_worker_reads_the_end_from_its_own_offset() {
    let rig = Rig::new();
    let mut first = rig.run("echo one; read line; printf 'two\\n\\nlast'; echo oops >&2; exit 7").await;
    assert_eq!(first.lines(1).await, whole(&["one"]));
    first.writer.write(5, b"\n".to_vec());
    drop(first);
    rig.gone().await;

    let mut late = rig.attach(4).await;
    assert_eq!(late.hello, Hello { keeper_pid: None, child_pid: None, written: 5 });
    assert_eq!(late.next().await, Output::Lines { lines: whole(&["two", "", "last"]), offset: 13 });
    let (_, exit) = late.finish().await;
    assert_eq!((&exit.status, exit.stderr.as_str()), (&ExitStatus::Code(7), "oops\n"));
    assert_eq!(rig.attach(13).await.next().await, Output::Exit(exit));
}

#[tokio::test]
async fn only_the_newest_client_is_served() {
    let rig = Rig::new();
    let mut old = rig.run("cat").await;
    old.writer.write(1, b"one\n".to_vec());
    assert_eq!(old.lines(1).await, whole(&["one"]));

    let mut new = rig.attach(0).await;
    assert_eq!(new.hello, Hello { written: 1, ..old.hello });
    old.writer.write(2, b"stale\n".to_vec());
    old.writer.kill();
    assert!(old.reader.next().await.is_err());
    new.writer.write(2, b"two\n".to_vec());
    assert_eq!(new.lines(2).await, whole(&["one", "two"]));
}

#[tokio::test]
async fn an_earlier_connection_cannot_displace_a_later_one() {
    let rig = Rig::new();
    rig.run("cat").await;
    let mut slow = socket::connect(&rig.root.join("socket")).await.unwrap();
    let mut client = rig.attach(0).await;
    slow.write_all(&Frame::bare(Kind::ATTACH, 0).encode().unwrap()).await.unwrap();
    assert_eq!(tokio::io::copy(&mut slow, &mut tokio::io::sink()).await.unwrap(), 0);
    client.writer.write(1, b"still here\n".to_vec());
    assert_eq!(client.lines(1).await, whole(&["still here"]));
}

#[tokio::test]
async fn repeated_and_partial_writes_do_not_reach_the_child() {
    let rig = Rig::new();
    rig.run("cat").await;
    let write = Frame { kind: Kind::WRITE, number: 1, bytes: b"cut off\n".to_vec() }.encode().unwrap();
    let mut dying = socket::connect(&rig.root.join("socket")).await.unwrap();
    dying.write_all(&Frame::bare(Kind::ATTACH, 0).encode().unwrap()).await.unwrap();
    dying.write_all(&write[..write.len() - 1]).await.unwrap();
    tokio::io::AsyncReadExt::read_u8(&mut dying).await.unwrap();
    drop(dying);

    let mut client = rig.attach(0).await;
    for (number, line) in [(1, "one\n"), (1, "again\n"), (7, "seven\n"), (3, "late\n"), (8, "eight\n")] {
        client.writer.write(number, line.into());
    }
    assert_eq!(client.lines(3).await, whole(&["one", "seven", "eight"]));
}

#[tokio::test]
async fn a_child_that_does_not_read_blocks_neither_output_nor_kill() {
    let rig = Rig::new();
    let mut client = rig.run("until [ -e go ]; do sleep 0.01; done; echo alive; exec sleep 600").await;
    client.writer.write(1, vec![b'x'; 4 * MIB]);
    assert_eq!(client.next().await, Output::Written(1));
    fs::write(rig.root.join("go"), "").unwrap();
    assert_eq!(client.lines(1).await, whole(&["alive"]));
    client.writer.kill();
    assert_eq!(client.outcome().await, (vec![], ExitStatus::Signal(15)));
}

#[tokio::test]
async fn a_flood_waits_for_confirmation_and_can_be_ended() {
    let rig = Rig::new();
    let line = "y".repeat(999);
    let mut client = rig.run_impatiently(&format!("exec yes {line}")).await;
    while client.offset < (4 * MIB - 1000) as u64 {
        let before = client.offset;
        client.next().await;
        assert!(client.offset - before < (MIB + MIB / 4) as u64);
    }
    ticks(&rig, 3).await;
    end(&rig.folder).await.unwrap();
    let mut late = rig.attach(0).await;
    assert_eq!(late.finish().await.1.status, ExitStatus::Signal(15));
    assert!(late.offset < (6 * MIB) as u64, "{} bytes were held", late.offset);
}

#[tokio::test]
async fn output_left_in_the_pipe_behind_a_full_backlog_is_kept() {
    let rig = Rig::new();
    // The first part fills the backlog exactly, so that the second stays in the pipe.
    let mut client =
        rig.run(&format!("echo; {}; echo; read line; echo two; read line; echo last", repeat('x', 4 * MIB - 1))).await;
    client.lines(2).await;
    client.writer.write(1, b"\n\n".to_vec());
    rig.gone().await;
    assert_eq!(client.outcome().await, (whole(&["two", "last"]), ExitStatus::Code(0)));
}

#[tokio::test]
async fn stderr_is_drained_with_no_client_and_its_tail_kept() {
    let rig = Rig::new();
    rig.start(rig.spec(&format!("({}; printf end) >&2", repeat('e', 8 * MIB))), LIMIT).await.unwrap();
    rig.gone().await;
    assert_eq!(rig.attach(0).await.finish().await.1.stderr, "e".repeat(8192 - 3) + "end");
}

#[tokio::test]
async fn the_line_limit_is_exact_and_does_not_deadlock() {
    let rig = Rig::new();
    let script = format!("echo a; {}; echo; {}; echo; echo z", repeat('x', LINE_LIMIT), repeat('y', LINE_LIMIT + 1));
    let (lines, _) = rig.run(&script).await.finish().await;
    let expected = [
        Line::Whole(b"a".to_vec()),
        Line::Whole(vec![b'x'; LINE_LIMIT]),
        Line::TooLong { head: vec![b'y'; 1024] },
        Line::Whole(b"z".to_vec()),
    ];
    assert!(lines == expected, "got {} other lines", lines.len());
}

#[tokio::test]
async fn a_huge_line_is_skipped_once_while_workers_come_and_go() {
    let rig = Rig::new();
    let script = format!("echo before; {}; echo '{{\"id\":1}}'; echo after; read line", repeat('x', 130_000_000));
    let mut client = rig.run(&script).await;
    let (mut seen, mut attached_at) = (Vec::new(), 0);
    while seen.len() < 3 {
        let Output::Lines { lines, offset } = client.next().await else { panic!("expected lines") };
        seen.extend(lines);
        if offset - attached_at > (10 * MIB) as u64 {
            (client, attached_at) = (rig.attach(offset).await, offset);
        } else {
            client.writer.confirm(offset);
        }
    }
    assert_eq!(seen, [whole(&["before"]), vec![Line::TooLong { head: vec![b'x'; 1024] }], whole(&["after"])].concat());
    #[cfg(target_os = "linux")]
    assert!(peak_memory(client.keeper()) < 64 * MIB);
}

#[tokio::test]
async fn the_rest_of_a_skipped_line_stays_skipped_in_the_remains() {
    let rig = Rig::new();
    let mut client = rig.run(&format!("{}; read line; printf '{{}}\\nafter\\n'", repeat('x', LINE_LIMIT + 1))).await;
    assert_eq!(client.lines(1).await, [Line::TooLong { head: vec![b'x'; 1024] }]);
    client.writer.write(1, b"\n".to_vec());
    rig.gone().await;
    assert_eq!(rig.attach(client.offset).await.outcome().await, (whole(&["after"]), ExitStatus::Code(0)));
}

#[tokio::test]
async fn a_deleted_socket_comes_back() {
    let rig = Rig::new();
    let hello = rig.run_impatiently("cat").await.hello;
    fs::remove_file(rig.root.join("socket")).unwrap();
    assert_eq!(rig.attach(0).await.hello, hello);
}
