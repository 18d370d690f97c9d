//! `profile`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use plimsoll_core::experiment::{Design, Experiment, Goal, Limits, WALL_TIME, Warmup};
use plimsoll_core::sizing::{Axis, Bound, Price, Prices, Setting, Target, is_offered_rate_name};
use plimsoll_core::units::{Choice, Dimension, Unit};
use plimsoll_profile::{
    Job, Preview, Profile, ProfileError, RateRange, Restored, Server, Session, Subject, Template, Tool,
    UsageError,
};

use super::{Common, Control, Error, RequestError, Stage};

/// The fewest runs whose median survives one outlier.
const DEFAULT_REPEATS: usize = 3;
/// The paper's sub-models have a mean error of about this.
const DEFAULT_ERROR_BOUND: f64 = 0.1;
/// Checking for drift then takes about a tenth of the runs.
const DEFAULT_DRIFT_EVERY: usize = 8;

const ONE_SERVER: &str = "the server once: with ‹url›, it is either ‹server› or the COMMAND after --";

/// What enforces the limits.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Driver {
    /// A new control group for each run.
    Cgroup,
    /// A new container of an image, or a running one.
    Docker,
    /// A running virtual machine.
    Libvirt,
    /// No limits: the command or the hooks apply the values.
    None,
}

/// How sizes are chosen when there is no target.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum DesignName {
    /// Where a model of the runs so far is least sure.
    Uncertainty,
    /// Every size, in shuffled rounds.
    Grid,
    /// Kundu et al.: corners, even division, then finer where it matters.
    Paper,
}

/// What [`profile()`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ProfileRequest {
    /// What to run, where, and how to read its results.
    pub job: Job,
    /// By default that of the job's subject or, if it has none and an input is a limit, a new control group.
    pub driver: Option<Driver>,
    /// Accepts that resizing a running container or machine may slow or kill it.
    pub resize_running: bool,
    /// The file of runs. Each run is appended as it ends, and the same request resumes.
    pub out: Option<PathBuf>,
    /// The allowed values of each input.
    pub vary: Vec<Axis>,
    /// Inputs that cannot be chosen.
    pub given: Vec<Setting>,
    /// What a size must achieve. With any, the runs search for the cheapest such size.
    pub targets: Vec<Target>,
    /// The offered load, whose highest value is found along with the size that costs least per request.
    pub find_rate: Option<RateRange>,
    /// In a search, what resources cost.
    pub prices: Vec<Price>,
    /// In a search, the least accepted chance that the typical run meets every target.
    pub confidence: Option<f64>,
    /// How to choose sizes when there is no target. By default, by uncertainty.
    pub design: Option<DesignName>,
    /// The most runs, warm-ups and earlier runs included. By default the design decides.
    pub budget: Option<NonZeroUsize>,
    /// Runs at each size of a grid.
    pub repeats: Option<NonZeroUsize>,
    /// The mean error on new sizes at which the paper's design stops.
    pub error_bound: Option<f64>,
    /// Runs to discard first. By default, until the metric settles, or none where nothing is limited.
    pub warmup: Option<Warmup>,
    /// Repeat the first size after this many others to detect drift. Zero is never.
    pub drift_every: Option<usize>,
    /// The seed.
    pub common: Common,
}

/// Measures a workload under limits, and with targets searches for its size. Runs need Linux.
///
/// If it is cancelled, it cleans up and keeps the runs that have finished.
pub fn profile(request: &ProfileRequest, control: &Control<'_>) -> Result<Profile, Error> {
    let (job, experiment) = &request.resolve()?;
    let (warnings, path) = (&job.check(experiment)?, request.runs_file()?);
    let given = &Vec::from_iter(request.given.iter().map(|given| given.name.clone()));
    let Control { progress, on_run, cancel, ctrl_c } = control;
    progress.inspect(|progress| progress(Stage::Profiling));
    let session = Session { job, experiment, path, given, warnings, cancel, ctrl_c };
    Ok(session.run(on_run.unwrap_or(&|_| ()))?)
}

impl ProfileRequest {
    /// What [`profile()`] would run. It runs and opens nothing.
    pub fn preview(&self) -> Result<Preview, Error> {
        let (job, experiment) = self.resolve()?;
        Ok(Preview::new(&job, &experiment, job.check(&experiment)?))
    }

    /// Only undoes what a killed profile of this file of runs left behind.
    pub fn restore(&self, control: &Control<'_>) -> Result<Restored, Error> {
        let restored = plimsoll_profile::restore(self.runs_file()?, &control.ctrl_c)?;
        Ok(Restored { restored, warnings: Vec::new() })
    }

    fn runs_file(&self) -> Result<&Path, RequestError> {
        self.out.as_deref().ok_or(RequestError::Missing("the file of runs as ‹out›, such as ‹out=runs.csv›"))
    }

    /// The rates among which to find the highest: those asked for, or those varied against a bound on latency alone.
    fn rates(&self) -> Option<Axis> {
        let is_latency = |target: &Target| {
            target.metric != WALL_TIME
                && Unit::of_name(&target.metric).is_some_and(|unit| unit.dimension == Dimension::Seconds)
        };
        let prefers_least = self.targets.iter().any(is_latency)
            && self.targets.iter().all(|target| target.bound == Bound::AtMost);
        let is_rate = |axis: &&Axis| {
            is_offered_rate_name(&axis.name) && axis.values.len() > 1 && axis.values[0].number() > Some(0.0)
        };
        let varied = self.vary.iter().find(is_rate).filter(|_| prefers_least);
        self.find_rate.as_ref().map(RateRange::axis).or(varied.cloned())
    }

