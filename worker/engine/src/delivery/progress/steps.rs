//! Drawing a turn's steps, one after another or with each stretch of work folded into a group.

use std::ops::Range;

use agentbot_model::text::{self, turn as say};
use agentbot_model::{
    Block, Layout, Outcome, Role, Secrets, Step, Tool, ToolKind, ToolStatus, Transcript, abridge, headline,
};

/// In characters. A phone shows about half of it on a line.
const LABEL: usize = 70;
const MOST_DIFFS: usize = 3;

/// How many bytes of a text, a command or an output are shown.
#[derive(Clone, Copy)]
pub enum Detail {
    Brief = 1200,
    Full = 5000,
}

pub struct Steps<'a> {
    shown: Vec<Shown<'a>>,
    style: &'a super::Style,
    detail: usize,
    secrets: &'a Secrets,
}

struct Shown<'a> {
    /// Its index in the transcript, which never changes. Panels' ids come from it.
    at: usize,
    step: &'a Step,
    /// The index at which its stretch of reasoning and tool calls begins.
    group: Option<usize>,
}

impl<'a> Steps<'a> {
    pub fn of(
        transcript: &'a Transcript,
        with_prompt: bool,
        style: &'a super::Style,
        detail: Detail,
        secrets: &'a Secrets,
    ) -> Self {
        let completed = transcript.outcome == Some(Outcome::Completed);
        let answer = if completed { transcript.answer_steps() } else { Vec::new() };
        let (mut shown, mut group) = (Vec::new(), None);
        for (at, step) in transcript.steps.iter().enumerate() {
            let is_work = matches!(step, Step::Reasoning(_))
                || matches!(step, Step::Tool(tool) if tool.kind != ToolKind::Compact);
            group = is_work.then(|| group.unwrap_or(at));
            let shows = match step {
                Step::Prompt(_) => at > 0 || with_prompt,
                Step::Message { role: Some(Role::Answer), .. } => transcript.outcome.is_some() && !completed,
                Step::Message { text, .. } | Step::Reasoning(text) => !text.trim().is_empty() && !answer.contains(&at),
                Step::Tool(_) | Step::Notice(_) => true,
            };
            shown.extend(shows.then_some(Shown { at, step, group }));
        }
        Self { shown, style, detail: detail as usize, secrets }
    }

    pub fn len(&self) -> usize {
        self.shown.len()
    }

    /// The transcript's index of the step in this place.
    pub fn at(&self, place: usize) -> Option<usize> {
        self.shown.get(place).map(|shown| shown.at)
    }

    pub fn place_of(&self, at: usize) -> usize {
        self.shown.partition_point(|shown| shown.at < at)
    }

    pub fn draw(&self, places: Range<usize>) -> Vec<Block> {
        let together = |one: &Shown, next: &Shown| {
            self.style.layout == Layout::Grouped && one.group.is_some() && one.group == next.group
        };
        let runs = self.shown.get(places).unwrap_or_default().chunk_by(together);
        let drawn = runs.filter_map(|run| match (self.style.layout, run.first()?) {
            (Layout::Grouped, Shown { group: Some(start), .. }) => Some(self.group(*start, run)),
            (_, shown) => Some(self.step(shown)),
        });
        drawn.collect()
    }

    /// Its title shows the latest reasoning and what is running. A failure is marked only on its own call.
    fn group(&self, start: usize, run: &[Shown]) -> Block {
        let thought =
            run.iter().rev().find_map(|shown| if let Step::Reasoning(text) = shown.step { Some(text) } else { None });
        let calls: Vec<_> = run
            .iter()
            .filter_map(|shown| if let Step::Tool(tool) = shown.step { Some((shown.at, tool)) } else { None })
            .collect();
        let running = calls.iter().rev().find(|(_, tool)| tool.status == ToolStatus::Running);
        let call = match (running, calls.last()) {
            (Some((_, tool)), _) => Some(self.title(tool)),
            (None, Some((_, tool))) if thought.is_none() => Some(format!("🔧 {}", self.label(tool))),
            (None, _) => None,
        };
        let count = (calls.len() > usize::from(call.is_some())).then(|| say::tool_calls(calls.len()));
        let title: Vec<_> = thought.map(|text| self.thought_title(text)).into_iter().chain(call).chain(count).collect();

        let mut blocks: Vec<_> = thought.map(|text| Block::Markdown(self.cut(text))).into_iter().collect();
        match calls[..] {
            // One call needs no second tap.
            [(_, tool)] => blocks.extend([vec![Block::Note(self.title(tool))], self.details(tool)].concat()),
            _ => blocks.extend(calls.iter().map(|(at, tool)| self.tool(*at, tool))),
        }
        Block::Panel { id: panel_id(start, true), title: title.join(" · "), blocks }
    }

