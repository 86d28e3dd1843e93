//! The directives in a prompt.

pub enum Act {
    Think(String),
    Say(String),
    Answer(String),
    AnswerFile(String),
    Tools { count: usize, bytes: usize },
    Run(String),
    Ask(String),
    Wait(String),
    Deaf(String),
    Spawn,
    SpawnDetached,
    Crash { attempts: usize },
    Fail { attempts: usize, message: String },
    Request(String),
    Huge(usize),
    Flood(usize),
    NoEnd,
    Child,
    Item(String),
    Image(String),
    NoSteer,
}

/// Splits a prompt into its plain text and its directives. Anything else in double brackets is text.
pub fn parse(mut prompt: &str) -> (String, Vec<Act>) {
    let (mut text, mut acts) = (String::new(), Vec::new());
    while let Some((before, rest)) = prompt.split_once("[[")
        && let Some((inside, after)) = rest.split_once("]]")
    {
        match directive(inside) {
            Some(act) => {
                text += before.trim_end();
                acts.push(act);
            }
            None => text += &format!("{before}[[{inside}]]"),
        }
        prompt = after;
    }
    ((text + prompt).trim().to_owned(), acts)
}

fn directive(inside: &str) -> Option<Act> {
    let (verb, rest) = inside.split_once(' ').unwrap_or((inside, ""));
    let (first, second) = rest.split_once(' ').unwrap_or((rest, ""));
    Some(match verb {
        "think" => Act::Think(rest.into()),
        "say" => Act::Say(rest.into()),
        "answer" => Act::Answer(rest.into()),
        "answer-file" => Act::AnswerFile(rest.into()),
        "tools" => Act::Tools { count: first.parse().ok()?, bytes: second.parse().ok()? },
        "run" => Act::Run(rest.into()),
        "ask" => Act::Ask(rest.into()),
        "wait" => Act::Wait(rest.into()),
        "deaf" => Act::Deaf(rest.into()),
        "spawn" => Act::Spawn,
        "spawn-detached" => Act::SpawnDetached,
        "crash" => Act::Crash { attempts: 1 },
        "crash-always" => Act::Crash { attempts: usize::MAX },
        "fail" => Act::Fail { attempts: usize::MAX, message: rest.into() },
        "flaky" => Act::Fail { attempts: first.parse().ok()?, message: second.into() },
        "request" => Act::Request(rest.into()),
        "huge" => Act::Huge(rest.parse().ok()?),
        "flood" => Act::Flood(rest.parse().ok()?),
        "no-end" => Act::NoEnd,
        "item" => Act::Item(rest.into()),
        "image" => Act::Image(rest.into()),
        "child" => Act::Child,
        "no-steer" => Act::NoSteer,
        _ => return None,
    })
}
