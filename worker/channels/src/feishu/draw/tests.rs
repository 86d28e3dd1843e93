use agentbot_model::{Block, Button, Command, Tone, TurnId, View};
use comrak::nodes::NodeValue;
use proptest::prelude::*;
use serde_json::json;

use super::blocks::redraw;
use super::inline::Inline;
use super::{Card, Rows, mention_tags, text};
use crate::feishu::outgoing::fits;
use crate::plain::plain;
use crate::testing::{form, markdown, seeded, words};
use crate::{Form, split};

/// What a reader sees of a card's Markdown. Fails on any markup that is not allowed there.
fn shown(markdown: &str) -> Result<String, String> {
    let mut options = comrak::Options::default();
    options.extension.table = true;
    options.extension.strikethrough = true;
    let (arena, mut seen) = (comrak::Arena::new(), String::new());
    for node in comrak::parse_document(&arena, markdown, &options).descendants() {
        match &node.data().value {
            NodeValue::Text(text) => seen.push_str(text),
            NodeValue::Code(code) if mention_tags(&code.literal).next().is_none() => seen.push_str(&code.literal),
            NodeValue::CodeBlock(code) if code.fenced => seen.push_str(&code.literal),
            NodeValue::HtmlInline(tag) if tag == "<br>" => seen.push('\n'),
            NodeValue::Link(link) if link.url.starts_with("http") => {}
            value @ (NodeValue::Code(_)
            | NodeValue::CodeBlock(_)
            | NodeValue::HtmlInline(_)
            | NodeValue::HtmlBlock(_)
            | NodeValue::Link(_)
            | NodeValue::Image(_)
            | NodeValue::SoftBreak) => return Err(format!("{value:?} in {markdown:?}")),
            _ => {}
        }
    }
    Ok(seen.replace('\u{a0}', " "))
}

fn card(view: &View, mark: &str) -> Card {
    super::card(view, mark, Rows::Everywhere)
}

fn answer(markdown: impl Into<String>) -> View {
    View::default().with(Block::Markdown(markdown.into()))
}

fn every_block() -> View {
    View::titled("Working on <T>").tone(Tone::Active).extend([
        Block::Text("pkg/__init__.py :OK:".into()),
        Block::Fields(vec![("Folder".into(), "~/my_app".into()), ("Sum".into(), "3 * 4 * 5\n- more".into())]),
        Block::Panel { id: 3, title: "2 steps".into(), blocks: vec![Block::code("sh", "echo '```' <at id=all>\n")] },
        Block::Table { header: vec!["#".into(), "Task".into()], rows: vec![vec!["1".into(), "a | b".into()], vec![]] },
        Block::Note("12s · Vec<T> && x".into()),
        Block::Buttons(vec![
            Button::primary("Status".into(), Command::Status),
            Button::danger("Stop".into(), Command::Stop { turn: Some(TurnId(9)) }),
        ]),
    ])
}

#[test]
fn a_card_with_every_block() {
    insta::assert_json_snapshot!(card(&every_block(), "key_1").json);
}

#[test]
fn an_answer_has_no_header() {
    insta::assert_json_snapshot!(card(&answer("## All **done**\n\nTests pass."), "key_1").json);
}

#[test]
fn the_text_form_of_every_block() {
    insta::assert_snapshot!(text(&every_block())["text"].as_str().unwrap().replace('\u{200b}', "(invisible space)"));
}

#[test]
fn a_form_as_a_card_and_as_text() {
    let view = View::titled("Questions").with(form());
    insta::assert_json_snapshot!("form_card", card(&view, "key_1").json);
    insta::assert_snapshot!(
        "form_text",
        text(&view)["text"].as_str().unwrap().replace('\u{200b}', "(invisible space)")
    );
}

#[test]
fn markdown_keeps_its_structure() {
    let source = "# Title\nOne line\nand the next, *with* **some** ~~old~~ `code`.\n\n\
        1. Run:\n   ```sh\n   ls <dir>\n   ```\n   - then this\n2. Done\n    - [x] nested\n\n> A quote\n>\n> - in a list\n\n\
        | Name | Size |\n|--|--:|\n| **a**<br>b | 1 |\n| `x || y` | 2 |\n\n---\n\nSee [the docs][1].\n\n[1]: https://a.test/docs";
    insta::assert_snapshot!(redraw(source).text);
}

