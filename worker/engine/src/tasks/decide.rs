//! A task's decisions: a pure function from its work and what happened to what must be done.

use agentbot_model::text::{self, turn as say};
use agentbot_model::{Fault, FaultKind, InboxId, Mark, Outcome, Pause, TurnEvent, TurnId};
use agentbot_store::{Phase, Prompt, Run, Work};
use jiff::{SignedDuration, Timestamp};

const RETRY_AFTER: [SignedDuration; 3] =
    [SignedDuration::from_secs(2), SignedDuration::from_secs(6), SignedDuration::from_secs(20)];
const MOST_CONTINUATIONS: u8 = 2;
/// Work that was cut off longer ago than this does not go on unasked.
const WARM_FOR: SignedDuration = SignedDuration::from_mins(5);
const PATIENCE_TO_STOP: SignedDuration = SignedDuration::from_secs(8);
const PATIENCE_TO_END: SignedDuration = SignedDuration::from_secs(3);

#[derive(Clone, Debug)]
pub enum Happening {
    Submitted {
        prompt: Prompt,
        steer: bool,
    },
    /// The answer to [`Effect::Begin`].
    Began {
        turn: TurnId,
        prompts: Vec<Prompt>,
        sent: bool,
        needs_leave: bool,
    },
    /// The owner lets the turn begin.
    Leave,
    Opened,
    Steered {
        prompt: InboxId,
        taken: bool,
    },
    Settling,
    Ended(Outcome),
    /// The agent has lost a conversation in which it had done nothing yet.
    NothingLost,
    /// The agent's process is gone. `by_us` if agentbot ended it.
    Lost {
        cause: String,
        at: Timestamp,
        by_us: bool,
    },
    Stop,
    /// Stop, and do not wait for the agent to comply.
    ForceStop,
    Continue,
    ResumeQueue,
    ClearQueue,
    Cancelled(InboxId),
    /// A waiting prompt is to steer the turn, or to be the next one.
    Promoted(InboxId),
    /// The time that [`wake_at`] named has come.
    Wake,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Makes a turn and its card.
    Begin {
        prompts: Vec<Prompt>,
        sent: bool,
    },
    AskLeave,
    Start(Attempt),
    Steer(Prompt),
    Interrupt,
    Probe,
    /// Has the turn's process replaced at its next idle moment.
    RetireAgent,
    /// Ends the turn's process, or asks first if other turns depend on it.
    Escalate,
    /// Takes the turn off its process.
    Release,
    VoidAsks,
    Journal(TurnEvent),
    /// The prompt is now part of the running turn.
    Join(Prompt),
    Mark(Prompt, Mark),
    Close {
        prompts: Vec<Prompt>,
        outcome: Outcome,
    },
    TellQueued {
        prompt: Prompt,
        place: usize,
    },
    TellHeld,
    TellCutOff {
        cause: String,
        at: Timestamp,
    },
}

/// What the agent is told.
#[derive(Debug, PartialEq)]
pub enum Attempt {
    Prompt(String),
    /// The agent has the prompt, and may go on without this text.
    Again(String),
}

pub fn wake_at(work: &Work) -> Option<Timestamp> {
    match work.run.as_ref()?.phase {
        Phase::Running { probe_at: at } | Phase::Stopping { escalate_at: at } => at,
        Phase::Retrying { at } => Some(at),
        Phase::Asking | Phase::CutOff => None,
    }
}

pub fn decide(work: &mut Work, happening: Happening, now: Timestamp) -> Vec<Effect> {
    let mut decider = Decider { work, now, effects: Vec::new() };
    match decider.work.run.take() {
        Some(run) => decider.work.run = decider.during(run, happening),
        None => decider.at_rest(happening),
    }
    let Decider { work, mut effects, .. } = decider;
    let beginning = effects.iter().any(|effect| matches!(effect, Effect::Begin { .. }));
    if let Some(prompt) = work.queue.pop_front_if(|_| work.run.is_none() && !beginning) {
        effects.push(Effect::Begin { prompts: vec![prompt], sent: false });
    }
    effects
}

struct Decider<'a> {
    work: &'a mut Work,
    now: Timestamp,
    effects: Vec<Effect>,
}

