use agentbot_channels::feishu::fits_card;
use agentbot_model::control::TurnStatus;
use agentbot_model::{
    Address, Change, Conversation, FileChange, FileChangeKind, MessageId, PermissionMode, PlanStep, Position, Role,
    TaskId, ToolKind, ToolUpdate, TurnEvent, TurnId,
};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn with_progress<T>(events: Vec<TurnEvent>, layout: Layout, look: impl FnOnce(Progress) -> T) -> T {
    let turn = Turn {
        id: TurnId(1),
        task: TaskId(1),
        origin: None,
        title: String::new(),
        parent: None,
        session: None,
        mark: None,
        summary: None,
        mode: PermissionMode::Confirm,
        address: Address { conversation: Conversation::cli(), reply_to: Some(MessageId("m".into())), topic_root: None },
        keeper: None,
        status: TurnStatus::Running,
        after: Position(0),
        attempt_after: Position(0),
        card_open: true,
        wake_at: None,
        started_at: Timestamp::UNIX_EPOCH,
        ended_at: None,
    };
    let style = Style { caption: "#1".into(), number: 7, layout, quiet: false };
    look(Progress {
        transcript: &events.into_iter().collect(),
        turn: &turn,
        style: &style,
        secrets: &Secrets::default(),
    })
}

fn card(events: Vec<TurnEvent>, layout: Layout) -> View {
    with_progress(events, layout, |progress| progress.draw(SignedDuration::ZERO, &fits_card))
}

fn run(command: &str, status: ToolStatus, output: &str) -> TurnEvent {
    TurnEvent::Tool(ToolUpdate {
        item: command.into(),
        command: Some(command.into()),
        status: Some(status),
        output: Some(Change::Replace(output.into())),
        ..ToolUpdate::default()
    })
}

fn think(text: &str) -> TurnEvent {
    TurnEvent::Reasoning { item: text.into(), change: Change::Append(text.into()) }
}

/// A line for each block, with a panel's id.
fn outline(blocks: &[Block]) -> Vec<String> {
    let lines = blocks.iter().flat_map(|block| match block {
        Block::Panel { id, title, blocks } => {
            [vec![format!("[{id}] {title}")], outline(blocks).iter().map(|line| format!("  {line}")).collect()].concat()
        }
        Block::Text(text) | Block::Note(text) | Block::Markdown(text) | Block::Code { text, .. } => vec![text.clone()],
        _ => Vec::new(),
    });
    lines.collect()
}

fn some_work() -> Vec<TurnEvent> {
    let compact = |status| {
        let (kind, title) = (Some(ToolKind::Compact), Some("Compact".into()));
        TurnEvent::Tool(ToolUpdate { item: "c".into(), kind, title, status: Some(status), ..ToolUpdate::default() })
    };
    vec![
        think("Look first"),
        run("ls", ToolStatus::Done, "a.rs"),
        think("**Now the tests**"),
        run("cargo test", ToolStatus::Failed, "1 failed"),
        TurnEvent::Message {
            item: "m".into(),
            change: Change::Append("One fails.".into()),
            role: Some(Role::Commentary),
        },
        TurnEvent::Context { used: 181_000, size: Some(200_000) },
        compact(ToolStatus::Running),
        compact(ToolStatus::Done),
        TurnEvent::Context { used: 12_345, size: Some(200_000) },
        run("cat a.rs", ToolStatus::Running, ""),
    ]
}

#[test]
fn a_group_shows_its_latest_reasoning_and_keeps_a_failure_inside() {
    let expected = [
        "[2] 💭 Now the tests · tool calls: 2",
        "  **Now the tests**",
        "  [3] ✅ ls",
        "    a.rs",
        "  [7] ❌ cargo test",
        "    1 failed",
        "One fails.",
        "✅ Compact · 181K → 12.3K tokens · turn 7",
        "[14] ⏳ cat a.rs",
        "  ⏳ cat a.rs",
        "#1 · 0s · 12.3K tokens, 6% of context",
    ];
    assert_eq!(outline(&card(some_work(), Layout::Grouped).blocks), expected);
}

#[test]
fn the_timeline_shows_every_step() {
    let mut lines = outline(&card(some_work(), Layout::Timeline).blocks);
    lines.retain(|line| line.starts_with('['));
    assert_eq!(lines, ["[1] 💭 Look first", "[3] ✅ ls", "[5] 💭 Now the tests", "[7] ❌ cargo test"]);
}

