//! Turns journal entries into lines that are printed once and never change.

use std::collections::{BTreeMap, HashMap, HashSet};

use agentbot_model::control::{Content, Entry};
use agentbot_model::{InboxId, Outcome, Pause, Role, Step, ToolStatus, Transcript, TurnEvent, TurnId};
use jiff::{SignedDuration, Timestamp};

use super::{Page, Typing, style, view};

pub struct Feed {
    typing: Typing,
    /// Whether a command gets a line when it starts, for want of a live display.
    announces: bool,
    own_prompts: HashSet<InboxId>,
    turns: BTreeMap<TurnId, Turn>,
}

pub struct Ended {
    pub turn: TurnId,
    pub outcome: Outcome,
    pub answer: String,
    pub(super) took: SignedDuration,
    pub(super) changed_files: Vec<String>,
}

pub struct Turn {
    pub(super) transcript: Transcript,
    pub(super) began: Timestamp,
    /// The steps whose words are still to be printed, in order.
    unprinted: Vec<usize>,
    /// How many bytes of each step's words have been printed.
    printed: HashMap<usize, usize>,
    announced: HashSet<usize>,
    finished: HashSet<usize>,
}

impl Feed {
    /// For a reader who sees only these lines.
    pub fn streaming(typing: Typing) -> Self {
        Self { typing, announces: true, own_prompts: HashSet::new(), turns: BTreeMap::new() }
    }

    /// For the console, which also shows what is [`running`](Self::running).
    pub fn live() -> Self {
        Self { announces: false, ..Self::streaming(Typing::Console) }
    }

    /// The reader has just typed this prompt.
    pub fn omit_prompt(&mut self, prompt: InboxId) {
        self.own_prompts.insert(prompt);
    }

    pub fn running(&self, turn: TurnId) -> Option<&Turn> {
        self.turns.get(&turn)
    }

    /// Draws what the entry settles. The answer and the ending are left to the caller.
    pub fn take(&mut self, entry: Entry, page: &mut Page) -> Option<Ended> {
        let event = match entry.content {
            Content::Event(event) => event,
            Content::Message(message) => {
                if let Some(turn) = entry.turn.and_then(|turn| self.turns.get_mut(&turn)) {
                    turn.flush(page, Turn::is_no_answer);
                }
                page.barred(view::colour(message.tone), |page| page.view(&message, &self.typing));
                return None;
            }
        };
        let id = entry.turn?;
        let turn = self.turns.entry(id).or_insert_with(|| Turn::new(entry.at));
        match event {
            TurnEvent::Prompt { origin, .. } if self.own_prompts.remove(&origin) => {}
            TurnEvent::Ended(outcome) => return Some(self.turns.remove(&id)?.end(id, outcome, entry.at, page)),
            event => turn.take(event, self.announces, page),
        }
        None
    }
}

impl Turn {
    fn new(began: Timestamp) -> Self {
        Self {
            transcript: Transcript::default(),
            began,
            unprinted: Vec::new(),
            printed: HashMap::new(),
            announced: HashSet::new(),
            finished: HashSet::new(),
        }
    }

    fn take(&mut self, event: TurnEvent, announces: bool, page: &mut Page) {
        match &event {
            TurnEvent::Plan(plan) if *plan != self.transcript.plan => {
                self.flush(page, Self::is_no_answer);
                page.plan(plan);
            }
            _ => {}
        }
        let abandons = matches!(event, TurnEvent::Paused(Some(Pause::Retry | Pause::CutOff)));
        let steps = self.transcript.steps.len();
        let changed = self.transcript.apply(event);
        if abandons || self.transcript.steps.len() > steps {
            self.flush(page, Self::is_no_answer);
        }
        let Some(at) = changed else { return };
        match &self.transcript.steps[at] {
            Step::Prompt(text) => _ = page.prompt(text),
            Step::Notice(text) => _ = page.labelled("!", style::WARNING, text),
            Step::Tool(tool) if tool.status != ToolStatus::Running => self.finish(at, page),
            Step::Tool(tool) if announces && tool.command.is_some() && self.announced.insert(at) => _ = page.tool(tool),
            Step::Message { .. } | Step::Reasoning(_) if !self.unprinted.contains(&at) => self.unprinted.push(at),
            _ => {}
        }
    }

