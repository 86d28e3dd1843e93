//! Commands as people see and approve them.

use std::path::Path;

/// A program of a shell's name anywhere else may be anything, and must stay in sight.
const SHELL_FOLDERS: [&str; 8] = [
    "",
    "/bin/",
    "/usr/bin/",
    "/usr/local/bin/",
    "/opt/homebrew/bin/",
    "/run/current-system/sw/bin/",
    r"c:\windows\system32\windowspowershell\v1.0\",
    r"c:\program files\powershell\7\",
];

/// The command without its launcher, where nothing but a system shell is left out.
pub fn unwrap(command: &str) -> String {
    let faithful = |words: &Vec<String>| join(words) == command || is_plainly_quoted(command, words);
    let words = shlex::split(command).filter(faithful);
    words.as_deref().and_then(script).unwrap_or(command).to_owned()
}

/// As [`unwrap`], for a command that comes as its words.
pub fn unwrap_words(words: &[String]) -> String {
    script(words).map_or_else(|| join(words), str::to_owned)
}

/// Begins the command with `cd` if it runs outside the task's own folder. The same words do
/// something else there, so they must neither look the same nor share a grant.
pub fn placed(command: String, cwd: Option<&Path>, folder: &Path) -> String {
    match cwd.map(|cwd| folder.join(cwd)).filter(|cwd| cwd != folder) {
        Some(cwd) => format!("cd {} && {command}", join(&[crate::files::shown(&cwd, folder)])),
        None => command,
    }
}

fn join(words: &[String]) -> String {
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

/// Whether the last word is one string in single quotes, and no other word is quoted.
fn is_plainly_quoted(command: &str, words: &[String]) -> bool {
    words.split_last().is_some_and(|(last, rest)| !last.contains('\'') && command == format!("{} '{last}'", join(rest)))
}

fn script(words: &[String]) -> Option<&str> {
    let [program, flags @ .., script] = words else { return None };
    let is_windows = program.contains('\\') || program.ends_with(".exe");
    let program = if is_windows { program.to_lowercase() } else { program.clone() };
    let (folder, name) = program.split_at(program.rfind(['/', '\\']).map_or(0, |at| at + 1));
    let launches = match (name.trim_end_matches(".exe"), flags) {
        ("bash" | "zsh" | "sh", [flag]) => flag == "-c" || flag == "-lc",
        ("powershell" | "pwsh", [quiet @ .., flag]) => {
            flag == "-Command" && quiet.iter().all(|flag| flag == "-NoProfile" || flag == "-NoLogo")
        }
        _ => false,
    };
    (launches && SHELL_FOLDERS.contains(&folder)).then_some(script)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_shell_is_left_out() {
        for (command, script) in [
            ("/bin/bash -lc 'ls -l'", "ls -l"),
            ("/bin/zsh -lc ls", "ls"),
            ("sh -c 'ls'", "ls"),
            (r#"/bin/bash -lc "echo 'a b'""#, "echo 'a b'"),
            (r#""C:\\Program Files\\PowerShell\\7\\pwsh.exe" -NoProfile -Command 'dir x'"#, "dir x"),
        ] {
            assert_eq!(unwrap(command), script);
        }
    }

    #[test]
    fn anything_more_than_a_launcher_stays() {
        for command in [
            "./bash -lc ls",
            "/tmp/x/sh -c ls",
            "/bin/bash -lc 'echo $0' name",
            "/bin/bash -c ls;rm",
            "/bin/bash -c 'ls' # && rm",
            r#"/bin/bash -c "echo $HOME""#,
            "/bin/bash --rcfile x -c ls",
            "pwsh -ExecutionPolicy Bypass -Command dir",
            "/bin/bash -lc 'unclosed",
        ] {
            assert_eq!(unwrap(command), command);
        }
    }
}
