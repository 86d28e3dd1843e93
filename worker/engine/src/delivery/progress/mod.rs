//! What a progress card shows: the latest steps that fit, and pages of the earlier ones.

mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use agentbot_model::command::Anchor;
use agentbot_model::text::{self, turn as say};
use agentbot_model::{
    Block, Button, Command, Layout, Outcome, Pause, PlanStatus, Secrets, Tone, ToolStatus, Transcript, View,
};
use agentbot_store::Turn;
use jiff::SignedDuration;

use self::steps::{Detail, Steps, cut, label};

/// No card holds more steps, so no more are ever measured.
const MOST_STEPS: usize = 60;
const MOST_LINES: usize = 15;

pub type Fits<'a> = &'a dyn Fn(&View) -> bool;

pub struct Progress<'a> {
    pub transcript: &'a Transcript,
    pub turn: &'a Turn,
    pub style: &'a Style,
    pub secrets: &'a Secrets,
}

#[derive(Clone, Default)]
pub struct Style {
    /// Says which task the card belongs to.
    pub caption: String,
    /// Which of its task's turns this is.
    pub number: u64,
    pub layout: Layout,
    /// Only the status line.
    pub quiet: bool,
}

impl Progress<'_> {
    pub fn draw(&self, elapsed: SignedDuration, fits: Fits) -> View {
        let bare = || self.frame(elapsed, Vec::new(), None);
        if self.style.quiet {
            return bare();
        }
        let steps = self.steps(Detail::Brief);
        let summary: Vec<_> = self.plan().into_iter().chain(self.changed_files()).collect();
        let with_latest = |count: usize| {
            let from = steps.len() - count;
            let blocks = [steps.draw(from..steps.len()), summary.clone()].concat();
            self.frame(elapsed, blocks, self.earlier(&steps, from))
        };
        fullest(steps.len(), with_latest, fits).unwrap_or_else(bare)
    }

    /// As many steps beside the anchor as fit, in more detail than the card gives.
    pub fn page(&self, anchor: Anchor, fits: Fits) -> View {
        let steps = self.steps(Detail::Full);
        let (at, available) = match anchor {
            Anchor::Before(step) => (steps.place_of(step), steps.place_of(step)),
            Anchor::From(step) => (steps.place_of(step), steps.len() - steps.place_of(step)),
        };
        let with = |count: usize| {
            let range = if matches!(anchor, Anchor::Before(_)) { at - count..at } else { at..at + count };
            let later = steps
                .at(range.end)
                .map(|step| self.pager(say::later_steps(steps.len() - range.end), Anchor::From(step)));
            let buttons: Vec<_> = self.earlier(&steps, range.start).into_iter().chain(later).collect();
            View::titled(say::steps_title(self.turn.id.name(), range.start + 1, range.end, steps.len()))
                .extend(steps.draw(range))
                .extend((!buttons.is_empty()).then_some(Block::Buttons(buttons)))
        };
        // A step that is too large for one card is split like any other message.
        fullest(available, |count| with(count.max(available.min(1))), fits).unwrap_or_else(|| with(available.min(1)))
    }

    /// The latest steps, for a view that shows the prompt itself.
    pub fn activity(&self, most: usize) -> Vec<Block> {
        let steps = Steps::of(self.transcript, false, self.style, Detail::Brief, self.secrets);
        let from = steps.len().saturating_sub(most);
        let earlier = self.earlier(&steps, from).map(|button| Block::Buttons(vec![button]));
        earlier
            .into_iter()
            .chain(steps.draw(from..steps.len()))
            .chain(self.plan())
            .chain(self.changed_files())
            .collect()
    }

    fn steps(&self, detail: Detail) -> Steps<'_> {
        // The card is a reply to its prompt, unless that came from elsewhere.
        Steps::of(self.transcript, self.turn.address.reply_to.is_none(), self.style, detail, self.secrets)
    }

    fn earlier(&self, steps: &Steps, from: usize) -> Option<Button> {
        let anchor = Anchor::Before(steps.at(from).unwrap_or(self.transcript.steps.len()));
        (from > 0).then(|| self.pager(say::earlier_steps(from), anchor))
    }

    fn pager(&self, label: String, anchor: Anchor) -> Button {
        Button::plain(label, Command::Steps { turn: self.turn.id, anchor })
    }

    fn frame(&self, elapsed: SignedDuration, blocks: Vec<Block>, earlier: Option<Button>) -> View {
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
        let context = self.transcript.context.filter(|_| !self.style.quiet).map(|context| match context {
            (used, Some(size @ 1..)) => say::context_used(text::count(used), used.saturating_mul(100) / size),
            (used, _) => say::tokens(text::count(used)),
        });
        let footer: Vec<_> = [self.style.caption.clone(), text::duration(elapsed)].into_iter().chain(context).collect();
        let action = match self.transcript.outcome {
            None => Some(Button::danger(say::stop(), Command::Stop { turn: Some(self.turn.id) })),
            Some(Outcome::Completed) if self.turn.mark.is_some() => {
                Some(Button::plain(say::reset(), Command::Reset { turn: self.turn.id.name() }.on(self.turn.task)))
            }
            Some(_) => None,
        };
        let buttons: Vec<_> = action.into_iter().chain(earlier).collect();
        let view = View::titled(title).tone(tone).extend(blocks).with(Block::Note(footer.join(" · ")));
        view.extend((!buttons.is_empty()).then_some(Block::Buttons(buttons)))
    }

    fn plan(&self) -> Option<Block> {
        let lines = self.transcript.plan.iter().map(|step| {
            let sign = match step.status {
                PlanStatus::Pending => '○',
                PlanStatus::Running => '▶',
                PlanStatus::Done => '✓',
            };
            format!("{sign} {}", label(self.secrets, &step.text))
        });
        list(lines).map(|list| Block::Text(format!("{}\n{list}", say::plan())))
    }

    fn changed_files(&self) -> Option<Block> {
        let mut files: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        let done = self.transcript.tools().filter(|tool| tool.status == ToolStatus::Done);
        for change in done.flat_map(|tool| &tool.changes) {
            let count = |sign| change.diff.lines().filter(|line| line.starts_with(sign)).count();
            let (added, removed) = files.entry(&change.path).or_default();
            (*added, *removed) = (*added + count('+'), *removed + count('-'));
        }
        let lines = files
            .iter()
            .map(|(path, (added, removed))| format!("{}  +{added} −{removed}", cut(self.secrets, path, 300)));
        Some(Block::Panel { id: 0, title: say::changed_files(files.len()), blocks: vec![Block::Text(list(lines)?)] })
    }
}

/// The view with the most steps that fits, found by halving.
fn fullest(available: usize, with: impl Fn(usize) -> View, fits: Fits) -> Option<View> {
    let (mut least, mut beyond, mut best) = (0, available.min(MOST_STEPS) + 1, None);
    // Most turns fit whole.
    let mut count = beyond - 1;
    while least < beyond {
        let view = with(count);
        if fits(&view) {
            (least, best) = (count + 1, Some(view));
        } else {
            beyond = count;
        }
        count = least.midpoint(beyond);
    }
    best
}

fn list(lines: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let more = lines.len().checked_sub(MOST_LINES).filter(|more| *more > 0).map(text::command::more);
    Some(lines.take(MOST_LINES).chain(more).collect::<Vec<_>>().join("\n")).filter(|list| !list.is_empty())
}
