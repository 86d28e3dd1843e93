//! The line editor, on a thread of its own, which owns the terminal while it runs.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use agentbot_model::Failure;
use agentbot_model::text::console as text;
use anstream::{AutoStream, ColorChoice};
use reedline::{
    Color, ExternalOutput, FileBackedHistory, HISTORY_SIZE, Highlighter, Prompt, PromptEditMode, PromptHistorySearch,
    Reedline, RepaintSignal, Signal, StyledText,
};
use tokio::sync::mpsc;

use super::completion;
use super::session::is_exit;
use crate::render::Page;
use crate::supervisor::os;

/// The longest that progress waits to be drawn.
const POLL: Duration = Duration::from_millis(30);

pub enum Input {
    Line(String),
    /// Ctrl-C on an empty line.
    Interrupt,
    Leave,
}

pub struct Editor {
    screen: Screen,
    colours: bool,
    repaint: RepaintSignal,
    closing: Arc<AtomicBool>,
    inputs: mpsc::UnboundedReceiver<io::Result<Input>>,
    thread: JoinHandle<()>,
}

impl Editor {
    pub fn start(history_file: &Path) -> Self {
        let (screen, closing) = (Screen::default(), Arc::<AtomicBool>::default());
        let colours = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        let mut editor = completion::add_to(Reedline::create())
            .with_history(Box::new(history(history_file)))
            .with_history_exclusion_prefix(Some(" ".into()))
            .with_highlighter(Box::new(Unhighlighted))
            .with_ansi_colors(colours)
            .use_bracketed_paste(true)
            // A line that has been entered keeps no live display above it.
            .with_transient_prompt(Box::new(Screen::default()))
            .with_external_printer(screen.clone())
            .with_poll_interval(POLL)
            .with_break_signal(closing.clone());
        let repaint = editor.repaint_signal();
        let (sender, inputs) = mpsc::unbounded_channel();
        let prompt = screen.clone();
        let thread = std::thread::spawn(move || {
            let last = read(&mut editor, &prompt, |input| drop(sender.send(Ok(input))));
            let _ = sender.send(last.map(|()| Input::Leave));
        });
        Self { screen, colours, repaint, closing, inputs, thread }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Input, Failure> {
        let input = self.inputs.recv().await.unwrap_or(Ok(Input::Leave));
        input.map_err(|error| Failure::system(text::cannot_read_input(error)))
    }

    pub fn print(&self, page: &Page) {
        if !page.is_empty() {
            self.screen.lock().unprinted.push(self.paint(page));
        }
    }

    pub fn show_above_prompt(&self, page: &Page) {
        let live = self.paint(page);
        if std::mem::replace(&mut self.screen.lock().live, live.clone()) != live {
            self.repaint.request_repaint();
        }
    }

    /// Gives the terminal back.
    pub fn close(self) {
        self.closing.store(true, Ordering::Relaxed);
        let _ = self.thread.join();
    }

    fn paint(&self, page: &Page) -> String {
        let styled = page.to_string();
        if self.colours { styled } else { anstream::adapter::strip_str(&styled).to_string() }
    }
}

fn read(editor: &mut Reedline, prompt: &Screen, give: impl Fn(Input)) -> io::Result<()> {
    loop {
        match editor.read_line(prompt)? {
            Signal::Success(line) if is_exit(&line) => return Ok(()),
            Signal::Success(line) if !line.trim().is_empty() => {
                let _ = editor.sync_history();
                give(Input::Line(line));
            }
            Signal::CtrlC(line) if line.is_empty() => give(Input::Interrupt),
            Signal::CtrlD => return Ok(()),
            Signal::ExternalBreak(_) => return io::Write::write_all(&mut io::stdout(), b"\n"),
            _ => {}
        }
    }
}

/// Kept only in memory if the file cannot be used.
fn history(file: &Path) -> FileBackedHistory {
    let history = FileBackedHistory::with_file(HISTORY_SIZE, file.to_owned()).unwrap_or_default();
    let _ = os::make_private(file);
    history
}

/// What the two threads share.
#[derive(Clone, Default)]
struct Screen(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    unprinted: Vec<String>,
    live: String,
}

impl Screen {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ExternalOutput for Screen {
    fn drain(&mut self) -> io::Result<Vec<String>> {
        Ok(std::mem::take(&mut self.lock().unprinted))
    }
}

impl Prompt for Screen {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        self.lock().live.clone().into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "› ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        text::history_search(search.term).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Default
    }
}

struct Unhighlighted;

impl Highlighter for Unhighlighted {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        StyledText { buffer: vec![(Color::Default.bold(), line.to_owned())] }
    }
}
