//! A run's figures, from its command's output or from the built-in load.

use std::path::Path;
use std::time::Duration;

use plimsoll_core::experiment::{Experiment, Generator, Record};
use plimsoll_core::model::Status;
use plimsoll_core::sizing::Target;
use plimsoll_core::units::{show_duration, tidy};

use super::Job;
use super::capture::Reading;
use super::error::{Result, RunError, fail};
use super::http::{self, Summary};
use super::output::{Excerpt, Exit, Output};

/// A run, and what is written beside it.
#[derive(Debug, Clone)]
pub(crate) struct Measurement {
    pub(crate) record: Record,
    /// Why it failed, if it did.
    pub(crate) note: String,
    /// The end of what it printed, if it failed.
    pub(crate) excerpt: Excerpt,
    pub(crate) errors: Option<f64>,
    pub(crate) generator: Generator,
    pub(crate) neighbour_iops: Option<f64>,
    /// How long its server was waited for, if it started one.
    pub(crate) ready_seconds: Option<f64>,
}

impl Measurement {
    /// Marks it as failed, unless it is already. The first cause found is the one nearest the root.
    pub(crate) fn mark_failed(&mut self, status: Status, note: String, excerpt: Excerpt) {
        if self.record.status == Status::Ok {
            (self.record.status, self.note, self.excerpt) = (status, note, excerpt);
        }
    }
}

pub(crate) fn within(limit: Duration) -> String {
    format!("within {}", show_duration(limit.as_secs().cast_signed()))
}

/// Fills in a run.
pub(crate) struct Results<'a> {
    pub(crate) job: &'a Job,
    pub(crate) experiment: &'a Experiment,
    /// What was offered, if that is an input.
    pub(crate) rate: Option<f64>,
}

impl Results<'_> {
    pub(crate) fn set(&self, run: &mut Measurement, metric: &str, value: Option<f64>) {
        if let Some(index) = self.experiment.metric_index(metric) {
            run.record.metrics[index] = value.map(tidy);
        }
    }

    /// `logs` is the folder that the tool was told to log in.
    pub(crate) fn read_command(
        &self,
        run: &mut Measurement,
        end: Exit,
        output: &Output,
        logs: Option<&Path>,
    ) {
        match end.code() {
            _ if end == Exit::TimedOut => {
                let note = format!("the command did not end {}", within(self.job.timeout));
                run.mark_failed(Status::Timeout, note, output.excerpt());
            }
            Some(code) if self.job.tool.map_or(code == 0, |tool| tool.has_finished(code)) => {
                self.read_output(run, output, logs);
            }
            _ => run.mark_failed(Status::Failed, format!("the command {end}"), output.excerpt()),
        }
    }

    fn read_output(&self, run: &mut Measurement, output: &Output, logs: Option<&Path>) {
        for capture in &self.job.captures {
            match capture.read(output) {
                Ok(value) => self.set(run, &capture.name, Some(value)),
                Err(problem) => run.mark_failed(Status::Failed, problem, output.excerpt()),
            }
        }
        let Some(tool) = self.job.tool else { return };
        let Some(reading) = tool.read(&output.stdout, self.rate, logs) else {
            let note = format!("no results were found in the output: {}", tool.advice());
            return run.mark_failed(Status::Failed, note, output.excerpt());
        };
        if let Some(note) = self.take(run, tool.metrics(), reading) {
            run.mark_failed(Status::Failed, note, output.excerpt());
        }
        for Target { metric, .. } in self.experiment.goal().iter().flat_map(|goal| &goal.targets) {
            if self.experiment.metric_index(metric).is_some_and(|index| run.record.metrics[index].is_none()) {
                let note = format!("no {metric} was found in the output: {}", tool.advice());
                run.mark_failed(Status::Failed, note, output.excerpt());
            }
        }
    }

    pub(crate) fn read_load(&self, run: &mut Measurement, summary: Summary) -> Result<()> {
        let Summary { reading, is_queue_growing, first_error, .. } = summary;
        if reading.generator == Generator::Saturated && !self.experiment.finds_rate() {
            fail!(RunError::GeneratorLimit(self.rate.unwrap_or(0.0)));
        }
        if let Some(note) = self.take(run, &http::METRICS, reading) {
            let note = format!("{note}; for the first, {}", first_error.unwrap_or_default());
            run.mark_failed(Status::Failed, note, Excerpt::default());
        }
        if is_queue_growing {
            run.mark_failed(Status::Failed, "the queue kept growing".into(), Excerpt::default());
        }
        Ok(())
    }

    /// Returns why the run fails, if too many of its requests did.
    fn take(&self, run: &mut Measurement, metrics: &[&str], reading: Reading) -> Option<String> {
        let Reading { values, errors, generator } = reading;
        metrics.iter().zip(values).for_each(|(metric, value)| self.set(run, metric, value));
        (run.errors, run.generator) = (Some(errors.count), generator);
        (errors.share > self.job.max_errors).then(|| {
            format!("{:.1}% of the requests failed, which is over ‹max_errors›", 100.0 * errors.share)
        })
    }
}
