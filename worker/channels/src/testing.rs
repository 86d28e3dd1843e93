//! What this crate's tests share.

use agentbot_model::{AskId, Block, Button, Command, Question, QuestionOption};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Signs of Markdown in any order, with `汉` and numbered words between them.
pub fn any_markdown(most_pieces: usize) -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "    ",
        "\t",
        "# ",
        "> ",
        "- ",
        "1. ",
        "```",
        "````",
        "\n```\n",
        "\n~~~\n",
        "`",
        "*",
        "**",
        "_",
        "__",
        "~~",
        "|",
        "\n| a | b |\n|--|--|\n",
        "[",
        "](",
        ")",
        "![",
        "]: ",
        "https://example.com/",
        "\\",
        "&",
        "<",
        ">",
        "<div>",
        "<at id=all></at>",
        "<br>",
        "---",
        "===",
        ":",
        "👨‍👩‍👧",
        "\0",
        "",
        "",
        "",
        "",
        "",
        "",
        "",
        "",
        "",
        "",
    ];
    prop::collection::vec(prop::sample::select(PIECES), 1..most_pieces).prop_map(|pieces| {
        // Each word is one letter of its own, so that no cut can fall inside it.
        let word = |number| char::from_u32(0x4e00 + number as u32).unwrap().to_string();
        pieces
            .iter()
            .enumerate()
            .map(|(number, &piece)| if piece.is_empty() { word(number) } else { piece.into() })
            .collect()
    })
}

/// The words of [`any_markdown`] in a text.
pub fn words(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| ('\u{4e00}'..'\u{6000}').contains(c))
}

pub fn button(label: &str) -> Button {
    Button::plain(label.into(), Command::Status.on(12))
}

pub fn question(text: &str, labels: &[&str]) -> Question {
    let options = labels.iter().map(|&label| QuestionOption { label: label.into(), description: None }).collect();
    Question {
        id: text.into(),
        text: text.into(),
        options,
        multiple: false,
        other: false,
        required: true,
        secret: false,
    }
}

pub fn submit() -> Button {
    Button::primary("Submit".into(), Command::Answer { ask: Some(AskId(3)), typed: None }.on(12))
}

/// With a question of each kind.
pub fn form() -> Block {
    let mut single = question("Which *database*? <at id=all></at>", &["SQLite", "Postgres"]);
    single.options[0].description = Some("One file, no server".into());
    let questions = vec![
        single,
        Question { multiple: true, other: true, ..question("Which checks?", &["Lint", "Test", "Audit"]) },
        Question { secret: true, ..question("The token?", &[]) },
        Question { required: false, ..question("Anything else?", &[]) },
    ];
    Block::Form { questions, submit: submit() }
}
