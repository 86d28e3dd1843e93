//! Workers vanish at random moments; every write and every line must still pass exactly once.

use std::io::Write;
use std::process::Stdio;

use fastrand::Rng;

use super::*;

/// Mostly short, and now and then larger than any buffer on the way.
fn messages(seed: u64, count: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let mut padding = || if rng.u8(..20) == 0 { rng.usize(..400_000) } else { rng.usize(..100) };
    (1..=count).map(|number| format!("{number} {}", "x".repeat(padding()))).collect()
}

/// Notes that it ran, and echoes its input while keeping a copy, even after TERM.
const ECHO: &str = "trap '' TERM; echo ran >> log; exec tee input";

fn send(writer: &Writer, messages: &[String], after: usize, count: usize) {
    for (index, message) in messages.iter().enumerate().skip(after).take(count) {
        writer.write(index as u64 + 1, format!("{message}\n").into_bytes());
    }
}

fn assert_passed_once(site: &Site, output: &[String], messages: &[String], seed: u64) {
    assert_eq!(site.text("log"), "ran\n", "seed {seed}");
    assert!(site.text("input").lines().eq(messages), "the input differs with seed {seed}");
    assert!(output == messages, "the output differs with seed {seed}");
}

#[tokio::test]
async fn clients_are_dropped_at_random_points() {
    for seed in 0..4 {
        let (rig, mut rng, messages) = (Rig::new(), Rng::with_seed(seed), messages(seed, 400));
        rig.run(ECHO).await;
        let (mut stored, mut stored_offset, mut lingering) = (Vec::new(), 0, Vec::new());
        while stored.len() < messages.len() {
            let mut client = rig.attach(stored_offset).await;
            let resend_from = (client.hello.written as usize).saturating_sub(rng.usize(..3));
            send(&client.writer, &messages, resend_from, rng.usize(..8));
            for _ in 0..rng.usize(..4) {
                let output = timeout(Duration::from_micros(rng.u64(..1500)), client.next()).await;
                let Ok(Output::Lines { lines, offset }) = output else { continue };
                if rng.u8(..4) == 0 {
                    break;
                }
                stored.extend(lines.into_iter().map(text));
                stored_offset = offset;
                if rng.bool() {
                    client.writer.confirm(offset);
                }
            }
            // Some hang on without reading, as a frozen worker does.
            lingering.truncate(4);
            lingering.extend(rng.bool().then_some(client));
        }
        end(&rig.folder).await.unwrap();
        stored.extend(rig.attach(stored_offset).await.finish().await.0.into_iter().map(text));
        assert_passed_once(&rig, &stored, &messages, seed);
    }
}

const WORKER_MESSAGES: usize = 30;

/// Does what a real worker does. Its journal is the output itself, so its offset is the length of the whole lines.
#[tokio::test]
async fn worker_role() {
    let Some(root) = env::var_os(ROLE_PATH) else { return };
    let site = Site::at(Path::new(&root));
    let messages = messages(site.text("seed").parse().unwrap(), WORKER_MESSAGES);
    let offset = site.text("journal").rfind('\n').map_or(0, |newline| newline as u64 + 1);
    let mut journal = File::options().append(true).create(true).open(site.root.join("journal")).unwrap();
    journal.set_len(offset).unwrap();
    if let Attached::NeverStarted = attach(&site.folder, offset).await.unwrap() {
        fs::write(site.root.join("log when never started"), site.text("log")).unwrap();
        site.start(site.spec(ECHO), LIMIT).await.unwrap();
    }
    let mut client = site.attach(offset).await;
    send(&client.writer, &messages, client.hello.written as usize, WORKER_MESSAGES);
    let total: usize = messages.iter().map(|message| message.len() + 1).sum();
    loop {
        if client.offset == total as u64 {
            client.writer.kill();
        }
        match client.next().await {
            Output::Lines { lines, offset } => {
                lines.into_iter().for_each(|line| journal.write_all((text(line) + "\n").as_bytes()).unwrap());
                client.writer.confirm(offset);
            }
            Output::Written(_) => {}
            Output::Exit(_) => return,
        }
    }
}

#[tokio::test]
async fn workers_are_killed_at_random_instants() {
    let mut kills = 0;
    for seed in 0.. {
        let (rig, mut rng) = (Rig::new(), Rng::with_seed(seed));
        fs::write(rig.root.join("seed"), seed.to_string()).unwrap();
        // Lives grow longer, so that the kills sweep over every step however slow the computer is.
        for longest in (1..).map(|life| 1000 + life * life * 50) {
            let mut worker = role("tests::chaos::worker_role", &rig.root).stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_micros(rng.u64(..longest)));
            worker.kill().unwrap();
            match worker.wait().unwrap().code() {
                None => kills += 1,
                Some(0) => break,
                Some(_) => panic!("the worker failed with seed {seed}"),
            }
        }
        let journal: Vec<String> = rig.text("journal").lines().map(str::to_owned).collect();
        assert_passed_once(&rig, &journal, &messages(seed, WORKER_MESSAGES), seed);
        assert_eq!(rig.text("log when never started"), "", "seed {seed}");
        if kills >= 300 {
            break;
        }
    }
}