    /// The job, with what follows from the rest of the request.
    fn job(&self) -> Result<Job, Error> {
        let mut job = Job { subject: self.subject().map_err(ProfileError::Usage)?, ..self.job.clone() };
        let (url, has_command) = (("url", job.http.is_some()), !job.command.0.is_empty());
        let of_command = [("tool", job.tool.is_some()), ("capture", !job.captures.is_empty())];
        RequestError::conflicts(&of_command, url)?;
        match &job.server {
            Some(_) if url.1 && has_command => return Err(RequestError::Missing(ONE_SERVER).into()),
            Some(server) if !url.1 => {
                RequestError::needs(&[("server", true)], ("ready", !server.ready.0.is_empty()))?
            }
            // With a URL to load, the command can only be the server.
            None if url.1 && (has_command || matches!(job.subject, Subject::Image { .. })) => {
                let (command, ready) = (std::mem::take(&mut job.command), Template::default());
                job.server = Some(Server { command, ready, ready_timeout: Server::READY_TIMEOUT });
            }
            _ => {}
        }
        if self.find_rate.is_some() && job.tool == Some(Tool::Pgbench) {
            job.tool = Some(Tool::PgbenchRate);
        }
        Ok(job)
    }

    fn resolve(&self) -> Result<(Job, Experiment), Error> {
        let (job, rates) = (self.job()?, self.rates());
        let running = if matches!(job.subject, Subject::Container(_)) { "container" } else { "domain" };
        let of_new = [("server", job.server.is_some()), ("io_path", job.io_path.is_some())];
        RequestError::conflicts(&of_new, (running, job.subject.is_running()))?;
        let is_unlimited = job.subject == Subject::Unlimited;
        let space =
            job.space(&self.vary, &self.given, rates.as_ref().filter(|_| self.find_rate.is_some()))?;
        let rate = rates.and_then(|rates| space.axes().iter().position(|axis| *axis == rates));
        let experiment = Experiment {
            space,
            metrics: job.metrics(),
            design: self.design(rate)?,
            budget: self.budget.map(NonZeroUsize::get),
            warmup: self.warmup.unwrap_or(if is_unlimited { Warmup::Runs(0) } else { Warmup::UntilSettled }),
            // A command in a new group or container keeps nothing from one size to the next but the host's caches.
            warms_each_size: is_unlimited || job.server.is_some() || job.subject.is_running(),
            drift_every: self.drift_every.unwrap_or(if is_unlimited || rate.is_some() {
                0
            } else {
                DEFAULT_DRIFT_EVERY
            }),
            seed: self.common.seed,
        };
        Ok((job, experiment))
    }

    fn subject(&self) -> Result<Subject, UsageError> {
        let first =
            |axis: &Axis| Some(Setting { name: axis.name.clone(), value: axis.values.first()?.clone() });
        let inputs = Vec::from_iter(self.vary.iter().filter_map(first).chain(self.given.iter().cloned()));
        let subject = match (&self.job.subject, self.driver) {
            (Subject::Unlimited, Some(Driver::Cgroup)) => Subject::Group,
            (Subject::Unlimited, None) if !Limits::of(&inputs).is_empty() => Subject::Group,
            (subject, _) => subject.clone(),
        };
        match self.driver {
            Some(driver) if driver.name() != <&str>::from(&subject) => Err(UsageError::WrongDriver),
            _ if subject.is_running() && !self.resize_running => Err(UsageError::ResizeNotAccepted),
            _ => Ok(subject),
        }
    }

    fn design(&self, rate: Option<usize>) -> Result<Design, RequestError> {
        let (target, confidence) = (("target", !self.targets.is_empty()), self.confidence);
        let [grid, paper] = [DesignName::Grid, DesignName::Paper].map(|design| self.design == Some(design));
        RequestError::needs(&[("find_rate", rate.is_some())], target)?;
        RequestError::conflicts(&[("design", self.design.is_some())], target)?;
        RequestError::needs(&[("repeats", self.repeats.is_some())], ("design=grid", grid))?;
        RequestError::needs(&[("error_bound", self.error_bound.is_some())], ("design=paper", paper))?;
        RequestError::needs(
            &[("price", !self.prices.is_empty()), ("confidence", confidence.is_some())],
            target,
        )?;
        confidence.map(|chance| RequestError::share("confidence", chance)).transpose()?;
        let (targets, prices) = (self.targets.clone(), Prices(self.prices.clone()));
        Ok(if grid {
            Design::Grid { repeats: self.repeats.map_or(DEFAULT_REPEATS, NonZeroUsize::get) }
        } else if paper {
            Design::Paper { error_bound: self.error_bound.unwrap_or(DEFAULT_ERROR_BOUND) }
        } else if targets.is_empty() {
            Design::Uncertainty
        } else if let Some(input) = rate {
            Design::FindRate { goal: Goal { targets, prices, confidence }, input }
        } else {
            Design::Search(Goal { targets, prices, confidence })
        })
    }
}

impl From<ProfileError> for Error {
    fn from(error: ProfileError) -> Self {
        if matches!(error, ProfileError::Interrupted) { Self::Cancelled } else { Self::Profile(error.into()) }
    }
}
