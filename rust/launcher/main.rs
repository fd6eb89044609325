//! The `brake` of a runtime. It hands hook events, the mod's lines and the status line to the
//! session's process, and runs the Python program beside it for everything else.
//!
//! It starts twice for every tool call, so it uses the standard library alone.

mod keeper;
mod program;
mod relay;
mod session;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod watchdog;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::{env, process};

use program::Program;

/// Set while the user's own status line runs, which may call ours.
const STATUS_CHAIN: &str = "_BRAKE_CHAINED";

#[derive(Debug, PartialEq)]
enum Job {
    /// A hook's event or the status line: one input, one answer.
    Event,
    Mod,
    Keep,
    Command,
}

fn main() {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let program = Program::find();
    process::exit(match job_of(&arguments) {
        Job::Keep => keeper::keep(&arguments[1..]),
        Job::Event if !io::stdin().is_terminal() => relay::event(&program, &arguments),
        Job::Mod => relay::lines(&program, &arguments),
        _ => program.replace_us(&arguments),
    })
}

fn job_of(arguments: &[OsString]) -> Job {
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let Some((first, rest)) = words.split_first() else { return Job::Command };
    match &**first {
        keeper::FLAG => Job::Keep,
        "hook" if rest.iter().all(|word| word == "--strict") => Job::Event,
        "hook" if rest.iter().all(|word| word == "--strict" || word == "--mod") => Job::Mod,
        "status"
            if rest
                .iter()
                .all(|word| word.starts_with("--with=") || word.starts_with("--every="))
                && env::var_os(STATUS_CHAIN).is_none() =>
        {
            Job::Event
        }
        _ => Job::Command,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_claude_code_runs_goes_to_the_process() {
        for (line, job) in [
            ("hook", Job::Event),
            ("hook --strict", Job::Event),
            ("hook --mod --strict", Job::Mod),
            ("status --every=5 --with=mine", Job::Event),
            ("status --into=name --with=mine", Job::Command),
            ("hook --help", Job::Command),
            ("run -- hook", Job::Command),
            ("", Job::Command),
        ] {
            let arguments: Vec<_> = line.split_whitespace().map(OsString::from).collect();
            assert_eq!(job_of(&arguments), job, "{line}");
        }
    }
}
