//! An agent's questions, and reading the answers from a form or from typed words.

use agentbot_agents::{Order, RequestId};
use agentbot_model::text::{command, turn as say};
use agentbot_model::{
    Answers, Block, Button, ChannelKind, Command, Decision, Failure, Filled, Question, View, headline,
};
use agentbot_store::{Ask, Subject, Task, Turn, Verdict};

use super::{approvals, asks};
use crate::db::Tx;
use crate::error::Result;

pub enum Given<'a> {
    Form(&'a [Filled]),
    /// An answer for each question, between bars: options by number or label, or else free text.
    Typed(&'a str),
}

pub fn agent_questions(
    tx: &mut Tx,
    task: &Task,
    turn: &Turn,
    request: RequestId,
    intro: Option<String>,
    questions: Vec<Question>,
) -> Result<()> {
    if !approvals::is_running(task) {
        return approvals::tell_agent(tx, turn, Order::Reply { request, answers: None });
    }
    let view = View::titled(say::question_title()).extend(intro.map(Block::Text));
    let subject = Subject::Questions { request: request.0, questions: questions.clone() };
    let put = asks::put(tx, task, Some(turn), subject, view, |id| {
        let typed = if questions.len() > 1 { say::questions_typed() } else { say::question_typed() };
        let submit = Button::primary(say::submit(), Command::Answer { ask: Some(id), typed: None });
        let others = vec![
            Button::plain(say::skip(), Command::Decide { ask: Some(id), decision: Decision::Deny }),
            Button::danger(say::stop(), Command::Stop { turn: Some(turn.id) }),
        ];
        (vec![Block::Form { questions, submit }, Block::Buttons(others)], typed)
    });
    put.map(drop)
}

pub fn answer_questions(tx: &mut Tx, ask: Ask, given: Given, through: ChannelKind) -> Result<String> {
    let (Subject::Questions { request, questions }, Some(turn)) = (&ask.subject, ask.turn) else {
        return Err(Failure::user(command::no_question()).into());
    };
    let answers = read(questions, given)?;
    let shown = questions.iter().map(|question| {
        let answer = answers.get(&question.id).map(|answer| answer.join(", ")).unwrap_or_default();
        (headline(&question.text, 200), if question.secret { "••••••".to_owned() } else { headline(&answer, 500) })
    });
    let said = asks::conclude(tx, &ask, Verdict::Answered { through }, vec![Block::Fields(shown.collect())])?;
    let order = Order::Reply { request: RequestId(request.clone()), answers: Some(answers) };
    approvals::tell_agent(tx, &tx.store.get(turn)?, order).map(|()| said)
}

fn read(questions: &[Question], given: Given) -> std::result::Result<Answers, Failure> {
    let filled: Vec<Filled> = match given {
        Given::Form(filled) => filled.to_vec(),
        Given::Typed(text) => text
            .splitn(questions.len(), ['|', '｜'])
            .zip(questions)
            .map(|(text, question)| typed(question, text))
            .collect(),
    };
    let mut answers = Answers::new();
    for (place, question) in questions.iter().enumerate() {
        let Filled { chosen, text } = filled.get(place).cloned().unwrap_or_default();
        let text = text.filter(|text| !text.trim().is_empty());
        let mut answer: Vec<_> =
            chosen.iter().filter_map(|at| Some(question.options.get(*at)?.label.clone())).collect();
        let about = headline(&question.text, 60);
        if text.is_some() && !question.other && !question.options.is_empty() {
            return Err(Failure::user(say::choose_an_option(about)));
        }
        if answer.len() > 1 && !question.multiple {
            return Err(Failure::user(say::choose_only_one(about)));
        }
        answer.extend(text);
        if answer.is_empty() && question.required {
            return Err(Failure::user(say::answer_missing(about)));
        }
        answers.extend((!answer.is_empty()).then(|| (question.id.clone(), answer)));
    }
    Ok(answers)
}

fn typed(question: &Question, text: &str) -> Filled {
    let option = |word: &str| {
        let labelled = question.options.iter().position(|option| option.label.eq_ignore_ascii_case(word.trim()));
        labelled.or_else(|| word.trim().parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < question.options.len()))
    };
    let several = || text.split([',', '，']).map(option).collect::<Option<Vec<_>>>();
    match option(text).map(|one| vec![one]).or_else(several) {
        Some(chosen) => Filled { chosen, text: None },
        None => Filled { chosen: Vec::new(), text: Some(text.trim().to_owned()) },
    }
}

#[cfg(test)]
mod tests {
    use agentbot_model::QuestionOption;

    use super::*;

    fn answers(text: &str) -> Option<Vec<Vec<String>>> {
        let question = |id: &str, labels: &[&str], multiple| Question {
            id: id.into(),
            text: id.into(),
            options: labels.iter().map(|label| QuestionOption { label: (*label).into(), description: None }).collect(),
            multiple,
            other: false,
            required: true,
            secret: false,
        };
        let questions =
            [question("a", &["Red", "Blue"], false), question("b", &["2", "1", "x"], true), question("c", &[], false)];
        read(&questions, Given::Typed(text)).ok().map(|answers| answers.into_values().collect())
    }

    #[test]
    fn options_go_by_label_before_number_and_the_last_answer_keeps_its_bars() {
        assert_eq!(answers("blue | 1, 3 | a | b").unwrap(), [vec!["Blue"], vec!["1", "x"], vec!["a | b"]]);
    }

    #[test]
    fn an_answer_that_does_not_fit_settles_nothing() {
        for text in ["green | 1 | c", "1, 2 | 1 | c", "1 | 1"] {
            assert_eq!(answers(text), None, "{text}");
        }
    }
}
