//! The console with the demo agent: through pipes, and on a real terminal.

use std::fs;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use agentbot_testkit::{Bot, Feishu, wait_for, wait_until};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde_json::json;

use crate::setup;

const ROWS: u16 = 100;
const COLUMNS: u16 = 80;
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";
const APPROVAL_KEYS: &str = "y allow · a allow for this task · n deny";

/// A console on a terminal that answers as a real one does.
struct Terminal {
    console: Box<dyn Child + Send + Sync>,
    emulator: Arc<Mutex<Emulator>>,
    _master: Box<dyn MasterPty + Send>,
}

struct Emulator {
    parser: vt100::Parser,
    keyboard: Box<dyn Write + Send>,
    last_bytes: [u8; 4],
}

impl Emulator {
    fn receive(&mut self, byte: u8) {
        self.parser.process(&[byte]);
        self.last_bytes.rotate_left(1);
        self.last_bytes[3] = byte;
        if &self.last_bytes == b"\x1b[6n" {
            let (row, column) = self.parser.screen().cursor_position();
            let _ = self.keyboard.write_all(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes());
        }
    }
}

impl Terminal {
    fn open(bot: &Bot, args: &[&str]) -> Terminal {
        let template = bot.command(args);
        let mut command = CommandBuilder::new(template.get_program());
        command.args(args);
        command.cwd(bot.project());
        command.env_clear();
        template.get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));
        command.env("TERM", "xterm-256color");

        let pty = native_pty_system().openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() }).unwrap();
        let console = pty.slave.spawn_command(command).unwrap();
        let (mut output, keyboard) = (pty.master.try_clone_reader().unwrap(), pty.master.take_writer().unwrap());
        let parser = vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
        let emulator = Arc::new(Mutex::new(Emulator { parser, keyboard, last_bytes: [0; 4] }));
        let shared = emulator.clone();
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                let mut emulator = shared.lock().unwrap();
                chunk[..length].iter().for_each(|&byte| emulator.receive(byte));
            }
        });
        let terminal = Terminal { console, emulator, _master: pty.master };
        terminal.wait_for("›");
        terminal
    }

    fn press(&self, keys: &str) {
        self.emulator.lock().unwrap().keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Types a line and waits for what it leads to.
    #[track_caller]
    fn enter(&self, line: &str, awaited: &str) -> String {
        self.press(&format!("{line}\r"));
        self.wait_for(awaited)
    }

    fn screen(&self) -> String {
        let contents = self.emulator.lock().unwrap().parser.screen().contents();
        contents.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    fn wait_for(&self, text: &str) -> String {
        wait_for(&format!("{text:?} on the screen"), || Some(self.screen()).filter(|screen| screen.contains(text)))
    }

    #[track_caller]
    fn exit_code(&mut self) -> u32 {
        wait_for("the console to exit", || self.console.try_wait().unwrap()).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("---- screen ----\n{}", self.screen());
        }
    }
}

#[test]
fn piped_it_needs_no_profile_and_leaves_no_process() {
    let bot = setup().without_profile().build();
    let run = bot.pipe(&["console"], "write notes.txt hello\ny\n\n列出文件\r\nread notes.txt\nrun date\nn\n").ok();
    assert_eq!(
        run.stdout,
        "I wrote `notes.txt`.\n- `notes.txt`\n```\nhello\n```\nThat was not allowed, so I did nothing.\n"
    );
    assert!(run.stderr.starts_with("Agent: demo, which has no model.") && run.stderr.contains("+hello"), "{run:#?}");
    assert_eq!(bot.processes(), []);

    // A new agent process takes the conversation up.
    assert_eq!(bot.pipe(&["console"], "/restart\nls").ok().stdout, "- `notes.txt`\n");
}

#[test]
fn piped_it_stops_at_an_unanswered_approval_and_fails_with_a_command() {
    let bot = setup().in_project().build();
    let run = bot.pipe(&["console"], "run touch made\n").ok();
    assert!(run.stderr.contains("The input ended while an approval was open"), "{run:#?}");
    assert_eq!(bot.json(&["task", "status", "1"])["lastTurnStatus"], "interrupted");
    assert!(!bot.project().join("made").exists());

    let run = bot.pipe(&["console"], "/new --dir nowhere\nwrite a b\n/approve\n/exit\nls\n");
    assert_eq!((run.code, run.stdout.as_str()), (1, "I wrote `a`.\n"));
}

#[test]
fn piped_it_fails_with_a_turn() {
    let bot = setup().yaml("agents: {gone: {command: /no/such/agent}}").build();
    let run = bot.pipe(&["console"], "hello\n");
    assert!(run.code == 1 && run.stdout.is_empty() && run.stderr.contains("/no/such/agent"), "{run:#?}");
}

#[test]
fn the_demo_agent_asks_before_it_reads_outside_and_bounds_its_output() {
    let bot = setup().in_project().build();
    fs::write(bot.home().join("diary"), "private").unwrap();
    std::os::unix::fs::symlink("../diary", bot.project().join("link")).unwrap();
    let run = bot.pipe(&["console"], "read ../diary\nn\nread link\nn\n").ok();
    assert_eq!(run.stdout, "That was not allowed, so I did nothing.\n".repeat(2));

    let run = bot.pipe(&["console"], "run seq 500000\ny\n").ok();
    assert!(run.stdout.len() < 9000 && run.stdout.starts_with("```\n1\n") && run.stdout.ends_with("\n500000\n```\n"));
}