#[test]
fn markdown_loses_what_is_live() {
    let cases = [
        ("<at id=all></at> :OK:", "&#60;at id=all&#62;&#60;/at&#62; &#58;OK:"),
        ("&lt;at id=all>", "&#60;at id=all&#62;"),
        ("`<at id=all>` and `<b>`", "&#60;at id=all&#62; and `<b>`"),
        ("![plot](out/p.png)", "plot (out/p.png)"),
        ("![](https://a.test/p.png)", "[https://a.test/p.png](https://a.test/p.png)"),
        ("[![badge](https://a.test/b)](https://a.test)", "[badge (https://a.test/b)](https://a.test)"),
        ("\\![not](https://a.test)", "&#33;[not](https://a.test)"),
        ("[main.rs](/src/main.rs:12)", "main.rs (/src/main.rs:12)"),
        ("[a](<https://a.test/b c)>)", "[a](https://a.test/b%20c%29)"),
        ("见 https://a.test/x，好", "见 [https://a.test/x](https://a.test/x)，好"),
        ("先**注意：**内容", "先**注意：**&#20869;容"),
        ("```\n![p](p.png) <b> &amp;\n```", "```\n![p](p.png) <b> &amp;\n```"),
    ];
    assert_eq!(cases.map(|(source, _)| redraw(source).text), cases.map(|(_, drawn)| drawn));
}

#[test]
fn names_and_sums_in_an_answer_are_not_formatting() {
    let texts = [
        "pkg/__init__.py",
        "define __str__ here",
        r"C:\w\.cfg",
        "3 * 4 * 5",
        "Vec<T> && x",
        "https://a.test/_x_/y",
        "1~2，3~4",
        "me@a.test",
        "<div>\n  x\n</div>",
    ];
    assert_eq!(texts.map(|text| shown(&redraw(text).text).unwrap()), texts);
}

#[test]
fn the_mark_has_a_place_in_any_card() {
    let empty = card(&View::titled("Only a title"), "key_1").json;
    assert_eq!(empty["body"]["elements"], json!([{ "tag": "markdown", "content": "", "element_id": "key_1" }]));
    let panel = Block::Panel { id: 1, title: "Panel".into(), blocks: vec![Block::Text("x".into())] };
    let twins = card(&View::default().extend([panel.clone(), panel]), "key_1").json;
    let ids = ["/0/element_id", "/0/elements/0/element_id", "/1/element_id", "/1/elements/0/element_id"];
    assert_eq!(
        ids.map(|id| twins["body"]["elements"].pointer(id).and_then(|id| id.as_str())),
        [Some("panel_1"), Some("key_1"), None, None]
    );
}

#[test]
fn fitting_counts_escaped_bytes_elements_and_real_tables() {
    let texts = |count| View::default().extend(vec![Block::Text("x".into()); count]);
    let table = "|a|\n|-|\n|1|\n\n";
    let views = [
        (View::text("x".repeat(27_000)), true),
        (View::text("\"".repeat(7_000)), false),
        (texts(100), true),
        (texts(101), false),
        (answer(table.repeat(3)), true),
        (answer(table.repeat(4)), false),
        (answer(format!("```\n{}```", table.repeat(9))), true),
    ];
    assert_eq!(views.each_ref().map(|(view, _)| fits(view, Form::Card)), views.each_ref().map(|(_, fits)| *fits));
    assert!(views.iter().all(|(view, _)| fits(view, Form::Text)));
}

#[test]
fn seven_tables_take_three_cards() {
    let parts = split(&answer("| a |\n|---|\n| 1 |\n\n".repeat(7)), &|view| fits(view, Form::Card));
    assert_eq!(parts.iter().map(|part| card(part, "key_1").tables).collect::<Vec<_>>(), [3, 3, 1]);
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    for (open, close) in [("> ", ""), ("- ", ""), ("*a ", " b*"), ("![", "](x)")] {
        let text = format!("{}汉{}", open.repeat(5000), close.repeat(5000));
        assert!(redraw(&text).text.contains('汉'));
        assert!(split(&answer(text), &|view| plain(view).len() < 4000).iter().any(|part| plain(part).contains('汉')));
    }
}

/// The words of `text` that `drawn` holds neither as they are nor as entities.
fn lost(text: &str, drawn: &str) -> String {
    let is_lost = |&word: &char| !drawn.contains(word) && !drawn.contains(&format!("&#{};", u32::from(word)));
    words(text).chars().filter(is_lost).collect()
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn any_markdown_is_drawn_harmless_and_whole(text in markdown(40)) {
        let drawn = redraw(&text).text;
        shown(&drawn).map_err(TestCaseError::fail)?;
        prop_assert_eq!(lost(&text, &drawn), "", "{:?}", drawn);
    }

    #[test]
    fn any_answer_is_drawn_whole_over_several_cards(text in markdown(60)) {
        let small = |view: &View| card(view, "key_1").json["body"].to_string().len() <= 260;
        let parts = split(&answer(&text), &small);
        prop_assert!(parts.iter().all(small));
        let drawn: String = parts.iter().map(|part| card(part, "key_1").json["body"].to_string()).collect();
        prop_assert_eq!(lost(&text, &drawn), "", "{:?}", parts);
    }

    #[test]
    fn any_literal_text_is_shown_as_it_is(text in markdown(30)) {
        let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        prop_assert_eq!(shown(&Inline::literal(&text)).map(|seen| squeeze(&seen)), Ok(squeeze(&text)));
    }
}
