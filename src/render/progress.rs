//! How each part of a turn looks.

use agentbot_model::text::{self as common, console as text};
use agentbot_model::{Outcome, Pause, PlanStatus, PlanStep, Tool, ToolStatus};
use jiff::Timestamp;

use super::feed::Turn;
use super::{Ended, Line, Page, style};

const OUTPUT_LINES: usize = 5;
const LIVE_LINES: usize = 3;
/// Only the end of a draft is redrawn, so the cost does not grow with its length.
const LIVE_BYTES: usize = 1024;
const LONGEST_LINE: usize = 200;
const FILES_NAMED: usize = 8;
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

impl Page {
    pub(super) fn prompt(&mut self, prompt: &str) -> &mut Self {
        self.labelled("›", style::ACCENT, &agentbot_model::headline(prompt, LONGEST_LINE))
    }

    pub(super) fn commentary(&mut self, markdown: &str) -> &mut Self {
        self.hanging(Line::new("• ", style::DIM), |page| page.markdown(markdown))
    }

    pub(super) fn reasoning(&mut self, reasoning: &str) -> &mut Self {
        self.hanging(Line::spaces(2), |page| page.text(&reasoning.replace("**", ""), style::DIM.italic()))
    }

    pub(super) fn plan(&mut self, plan: &[PlanStep]) -> &mut Self {
        self.labelled("•", style::DIM, &text::plan());
        plan.iter().fold(self, |page, step| match step.status {
            PlanStatus::Done => page.labelled("  [x]", style::SUCCESS, &step.text),
            PlanStatus::Running => page.labelled("  [>]", style::ACCENT, &step.text),
            PlanStatus::Pending => page.labelled("  [ ]", style::DIM, &step.text),
        })
    }

    pub(super) fn tool(&mut self, tool: &Tool) -> &mut Self {
        self.wrapped(&headline(tool));
        if tool.status == ToolStatus::Running {
            return self;
        }
        let lines = output_lines(&tool.output);
        let hidden = lines.len().saturating_sub(OUTPUT_LINES);
        let shown = (hidden > 0).then(|| text::more_lines(hidden)).into_iter().chain(lines.into_iter().skip(hidden));
        shown.fold(self, |page, line| page.clipped(Line::new("  │ ", style::DIM).and(&line, style::DIM)))
    }

    pub fn ending(&mut self, ended: &Ended) -> &mut Self {
        let took = common::duration(ended.took);
        let (mark, colour, mut summary) = match &ended.outcome {
            Outcome::Completed if ended.answer.is_empty() => ("✓", style::SUCCESS, text::done_without_answer(took)),
            Outcome::Completed => ("✓", style::SUCCESS, text::done(took)),
            Outcome::Stopped => ("■", style::WARNING, text::stopped(took)),
            Outcome::Failed(_) => ("✗", style::DANGER, text::failed(took)),
        };
        if !ended.changed_files.is_empty() {
            let mut files: Vec<_> = ended.changed_files.iter().take(FILES_NAMED).cloned().collect();
            files.extend(
                (ended.changed_files.len() > FILES_NAMED).then(|| format!("… ({})", ended.changed_files.len())),
            );
            summary = format!("{summary} · {}", text::changed(files.join(", ")));
        }
        self.hanging(Line::new(mark, colour).and(" ", style::PLAIN), |page| page.text(&summary, style::DIM))
    }

    /// What a turn is doing at this moment, in a few lines that are redrawn.
    pub fn live(&mut self, turn: Option<&Turn>) -> &mut Self {
        let now = Timestamp::now();
        let mut state = text::working();
        if let Some(turn) = turn {
            self.glimpse(turn);
            state = match turn.transcript.pause {
                Some(Pause::Stopping) => text::stopping(),
                Some(Pause::Retry) => text::retrying(),
                _ => state,
            };
            state = format!("{state} · {}", common::duration(now.duration_since(turn.began)));
        }
        let frame = SPINNER[(now.subsec_millisecond().unsigned_abs() / 100) as usize % SPINNER.len()];
        self.clipped(Line::new(frame, style::ACCENT).and(&format!(" {state} · {}", text::how_to_stop()), style::DIM))
    }

    fn glimpse(&mut self, turn: &Turn) {
        let end = |text: &str| text[text.ceil_char_boundary(text.len().saturating_sub(LIVE_BYTES))..].to_owned();
        let running = turn.transcript.tools().filter(|tool| tool.status == ToolStatus::Running).last();
        let lines = match (running, turn.draft()) {
            (Some(tool), _) => {
                self.clipped(headline(tool));
                output_lines(&end(&tool.output))
                    .iter()
                    .map(|line| Line::new(&format!("│ {line}"), style::DIM))
                    .collect()
            }
            (None, Some(draft)) => Line::new(end(draft).trim(), style::DIM).wrap(self.width.saturating_sub(3)),
            (None, None) => Vec::new(),
        };
        let hidden = lines.len().saturating_sub(LIVE_LINES);
        for line in lines.into_iter().skip(hidden) {
            self.clipped(Line::spaces(2).join(line));
        }
    }

    fn clipped(&mut self, line: Line) -> &mut Self {
        self.lines.push(line.clip(self.width.min(LONGEST_LINE) - 1));
        self
    }
}

fn headline(tool: &Tool) -> Line {
    let (mark, colour) = match tool.status {
        ToolStatus::Running => ("▸ ", style::ACCENT),
        ToolStatus::Done => ("✓ ", style::SUCCESS),
        ToolStatus::Failed => ("✗ ", style::DANGER),
        ToolStatus::Cancelled => ("– ", style::DIM),
    };
    let shell = if tool.command.is_some() { "$ " } else { "" };
    let line = Line::new(mark, colour).and(shell, style::DIM).and(&tool.label(LONGEST_LINE), style::PLAIN);
    let count =
        |sign| tool.changes.iter().flat_map(|change| change.diff.lines()).filter(|line| line.starts_with(sign)).count();
    match (tool.status, tool.exit_code) {
        (ToolStatus::Cancelled, _) => line.and(&format!(" ({})", text::cancelled()), style::DIM),
        (_, Some(code)) if code != 0 => line.and(&format!(" ({})", text::exit_code(code)), style::DANGER),
        _ if tool.changes.is_empty() => line,
        _ => line.and(&format!(" +{}", count('+')), style::SUCCESS).and(&format!(" -{}", count('-')), style::DANGER),
    }
}

/// As a terminal would have left them, without colours.
fn output_lines(output: &str) -> Vec<String> {
    let plain = anstream::adapter::strip_str(output).to_string();
    let overwritten = |line: &str| line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default().to_owned();
    plain.trim_end().lines().map(overwritten).collect()
}
