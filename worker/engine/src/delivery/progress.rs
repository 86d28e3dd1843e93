//! What a progress card shows.

use std::collections::BTreeMap;

use agentbot_model::text::{self, turn as say};
use agentbot_model::{
    Block, Button, Command, Outcome, Pause, PlanStatus, Role, Step, Tone, Tool, ToolStatus, Transcript, View, abridge,
    headline,
};
use agentbot_store::{Task, Turn};
use jiff::SignedDuration;

use crate::worker::Setting;

/// The most steps shown, and the fewer that are tried until the card fits.
const WINDOWS: [usize; 6] = [30, 20, 12, 6, 3, 1];
const MOST_LINES: usize = 15;
const LABEL: usize = 70;
const PROSE: usize = 1500;
const DETAIL: usize = 700;

pub struct Progress<'a> {
    pub transcript: &'a Transcript,
    pub turn: &'a Turn,
    pub caption: &'a str,
    pub setting: &'a Setting,
}

/// Says which task a card belongs to.
pub fn caption(task: &Task) -> String {
    format!("#{} · {}", task.id, task.agent)
}

/// The latest steps of a turn, for a view other than its card.
pub fn activity(setting: &Setting, turn: &Turn, transcript: &Transcript) -> Vec<Block> {
    Progress { transcript, turn, caption: "", setting }.body(1, WINDOWS[2])
}

