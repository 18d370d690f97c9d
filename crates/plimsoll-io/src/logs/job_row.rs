//! A job in plain numbers, as the schedulers' own files give it.

use std::borrow::Cow;

use plimsoll_core::demand::{JobDetails, JobResource, Request};

use super::collector::{Collector, Details, Labels, RowError, Times, micros, quanta, real_time};
use super::lines::Line;
use super::state::State;
use crate::FileError;

/// Times are Unix seconds, of which 0 is none. Amounts are cores, bytes and GPUs for the whole job.
#[derive(Default)]
pub(super) struct JobRow {
    pub submit: Option<f64>,
    pub eligible: Option<f64>,
    pub start: Option<f64>,
    pub end: Option<f64>,
    pub state: State,
    pub elapsed: Option<f64>,
    pub suspended: Option<f64>,
    pub time_limit: Option<f64>,
    pub held: [Option<f64>; 3],
    /// What it asked for, where that is not what it held.
    pub requested: [Option<f64>; 3],
    pub cpu_seconds: Option<f64>,
    pub memory_used: Option<f64>,
    pub more: JobDetails,
    pub is_barred: bool,
    /// Why it counts only in part.
    pub doubts: Vec<&'static str>,
}

impl JobRow {
    pub(super) fn times(&self) -> Times {
        let time = |seconds: Option<f64>| real_time(seconds.filter(|&seconds| seconds > 0.0)?, true);
        let [submit, start, end] = [self.submit, self.start, self.end].map(time);
        let [elapsed, suspended] =
            [self.elapsed, self.suspended].map(|length| micros(length.filter(|&length| length >= 0.0)?));
        Times { submit, start, end, state: self.state, elapsed, suspended }
    }

    /// Adds the job or skips it, and says whether it counts. `place` says where it stands.
    pub(super) fn add_to(
        mut self,
        collector: &mut Collector,
        labels: Labels<'_>,
        place: impl Fn() -> String,
    ) -> Result<bool, FileError> {
        let times = self.times();
        let submit = match times.checked_submit() {
            Ok(submit) => submit,
            Err(reason) => return collector.skip_job(RowError::at(reason, place())).map(|()| false),
        };
        let request = |amounts: [Option<f64>; 3]| {
            Request::new(JobResource::ALL.map(|resource| quanta(resource, amounts[resource as usize]?)))
        };
        let (held, requested) = (request(self.held), request(self.requested));
        if times.start.is_some() && held.or(requested).get(JobResource::Cpu).is_none() {
            self.doubts.push("they give no CPUs, and so hold none");
        }
        // Zero is what a scheduler writes when it has measured nothing.
        let [cpu_seconds, memory] =
            [self.cpu_seconds, self.memory_used].map(|used| used.filter(|&used| used > 0.0));
        let cores = cpu_seconds.zip(times.running_seconds()).map(|(cpu, run)| cpu / run);
        let eligible = self.eligible.and_then(|seconds| real_time(seconds, true));
        let details = Details {
            submit,
            eligible: eligible.map(|eligible| eligible.max(submit)),
            time_limit: self.time_limit,
            requested: requested.or(held),
            allocated: held.or(requested),
            used: request([cores, memory, None]),
            more: self.more,
            is_barred: self.is_barred,
        };
        let errors = self.doubts.iter().map(|reason| RowError::at(reason, place())).collect();
        collector.add(labels, times, details, errors).map(|()| true)
    }

    /// The same for a finished job on a line of a file.
    pub(super) fn add_line(
        self,
        collector: &mut Collector,
        labels: Labels<'_>,
        line: &Line<'_>,
    ) -> Result<(), FileError> {
        // Two such names could not be told apart. A job's name and its command may be in any encoding.
        let owners = [Some(labels.user), labels.account, labels.partition];
        if owners.into_iter().flatten().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(line.not_text());
        } else if self.times().end.is_none() {
            return collector.skip_job(RowError::at("their end cannot be read", line.place()));
        }
        Self { state: State::Ended, ..self }.add_to(collector, labels, || line.place()).map(drop)
    }
}

/// A line's text, with a stand-in for what is not UTF-8.
pub(super) fn text_of<'a>(line: &Line<'a>) -> Cow<'a, str> {
    String::from_utf8_lossy(line.text)
}

/// A number that is not negative, since -1 stands for none.
pub(super) fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// Seconds, from `[[HH:]MM:]SS`. A part that is left empty is zero.
pub(super) fn clock(text: &str) -> Option<f64> {
    let mut parts = text.split(':').map(|part| if part.is_empty() { Some(0.0) } else { number(part) });
    let seconds = parts.by_ref().take(3).try_fold(0.0, |sum, part| Some(60.0 * sum + part?));
    seconds.filter(|_| !text.is_empty() && parts.next().is_none())
}

/// The first lines of a file that are neither blank nor comments.
pub(super) fn first_lines(head: &str) -> impl Iterator<Item = &str> {
    head.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).take(3)
}
