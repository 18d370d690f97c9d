//! The checks of a job that need no run.

use std::collections::BTreeSet;

use plimsoll_core::experiment::{Design, Experiment, Limits, Space, WALL_TIME};
use plimsoll_core::sizing::{Axis, Bound, MAX_CANDIDATES};
use plimsoll_core::{Value, Warning};

use super::error::{Result, misuse};
use super::job::IO_LATENCY;
use super::template::variable_name;
use super::{Job, Subject, neighbour, runs_file};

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
            misuse!(
                "{name} needs from 1 to {MAX_LEVELS} values: write --vary {name}=LOW:HIGH[:STEP], or a list"
            );
        }
        if neighbour::is_setting(name) && self.neighbour.is_none() {
            misuse!("{name} sets the I/O neighbour: add --neighbour FOLDER");
        }
        for value in values {
            neighbour::check(name, value)?;
            if let Value::Text(text) = value {
                if text.contains(char::is_control) {
                    misuse!("the value {text:?} of {name} has a control character in it");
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
            misuse!("{name} would be two columns of the file of runs: name each input and metric once");
        }
        if let Some((flag, _)) =
            self.templates().find(|(flag, template)| template.0.is_empty() && !self.is_in_image(flag))
        {
            misuse!("{flag} is empty: the command to measure goes last, after --");
        }
        self.check_design(experiment)?;
        self.check_limits(&experiment.space)?;
        self.check_placeholders(&experiment.space)
    }

    fn check_design(&self, experiment: &Experiment) -> Result<()> {
        let space = &experiment.space;
        let planned = match &experiment.design {
            Design::Grid { .. } => experiment.design.usual_length(space),
            Design::Paper { .. } => space
                .axes()
                .iter()
                .map(|axis| {
                    if axis.values[0].number().is_some() {
                        axis.values.len().min(3)
                    } else {
                        axis.values.len()
                    }
                })
                .fold(1, usize::saturating_mul),
            _ => 0,
        };
        if planned > MAX_PLANNED_RUNS {
            misuse!("this design has over {MAX_PLANNED_RUNS} runs: take larger steps, or leave out --design");
        }
        let Some(goal) = experiment.goal() else { return Ok(()) };
        if space.count() > MAX_CANDIDATES {
            misuse!(
                "there are over {MAX_CANDIDATES} sizes to search: take larger steps, or fix some inputs with --given"
            );
        }
        if let Some(target) =
            goal.targets.iter().find(|target| experiment.metric_index(&target.metric).is_none())
        {
            misuse!(
                "no run measures {}, only {}: add --capture '{0}=REGEX' or --tool",
                target.metric,
                experiment.metrics.join(", ")
            );
        }
        if let Some(target) = goal.targets.iter().find(|target| {
            target.metric == WALL_TIME
                && target.bound != Bound::AtLeast
                && self.timeout.as_secs_f64() < target.value
        }) {
            misuse!(
                "--timeout would end runs that meet {target}: raise it to at least {}s",
                target.value.ceil()
            );
        }
        if let Some(axis) =
            space.axes().iter().find(|axis| neighbour::is_setting(&axis.name) && axis.values.len() > 1)
        {
            misuse!(
                "a search would choose the quietest neighbour: fix it with --given {}=VALUE, or profile with no --target and then \
                 run `plimsoll size --given {IO_LATENCY}=...`",
                axis.name
            );
        }
        Ok(())
    }

    fn check_limits(&self, space: &Space) -> Result<()> {
        let least = Limits::of(&space.settings(&space.smallest()));
        match self.subject {
            Subject::Unlimited => Ok(()),
            _ if least.cpu.is_some_and(|cores| cores < MIN_CPU) => {
                misuse!("the kernel allows no CPU limit below {MIN_CPU}")
            }
            _ if least
                .io
                .into_iter()
                .chain([least.memory_bytes])
                .flatten()
                .any(|amount| amount < MIN_AMOUNT) =>
            {
                misuse!("a limit on memory or I/O cannot be below {MIN_AMOUNT}: start its range higher")
            }
            Subject::Container(_) if least.has_io() => {
                misuse!("Docker cannot change the I/O limits of a running container: use --image")
            }
            _ => Ok(()),
        }
    }

    fn check_placeholders(&self, space: &Space) -> Result<Vec<Warning>> {
        let (names, mut warnings) = (space.names(), Vec::new());
        for (flag, template) in self.templates() {
            for used in template.placeholders().collect::<BTreeSet<_>>() {
                let meant = names
                    .iter()
                    .find(|name| name.eq_ignore_ascii_case(used) || name.strip_prefix(used) == Some("_mib"));
                match (space.axes().iter().find(|axis| axis.name == used), meant) {
                    (Some(axis), _) if axis.values.len() > 1 && matches!(flag, "--setup" | "--cleanup") => {
                        misuse!("{flag} runs once, so {{{used}}} has no value there: use --before or --after")
                    }
                    (Some(_), _) => {}
                    (None, Some(name)) => {
                        misuse!("{flag} has {{{used}}}, but the input is named {name}: write {{{name}}}")
                    }
                    (None, None) => warnings.push(Warning::new(
                        "unknown_placeholder",
                        format!("{{{used}}} in {flag} names no input, and is passed on as it is"),
                    )),
                }
            }
        }
        for setting in space
            .settings(&space.largest())
            .into_iter()
            .filter(|setting| !neighbour::is_setting(&setting.name))
        {
            let (placeholder, variable) = (format!("{{{}}}", setting.name), variable_name(&setting.name));
            let is_limit =
                self.subject != Subject::Unlimited && !Limits::of(std::slice::from_ref(&setting)).is_empty();
            let is_used = self.templates().any(|(_, template)| {
                template.placeholders().any(|used| used == setting.name)
                    || template.0.iter().any(|word| word.contains(&variable))
            });
            if !is_limit && !is_used {
                let message = format!(
                    "{} sets no limit and no command has {placeholder}, so it matters only if one reads ${variable}",
                    setting.name
                );
                warnings.push(Warning::new("unused_input", message));
            }
        }
        Ok(warnings)
    }
}
