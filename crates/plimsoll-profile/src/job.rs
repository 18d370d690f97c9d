//! What to run.

use std::path::PathBuf;
use std::time::Duration;

use plimsoll_core::experiment::{Experiment, Space, WALL_TIME};
use plimsoll_core::sizing::{Axis, Setting, is_offered_rate_name};
use serde::Serialize;

use super::error::{Result, UsageError, fail};
use super::process::require_program;
use super::{Capture, Hooks, HttpLoad, Neighbour, Subject, Template, Tool, http, neighbour};

/// With a neighbour, the measure of contention that a model takes as an input.
pub(crate) const IO_LATENCY: &str = "io_latency_ms";

const MAX_INPUTS: usize = 16;

/// A server to put under the limits, while the job's command loads it from outside.
#[derive(Debug, Clone, Serialize)]
pub struct Server {
    /// Starts it.
    pub command: Template,
    /// Succeeds once it can take load. If it is empty, that is when the URL of [`Job::http`] answers.
    pub ready: Template,
    /// How long that may take.
    #[serde(skip)]
    pub ready_timeout: Duration,
}

impl Server {
    /// The default of [`Self::ready_timeout`].
    pub const READY_TIMEOUT: Duration = Duration::from_secs(60);
}

/// What to run, where, and how to read its results.
///
/// What is serialised makes the experiment what it is. The rest may change when it is resumed.
#[derive(Debug, Clone, Serialize)]
pub struct Job {
    /// What is put under the limits.
    pub subject: Subject,
    /// The command that is measured.
    pub command: Template,
    /// The server that it loads, if Plimsoll is to start one.
    pub server: Option<Server>,
    /// Commands around the runs.
    pub hooks: Hooks,
    /// Metrics to take from the command's output.
    pub captures: Vec<Capture>,
    /// The load generator that the command is.
    pub tool: Option<Tool>,
    /// Load that Plimsoll makes itself, in place of the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<HttpLoad>,
    /// The share of the tool's requests that may fail before the run does.
    #[serde(skip)]
    pub max_errors: f64,
    /// How long one run may take.
    #[serde(skip)]
    pub timeout: Duration,
    /// Files to drop from the page cache before each run.
    pub evict: Vec<PathBuf>,
    /// Whether the workload's other files may stay there.
    #[serde(skip)]
    pub keep_cache: bool,
    /// A path on the disk whose I/O is limited.
    pub io_path: Option<PathBuf>,
    /// Contention for that disk.
    pub neighbour: Option<Neighbour>,
    /// What the runs are said to have run on. By default, this machine's processor.
    #[serde(skip)]
    pub hardware: Option<String>,
}

impl Default for Job {
    fn default() -> Self {
        let (subject, command, server, hooks, captures, tool) = Default::default();
        let (evict, keep_cache, io_path, neighbour, hardware) = Default::default();
        let (max_errors, timeout) = (0.01, Duration::from_secs(3600));
        Self {
            subject,
            command,
            server,
            hooks,
            captures,
            tool,
            http: None,
            max_errors,
            timeout,
            evict,
            keep_cache,
            io_path,
            neighbour,
            hardware,
        }
    }
}

impl Job {
    /// The inputs: those varied, those given, the neighbour's that are neither, and any rate to find.
    pub fn space(&self, vary: &[Axis], given: &[Setting], rate: Option<&Axis>) -> Result<Space> {
        let mut axes = vary.to_vec();
        axes.extend(
            given.iter().map(|given| Axis { name: given.name.clone(), values: vec![given.value.clone()] }),
        );
        for (name, values) in neighbour::DEFAULTS.iter().filter(|_| self.neighbour.is_some()) {
            if !axes.iter().any(|axis| axis.name == *name) {
                axes.extend(format!("{name}={values}").parse());
            }
        }
        axes.extend(rate.cloned());
        if vary.is_empty() && rate.is_none() && self.neighbour.is_none() {
            fail!(UsageError::NothingVaried);
        }
        if axes.len() > MAX_INPUTS {
            fail!(UsageError::TooManyInputs(MAX_INPUTS));
        }
        axes.iter().try_for_each(|axis| self.check_axis(axis))?;
        Ok(Space::new(axes))
    }

    /// What each run measures, the main metric last.
    pub fn metrics(&self) -> Vec<String> {
        let captured = self.captures.iter().map(|capture| capture.name.as_str());
        let captured = captured.filter(|&name| name != IO_LATENCY || self.neighbour.is_none());
        let preset = self.tool.iter().flat_map(|tool| tool.metrics()).copied();
        let preset = preset.chain(self.http.iter().flat_map(|_| http::METRICS));
        let latency = self.neighbour.as_ref().map(|_| IO_LATENCY);
        latency.into_iter().chain([WALL_TIME]).chain(captured).chain(preset).map(str::to_owned).collect()
    }

    /// Each command, in the order in which they run, with the option that gives it.
    pub(crate) fn templates(&self) -> impl Iterator<Item = (&'static str, &Template)> {
        let server = self.server.as_ref();
        let is_needed = |template: &&Template| self.http.is_none() || !template.0.is_empty();
        let all = [
            ("‹setup›", self.hooks.setup.as_ref()),
            ("‹before›", self.hooks.before.as_ref()),
            ("‹server›", server.map(|server| &server.command)),
            ("‹ready›", server.map(|server| &server.ready).filter(is_needed)),
            ("COMMAND", Some(&self.command).filter(is_needed)),
            ("‹after›", self.hooks.after.as_ref()),
            ("‹cleanup›", self.hooks.cleanup.as_ref()),
        ];
        all.into_iter().filter_map(|(option, template)| Some((option, template?)))
    }

    /// The position of the input that is the offered rate, if there is one.
    pub(crate) fn rate_input(experiment: &Experiment) -> Option<usize> {
        let axes = experiment.space.axes();
        let is_rate = |axis: &Axis| is_offered_rate_name(&axis.name) && axis.values[0].number() > Some(0.0);
        experiment.rate_input().or_else(|| axes.iter().position(is_rate))
    }

    /// Whether the host's other load is recorded. With no limits, it cannot be told from the workload's.
    pub(crate) fn watches_host(&self, experiment: &Experiment) -> bool {
        self.subject != Subject::Unlimited && (experiment.finds_rate() || self.http.is_some())
    }

    /// Whether it is left to Plimsoll to find the files that would evade a limit from the page cache.
    pub(crate) fn finds_files(&self, space: &Space) -> bool {
        let shares_cache = !matches!(self.subject, Subject::Unlimited | Subject::Domain { .. });
        shares_cache && !self.keep_cache && space.limits(&space.largest()).is_evaded_by_cache()
    }

    /// Whether nothing but that finding shows that a run paid for them: the user has named no files.
    pub(crate) fn relies_on_finding_files(&self, space: &Space) -> bool {
        self.finds_files(space) && self.evict.is_empty()
    }

    /// Whether the command of `option` runs in the image rather than here.
    pub(crate) fn is_in_image(&self, option: &str) -> bool {
        matches!(self.subject, Subject::Image { .. })
            && option == if self.server.is_some() { "‹server›" } else { "COMMAND" }
    }

    /// Fails on a program that is missing. Set-up may yet build or install one.
    pub(crate) fn require_programs(&self, space: &Space) -> Result<()> {
        let local = self.templates().filter(|(option, _)| !self.is_in_image(option));
        let mut early = local.filter(|_| self.hooks.before.is_none());
        early.try_for_each(|(_, template)| {
            require_program(template.fill(&space.settings(&space.largest())).program())
        })
    }
}
