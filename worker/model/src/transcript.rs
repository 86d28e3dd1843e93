//! A turn as it stands: the fold of its events.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::{
    Change, FileChange, Outcome, Pause, PlanStep, Role, ToolKind, ToolStatus, ToolUpdate, TurnEvent, abridge, headline,
    text,
};

/// A tool's output is held as its beginning and end once it passes twice this many bytes.
const OUTPUT_KEPT: usize = 8 * 1024;

#[derive(Clone, Debug, Default)]
pub struct Transcript {
    pub steps: Vec<Step>,
    pub plan: Vec<PlanStep>,
    /// Tokens in use, and the size of the window.
    pub context: Option<(u64, Option<u64>)>,
    pub pause: Option<Pause>,
    pub outcome: Option<Outcome>,
    places: HashMap<(Space, String), usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Space {
    Message,
    Reasoning,
    Tool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Prompt(String),
    Message { text: String, role: Option<Role> },
    Reasoning(String),
    Tool(Tool),
    Notice(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tool {
    pub kind: ToolKind,
    pub title: String,
    pub command: Option<String>,
    pub input: Option<String>,
    pub status: ToolStatus,
    pub output: String,
    pub exit_code: Option<i64>,
    pub changes: Vec<FileChange>,
    /// Of a compaction: the tokens in use before and after it.
    pub compacted: (Option<u64>, Option<u64>),
    /// When it began, and how long it ran once it has ended. Only [`Transcript::apply_at`] sets them.
    pub began: Option<Timestamp>,
    pub took: Option<SignedDuration>,
}

impl Transcript {
    /// [`Self::apply`] for an event whose time is known.
    pub fn apply_at(&mut self, event: TurnEvent, time: Timestamp) -> Option<usize> {
        let at = self.apply(event)?;
        if let Step::Tool(tool) = &mut self.steps[at] {
            let began = *tool.began.get_or_insert(time);
            if matches!(tool.status, ToolStatus::Done | ToolStatus::Failed) {
                tool.took.get_or_insert(time.duration_since(began));
            }
        }
        Some(at)
    }

    /// Returns the index of the step that the event added or changed.
    pub fn apply(&mut self, event: TurnEvent) -> Option<usize> {
        match event {
            TurnEvent::Prompt { text, .. } => return Some(self.push(Step::Prompt(text))),
            TurnEvent::Notice(text) => return Some(self.push(Step::Notice(text))),
            TurnEvent::Message { item, change, role: said } => {
                let at = self.place(Space::Message, item, Step::Message { text: String::new(), role: None });
                if let Step::Message { text, role } = &mut self.steps[at] {
                    change.apply(text);
                    *role = said.or(*role);
                }
                return Some(at);
            }
            TurnEvent::Reasoning { item, change } => {
                let at = self.place(Space::Reasoning, item, Step::Reasoning(String::new()));
                if let Step::Reasoning(text) = &mut self.steps[at] {
                    change.apply(text);
                }
                return Some(at);
            }
            TurnEvent::Tool(update) => {
                let at = self.place(Space::Tool, update.item.clone(), Step::Tool(Tool::default()));
                if let Step::Tool(tool) = &mut self.steps[at] {
                    if update.kind == Some(ToolKind::Compact) && tool.kind != ToolKind::Compact {
                        tool.compacted.0 = self.context.map(|(used, _)| used);
                    }
                    tool.merge(update);
                }
                return Some(at);
            }
            TurnEvent::Plan(plan) => self.plan = plan,
            TurnEvent::Context { used, size } => {
                self.context = Some((used, size));
                if let Some(Step::Tool(tool @ Tool { kind: ToolKind::Compact, .. })) = self.steps.last_mut() {
                    tool.compacted.1 = Some(used);
                }
            }
            TurnEvent::Paused(pause) => {
                if matches!(pause, Some(Pause::Retry | Pause::CutOff)) {
                    self.abandon_attempt();
                }
                self.pause = pause;
            }
            TurnEvent::Ended(outcome) => {
                self.cancel_running_tools();
                self.pause = None;
                self.outcome = Some(outcome);
            }
        }
        None
    }

    /// The indexes of the messages that make the final answer: those that the agent called its
    /// answer, or else those after the last tool call.
    pub fn answer_steps(&self) -> Vec<usize> {
        let with_role = |wanted: Option<Role>, from: usize| -> Vec<usize> {
            (from..self.steps.len())
                .filter(|&at| matches!(&self.steps[at], Step::Message { text, role } if *role == wanted && !text.trim().is_empty()))
                .collect()
        };
        let named = with_role(Some(Role::Answer), 0);
        if !named.is_empty() {
            return named;
        }
        let last_tool =
            self.steps.iter().rposition(|step| matches!(step, Step::Tool(tool) if tool.kind != ToolKind::Compact));
        with_role(None, last_tool.unwrap_or(0))
    }

    /// Empty if the agent ended without one.
    pub fn answer(&self) -> String {
        let texts = self.answer_steps().into_iter().filter_map(|at| match &self.steps[at] {
            Step::Message { text, .. } => Some(text.trim_end().trim_start_matches('\n')),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.steps.iter().filter_map(|step| match step {
            Step::Tool(tool) => Some(tool),
            _ => None,
        })
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn place(&mut self, space: Space, item: String, blank: Step) -> usize {
        *self.places.entry((space, item)).or_insert_with(|| {
            self.steps.push(blank);
            self.steps.len() - 1
        })
    }

    /// The words of a failed attempt are no part of the answer, and the next may reuse its item ids.
    fn abandon_attempt(&mut self) {
        self.cancel_running_tools();
        self.places.clear();
        for step in &mut self.steps {
            if let Step::Message { role, .. } = step {
                *role = Some(Role::Commentary);
            }
        }
    }

    fn cancel_running_tools(&mut self) {
        for step in &mut self.steps {
            if let Step::Tool(Tool { status: status @ ToolStatus::Running, .. }) = step {
                *status = ToolStatus::Cancelled;
            }
        }
    }
}

impl FromIterator<TurnEvent> for Transcript {
    fn from_iter<I: IntoIterator<Item = TurnEvent>>(events: I) -> Self {
        let mut transcript = Self::default();
        for event in events {
            transcript.apply(event);
        }
        transcript
    }
}

impl Tool {
    /// One line that says what the call does.
    pub fn label(&self, most: usize) -> String {
        let paths = || self.changes.iter().map(|change| change.path.as_str()).collect::<Vec<_>>().join(", ");
        let label = match &self.command {
            Some(command) => command.clone(),
            None if !self.changes.is_empty() => text::edit_label(paths()),
            None => self.title.clone(),
        };
        headline(&label, most)
    }

    fn merge(&mut self, update: ToolUpdate) {
        self.kind = update.kind.unwrap_or(self.kind);
        self.status = update.status.unwrap_or(self.status);
        self.exit_code = update.exit_code.or(self.exit_code);
        self.command = update.command.or(self.command.take());
        self.input = update.input.or(self.input.take());
        if let Some(title) = update.title {
            self.title = title;
        }
        if let Some(changes) = update.changes {
            self.changes = changes;
        }
        if let Some(change) = update.output {
            change.apply(&mut self.output);
            if self.output.len() > 2 * OUTPUT_KEPT {
                self.output = abridge(&self.output, OUTPUT_KEPT);
            }
        }
    }
}

impl Change {
    fn apply(self, text: &mut String) {
        match self {
            Self::Append(more) => text.push_str(&more),
            Self::Replace(whole) => *text = whole,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn says(item: &str, text: &str, role: Option<Role>) -> TurnEvent {
        TurnEvent::Message { item: item.into(), change: Change::Append(text.into()), role }
    }

    fn tool(item: &str) -> TurnEvent {
        TurnEvent::Tool(ToolUpdate { item: item.into(), ..ToolUpdate::default() })
    }

    #[test]
    fn the_answer_is_what_follows_the_last_tool_call() {
        let events = [says("a", "Checking.", None), tool("t"), says("b", "All ", None), says("b", "good.", None)];
        assert_eq!(Transcript::from_iter(events).answer(), "All good.");
    }

    #[test]
    fn a_named_answer_wins() {
        let events = [says("a", "Done.", Some(Role::Answer)), tool("t"), says("b", "Hm.", Some(Role::Commentary))];
        assert_eq!(Transcript::from_iter(events).answer(), "Done.");
    }

    #[test]
    fn a_failed_attempt_adds_nothing_to_the_answer() {
        let events = [says("a", "Half an ans", None), TurnEvent::Paused(Some(Pause::Retry)), says("a", "Whole.", None)];
        assert_eq!(Transcript::from_iter(events).answer(), "Whole.");
    }

    #[test]
    fn no_step_runs_in_an_ended_turn() {
        let transcript = Transcript::from_iter([tool("t"), TurnEvent::Ended(Outcome::Stopped)]);
        assert_eq!(transcript.tools().map(|tool| tool.status).collect::<Vec<_>>(), [ToolStatus::Cancelled]);
    }
}