fn many_calls(count: usize) -> Vec<TurnEvent> {
    (0..count)
        .map(|number| run(&format!("step {number}."), ToolStatus::Done, &"汉".repeat(number * 7 % 2000 + 1)))
        .collect()
}

#[test]
fn panels_keep_their_ids_as_the_card_moves_on() {
    let panels = |count| {
        let lines = outline(&card(many_calls(count), Layout::Grouped).blocks);
        lines.into_iter().filter(|line| line.trim_start().starts_with('[')).collect::<Vec<_>>()
    };
    let (before, after) = (panels(100), panels(101));
    assert!(before[0].starts_with("[2] ") && after[0].starts_with("[2] "));
    assert_eq!(before.last(), after.iter().nth_back(1));
}

#[test]
fn the_card_and_its_pages_show_each_of_400_calls_once_in_either_direction() {
    let pager = |view: &View, backward: bool| {
        let buttons =
            view.blocks.iter().flat_map(|block| if let Block::Buttons(buttons) = block { &buttons[..] } else { &[] });
        buttons.into_iter().find_map(|button| match button.invocation.command {
            Command::Steps { anchor, .. } if matches!(anchor, Anchor::Before(_)) == backward => Some(anchor),
            _ => None,
        })
    };
    let calls = |view: &View| -> Vec<usize> {
        assert!(fits_card(view));
        outline(&view.blocks)
            .iter()
            .filter_map(|line| line.split_once("✅ step ")?.1.trim_end_matches('.').parse().ok())
            .collect()
    };
    with_progress(many_calls(400), Layout::Grouped, |progress| {
        let first = progress.draw(SignedDuration::ZERO, &fits_card);
        let back: Vec<_> =
            std::iter::successors(Some(first), |view| Some(progress.page(pager(view, true)?, &fits_card))).collect();
        assert_eq!(back.iter().rev().flat_map(calls).collect::<Vec<_>>(), Vec::from_iter(0..400));
        let on =
            std::iter::successors(back.last().cloned(), |view| Some(progress.page(pager(view, false)?, &fits_card)));
        assert_eq!(on.flat_map(|view| calls(&view)).collect::<Vec<_>>(), Vec::from_iter(0..400));
    });
}

fn any_text() -> impl Strategy<Value = String> {
    let pieces =
        ["word ", "汉", "👨‍👩‍👧", "\n", "<at id=all></at>", "```\n", "|a|b|\n|-|-|\n|1|2|\n\n", "_*\\", "![x](y)", "> - "];
    let run = (prop::sample::select(pieces.to_vec()), prop_oneof![4 => 0..4usize, 1 => 0..900usize]);
    prop::collection::vec(run, 0..3)
        .prop_map(|runs| runs.into_iter().map(|(piece, count)| piece.repeat(count)).collect())
}

fn any_event() -> impl Strategy<Value = TurnEvent> {
    (0..9u8, 0..40u8, any_text()).prop_map(|(kind, item, text)| {
        let (name, change) = (item.to_string(), Change::Append(text.clone()));
        match kind {
            0 => TurnEvent::Message { item: name, change, role: None },
            1 => TurnEvent::Reasoning { item: name, change },
            2 => TurnEvent::Notice(text),
            3 => TurnEvent::Plan(vec![PlanStep { text, status: PlanStatus::Running }; item.into()]),
            4 => TurnEvent::Context { used: u64::MAX / u64::from(item + 1), size: Some(item.into()) },
            5 if item < 4 => TurnEvent::Ended(Outcome::Completed),
            6 => {
                let changes = vec![FileChange { path: text.clone(), kind: FileChangeKind::Add, diff: text }; 5];
                TurnEvent::Tool(ToolUpdate {
                    item: name,
                    changes: Some(changes),
                    status: Some(ToolStatus::Done),
                    ..ToolUpdate::default()
                })
            }
            _ => TurnEvent::Tool(ToolUpdate {
                item: name,
                command: Some(text),
                output: Some(change),
                ..ToolUpdate::default()
            }),
        }
    })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_events_draw_a_card_within_the_limits(events in prop::collection::vec(any_event(), 0..70), grouped: bool) {
        let layout = if grouped { Layout::Grouped } else { Layout::Timeline };
        prop_assert!(fits_card(&card(events, layout)));
    }
}
