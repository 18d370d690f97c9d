//! What to run.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use plimsoll_core::experiment::{Limits, Space, WALL_TIME};
use plimsoll_core::sizing::{Axis, Setting};
use serde::Serialize;

use super::error::{Result, misuse};
use super::process::require_program;
use super::{Capture, Hooks, Neighbour, Subject, Template, Tool, neighbour};

/// With a neighbour, the measure of contention that a model takes as an input.
pub(crate) const IO_LATENCY: &str = "io_latency_ms";

const MAX_INPUTS: usize = 16;

/// A server to put under the limits, while the job's command loads it from outside.
#[derive(Debug, Clone, Serialize)]
pub struct Server {
    /// Starts it.
    pub command: Template,
    /// Succeeds once it can take load.
    pub ready: Template,
    /// How long that may take.
    #[serde(skip)]
    pub ready_timeout: Duration,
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
    /// What the runs are said to have run on.
    #[serde(skip)]
    pub hardware: String,
}

/// This machine's processor and how many it has, as in `AMD EPYC 7B13 x8`.
pub fn this_hardware() -> String {
    let about = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let values = |key: &'static str| {
        about.lines().filter_map(move |line| line.split_once(':').filter(|(name, _)| name.trim() == key))
    };
    let model = values("model name").next().map_or(std::env::consts::ARCH, |(_, model)| model);
    format!("{} x{}", model.split_whitespace().collect::<Vec<_>>().join(" "), values("processor").count())
}

impl Job {
    /// The inputs: those varied, those given, and the neighbour's that are neither.
    pub fn space(&self, vary: &[Axis], given: &[Setting]) -> Result<Space> {
        let mut axes = vary.to_vec();
        axes.extend(
            given.iter().map(|given| Axis { name: given.name.clone(), values: vec![given.value.clone()] }),
        );
        for (name, values) in neighbour::DEFAULTS.iter().filter(|_| self.neighbour.is_some()) {
            if !axes.iter().any(|axis| axis.name == *name) {
                axes.extend(format!("{name}={values}").parse());
            }
        }
        if vary.is_empty() && self.neighbour.is_none() {
            misuse!("nothing is varied: add, for example, --vary cpu=0.25:2 --vary memory=128Mi:2Gi");
        }
        if axes.len() > MAX_INPUTS {
            misuse!("there are over {MAX_INPUTS} inputs: write those that do not vary into the command");
        }
        axes.iter().try_for_each(|axis| self.check_axis(axis))?;
        Ok(Space::new(axes))
    }

    /// What each run measures, the main metric last.
    pub fn metrics(&self) -> Vec<String> {
        let captured = self.captures.iter().map(|capture| capture.name.as_str());
        let captured = captured.filter(|&name| name != IO_LATENCY || self.neighbour.is_none());
        let preset = self.tool.iter().flat_map(|tool| tool.metrics()).copied();
        let latency = self.neighbour.as_ref().map(|_| IO_LATENCY);
        latency.into_iter().chain([WALL_TIME]).chain(captured).chain(preset).map(str::to_owned).collect()
    }

    /// Each command, in the order in which they run, with the flag that gives it.
    pub(crate) fn templates(&self) -> impl Iterator<Item = (&'static str, &Template)> {
        let server = self.server.as_ref();
        let all = [
            ("--setup", self.hooks.setup.as_ref()),
            ("--before", self.hooks.before.as_ref()),
            ("--server", server.map(|server| &server.command)),
            ("--ready", server.map(|server| &server.ready)),
            ("COMMAND", Some(&self.command)),
            ("--after", self.hooks.after.as_ref()),
            ("--cleanup", self.hooks.cleanup.as_ref()),
        ];
        all.into_iter().filter_map(|(flag, template)| Some((flag, template?)))
    }

    /// Each command as it would run at `point`, with the flag that gives it.
    pub fn commands(&self, space: &Space, point: &[usize]) -> Vec<(&'static str, String)> {
        self.templates()
            .map(|(flag, template)| (flag, template.fill(&space.settings(point)).to_string()))
            .collect()
    }

    /// Whether it is left to Plimsoll to find the files that would evade a limit from the page cache.
    pub(crate) fn finds_files(&self, space: &Space) -> bool {
        let shares_cache = !matches!(self.subject, Subject::Unlimited | Subject::Domain { .. });
        shares_cache && !self.keep_cache && Limits::of(&space.settings(&space.largest())).is_evaded_by_cache()
    }

    /// Whether nothing but that finding vouches for a run: the user has named no files.
    pub(crate) fn relies_on_finding_files(&self, space: &Space) -> bool {
        self.finds_files(space) && self.evict.is_empty()
    }

    /// Whether the command of `flag` runs in the image rather than here.
    pub(crate) fn is_in_image(&self, flag: &str) -> bool {
        matches!(self.subject, Subject::Image { .. })
            && flag == if self.server.is_some() { "--server" } else { "COMMAND" }
    }

    /// Fails on a program that is missing. Set-up may yet build or install one.
    pub(crate) fn require_programs(&self, space: &Space) -> Result<()> {
        let local = self.templates().filter(|(flag, _)| !self.is_in_image(flag));
        let mut early = local.filter(|_| self.hooks.before.is_none());
        early.try_for_each(|(_, template)| {
            require_program(template.fill(&space.settings(&space.largest())).program())
        })
    }
}