    fn end(mut self, turn: TurnId, outcome: Outcome, at: Timestamp, page: &mut Page) -> Ended {
        self.transcript.apply(TurnEvent::Ended(outcome.clone()));
        (0..self.transcript.steps.len()).for_each(|step| self.finish(step, page));
        // What a turn said before it was stopped or failed is no answer.
        let completed = outcome == Outcome::Completed;
        let answer_steps = if completed { self.transcript.answer_steps() } else { Vec::new() };
        self.flush(page, |_, step| !answer_steps.contains(&step));
        let answer = if completed { self.transcript.answer() } else { String::new() };

        let mut changed_files = Vec::new();
        for change in
            self.transcript.tools().filter(|tool| tool.status == ToolStatus::Done).flat_map(|tool| &tool.changes)
        {
            if !changed_files.contains(&change.path) {
                changed_files.push(change.path.clone());
            }
        }
        Ended { turn, outcome, answer, took: at.duration_since(self.began), changed_files }
    }

    fn finish(&mut self, at: usize, page: &mut Page) {
        if let Step::Tool(tool) = &self.transcript.steps[at]
            && self.finished.insert(at)
        {
            page.tool(tool);
        }
    }

    /// A message that the agent has not labelled may be the answer until a tool call follows it.
    fn is_no_answer(&self, at: usize) -> bool {
        match &self.transcript.steps[at..] {
            [Step::Message { role: None, .. }, later @ ..] => later.iter().any(|step| matches!(step, Step::Tool(_))),
            [Step::Message { role: Some(Role::Answer), .. }, ..] => false,
            _ => true,
        }
    }

    fn flush(&mut self, page: &mut Page, is_due: impl Fn(&Self, usize) -> bool) {
        let (due, kept): (Vec<_>, _) = self.unprinted.iter().partition(|&&at| is_due(self, at));
        self.unprinted = kept;
        for at in due {
            let step = &self.transcript.steps[at];
            let (Step::Message { text, .. } | Step::Reasoning(text)) = step else { continue };
            match text.get(self.printed.insert(at, text.len()).unwrap_or(0)..).unwrap_or_default().trim() {
                "" => continue,
                rest if matches!(step, Step::Reasoning(_)) => page.reasoning(rest),
                rest => page.commentary(rest),
            };
        }
    }

    /// The words that are still coming in.
    pub(super) fn draft(&self) -> Option<&str> {
        match self.transcript.steps.get(*self.unprinted.last()?)? {
            Step::Message { text, .. } | Step::Reasoning(text) => Some(text),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use agentbot_model::{Change, Position, ToolUpdate};

    use super::*;

    fn says(item: &str, text: &str) -> TurnEvent {
        TurnEvent::Message { item: item.into(), change: Change::Append(text.into()), role: None }
    }

    fn runs(status: ToolStatus, output: &str) -> TurnEvent {
        let (command, output) = (Some("make".into()), Some(Change::Append(output.into())));
        TurnEvent::Tool(ToolUpdate { item: "t".into(), command, status: Some(status), output, ..ToolUpdate::default() })
    }

    fn play(events: Vec<TurnEvent>) -> (String, Option<String>) {
        let (mut feed, mut page) = (Feed::live(), Page::new(80));
        let entry = |event| Entry {
            position: Position(1),
            at: Timestamp::UNIX_EPOCH,
            task: None,
            turn: Some(TurnId(1)),
            content: Content::Event(event),
        };
        let ended = events.into_iter().fold(None, |_, event| feed.take(entry(event), &mut page));
        (page.plain(), ended.map(|ended| ended.answer))
    }

    #[test]
    fn the_answer_is_no_part_of_the_progress() {
        let events = vec![
            TurnEvent::Reasoning { item: "r".into(), change: Change::Append("Hm.".into()) },
            says("a", "Check"),
            says("a", "ing."),
            runs(ToolStatus::Running, "\x1b[31mcc\x1b[0m\n10%\r"),
            runs(ToolStatus::Done, "100%\r\n"),
            says("b", "Built."),
            TurnEvent::Ended(Outcome::Completed),
        ];
        assert_eq!(play(events), ("  Hm.\n• Checking.\n✓ $ make\n  │ cc\n  │ 100%\n".into(), Some("Built.".into())));
    }

    #[test]
    fn a_stopped_turn_has_no_answer_and_no_running_step() {
        let events = vec![runs(ToolStatus::Running, ""), says("a", "Half"), TurnEvent::Ended(Outcome::Stopped)];
        assert_eq!(play(events), ("– $ make (cancelled)\n• Half\n".into(), Some(String::new())));
    }
}
