//! The console in a terminal: progress scrolls by above a prompt that is always open.

use std::process::ExitCode;
use std::time::Duration;

use agentbot_model::Failure;
use agentbot_model::control::{Activity, Data, Entry, Reply, ShellCursor, Shown};
use agentbot_model::text::console as text;
use agentbot_profile::Profile;
use tokio::time::MissedTickBehavior;

use super::editor::{Editor, Input};
use super::session::{Change, Session};
use super::shells::Shells;
use crate::render::{Feed, Line, Page, Typing, style};
use crate::{VERSION, output};

const FRAME: Duration = Duration::from_millis(100);
/// A reply that takes longer is announced.
const SLOW: Duration = Duration::from_millis(500);

struct Interactive<'a> {
    session: &'a mut Session,
    feed: Feed,
    editor: Editor,
    shells: Shells,
}

pub async fn run(profile: &Profile, agent_line: &str, session: &mut Session) -> Result<ExitCode, Failure> {
    let title = Line::new("agentbot", style::BOLD).and(&format!(" {VERSION}"), style::DIM);
    output::result(page().wrapped(&title).text(agent_line, style::PLAIN).text(&text::greeting(), style::DIM).blank());

    // The watch must have its place in the journal before anything can be typed.
    let first = session.next().await?;
    let editor = Editor::start(&profile.data().join("console-history"));
    let mut console = Interactive { shells: Shells::new(session.client.clone()), session, feed: Feed::live(), editor };
    console.show(first);
    let result = console.converse().await;
    console.editor.close();
    result.map(|()| ExitCode::SUCCESS)
}

impl Interactive<'_> {
    async fn converse(&mut self) -> Result<(), Failure> {
        let mut frames = tokio::time::interval(FRAME);
        frames.set_missed_tick_behavior(MissedTickBehavior::Skip);
        self.redraw();
        loop {
            tokio::select! {
                input = self.editor.next() => match input? {
                    Input::Line(line) => self.say(&line).await,
                    Input::Interrupt => self.interrupt().await,
                    Input::Leave => return Ok(()),
                },
                change = self.session.next() => self.show(change?),
                Some(output) = self.shells.next(page()) => {
                    self.editor.print(&output);
                    self.redraw();
                }
                _ = frames.tick(), if self.session.activity == Activity::Working => self.redraw(),
            }
        }
    }

    async fn say(&mut self, line: &str) {
        let slow = async {
            tokio::time::sleep(SLOW).await;
            self.editor.show_above_prompt(page().text(&text::waiting_for_reply(), style::DIM));
            std::future::pending().await
        };
        let reply = tokio::select! {
            reply = self.session.say(line, &mut self.feed) => reply,
            never = slow => never,
        };
        self.redraw();
        match reply {
            Ok(Reply { shown: Shown::View(view), .. }) => {
                self.editor.print(page().view(&view, &Typing::Console).blank())
            }
            Ok(Reply { data: Data::Shell(id), .. }) => {
                self.shells.follow(ShellCursor::start(id));
                self.redraw();
            }
            Ok(_) => {}
            Err(failure) => self.editor.print(page().failure(&failure).blank()),
        }
    }

    async fn interrupt(&mut self) {
        if let Some(cancelled) = self.shells.cancel().await {
            cancelled.unwrap_or_else(|failure| self.editor.print(page().failure(&failure)));
        } else if self.session.turns.is_empty() {
            self.editor.print(page().text(&text::how_to_leave(), style::DIM));
        } else if let Err(failure) = self.session.stop().await {
            self.editor.print(page().failure(&failure));
        }
    }

    fn show(&mut self, change: Change) {
        match change {
            Change::Show(entry) => self.print(*entry),
            Change::Activity | Change::Everything => self.redraw(),
        }
    }

    fn print(&mut self, entry: Entry) {
        let (mut page, ended) = self.session.draw(entry, &mut self.feed, page);
        if let Some(ended) = ended {
            if !ended.answer.is_empty() {
                page.blank().markdown(&ended.answer).blank();
            }
            page.ending(&ended).blank();
        }
        self.editor.print(&page);
    }

    fn redraw(&mut self) {
        let mut page = page();
        self.shells.draw(&mut page);
        match self.session.activity {
            Activity::Working => page.live(self.session.turns.last().and_then(|&turn| self.feed.running(turn))),
            Activity::Approval(_) => page.text(&text::approval_keys(), style::WARNING),
            Activity::Question(_) => page.text(&text::question_waits(), style::WARNING),
            Activity::Idle | Activity::Waiting => &mut page,
        };
        self.editor.show_above_prompt(&page);
    }
}

fn page() -> Page {
    Page::new(output::terminal_width())
}
