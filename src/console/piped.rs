//! The console for scripts: each line waits for the work that the last one began.

use std::process::ExitCode;

use agentbot_model::Failure;
use agentbot_model::control::{Activity, Data, Reply, ShellCursor, ShellEnding, Shown};
use agentbot_model::text::console as text;
use tokio::io::{AsyncBufReadExt, BufReader, Split, Stdin};

use super::session::{Change, Session, is_exit};
use crate::render::{Feed, Typing};
use crate::{output, shell};

struct Piped<'a> {
    session: &'a mut Session,
    feed: Feed,
    input: Split<BufReader<Stdin>>,
}

pub async fn run(session: &mut Session) -> Result<ExitCode, Failure> {
    let input = BufReader::new(tokio::io::stdin()).split(b'\n');
    let mut console = Piped { session, feed: Feed::streaming(Typing::Console), input };
    let mut has_failed_command = false;
    console.settle().await?;
    while let Some(line) = console.read().await?.filter(|line| !is_exit(line)) {
        match console.session.say(&line, &mut console.feed).await {
            Ok(Reply { shown: Shown::View(view), .. }) => {
                output::result(output::result_page().view(&view, &Typing::Console))
            }
            Ok(Reply { data: Data::Shell(id), .. }) => {
                let ending =
                    shell::follow(&console.session.client, ShellCursor::start(id), std::future::pending, shell::print)
                        .await?;
                if ending != ShellEnding::Code(0) {
                    has_failed_command = true;
                    output::note(&shell::describe(&ending));
                }
            }
            Ok(_) => {}
            Err(failure) => {
                has_failed_command = true;
                output::progress(output::progress_page().failure(&failure));
            }
        }
        console.settle().await?;
    }
    let unanswered = match console.session.activity {
        Activity::Approval(_) => Some(text::input_ended_at_approval()),
        Activity::Question(_) => Some(text::input_ended_at_question()),
        Activity::Idle | Activity::Working | Activity::Waiting => None,
    };
    if let Some(warning) = unanswered {
        output::warn(&warning);
        console.session.stop().await?;
        console.settle().await?;
    }
    Ok(if has_failed_command || console.session.has_failed_turn { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Piped<'_> {
    /// The next line that is not blank.
    async fn read(&mut self) -> Result<Option<String>, Failure> {
        loop {
            tokio::select! {
                line = self.input.next_segment() => {
                    let line = line.map_err(|error| Failure::system(text::cannot_read_input(error)))?;
                    let line = line.map(|line| String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned());
                    if line.as_ref().is_none_or(|line| !line.trim().is_empty()) {
                        return Ok(line);
                    }
                }
                change = self.session.next() => self.show(change?),
            }
        }
    }

    /// Shows progress until the conversation is idle or needs a person.
    async fn settle(&mut self) -> Result<(), Failure> {
        self.session.refresh_activity();
        self.show_until(|change, activity| matches!(change, Change::Activity) && activity != Activity::Working).await?;
        if self.session.refresh_everything() {
            self.show_until(|change, _| matches!(change, Change::Everything)).await?;
        }
        Ok(())
    }

    async fn show_until(&mut self, is_last: impl Fn(&Change, Activity) -> bool) -> Result<(), Failure> {
        loop {
            let change = self.session.next().await?;
            if is_last(&change, self.session.activity) {
                return Ok(());
            }
            self.show(change);
        }
    }

    fn show(&mut self, change: Change) {
        let Change::Show(entry) = change else { return };
        let (page, ended) = self.session.draw(*entry, &mut self.feed, output::progress_page);
        output::progress(&page);
        if let Some(ended) = ended {
            if !ended.answer.is_empty() {
                output::verbatim(&ended.answer);
            }
            output::progress(output::progress_page().ending(&ended));
        }
    }
}
