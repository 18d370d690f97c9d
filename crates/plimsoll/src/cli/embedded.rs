//! The commands for a host such as Python, whose keywords are the flags: the answer is returned, and nothing is printed.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};

use clap::error::ContextKind;
use clap::{Arg, ArgAction, CommandFactory};
use serde_json::{Value, json};

use super::context::{Capture, Outcome};
use super::{Cli, WITH_REPORT, is_usage, thread_pool, without_secrets};
use crate::tasks::Cancel;

/// These take over the process's signals or describe the program, and analyse nothing.
const LEFT_OUT: [&str; 5] = ["profile", "serve", "examples", "completions", "man"];
/// Flags that only choose how the answer is printed.
const FOR_TERMINALS: [&str; 4] = ["help", "version", "json", "emit"];

/// A command's answer.
pub struct Answer {
    /// What `--json` prints.
    pub json: String,
    /// What is printed without it.
    pub text: String,
    /// Whether the exit code would be 0.
    pub is_success: bool,
}

/// Why there is none.
pub struct Failure {
    /// Options are spelt as keywords.
    pub message: String,
    /// Whether the exit code would be 2.
    pub is_usage: bool,
}

/// Runs a command of [`commands`]. The first of `arguments` is its name.
pub fn call(mut arguments: Vec<OsString>, cancel: Cancel) -> Result<Answer, Failure> {
    arguments.insert(0, "plimsoll".into());
    let Cli { options, command } = Cli::read(&mut Cli::command(), &arguments).map_err(|mut error| {
        error.remove(ContextKind::Usage);
        let message = without_secrets(&error, &arguments);
        let message = message.split("\nFor more information").next().unwrap_or_default();
        Failure { message: message.trim_start_matches("error: ").trim().to_owned(), is_usage: true }
    })?;
    let (threads, capture) = (options.threads, Arc::new(Capture { cancel, answer: Mutex::default() }));
    let context = options.context(Some(capture.clone()));
    let run = || match threads {
        Some(threads) => thread_pool(threads).build()?.install(|| command.run(&context)),
        None => command.run(&context),
    };
    let outcome = run().map_err(|error: anyhow::Error| Failure {
        message: context.with_flags(&format!("{error:#}")),
        is_usage: is_usage(&error),
    })?;
    let (json, text) = std::mem::take(&mut *capture.answer.lock().unwrap_or_else(PoisonError::into_inner));
    Ok(Answer { json, text, is_success: outcome == Outcome::Answered })
}

/// Each command that [`call`] runs, with its arguments.
pub fn commands() -> Value {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let is_offered =
        |command: &&clap::Command| !command.is_hide_set() && !LEFT_OUT.contains(&command.get_name());
    let describe = |command: &clap::Command| {
        let is_kept = |flag: &&Arg| flag.get_long().is_none_or(|name| !FOR_TERMINALS.contains(&name));
        let arguments = command.get_arguments().filter(is_kept).map(|flag| {
            let choices: Vec<String> =
                flag.get_possible_values().iter().map(|one| one.get_name().to_owned()).collect();
            json!({
                "name": flag.get_long().unwrap_or(flag.get_id().as_str()),
                "help": flag.get_help().map(ToString::to_string).unwrap_or_default(),
                "is_positional": flag.is_positional(),
                "is_switch": !flag.get_action().takes_values(),
                "is_repeatable": matches!(flag.get_action(), ArgAction::Append),
                "choices": choices,
            })
        });
        json!({
            "name": command.get_name(),
            "about": command.get_about().map(ToString::to_string),
            "has_report": WITH_REPORT.contains(&command.get_name()),
            "arguments": arguments.collect::<Vec<_>>(),
        })
    };
    program.get_subcommands().filter(is_offered).map(describe).collect()
}
