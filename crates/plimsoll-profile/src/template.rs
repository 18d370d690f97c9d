//! Commands with `{name}` in them, and the values that fill them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use plimsoll_core::sizing::Setting;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::error::{ProfileError, Result, UsageError, fail};

/// `{name}`, with the sign before it that makes it a shell's or curl's own.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([$%]?)\{(\p{Alphabetic}[\w.]*)\}").expect("a valid pattern"));

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "zsh", "ksh", "fish"];
const SHELL_OPERATORS: [&str; 9] = ["|", "||", "&", "&&", ">", ">>", "<", "2>&1", ">/dev/null"];

/// A program and its arguments, in which `{name}` stands for an input's value.
///
/// It is split into words before any value goes in, and no shell reads it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Template(pub Vec<String>);

/// A command that is ready to start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Invocation {
    pub(crate) words: Vec<String>,
    pub(crate) environment: Vec<(String, String)>,
}

impl Template {
    /// The command with `settings` in its arguments and its environment.
    pub(crate) fn fill(&self, settings: &[Setting]) -> Invocation {
        let fill = |found: &Captures| match settings.iter().find(|each| each.name == found[2]) {
            Some(setting) if found[1].is_empty() => setting.value.to_string(),
            _ => found[0].to_owned(),
        };
        let words = self.0.iter().map(|word| PLACEHOLDER.replace_all(word, fill).into_owned());
        let variable = |setting: &Setting| (variable_name(&setting.name), setting.value.to_string());
        Invocation { words: words.collect(), environment: settings.iter().map(variable).collect() }
    }

    /// The names in braces, but for a shell's `${name}` and curl's `%{name}`.
    pub(crate) fn placeholders(&self) -> impl Iterator<Item = &str> {
        let found = self.0.iter().flat_map(|word| PLACEHOLDER.captures_iter(word));
        found.filter(|found| found[1].is_empty()).filter_map(|found| Some(found.get(2)?.as_str()))
    }

    /// Refuses to put a value into the script of `sh -c` if the shell would read it as code.
    pub(crate) fn check_stays_text(&self, name: &str, value: &str) -> Result<()> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "_.,:+/=@%-".contains(letter);
        let is_shell = |word: &String| SHELLS.iter().any(|shell| Path::new(word).ends_with(shell));
        let is_script_flag =
            |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
        let script = (self.0.iter().skip_while(|word| !is_shell(word)))
            .skip_while(|word| !is_script_flag(word))
            .find(|word| !word.starts_with('-'));
        if script.is_some_and(|script| Self(vec![script.clone()]).placeholders().any(|used| used == name))
            && !value.chars().all(is_plain)
        {
            let variable = variable_name(name);
            fail!(UsageError::ValueAsCode { name: name.into(), value: value.into(), variable });
        }
        Ok(())
    }
}

/// The environment variable that holds an input's value.
pub(crate) fn variable_name(input: &str) -> String {
    let plain = input.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    format!("PLIMSOLL_{}", plain.to_uppercase())
}

impl FromStr for Template {
    type Err = ProfileError;

    /// Splits a line into words, with a shell's quoting and nothing else of a shell.
    fn from_str(line: &str) -> Result<Self> {
        let Some(words) = shlex::split(line) else {
            fail!(UsageError::OpenQuote);
        };
        if let Some(operator) = words.iter().find(|word| SHELL_OPERATORS.contains(&word.as_str())) {
            fail!(UsageError::ShellOperator(operator.clone()));
        }
        Ok(Self(words))
    }
}

impl Invocation {
    pub(crate) fn new<Word: AsRef<str>>(words: impl IntoIterator<Item = Word>) -> Self {
        let words = words.into_iter().map(|word| word.as_ref().to_owned());
        Self { words: words.collect(), environment: Vec::new() }
    }

    pub(crate) fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }
}

impl fmt::Display for Invocation {
    /// As it would be typed into a shell.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = shlex::try_join(self.words.iter().map(String::as_str));
        out.write_str(&line.unwrap_or_else(|_| self.words.join(" ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(line: &str) -> Template {
        line.parse().unwrap()
    }

    #[test]
    fn a_value_stays_one_argument_and_is_filled_once() {
        let settings = ["mode=a b; {cpu}".parse().unwrap(), "cpu=500m".parse().unwrap()];
        let filled = template("run --mode={mode} {cpu} '{print}'").fill(&settings);
        assert_eq!(filled.words, ["run", "--mode=a b; {cpu}", "0.5", "{print}"]);
        assert_eq!(filled.environment[1], ("PLIMSOLL_CPU".into(), "0.5".into()));
    }

    #[test]
    fn a_shells_own_braces_are_left_alone() {
        let filled = template("sh -c 'n={n}; echo ${n} %{n}'").fill(&["n=1".parse().unwrap()]);
        assert_eq!(filled.words[2], "n=1; echo ${n} %{n}");
    }

    #[test]
    fn only_plain_values_may_enter_a_script() {
        for line in ["sh -c 'run {mode}'", "sudo /bin/bash -ec 'run {mode}'"] {
            assert!(template(line).check_stays_text("mode", "-XX:+UseZGC").is_ok());
            assert!(template(line).check_stays_text("mode", "$(date)").is_err());
        }
        assert!(template("sh -c 'run \"$1\"' sh {mode}").check_stays_text("mode", "a b").is_ok());
    }

    #[test]
    fn shell_syntax_is_refused_rather_than_passed_on() {
        for line in ["make && make test", "echo 'open", "run > log"] {
            assert!(line.parse::<Template>().is_err(), "{line}");
        }
    }
}