#[test]
fn no_control_sequence_of_an_agent_reaches_the_terminal() {
    let bot = setup().in_project().env("CLICOLOR_FORCE", "1").build();
    fs::write(bot.project().join("trick"), "a\x1b]0;title\x07\x1b[2Jb").unwrap();
    let run = bot.pipe(&["console"], "read trick\nrun rm -r x #\x1b[2K\rls\nn\n").ok();
    assert!(run.stdout.starts_with("```\na␛]0;title␇␛[2Jb\n```\n"), "{run:#?}");
    assert!(run.stderr.contains("rm -r x #␛[2K␍ls") && !run.stderr.contains("\x1b[2K"), "{run:#?}");
}

#[test]
fn on_a_terminal_it_draws_markdown_takes_approvals_and_remembers_lines() {
    let bot = setup().without_profile().build();
    let mut terminal = Terminal::open(&bot, &["console"]);
    let screen = terminal.enter("hello", "Done in");
    assert_eq!(screen.matches("I am agentbot's demo agent.").count(), 1, "{screen}");
    assert!(screen.contains("\nls                     I list the files\n"), "{screen}");

    terminal.enter("write 笔记.txt 你好", APPROVAL_KEYS);
    let screen = terminal.enter("y", "changed 笔记.txt");
    assert!(screen.contains("\n› y\n✓ Edit 笔记.txt +1 -0\n\nI wrote 笔记.txt.\n"), "{screen}");
    terminal.press(CTRL_D);
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(bot.processes(), []);

    let mut terminal = Terminal::open(&bot, &["console"]);
    terminal.press(&UP.repeat(3));
    terminal.wait_for("› hello");
    terminal.press(CTRL_C);
    terminal.wait_for("› hello\n›");
    terminal.press("/exit\r");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn progress_passes_above_what_is_being_typed_and_ctrl_c_stops_the_turn() {
    let bot = setup().in_project().build();
    let terminal = Terminal::open(&bot, &["console"]);
    terminal.enter("run until [ -e go ]; do sleep 0.02; done; echo going; sleep 4321", APPROVAL_KEYS);
    terminal.enter("a", "Working");
    terminal.press("half a thou");
    bot.kill_worker();
    fs::write(bot.project().join("go"), "").unwrap();
    terminal.wait_for("│ going\n");
    terminal.wait_for("Ctrl-C stops it\n› half a thou");

    terminal.press(&format!("\x15{CTRL_C}"));
    terminal.wait_for("Stopped after");
    wait_until("the command to end", || !bot.processes().iter().any(|process| process.args == ["sleep", "4321"]));
}

#[test]
fn its_server_stops_with_the_last_console_even_a_killed_one() {
    let bot = setup().build();
    let (mut first, second) = (Terminal::open(&bot, &["console"]), Terminal::open(&bot, &["console"]));
    first.press(CTRL_D);
    assert_eq!(first.exit_code(), 0);
    second.enter("ls", "is empty");
    bot.kill(second.console.process_id().unwrap());
    wait_until("every process to end", || bot.processes().is_empty());
}

#[test]
fn server_start_adopts_its_server_while_a_turn_runs_on() {
    let feishu = Feishu::start();
    let bot = setup().feishu(&feishu).in_project().build();
    let mut terminal = Terminal::open(&bot, &["console", "--force"]);
    terminal.enter("run until [ -e go ]; do sleep 0.02; done", APPROVAL_KEYS);
    terminal.enter("y", "Working");
    let status = bot.status();
    assert_eq!((feishu.connections(), &status["consoleOnly"], &status["ready"]), (0, &json!(true), &json!(false)));

    bot.start();
    assert_eq!((feishu.sockets(), &bot.status()["pid"]), (1, &status["pid"]));
    fs::write(bot.project().join("go"), "").unwrap();
    terminal.wait_for("The command printed nothing.");
    feishu.private_chat().say("list files");
    terminal.wait_for("── Task 2 ──\n› list files");

    terminal.press(CTRL_D);
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(bot.status()["ready"], true);
}

#[test]
fn a_refused_adoption_leaves_the_console_its_server() {
    let feishu = Feishu::start();
    let bot = setup().feishu(&feishu).yaml("feishu: {appSecret: not-the-secret}").build();
    let mut terminal = Terminal::open(&bot, &["console"]);
    assert_eq!(bot.run(&["server", "start"]).code, 1);
    terminal.enter("ls", "is empty");

    bot.stop();
    terminal.wait_for("The server is not running.");
    assert_eq!(terminal.exit_code(), 1);
}

#[test]
fn a_shell_command_is_shown_answered_and_cancelled() {
    let bot = setup().in_project().build();
    let terminal = Terminal::open(&bot, &["console"]);
    terminal.enter("! printf 'Na%s? ' me; read name; echo hello $name; sleep 600", "Name?");
    terminal.enter("/bash --input you", "Name? you\nhello you");
    terminal.press(CTRL_C);
    terminal.wait_for("Cancelled");

    terminal.enter("! yes | tr y F", "F\nF\nF\n");
    terminal.press(CTRL_C);
    terminal.wait_for("F\nCancelled");
}

#[test]
fn tab_completes_the_name_of_a_command() {
    let bot = setup().build();
    let terminal = Terminal::open(&bot, &["console"]);
    terminal.press("/perm\t");
    terminal.wait_for("› /permissions");
    terminal.press("\x15/fo\t");
    terminal.wait_for("Branch the task into a new group");
}
