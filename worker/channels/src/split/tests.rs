use std::cell::Cell;

use agentbot_model::{Block, Button, Command, Tone, View};
use proptest::prelude::*;

use super::split;
use crate::Form;
use crate::feishu::outgoing;
use crate::plain::plain;
use crate::testing::{button, form, markdown, seeded, words};

/// Counts the bytes of the content alone, so that the cases below need not allow for the numbering.
fn within(most: usize) -> impl Fn(&View) -> bool {
    move |view| plain(&View::default().extend(content(view))).len() <= most
}

fn content(part: &View) -> Vec<Block> {
    let is_number = |block: &&Block| matches!(block, Block::Note(note) if note.starts_with("Part "));
    part.blocks.iter().skip_while(is_number).cloned().collect()
}

fn parts(block: Block, most: usize) -> Vec<Block> {
    split(&View::default().with(block), &within(most)).iter().flat_map(content).collect()
}

#[track_caller]
fn check(text: &str, most: usize, expected: &[&str]) {
    let expected: Vec<_> = expected.iter().map(|&part| Block::Markdown(part.to_owned())).collect();
    assert_eq!(parts(Block::Markdown(text.to_owned()), most), expected);
}

fn strings<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(String::from).into()
}

#[test]
fn a_view_that_fits_is_left_as_it_is() {
    let view = View::titled("Title").with(Block::Markdown("a\r\nb".into()));
    assert_eq!(split(&view, &|_| true), [view]);
}

#[test]
fn parts_are_numbered_and_the_buttons_come_last() {
    let buttons = Block::Buttons(vec![Button::plain("Help".into(), Command::Help)]);
    let text = |text: &str| Block::Text(text.into());
    let view =
        View::titled("Log").tone(Tone::Active).extend([text("one"), buttons.clone(), text("two"), text("three")]);
    assert_eq!(
        split(&view, &|view| view.blocks.len() <= 2),
        [
            View::titled("Log (1/2)").tone(Tone::Active).extend([text("one"), text("two")]),
            View::titled("Log (2/2)").tone(Tone::Active).extend([text("three"), buttons]),
        ]
    );
    assert_eq!(
        split(&View::text("one\ntwo"), &within(5)),
        [("Part 1 of 2", "one\n"), ("Part 2 of 2", "two")]
            .map(|(note, line)| View::default().extend([Block::Note(note.into()), text(line)]))
    );
}

#[test]
fn a_heading_stays_with_its_text() {
    check(
        "The first paragraph.\n\n# Next\n\nThe second one.",
        36,
        &["The first paragraph.\n\n", "# Next\n\nThe second one."],
    );
}

#[test]
fn fences_are_closed_and_opened_again() {
    check(
        "````md\n```\nfirst line\nsecond line\n```\n````\n",
        34,
        &["````md\n```\nfirst line\n````", "````md\nsecond line\n```\n````\n"],
    );
    check("~~~\nfirst line\nsecond line\n~~~", 28, &["~~~\nfirst line\n~~~", "~~~\nsecond line\n~~~"]);
    check(
        "1. Run:\n   ```sh\n   first line\n   second line\n   ```\n",
        46,
        &["1. Run:\n   ```sh\n   first line\n   ```", "1. ```sh\n   second line\n   ```\n"],
    );
}

#[test]
fn a_table_repeats_its_header() {
    check(
        "| a | b |\n|--|--|\n| one | 1 |\n| two | 2 |\n",
        38,
        &["| a | b |\n|--|--|\n| one | 1 |\n", "| a | b |\n|--|--|\n| two | 2 |\n"],
    );
    let table = |rows: &[[&str; 2]]| Block::Table {
        header: strings(["a", "b"]),
        rows: rows.iter().copied().map(strings).collect(),
    };
    assert_eq!(
        parts(table(&[["one", "1"], ["two", "a cell that is long"]]), 26),
        [table(&[["one", "1"]]), table(&[["two", "a cell that "]]), table(&[["", "is long"]])]
    );
}

#[test]
fn a_list_is_cut_between_items_and_keeps_its_depth() {
    check(
        "1. first item\n2. second item\n3. third item\n",
        34,
        &["1. first item\n2. second item\n", "3. third item\n"],
    );
    check("- outer\n  - inner one\n  - inner two\n", 30, &["- outer\n  - inner one\n", "- - inner two\n"]);
}

#[test]
fn a_panel_goes_on_under_its_title() {
    let panel = |text: &str| Block::Panel { id: 7, title: "Out".into(), blocks: vec![Block::code("sh", text)] };
    assert_eq!(parts(panel("first line\nsecond line"), 30), [panel("first line\n"), panel("second line")]);
}

