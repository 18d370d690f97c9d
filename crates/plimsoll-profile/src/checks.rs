//! The checks of a job that need no run.

use std::collections::BTreeSet;

use plimsoll_core::experiment::{Design, Experiment, Limits, Space, WALL_TIME};
use plimsoll_core::sizing::{Axis, Bound, MAX_CANDIDATES};
use plimsoll_core::{Value, Warning};

use super::caveats::JobWarning;
use super::error::{Result, UsageError, fail};
use super::template::variable_name;
use super::{HttpLoad, Job, Subject, neighbour, runs_file};

const MAX_LEVELS: usize = 1000;
/// The most runs that a design may lay out in advance.
const MAX_PLANNED_RUNS: usize = 100_000;
/// The kernel's least quota, 1 ms, in its usual period.
const MIN_CPU: f64 = 0.01;
/// A limit of zero means none to Docker, libvirt and cgroup v1, and v2 refuses a rate of one.
const MIN_AMOUNT: u64 = 2;

impl Job {
    pub(crate) fn check_axis(&self, Axis { name, values }: &Axis) -> Result<()> {
        if !(1..=MAX_LEVELS).contains(&values.len()) {
            fail!(UsageError::LevelCount { name: name.clone(), max: MAX_LEVELS });
        }
        if neighbour::is_setting(name) && self.neighbour.is_none() {
            fail!(UsageError::NoNeighbour(name.clone()));
        }
        for value in values {
            neighbour::check(name, value)?;
            if let Value::Text(text) = value {
                if text.contains(char::is_control) {
                    fail!(UsageError::ControlCharacter { name: name.clone(), text: text.clone() });
                }
                self.templates().try_for_each(|(_, template)| template.check_stays_text(name, text))?;
            }
        }
        Ok(())
    }

    /// Refuses an experiment that this job cannot carry out, and warns of likely slips.
    pub fn check(&self, experiment: &Experiment) -> Result<Vec<Warning>> {
        let mut seen = BTreeSet::new();
        if let Some(name) =
            runs_file::columns(self, experiment).into_iter().find(|name| !seen.insert(name.clone()))
        {
            fail!(UsageError::RepeatedColumn(name));
        }
        if let Some((option, _)) =
            self.templates().find(|(option, template)| template.0.is_empty() && !self.is_in_image(option))
        {
            fail!(UsageError::EmptyCommand(option));
        }
        self.check_design(experiment)?;
        self.check_http(experiment)?;
        self.check_limits(&experiment.space)?;
        self.check_placeholders(experiment)
    }

    fn check_http(&self, experiment: &Experiment) -> Result<()> {
        let Some(http) = &self.http else { return Ok(()) };
        http.uri(&experiment.space.settings(&experiment.space.smallest()))?;
        match Self::rate_input(experiment) {
            None => fail!(UsageError::NoRate),
            Some(_) if self.server.is_none() && self.subject == Subject::Group => fail!(UsageError::NoServer),
            Some(_) => Ok(()),
        }
    }

    fn check_design(&self, experiment: &Experiment) -> Result<()> {
        let space = &experiment.space;
        let planned = match &experiment.design {
            Design::Grid { .. } => experiment.design.default_length(space),
            Design::Paper { .. } => {
                let levels = |axis: &Axis| {
                    axis.values[0].number().map_or(axis.values.len(), |_| axis.values.len().min(3))
                };
                space.axes().iter().map(levels).fold(1, usize::saturating_mul)
            }
            _ => 0,
        };
        if planned > MAX_PLANNED_RUNS {
            fail!(UsageError::TooManyRuns(MAX_PLANNED_RUNS));
        }
        let Some(goal) = experiment.goal() else { return Ok(()) };
        let rates = experiment.rate_input().map_or(1, |input| space.axes()[input].values.len());
        if space.count() / rates > MAX_CANDIDATES {
            fail!(UsageError::TooManySizes(MAX_CANDIDATES));
        }
        if let Some(target) =
            goal.targets.iter().find(|target| experiment.metric_index(&target.metric).is_none())
        {
            fail!(UsageError::UnknownMetric {
                metric: target.metric.clone(),
                known: experiment.metrics.clone()
            });
        }
        if let Some(target) = goal.targets.iter().find(|target| {
            target.metric == WALL_TIME
                && target.bound != Bound::AtLeast
                && self.timeout.as_secs_f64() < target.value
        }) {
            fail!(UsageError::ShortTimeout(target.clone()));
        }
        if let Some(axis) =
            space.axes().iter().find(|axis| neighbour::is_setting(&axis.name) && axis.values.len() > 1)
        {
            fail!(UsageError::VariedNeighbour(axis.name.clone()));
        }
        Ok(())
    }

    fn check_limits(&self, space: &Space) -> Result<()> {
        let smallest = space.limits(&space.smallest());
        let mut amounts = smallest.io.into_iter().chain([smallest.memory_bytes]).flatten();
        match self.subject {
            Subject::Unlimited => Ok(()),
            _ if smallest.cpu.is_some_and(|cores| cores < MIN_CPU) => {
                fail!(UsageError::CpuTooLow(MIN_CPU))
            }
            _ if amounts.any(|amount| amount < MIN_AMOUNT) => fail!(UsageError::AmountTooLow(MIN_AMOUNT)),
            Subject::Container(_) if smallest.has_io() => {
                fail!(UsageError::ContainerIo)
            }
            _ => Ok(()),
        }
    }

    fn check_placeholders(&self, experiment: &Experiment) -> Result<Vec<Warning>> {
        let (space, url) = (&experiment.space, self.http.as_ref().map(HttpLoad::template));
        let templates = || self.templates().chain(url.iter().map(|url| ("‹url›", url)));
        let offered = Self::rate_input(experiment).filter(|_| url.is_some());
        let (names, mut warnings) = (space.names(), Vec::new());
        for (option, template) in templates() {
            for used in template.placeholders().collect::<BTreeSet<_>>() {
                let meant = names
                    .iter()
                    .find(|name| name.eq_ignore_ascii_case(used) || name.strip_prefix(used) == Some("_mib"));
                match (space.axes().iter().find(|axis| axis.name == used), meant) {
                    (Some(axis), _) if axis.values.len() > 1 && matches!(option, "‹setup›" | "‹cleanup›") =>
                    {
                        fail!(UsageError::VariedInSetup { option, used: used.into() })
                    }
                    (Some(_), _) => {}
                    (None, Some(name)) => {
                        fail!(UsageError::Misnamed { option, used: used.into(), name: name.clone() })
                    }
                    (None, None) => {
                        warnings.push(JobWarning::UnknownPlaceholder { option, name: used.into() }.into())
                    }
                }
            }
        }
        for (input, setting) in space.settings(&space.largest()).into_iter().enumerate() {
            let variable = variable_name(&setting.name);
            let is_limit =
                self.subject != Subject::Unlimited && !Limits::of(std::slice::from_ref(&setting)).is_empty();
            let is_used = offered == Some(input)
                || templates().any(|(_, template)| {
                    template.placeholders().any(|used| used == setting.name)
                        || template.0.iter().any(|word| word.contains(&variable))
                });
            if !is_limit && !is_used && !neighbour::is_setting(&setting.name) {
                warnings.push(JobWarning::UnusedInput { name: setting.name, variable }.into());
            }
        }
        Ok(warnings)
    }
}
