//! The program's help, with the commands grouped by the question that they answer.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 4] = [
    ("Size a service", &["profile", "size", "fit", "predict", "drift", "evaluate"]),
    ("Size a fleet of containers or machines", &["rightsize", "pack"]),
    ("Run a batch cluster", &["simulate", "usage", "demand", "users", "summarize", "merge"]),
    ("Forecast and plan", &["forecast", "plan", "backtest", "serve"]),
];

/// `program`, with groups in place of clap's one list. A command that is in none comes last.
pub(super) fn grouped(program: Command) -> Command {
    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let is_grouped = |name: &&str| GROUPS.iter().any(|(_, names)| names.contains(name));
    let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
    let others: Vec<&str> = shown.map(Command::get_name).filter(|name| !is_grouped(name)).collect();
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS.iter().copied().chain([("Set up", &others[..])]) {
        let _ = writeln!(template, "\n{header}{title}:{header:#}");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:12}{literal:#} {about}", command.get_name());
        }
    }
    let _ = write!(template, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    program.help_template(template)
}
