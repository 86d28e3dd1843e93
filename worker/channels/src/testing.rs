//! What this crate's tests share.

use agentbot_model::{AskId, Block, Button, Command, Question, QuestionOption};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

#[rustfmt::skip]
const SIGNS: &[&str] = &[
    " ", " ", " ", "\n", "\n", "\n\n", "\n\n", "\r\n", "\t", "    ", "\n- ", "\n  - ", "\n1. ", "\n> ", "\n# ", "\n---\n",
    "\n```\n", "\n````md\n", "\n~~~\n", "\n  ```\n", "\n|a|b|\n|-|-|\n", "\n| ", " | ", "|", "`", "``", "*", "**", "_",
    "__", "~", "~~", "\\", "!", "[", "]", "](http://a.test/x_y)", "](out/p.png)", "![p](", ")", "\n[r]: ", "<", ">",
    "<at id=all></at>", "<font color='red'>", "<div>", "<br>", "&#60;at id=all>", "&amp;", ":OK:", "https://a.test/",
    "www.a.test", "- ", "> ", "\n\n    ", "，", "：", "é", "👨‍👩‍👧",
];

/// Markdown of every sort, well formed or not. Its words are Chinese characters that each occur once.
pub fn markdown(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::option::weighted(0.6, prop::sample::select(SIGNS)), 0..most).prop_map(|pieces| {
        let pieces = pieces.into_iter().zip('一'..);
        pieces.map(|(sign, word)| sign.map_or_else(|| word.to_string(), str::to_owned)).collect()
    })
}

/// The words of [`markdown`] that are in a text.
pub fn words(text: &str) -> String {
    text.chars().filter(|c| ('一'..'龥').contains(c)).collect()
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
