//! The few requests that the demo agent understands.

#[derive(Debug, PartialEq)]
pub enum Request<'a> {
    List { folder: &'a str },
    Read { file: &'a str },
    Write { file: &'a str, text: &'a str },
    Run { command: &'a str },
}

// A longer phrase comes before one that it starts with.
const LIST: &[&str] = &[
    "list the files in",
    "list files in",
    "list the files",
    "list files",
    "list",
    "ls",
    "列出文件",
    "文件列表",
    "列出",
];
const READ: &[&str] = &["read the file", "read file", "read", "cat", "读取文件", "读取", "查看文件", "查看"];
const WRITE: &[&str] = &["write to", "write file", "write", "写入文件", "写入"];
const RUN: &[&str] = &["run the command", "run command", "run", "运行命令", "运行", "执行命令", "执行"];

pub fn parse(prompt: &str) -> Option<Request<'_>> {
    let prompt = prompt.trim();
    if let Some(folder) = after(prompt, LIST) {
        return Some(Request::List { folder: if folder.is_empty() { "." } else { unquoted(folder) } });
    }
    let given = |verbs| after(prompt, verbs).filter(|rest| !rest.is_empty());
    if let Some(file) = given(READ) {
        return Some(Request::Read { file: unquoted(file) });
    }
    if let Some(rest) = given(WRITE) {
        let (file, text) = quoted(rest).or_else(|| rest.split_once(char::is_whitespace))?;
        return Some(Request::Write { file, text: text.trim_start() });
    }
    given(RUN).map(|command| Request::Run { command })
}

/// What follows one of the verbs. Only an English verb needs a space after it.
fn after<'a>(prompt: &'a str, verbs: &[&str]) -> Option<&'a str> {
    verbs.iter().find_map(|verb| {
        let (head, rest) = prompt.split_at_checked(verb.len())?;
        let is_whole = !verb.is_ascii() || rest.chars().next().is_none_or(char::is_whitespace);
        (head.eq_ignore_ascii_case(verb) && is_whole).then(|| rest.trim_start())
    })
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    let marks = [('"', '"'), ('\'', '\''), ('“', '”'), ('`', '`')];
    marks.into_iter().find_map(|(open, close)| text.strip_prefix(open)?.split_once(close))
}

fn unquoted(text: &str) -> &str {
    quoted(text).map_or(text, |(inside, _)| inside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_understood_in_both_languages() {
        let cases = [
            ("ls", Some(Request::List { folder: "." })),
            ("List files in src", Some(Request::List { folder: "src" })),
            ("列出文件", Some(Request::List { folder: "." })),
            ("read \"my notes.txt\"", Some(Request::Read { file: "my notes.txt" })),
            ("读取笔记.txt", Some(Request::Read { file: "笔记.txt" })),
            ("write a.txt one\ntwo", Some(Request::Write { file: "a.txt", text: "one\ntwo" })),
            ("写入 “a b” 你好", Some(Request::Write { file: "a b", text: "你好" })),
            ("run echo 'a  b'", Some(Request::Run { command: "echo 'a  b'" })),
            ("running late", None),
            ("write a.txt", None),
            ("run", None),
            ("你好", None),
        ];
        for (prompt, expected) in cases {
            assert_eq!(parse(prompt), expected, "{prompt}");
        }
    }
}