    fn step(&self, shown: &Shown) -> Block {
        match shown.step {
            Step::Prompt(text) => Block::Text(format!("💬 {}", self.cut(text))),
            Step::Notice(text) => Block::Note(self.cut(text)),
            Step::Message { text, .. } => Block::Markdown(self.cut(text)),
            Step::Reasoning(text) => {
                let (title, blocks) = (self.thought_title(text), vec![Block::Markdown(self.cut(text))]);
                Block::Panel { id: panel_id(shown.at, false), title, blocks }
            }
            Step::Tool(tool) => self.tool(shown.at, tool),
        }
    }

    fn tool(&self, at: usize, tool: &Tool) -> Block {
        let (title, blocks) = (self.title(tool), self.details(tool));
        if blocks.is_empty() { Block::Text(title) } else { Block::Panel { id: panel_id(at, false), title, blocks } }
    }

    fn details(&self, tool: &Tool) -> Vec<Block> {
        let call = match (&tool.command, &tool.input) {
            // The title says all of a short command.
            (Some(command), _) => (self.label(tool) != *command).then(|| Block::code("bash", self.cut(command))),
            (None, Some(input)) if tool.changes.is_empty() => Some(Block::code("json", self.cut(input))),
            (None, _) => None,
        };
        let diffs = tool.changes.iter().take(MOST_DIFFS).map(|change| Block::code("diff", self.cut(&change.diff)));
        let more = tool.changes.len().checked_sub(MOST_DIFFS).filter(|more| *more > 0).map(text::command::more);
        // Trimming first could bring the transcript's own cut into view, and with it part of a secret.
        let output = (!tool.output.trim_end().is_empty()).then(|| Block::code("", self.cut(&tool.output).trim_end()));
        let exit = tool.exit_code.filter(|code| *code != 0).map(say::exit_code);
        call.into_iter().chain(diffs).chain(more.map(Block::Note)).chain(output).chain(exit.map(Block::Note)).collect()
    }

    fn title(&self, tool: &Tool) -> String {
        let sign = match tool.status {
            ToolStatus::Running => '⏳',
            ToolStatus::Done => '✅',
            ToolStatus::Failed => '❌',
            ToolStatus::Cancelled => '🚫',
        };
        let title = format!("{sign} {}", self.label(tool));
        if tool.kind != ToolKind::Compact {
            return title;
        }
        let tokens = match tool.compacted {
            (Some(before), Some(after)) => {
                Some(say::tokens(format!("{} → {}", text::count(before), text::count(after))))
            }
            (one, other) => one.or(other).map(|tokens| say::tokens(text::count(tokens))),
        };
        let facts = [tokens, tool.took.map(text::duration), Some(say::turn_number(self.style.number))];
        facts.into_iter().flatten().fold(title, |title, fact| format!("{title} · {fact}"))
    }

    fn label(&self, tool: &Tool) -> String {
        label(self.secrets, &tool.label(usize::MAX))
    }

    fn thought_title(&self, text: &str) -> String {
        let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        format!("💭 {}", label(self.secrets, first.trim_matches(['*', '#', ' '])))
    }

    fn cut(&self, text: &str) -> String {
        cut(self.secrets, text, self.detail)
    }
}

/// From 1, as the changed files have 0.
fn panel_id(at: usize, group: bool) -> u32 {
    u32::try_from(2 * at + 1 + usize::from(group)).unwrap_or(u32::MAX)
}

pub fn label(secrets: &Secrets, text: &str) -> String {
    headline(&masked(secrets, text), LABEL)
}

pub fn cut(secrets: &Secrets, text: &str, most: usize) -> String {
    abridge(&masked(secrets, text), most)
}

/// Secrets go before any cut, which could leave part of one unrecognisable.
fn masked(secrets: &Secrets, text: &str) -> String {
    let mut text = text.to_owned();
    secrets.mask_unfinished(&mut text);
    text
}
