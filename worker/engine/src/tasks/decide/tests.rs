use agentbot_model::PermissionMode;
use agentbot_store::PromptKind;

use super::*;

/// Plays a script, a happening a line, and compares what the agent and the user would notice.
#[track_caller]
fn check(script: &str, expected: &str) {
    let (mut work, mut now, mut noticed) = (Work::default(), Timestamp::UNIX_EPOCH, Vec::new());
    for (line, words) in (1..).zip(script.trim().lines().map(str::trim)) {
        let (verb, rest) = words.split_once(' ').unwrap_or((words, ""));
        let (kind, rights) = (PromptKind::Words { images: Vec::new() }, PermissionMode::Auto);
        let prompt =
            Prompt { origin: InboxId(line), text: rest.into(), kind, rights, message: None, joined: Vec::new() };
        let steered = |taken| Happening::Steered { prompt: work.run.as_ref().unwrap().steering[0].origin, taken };
        let fails = |kind| Happening::Ended(Outcome::Failed(Fault { kind, message: String::new() }));
        let lost = |minutes, by_us| Happening::Lost {
            cause: String::new(),
            at: now - SignedDuration::from_mins(minutes),
            by_us,
        };
        let mut next = Some(match verb {
            "say" => Happening::Submitted { prompt, steer: true },
            "queue" => Happening::Submitted { prompt, steer: false },
            "opened" => Happening::Opened,
            "taken" => steered(true),
            "refused" => steered(false),
            "done" => Happening::Ended(Outcome::Completed),
            "interrupted" => Happening::Ended(Outcome::Stopped),
            "overloaded" => fails(FaultKind::Temporary),
            "unauthorised" => fails(FaultKind::Login),
            "limit" => fails(FaultKind::UsageLimit),
            "crash" => lost(0, false),
            "killed" => lost(0, true),
            "reboot" => lost(6, false),
            "promote" => Happening::Promoted(InboxId(rest.parse().unwrap())),
            "cancel" => Happening::Cancelled(InboxId(rest.parse().unwrap())),
            "stop" => Happening::Stop,
            "continue" => Happening::Continue,
            "resume" => Happening::ResumeQueue,
            "wait" => {
                now = wake_at(&work).unwrap();
                Happening::Wake
            }
            _ => panic!("{words}"),
        });
        while let Some(happening) = next.take() {
            for effect in decide(&mut work, happening, now) {
                noticed.push(match effect {
                    Effect::Begin { prompts, sent } => {
                        next = Some(Happening::Began { turn: TurnId(line), prompts, sent, needs_leave: false });
                        continue;
                    }
                    Effect::Start(Attempt::Again(_)) => "again".into(),
                    Effect::Start(Attempt::Prompt(text)) => match text.split_once("work.\n\n") {
                        Some((_, request)) => format!("check({})", request.replace("\n\n", "+")),
                        None => format!("start({text})"),
                    },
                    Effect::Steer(prompt) => format!("steer({})", prompt.text),
                    Effect::Close { outcome: Outcome::Failed(_), .. } => "Failed".into(),
                    Effect::Close { outcome, .. } => format!("{outcome:?}"),
                    Effect::TellCutOff { .. } => "TellCutOff".into(),
                    Effect::Interrupt | Effect::Escalate | Effect::RetireAgent | Effect::TellHeld => {
                        format!("{effect:?}")
                    }
                    _ => continue,
                });
            }
        }
    }
    assert_eq!(noticed.join(", "), expected);
}

#[test]
fn a_second_message_steers_the_turn() {
    check("say a\nsay b\ntaken\ndone", "start(a), steer(b), Completed");
}

#[test]
fn a_refused_steer_runs_once_as_the_next_turn() {
    check("say a\nsay b\nrefused\ndone\ndone", "start(a), steer(b), Completed, start(b), Completed");
}

#[test]
fn a_steer_that_comes_back_keeps_its_place() {
    let expected = "start(a), steer(c), Completed, start(b), Completed, start(c), Completed, start(d)";
    check("say a\nqueue b\nsay c\nqueue d\nrefused\ndone\ndone\ndone", expected);
    check("say a\nqueue b\nsay c\nqueue d\ndone\ndone\ndone", expected);
}

#[test]
fn stop_holds_what_was_queued_and_runs_what_comes_after() {
    check(
        "say a\nqueue deploy\nsay b\nstop\nsay c\nrefused\ninterrupted\ndone\nresume\ndone",
        "start(a), steer(b), Interrupt, Stopped, TellHeld, start(c), Completed, start(deploy), Completed, start(b)",
    );
}

#[test]
fn a_turn_that_ignores_stop_is_stopped_only_once_its_process_is_gone() {
    check("say a\nopened\nstop\nwait", "start(a), Interrupt, Escalate");
    check("say a\nopened\nstop\nwait\nkilled", "start(a), Interrupt, Escalate, Stopped");
}

#[test]
fn a_stopped_turn_is_never_continued_or_retried() {
    check("say a\nopened\nstop\ncrash\ncontinue", "start(a), Interrupt, Stopped");
    check("say a\nopened\nstop\noverloaded", "start(a), Interrupt, Stopped");
    check("say a\nopened\noverloaded\nstop", "start(a), Stopped");
}

#[test]
fn an_answer_that_beats_the_stop_is_delivered() {
    check("say a\nqueue b\nstop\ndone", "start(a), Interrupt, Completed, TellHeld");
}

#[test]
fn a_crashed_turn_is_continued_twice() {
    check("say a\nopened\nsay b\ncrash\ncrash\ncrash", "start(a), steer(b), check(a+b), check(a+b), Failed");
}

#[test]
fn a_prompt_that_never_reached_the_agent_is_sent_as_it_is() {
    check("say a\ncrash", "start(a), start(a)");
}

#[test]
fn ending_a_shared_process_does_not_count_against_the_other_turns() {
    check("say a\nopened\nkilled\nkilled\nkilled", "start(a), check(a), check(a), check(a)");
}

#[test]
fn work_cut_off_long_ago_waits_for_continue_or_a_new_prompt() {
    check("say a\nopened\nreboot\ncontinue", "start(a), TellCutOff, check(a)");
    check("say a\nopened\nqueue b\nreboot\nsay c", "start(a), TellCutOff, Stopped, TellHeld, start(c)");
}

#[test]
fn a_temporary_failure_is_retried_three_times() {
    check(
        "say a\nopened\noverloaded\nwait\noverloaded\nwait\noverloaded\nwait\noverloaded",
        "start(a), again, again, again, Failed",
    );
}

#[test]
fn a_rejected_login_gets_one_new_process() {
    check("say a\nopened\nunauthorised\nwait\nunauthorised", "start(a), RetireAgent, again, RetireAgent, Failed");
}

#[test]
fn a_usage_limit_holds_the_queue_and_keeps_the_prompt() {
    check("say a\nopened\nqueue b\nlimit\ncontinue", "start(a), Failed, TellHeld, check(a)");
}

#[test]
fn a_queued_prompt_can_be_cancelled_or_made_a_steer() {
    check(
        "say a\nqueue b\nqueue c\nqueue d\npromote 4\ntaken\ncancel 2\ndone",
        "start(a), steer(d), Completed, start(c)",
    );
}
