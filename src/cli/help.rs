//! Help and usage errors, in the profile's language.

use std::path::PathBuf;
use std::process::ExitCode;

use agentbot_model::Failure;
use agentbot_model::text::cli as text;
use clap::{ArgAction, Command, CommandFactory};

use super::{Cli, Format};
use crate::context::Context;
use crate::output;

pub fn command() -> Command {
    with_headings(Cli::command())
}

fn with_headings(command: Command) -> Command {
    let usage = text::heading_usage();
    let style = *command.get_styles().get_usage();
    command
        .help_template(format!(
            "{{about-with-newline}}\n{style}{usage}:{style:#} {{usage}}\n\n{{all-args}}{{after-help}}"
        ))
        .subcommand_help_heading(text::heading_commands())
        .mut_args(|arg| {
            let heading = if arg.is_positional() { text::heading_arguments() } else { text::heading_options() };
            arg.help_heading(heading)
        })
        .mut_subcommands(with_headings)
}

/// Prints the help, version or usage error that stopped the parsing.
pub fn explain(error: clap::Error) -> ExitCode {
    adopt_configured_language();
    let error = command().try_get_matches().err().unwrap_or(error);
    if error.use_stderr() && std::env::args_os().take_while(|arg| arg != "--").any(|arg| arg == "--json") {
        let rendered = error.to_string();
        let problem = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        return output::fail(&Failure::usage(problem), true);
    }
    let _ = error.print();
    ExitCode::from(if error.use_stderr() { 2 } else { 0 })
}

pub fn completions(shell: clap_complete::Shell, format: Format) -> ExitCode {
    // The generators offer hidden commands too.
    let all = command();
    let shown = all.get_subcommands().filter(|family| !family.is_hide_set()).cloned();
    let mut public = Command::new("agentbot")
        .version(crate::VERSION)
        .disable_version_flag(true)
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .args(all.get_arguments().cloned())
        .subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public, "agentbot", &mut script);
    let script = String::from_utf8_lossy(&script);
    match format {
        Format::Text => output::verbatim(script.trim_end()),
        Format::Json => output::json(&serde_json::json!({ "shell": shell.to_string(), "script": script })),
    }
    ExitCode::SUCCESS
}

fn adopt_configured_language() {
    let lenient = Cli::command().ignore_errors(true).mut_arg("help", |help| help.action(ArgAction::SetTrue));
    if let Ok(matches) = lenient.try_get_matches() {
        let path = |name| matches.get_one::<PathBuf>(name).map(PathBuf::as_path);
        let _ = Context::new(path("profile"), path("config"));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definitions_are_consistent() {
        super::command().debug_assert();
    }
}
