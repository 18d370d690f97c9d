//! What every command is given, and how it hands its answer back.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};
use plimsoll_io::output::{has_ending, write_atomically};

use crate::render::{self, Answer};
#[cfg(feature = "report")]
use crate::report::Draw;
use crate::tasks::{self, Cancel, Common, Control, Stage};

/// A build without reports asks nothing of what it would have drawn.
#[cfg(not(feature = "report"))]
pub(super) trait Draw {}

#[cfg(not(feature = "report"))]
impl<T> Draw for T {}

/// The flags of every command, resolved.
#[derive(Debug, Clone)]
pub(super) struct Context {
    pub(super) json: bool,
    pub(super) out: Option<PathBuf>,
    pub(super) report: Option<PathBuf>,
    pub(super) common: Common,
    /// Every command and flag.
    pub(super) program: clap::Command,
    /// Takes the place of the terminal, for a host such as Python.
    pub(super) capture: Option<Arc<Capture>>,
}

/// A host's side of a command.
#[derive(Debug)]
pub(super) struct Capture {
    pub(super) cancel: Cancel,
    /// As JSON, and as text.
    pub(super) answer: Mutex<(String, String)>,
}

/// How a command that did not fail ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Answered,
    NoSizeIsEnough,
}

impl Outcome {
    pub(super) fn of(is_enough: bool) -> Self {
        if is_enough { Self::Answered } else { Self::NoSizeIsEnough }
    }
}

impl Context {
    /// `message`, with the options that it names spelt as flags, or for a host as keywords.
    pub(super) fn with_flags(&self, message: &str) -> String {
        self.spelt(message, self.capture.is_some())
    }

    fn spelt(&self, message: &str, as_keywords: bool) -> String {
        render::spell(message, |name, value| {
            let commands = self.program.get_subcommands().chain([&self.program]);
            commands.flat_map(clap::Command::get_arguments).find(|flag| flag.get_long() == Some(name))?;
            Some(match (as_keywords.then(|| name.replace('-', "_")), value) {
                (Some(keyword), Some(value)) => format!("`{keyword}={value:?}`"),
                (Some(keyword), None) => format!("`{keyword}`"),
                (None, Some(value)) => format!("--{name} {value}"),
                (None, None) => format!("--{name}"),
            })
        })
    }

    /// Spells the options in an answer's messages as flags, for a host too, since its JSON is the command's.
    pub(super) fn worded<A: Answer>(&self, mut answer: A) -> A {
        answer.messages().into_iter().for_each(|message| *message = self.spelt(message, false));
        answer
    }

    /// Runs a task behind a spinner, which only a terminal sees.
    pub(super) fn run<T>(&self, task: impl FnOnce(&Control<'_>) -> Result<T, tasks::Error>) -> Result<T> {
        if let Some(capture) = &self.capture {
            return Ok(task(&Control { cancel: capture.cancel.clone(), ..Control::default() })?);
        }
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(120));
        }
        let progress = |stage: Stage| spinner.set_message(stage.to_string());
        Ok(task(&Control { progress: Some(&progress), ..Control::default() })?)
    }

    /// The answer of a task, ready to show.
    pub(super) fn answer<R, A: Answer>(
        &self,
        task: fn(&R, &Control<'_>) -> Result<A, tasks::Error>,
        request: &R,
    ) -> Result<A> {
        Ok(self.worded(self.run(|control| task(request, control))?))
    }

    /// Prints the answer as text or JSON, and draws it to `--report`.
    pub(super) fn show(&self, answer: &impl Answer) -> Result<Outcome> {
        self.draw(answer, None).and(self.print(answer))
    }

    /// As [`Self::show`], where the charts need more than the answer. That is gathered only for `--report`.
    pub(super) fn show_with<E: Draw>(
        &self,
        answer: &impl Answer,
        evidence: impl FnOnce(&Control<'_>) -> Result<E, tasks::Error>,
    ) -> Result<Outcome> {
        let gathered = self.report.as_ref().map(|_| self.run(evidence));
        gathered.map_or(Ok(()), |evidence| self.draw(answer, Some(&evidence?))).and(self.print(answer))
    }

    /// Callers draw first, since a closed pipe ends the command, and then print even if drawing failed.
    #[cfg_attr(not(feature = "report"), expect(unused_variables, reason = "the flag has been refused"))]
    fn draw(&self, answer: &impl Answer, evidence: Option<&dyn Draw>) -> Result<()> {
        #[cfg(feature = "report")]
        if let Some(path) = &self.report {
            crate::report::save(path, answer, evidence)?;
        }
        Ok(())
    }

    fn print(&self, answer: &impl Answer) -> Result<Outcome> {
        let text = || {
            let mut page = render::Page::default();
            answer.describe(&mut page);
            page.to_string()
        };
        if let Some(capture) = &self.capture {
            *capture.answer.lock().unwrap_or_else(PoisonError::into_inner) =
                (serde_json::to_string(answer)?, text());
        } else if self.json {
            render::print(|out| render::write_json(out, answer))?;
        } else {
            render::print(|out| out.write_all(text().as_bytes()))?;
            render::warn(answer.warnings());
        }
        Ok(Outcome::Answered)
    }

    /// For a command whose product is its answer: saves the JSON to `--out`, then prints the answer.
    pub(super) fn save_and_show(&self, answer: &impl Answer) -> Result<Outcome> {
        if let Some(path) = &self.out {
            write_atomically(path, |out| render::write_json(out, answer))?;
        }
        self.show(answer)
    }

    /// Saves a table to `--out`, or the whole answer if its name ends in `.json`, and then prints the answer.
    pub(super) fn save_table_and_show(
        &self,
        answer: &impl Answer,
        save: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Outcome> {
        match self.out.as_deref().filter(|path| !has_ending(path, "json")) {
            Some(path) => save(path).and_then(|()| self.show(answer)),
            None => self.save_and_show(answer),
        }
    }

    /// Prints the answer as `text` for another tool, and saves that to `--out`.
    pub(super) fn emit(&self, text: &str, answer: &impl Answer) -> Result<()> {
        if let Some(path) = &self.out {
            write_atomically(path, |out| out.write_all(text.as_bytes()))?;
        }
        self.draw(answer, None).and(render::print(|out| out.write_all(text.as_bytes())))?;
        render::warn(answer.warnings());
        Ok(())
    }

    /// Prints what was done with `advice`, saves that to `--out`, and draws the advice. A `product` for
    /// another tool takes the place of the text, which then goes to standard error.
    pub(super) fn show_beside(
        &self,
        done: &impl Answer,
        product: Option<&str>,
        advice: &impl Answer,
    ) -> Result<()> {
        let drawn = self.draw(advice, None);
        let plain = Self { report: None, ..self.clone() };
        match product.filter(|_| !self.json) {
            Some(text) => {
                let mut page = render::Page::default();
                done.describe(&mut page);
                plain.emit(text, done)?;
                let _ = write!(std::io::stderr(), "{page}");
            }
            None => drop(plain.save_and_show(done)?),
        }
        drawn
    }

    /// Prints the answer to standard error, when there is nothing to emit for the tool that reads standard output.
    pub(super) fn explain(&self, answer: &impl Answer) -> Result<()> {
        render::explain(answer);
        self.draw(answer, None)
    }
}