impl Decider<'_> {
    fn at_rest(&mut self, happening: Happening) {
        match happening {
            Happening::Submitted { prompt, .. } => self.work.queue.push_back(prompt),
            Happening::Promoted(origin) => {
                if let Some(prompt) = self.work.take(origin) {
                    self.work.queue.push_front(prompt);
                }
            }
            Happening::Began { turn, prompts, sent, needs_leave } => {
                let mut run = Run::new(turn, prompts, sent);
                self.work.failed = None;
                self.effects.extend(run.prompts.iter().cloned().map(Effect::Join));
                if needs_leave {
                    self.effects.push(Effect::AskLeave);
                } else {
                    self.start(&mut run, |request| Attempt::Prompt(say::prompt_again(request)));
                }
                self.work.run = Some(run);
            }
            Happening::Continue => {
                let failed = self.work.failed.take();
                self.effects.extend(failed.map(|run| Effect::Begin { prompts: run.prompts, sent: run.sent }));
            }
            other => self.tend_queue(other),
        }
    }

    /// Returns the run unless it is over.
    fn during(&mut self, mut run: Run, happening: Happening) -> Option<Run> {
        match (happening, run.phase) {
            (Happening::Submitted { prompt, steer: true }, Phase::Running { .. }) => {
                run.steering.push(prompt.clone());
                self.effects.push(Effect::Steer(prompt));
            }
            // Whoever sends something new does not want the old work taken up.
            (Happening::Submitted { prompt, steer: true }, Phase::CutOff) => {
                self.close(run, Outcome::Stopped);
                self.work.queue.push_back(prompt);
                return None;
            }
            (Happening::Submitted { prompt, .. }, _) => self.enqueue(prompt),
            (Happening::Promoted(origin), Phase::Running { .. }) => {
                let Some(prompt) = self.work.take(origin) else { return Some(run) };
                return self.during(run, Happening::Submitted { prompt, steer: true });
            }
            (Happening::Steered { prompt, taken }, _) => self.steered(&mut run, prompt, taken),

            (Happening::Leave, Phase::Asking) => {
                self.start(&mut run, |request| Attempt::Prompt(say::prompt_again(request)));
            }
            (Happening::Opened, _) => run.sent = true,
            (Happening::Settling, Phase::Running { .. }) => {
                run.phase = Phase::Running { probe_at: Some(self.now + PATIENCE_TO_END) };
            }
            (Happening::Ended(Outcome::Completed), _) => return self.close(run, Outcome::Completed),
            (Happening::Ended(_) | Happening::NothingLost | Happening::Lost { .. }, Phase::Stopping { .. })
            | (Happening::Ended(Outcome::Stopped), _)
            | (Happening::Stop | Happening::ForceStop, Phase::Asking | Phase::Retrying { .. } | Phase::CutOff) => {
                return self.close(run, Outcome::Stopped);
            }
            (Happening::Ended(Outcome::Failed(fault)), _) => return self.failed(run, fault),
            (Happening::NothingLost, _) => {
                run.sent = false;
                self.effects.push(Effect::Release);
                self.start(&mut run, Attempt::Prompt);
            }
            (Happening::Lost { cause, at, by_us }, _) => return self.lost(run, cause, at, by_us),

            (Happening::Stop, Phase::Running { .. }) => self.stop(&mut run, Some(self.now + PATIENCE_TO_STOP)),
            (Happening::Stop, Phase::Stopping { escalate_at }) => {
                self.hold_queue();
                self.effects.extend(escalate_at.is_none().then_some(Effect::Escalate));
            }
            (Happening::ForceStop, Phase::Running { .. }) => {
                self.stop(&mut run, None);
                self.effects.push(Effect::Escalate);
            }
            (Happening::ForceStop | Happening::Wake, Phase::Stopping { escalate_at: Some(_) }) => {
                run.phase = Phase::Stopping { escalate_at: None };
                self.effects.push(Effect::Escalate);
            }

            (Happening::Continue, Phase::CutOff) => self.carry_on(&mut run, say::continue_by_hand_notice()),
            (Happening::Wake, Phase::Running { .. }) => {
                run.phase = Phase::Running { probe_at: None };
                self.effects.push(Effect::Probe);
            }
            (Happening::Wake, Phase::Retrying { at }) if self.now > at + WARM_FOR => {
                self.cut_off(&mut run, say::server_was_away(), at);
            }
            (Happening::Wake, Phase::Retrying { .. }) => {
                self.start(&mut run, |request| Attempt::Again(say::prompt_again(request)));
            }
            (other, _) => self.tend_queue(other),
        }
        Some(run)
    }

    /// What else happens is out of date by now, and changes nothing.
    fn tend_queue(&mut self, happening: Happening) {
        let Work { queue, held, .. } = self.work;
        let dropped: Vec<Prompt> = match happening {
            Happening::ResumeQueue => return queue.extend(held.drain(..)),
            Happening::ClearQueue => held.drain(..).chain(queue.drain(..)).collect(),
            Happening::Cancelled(origin) => self.work.take(origin).into_iter().collect(),
            _ => return,
        };
        self.effects.extend(dropped.into_iter().map(|prompt| Effect::Mark(prompt, Mark::Stopped)));
    }

    fn enqueue(&mut self, prompt: Prompt) {
        let place = self.line_up(prompt.clone()) + 1;
        self.effects.push(Effect::TellQueued { prompt, place });
    }

    /// A steer that comes back goes ahead of what was queued after it was sent. Gives its index.
    fn line_up(&mut self, prompt: Prompt) -> usize {
        let index = self.work.queue.iter().rposition(|queued| queued.origin < prompt.origin).map_or(0, |at| at + 1);
        self.work.queue.insert(index, prompt);
        index
    }

    fn steered(&mut self, run: &mut Run, origin: InboxId, taken: bool) {
        let Some(prompt) = run.steering.extract_if(.., |prompt| prompt.origin == origin).next() else { return };
        if taken {
            run.prompts.push(prompt.clone());
            self.effects.push(Effect::Join(prompt));
        } else if matches!(run.phase, Phase::Stopping { .. }) {
            self.work.held.push(prompt);
        } else {
            self.enqueue(prompt);
        }
    }

    /// `repeat` words the request for an agent that may have seen it before.
    fn start(&mut self, run: &mut Run, repeat: impl FnOnce(String) -> Attempt) {
        if !matches!(run.phase, Phase::Asking | Phase::Running { .. }) {
            self.effects.push(Effect::Journal(TurnEvent::Paused(None)));
        }
        run.phase = Phase::Running { probe_at: None };
        let request = run.prompts.iter().map(|prompt| prompt.text.as_str()).collect::<Vec<_>>().join("\n\n");
        self.effects.push(Effect::Start(if run.sent { repeat(request) } else { Attempt::Prompt(request) }));
    }

    fn stop(&mut self, run: &mut Run, escalate_at: Option<Timestamp>) {
        run.phase = Phase::Stopping { escalate_at };
        self.hold_queue();
        self.effects.extend([Effect::VoidAsks, pause(Pause::Stopping), Effect::Interrupt]);
    }

    fn hold_queue(&mut self) {
        self.work.held.extend(self.work.queue.drain(..));
    }

    fn failed(&mut self, mut run: Run, fault: Fault) -> Option<Run> {
        if matches!(fault.kind, FaultKind::Login | FaultKind::Process) {
            self.effects.push(Effect::RetireAgent);
        }
        let (wait, notice) = match (fault.kind, RETRY_AFTER.get(usize::from(run.retries))) {
            (FaultKind::Temporary, Some(&wait)) => {
                run.retries += 1;
                (wait, say::retry_notice(&fault.message, text::duration(wait), run.retries, RETRY_AFTER.len()))
            }
            // The user may have logged in again since the process started.
            (FaultKind::Login, _) if !run.tried_new_login => {
                run.tried_new_login = true;
                (SignedDuration::ZERO, say::login_notice())
            }
            _ => return self.close(run, Outcome::Failed(fault)),
        };
        run.phase = Phase::Retrying { at: self.now + wait };
        self.effects.extend([Effect::VoidAsks, Effect::Release, pause(Pause::Retry), remark(notice)]);
        Some(run)
    }

    fn lost(&mut self, mut run: Run, cause: String, at: Timestamp, by_us: bool) -> Option<Run> {
        // There is no telling whether the agent saw these, so they go into the request to check.
        for prompt in std::mem::take(&mut run.steering) {
            run.prompts.push(prompt.clone());
            self.effects.push(Effect::Join(prompt));
        }
        if !by_us && run.continuations >= MOST_CONTINUATIONS {
            let message = say::gave_up(cause, run.continuations);
            return self.close(run, Outcome::Failed(Fault { kind: FaultKind::Process, message }));
        }
        self.effects.extend([Effect::VoidAsks, Effect::Release]);
        if self.now > at + WARM_FOR {
            self.cut_off(&mut run, cause, at);
        } else {
            run.continuations += u8::from(!by_us);
            run.phase = Phase::CutOff;
            self.effects.push(pause(Pause::CutOff));
            self.carry_on(&mut run, say::continue_notice(cause));
        }
        Some(run)
    }

    fn cut_off(&mut self, run: &mut Run, cause: String, at: Timestamp) {
        run.phase = Phase::CutOff;
        self.effects.extend([pause(Pause::CutOff), Effect::TellCutOff { cause, at }]);
    }

    fn carry_on(&mut self, run: &mut Run, notice: String) {
        self.effects.push(remark(notice));
        self.start(run, |request| Attempt::Prompt(say::prompt_continue(request)));
    }

    fn close(&mut self, mut run: Run, outcome: Outcome) -> Option<Run> {
        let unseen = std::mem::take(&mut run.steering);
        match (&outcome, run.phase) {
            // What was sent after Stop is meant to run.
            (_, Phase::Stopping { .. }) => self.work.held.extend(unseen),
            (Outcome::Completed, _) => unseen.into_iter().for_each(|prompt| _ = self.line_up(prompt)),
            // What is queued may count on work that was not done.
            (Outcome::Stopped | Outcome::Failed(_), _) => {
                unseen.into_iter().for_each(|prompt| _ = self.line_up(prompt));
                self.hold_queue();
            }
        }
        let tell = !self.work.held.is_empty()
            && (outcome != Outcome::Completed || matches!(run.phase, Phase::Stopping { .. }));
        self.work.failed = matches!(outcome, Outcome::Failed(_)).then(|| run.clone());
        self.effects.extend([Effect::VoidAsks, Effect::Release, Effect::Close { prompts: run.prompts, outcome }]);
        self.effects.extend(tell.then_some(Effect::TellHeld));
        None
    }
}

fn pause(pause: Pause) -> Effect {
    Effect::Journal(TurnEvent::Paused(Some(pause)))
}

fn remark(notice: String) -> Effect {
    Effect::Journal(TurnEvent::Notice(notice))
}

#[cfg(test)]
mod tests;