impl Progress<'_> {
    /// With as many of the latest steps as fit, or else with none.
    pub fn draw(&self, elapsed: SignedDuration, fits: &dyn Fn(&View) -> bool) -> View {
        // The card is a reply to its prompt, unless that came from elsewhere.
        let first = usize::from(self.turn.address.reply_to.is_some());
        let mut views = WINDOWS.into_iter().map(|most| self.frame(elapsed, self.body(first, most)));
        views.find(|view| fits(view)).unwrap_or_else(|| self.frame(elapsed, []))
    }

    /// `first` is 1 to leave out the prompt that began the turn.
    fn body(&self, first: usize, most: usize) -> Vec<Block> {
        let completed = self.transcript.outcome == Some(Outcome::Completed);
        let answer = if completed { self.transcript.answer_steps() } else { Vec::new() };
        let shows = |(at, step): &(usize, &Step)| match step {
            Step::Prompt(_) => *at >= first,
            step => self.shows(*at, step, &answer),
        };
        let steps: Vec<_> = self.transcript.steps.iter().enumerate().filter(shows).collect();
        let (earlier, latest) = steps.split_at(steps.len().saturating_sub(most));
        let earlier = (!earlier.is_empty()).then(|| Block::Note(say::earlier_steps(earlier.len())));
        let latest = latest.iter().map(|(at, step)| self.step(*at, step));
        earlier.into_iter().chain(latest).chain(self.plan()).chain(self.changed_files()).collect()
    }

    fn frame(&self, elapsed: SignedDuration, blocks: impl IntoIterator<Item = Block>) -> View {
        let (title, tone) = match (&self.transcript.outcome, self.transcript.pause) {
            (Some(Outcome::Completed), _) => (say::done(), Tone::Success),
            (Some(Outcome::Stopped), _) => (say::stopped(), Tone::Neutral),
            (Some(Outcome::Failed(_)), _) => (say::failed(), Tone::Danger),
            (None, Some(Pause::Approval)) => (say::awaiting_approval(), Tone::Warning),
            (None, Some(Pause::Question)) => (say::awaiting_answer(), Tone::Warning),
            (None, Some(Pause::Stopping)) => (say::stopping(), Tone::Warning),
            (None, Some(Pause::Retry)) => (say::retrying(), Tone::Warning),
            (None, Some(Pause::CutOff)) => (say::cut_off(), Tone::Warning),
            (None, None) => (say::working(), Tone::Active),
        };
        let mut footer = format!("{} · {}", self.caption, text::duration(elapsed));
        if let (Some(_), Some((used, Some(size @ 1..)))) = (&self.transcript.outcome, self.transcript.context) {
            footer = format!("{footer} · {}", say::context_used(used.saturating_mul(100) / size));
        }
        let button = match self.transcript.outcome {
            None => Some(Button::danger(say::stop(), Command::Stop { turn: Some(self.turn.id) })),
            Some(Outcome::Completed) if self.turn.mark.is_some() => {
                Some(Button::plain(say::reset(), Command::Reset { turn: self.turn.id.name() }.on(self.turn.task)))
            }
            Some(_) => None,
        };
        let buttons = button.map(|button| Block::Buttons(vec![button]));
        View::titled(title).tone(tone).extend(blocks).with(Block::Note(footer)).extend(buttons)
    }

    fn shows(&self, at: usize, step: &Step, answer: &[usize]) -> bool {
        match step {
            Step::Message { role: Some(Role::Answer), .. } => {
                self.transcript.outcome.as_ref().is_some_and(|outcome| *outcome != Outcome::Completed)
            }
            Step::Message { text, .. } | Step::Reasoning(text) => !text.trim().is_empty() && !answer.contains(&at),
            Step::Prompt(_) | Step::Tool(_) | Step::Notice(_) => true,
        }
    }

    fn step(&self, at: usize, step: &Step) -> Block {
        // Ids from 1, as the changed files have 0.
        let id = u32::try_from(at + 1).unwrap_or(u32::MAX);
        match step {
            Step::Prompt(text) => Block::Text(format!("💬 {}", self.cut(text, DETAIL))),
            Step::Notice(text) => Block::Note(self.cut(text, DETAIL)),
            Step::Message { text, .. } => Block::Markdown(self.cut(text, PROSE)),
            Step::Reasoning(text) => {
                let text = self.cut(text, PROSE);
                let title = format!(
                    "💭 {}",
                    headline(
                        text.lines()
                            .find(|line| !line.trim().is_empty())
                            .unwrap_or_default()
                            .trim_matches(['*', '#', ' ']),
                        LABEL
                    )
                );
                Block::Panel { id, title, blocks: vec![Block::Markdown(text)] }
            }
            Step::Tool(tool) => self.tool(id, tool),
        }
    }

    fn tool(&self, id: u32, tool: &Tool) -> Block {
        let title = format!("{} {}", sign(tool.status), headline(&self.setting.masked(&tool.label(usize::MAX)), LABEL));
        let call = match (&tool.command, &tool.input) {
            (Some(command), _) => Some(Block::code("bash", self.cut(command, DETAIL))),
            (None, Some(input)) if tool.changes.is_empty() => Some(Block::code("json", self.cut(input, DETAIL))),
            (None, _) => None,
        };
        let diffs = tool.changes.iter().take(3).map(|change| Block::code("diff", self.cut(&change.diff, DETAIL)));
        let output =
            (!tool.output.trim().is_empty()).then(|| Block::code("", self.cut(tool.output.trim_end(), DETAIL)));
        let exit = tool.exit_code.filter(|code| *code != 0).map(|code| Block::Note(say::exit_code(code)));
        let blocks: Vec<_> = call.into_iter().chain(diffs).chain(output).chain(exit).collect();
        if blocks.is_empty() { Block::Text(title) } else { Block::Panel { id, title, blocks } }
    }

    fn plan(&self) -> Option<Block> {
        let lines = self.transcript.plan.iter().map(|step| {
            let sign = match step.status {
                PlanStatus::Pending => '○',
                PlanStatus::Running => '▶',
                PlanStatus::Done => '✓',
            };
            format!("{sign} {}", headline(&self.setting.masked(&step.text), 2 * LABEL))
        });
        list(lines.collect()).map(|list| Block::Text(format!("{}\n{list}", say::plan())))
    }

    fn changed_files(&self) -> Option<Block> {
        let mut files: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        let done = self.transcript.tools().filter(|tool| tool.status == ToolStatus::Done);
        for change in done.flat_map(|tool| &tool.changes) {
            let count = |sign| change.diff.lines().filter(|line| line.starts_with(sign)).count();
            let (added, removed) = files.entry(&change.path).or_default();
            (*added, *removed) = (*added + count('+'), *removed + count('-'));
        }
        let lines =
            files.iter().map(|(path, (added, removed))| format!("{}  +{added} −{removed}", self.cut(path, DETAIL)));
        let blocks = vec![Block::Text(list(lines.collect())?)];
        Some(Block::Panel { id: 0, title: say::changed_files(files.len()), blocks })
    }

    /// Secrets go first, since a cut could leave part of one unrecognisable.
    fn cut(&self, text: &str, most: usize) -> String {
        let mut text = text.to_owned();
        self.setting.config.secrets.mask_unfinished(&mut text);
        abridge(&text, most)
    }
}

fn list(mut lines: Vec<String>) -> Option<String> {
    if lines.len() > MOST_LINES {
        let more = text::command::more(lines.len() - MOST_LINES);
        lines.splice(MOST_LINES.., [more]);
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn sign(status: ToolStatus) -> char {
    match status {
        ToolStatus::Running => '⏳',
        ToolStatus::Done => '✅',
        ToolStatus::Failed => '❌',
        ToolStatus::Cancelled => '🚫',
    }
}