#[test]
fn no_cut_falls_inside_a_character_or_an_emoji() {
    let text = "汉👨‍👩‍👧".repeat(6);
    for most in 20..60 {
        let pieces: Vec<_> = parts(Block::Text(text.clone()), most)
            .into_iter()
            .map(|block| plain(&View::default().with(block)))
            .collect();
        assert_eq!(pieces.concat(), text);
        assert!(pieces.iter().all(|piece| piece.replace("👨‍👩‍👧", "").chars().all(|c| c == '汉')), "{pieces:?}");
    }
}

#[test]
fn a_title_too_long_to_repeat_is_given_once() {
    let title = "汉".repeat(900);
    let parts = split(&View::titled(&title), &|view| plain(view).len() <= 1000);
    assert_eq!(parts.iter().map(|part| plain(&View::default().extend(content(part)))).collect::<String>(), title);
}

#[test]
fn what_can_never_fit_is_still_handed_back() {
    let view = View::text("some text");
    assert_eq!(split(&view, &|_| false), [view]);
}

#[test]
fn the_work_grows_with_the_length_and_no_faster() {
    for unit in ["A line of prose.\n\n", "x", "- item\n"] {
        let (text, measured) = (unit.repeat(300_000 / unit.len()), Cell::new(0));
        split(&View::default().with(Block::Markdown(text.clone())), &|view| {
            let size = plain(view).len();
            measured.set(measured.get() + size);
            size <= 4000
        });
        assert!(measured.get() < 8 * text.len(), "{unit:?}: {}", measured.get() / text.len());
    }
}

fn cards(view: &View) -> Vec<View> {
    let parts = split(view, &|part| outgoing::fits(part, Form::Card));
    assert!(parts.iter().all(|part| outgoing::fits(part, Form::Card)));
    parts
}

#[test]
fn a_long_table_repeats_its_header_and_loses_no_row() {
    let (header, rows) =
        (vec!["Number".to_owned()], (0..9000).map(|number| vec![number.to_string()]).collect::<Vec<_>>());
    let parts = cards(&View::titled("T").with(Block::Table { header: header.clone(), rows: rows.clone() }));
    let kept = parts.into_iter().flat_map(|part| part.blocks).flat_map(|block| match block {
        Block::Table { header: repeated, rows } if repeated == header => rows,
        other => panic!("{other:?}"),
    });
    assert_eq!(kept.collect::<Vec<_>>(), rows);
}

#[test]
fn a_form_stays_whole_on_the_last_part() {
    let long = Block::Text("A line of the plan.\n".repeat(3000));
    let parts = cards(&View::titled("Questions").with(form()).with(long));
    let forms = parts.iter().flat_map(|part| &part.blocks).filter(|block| matches!(block, Block::Form { .. }));
    assert_eq!((forms.count(), parts.last().unwrap().blocks.last()), (1, Some(&form())));
}

#[test]
fn buttons_stay_in_their_panels() {
    let panel = |id| Block::Panel {
        id,
        title: format!("Task {id}"),
        blocks: vec![Block::Text("Idle".into()), Block::Buttons(vec![button("Switch"), button("Fork")])],
    };
    let view = View::titled("Tasks").extend((0..60).map(panel));
    assert_eq!(cards(&view).into_iter().flat_map(|part| part.blocks).collect::<Vec<_>>(), view.blocks);
}

fn block() -> impl Strategy<Value = Block> {
    let cells = || prop::collection::vec(markdown(30), 0..4);
    let leaf = prop_oneof![
        markdown(100).prop_map(Block::Text),
        markdown(100).prop_map(|text| Block::code("sh", text)),
        prop::collection::vec((markdown(30), markdown(60)), 0..4).prop_map(Block::Fields),
        prop::collection::vec(cells(), 0..4).prop_map(|rows| Block::Table { header: strings(["a", "b"]), rows }),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop::collection::vec(inner, 0..3).prop_map(|blocks| Block::Panel { id: 1, title: "Panel".into(), blocks })
    })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_markdown_splits_into_fitting_parts_with_every_word(text in markdown(400), most in 30..300usize) {
        let parts = split(&View::default().with(Block::Markdown(text.clone())), &within(most));
        prop_assert!(parts.iter().all(within(most)));
        // A table's header may come again.
        let mut seen = std::collections::HashSet::new();
        let kept = words(&parts.iter().map(plain).collect::<String>());
        prop_assert_eq!(kept.chars().filter(|&word| seen.insert(word)).collect::<String>(), words(&text));
    }

    #[test]
    fn any_blocks_split_into_fitting_parts_with_every_word(blocks in prop::collection::vec(block(), 0..4), most in 60..300usize) {
        let view = View::titled("Title").extend(blocks);
        let parts = split(&view, &within(most));
        prop_assert!(parts.iter().all(within(most)));
        prop_assert_eq!(words(&parts.iter().map(plain).collect::<String>()), words(&plain(&view)));
    }
}
