//! The flags of `profile`, and the job and experiment that they describe.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, ValueEnum};
use plimsoll_core::experiment::{Design, Experiment, Goal, Limits, Warmup};
use plimsoll_core::sizing::{Prices, Setting};
use plimsoll_core::units::{Quantity, Unit, parse_duration, parse_fraction};
use plimsoll_profile::{Capture, Hooks, Job, Neighbour, Server, Subject, Template, Tool, this_hardware};

use crate::cli::size::QuestionArgs;
use crate::render::Usage;

const LIMITS: &str = "Where the limits are set";
const WORK: &str = "Servers and hooks";
const METRICS: &str = "Metrics";
const RUNS: &str = "Choosing the runs";

const USUAL_REPEATS: usize = 3;
/// The paper's sub-models have a mean error of about this.
const USUAL_ERROR_BOUND: f64 = 0.1;
const USUAL_DRIFT_EVERY: usize = 8;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("running").args(["container", "domain"]))]
pub(crate) struct ProfileArgs {
    /// The command to measure. {cpu}, {memory_mib} and the like become each run's values
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    pub(super) question: QuestionArgs,
    /// Show what would run, and run nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Only undo what a killed profile of --out left behind
    #[arg(long, conflicts_with = "dry_run")]
    pub(super) restore: bool,
    /// The hardware to record with the runs [default: this machine's processor]
    #[arg(long, value_name = "NAME")]
    hardware: Option<String>,

    /// What enforces cpu, memory, iops and bps [default: docker with --image, cgroup if any of them is an input]
    #[arg(long, help_heading = LIMITS)]
    driver: Option<Driver>,
    /// Run in a new container of this image
    #[arg(long, conflicts_with = "running", help_heading = LIMITS)]
    image: Option<String>,
    /// One more argument for `docker create`, such as --network=host; repeatable
    #[arg(long = "docker-arg", value_name = "ARG", requires = "image", allow_hyphen_values = true, help_heading = LIMITS)]
    docker_args: Vec<String>,
    /// Resize this running container, which COMMAND loads from outside
    #[arg(long, value_name = "NAME", help_heading = LIMITS)]
    container: Option<String>,
    /// Resize this running libvirt machine, which COMMAND loads from outside
    #[arg(long, value_name = "NAME", help_heading = LIMITS)]
    domain: Option<String>,
    /// The libvirt connection [default: virsh's]
    #[arg(long, value_name = "URI", requires = "domain", help_heading = LIMITS)]
    connect: Option<String>,
    /// The machine's disk to limit, such as vda [default: its only one]
    #[arg(long, value_name = "TARGET", requires = "domain", help_heading = LIMITS)]
    domain_disk: Option<String>,
    /// Accept that resizing --container or --domain may slow or kill it
    #[arg(long, requires = "running", help_heading = LIMITS)]
    resize_running: bool,
    /// A path on the disk whose I/O is limited [default: this folder, or Docker's]
    #[arg(long, value_name = "PATH", conflicts_with = "running", help_heading = LIMITS)]
    io_path: Option<PathBuf>,
    /// Drop this file or folder from the page cache before each run, besides those that the workload is seen to use; repeatable
    #[arg(long, value_name = "PATH", help_heading = LIMITS)]
    evict: Vec<PathBuf>,
    /// Leave the workload's other files in the page cache, where they cost it no memory or I/O
    #[arg(long, help_heading = LIMITS)]
    keep_cache: bool,
    /// Contend for the disk with fio, on a scratch file in this folder
    #[arg(long, value_name = "FOLDER", help_heading = LIMITS)]
    neighbour: Option<PathBuf>,
    /// The size of that file
    #[arg(long, value_name = "SIZE", default_value = "1Gi", value_parser = parse_bytes, requires = "neighbour", help_heading = LIMITS)]
    neighbour_size: u64,

    /// Start this server under the limits, and run COMMAND outside them as its load
    #[arg(long, value_name = "CMD", requires = "ready", conflicts_with = "running", help_heading = WORK)]
    server: Option<Template>,
    /// Succeeds once the server can take load
    #[arg(long, value_name = "CMD", requires = "server", help_heading = WORK)]
    ready: Option<Template>,
    /// How long the server may take to be ready
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_timeout, requires = "server", help_heading = WORK)]
    ready_timeout: Duration,
    /// How long one run may take
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = parse_timeout, help_heading = WORK)]
    timeout: Duration,
    /// Run once, first
    #[arg(long, value_name = "CMD", help_heading = WORK)]
    setup: Option<Template>,
    /// Run before each run, or each start of the server
    #[arg(long, value_name = "CMD", help_heading = WORK)]
    before: Option<Template>,
    /// Run after each run, or each stop of the server
    #[arg(long, value_name = "CMD", help_heading = WORK)]
    after: Option<Template>,
    /// Run once, last, whatever happened
    #[arg(long, value_name = "CMD", help_heading = WORK)]
    cleanup: Option<Template>,

    /// A metric from COMMAND's output, such as 'p99_ms=p99: (\S+)'; repeatable [default: wall time]
    #[arg(long = "capture", value_name = "NAME=REGEX", value_parser = Capture::from_regex, help_heading = METRICS)]
    captures: Vec<Capture>,
    /// A metric from JSON in its output, such as 'p99_ms:s=latency.p99'; repeatable
    #[arg(long = "capture-json", value_name = "NAME=PATH", value_parser = Capture::from_json_path, help_heading = METRICS)]
    json_captures: Vec<Capture>,
    /// Read the rate, latency and errors that this load generator prints
    #[arg(long, value_parser = PossibleValuesParser::new(Tool::names()).try_map(|name| name.parse::<Tool>()), help_heading = METRICS)]
    tool: Option<Tool>,
    /// The share of the tool's requests that may fail before the run does
    #[arg(long, value_name = "SHARE", default_value = "0.01", value_parser = parse_fraction, requires = "tool", help_heading = METRICS)]
    max_errors: f64,

    /// How to choose sizes when there is no --target [default: uncertainty]
    #[arg(long, conflicts_with = "targets", help_heading = RUNS)]
    design: Option<DesignName>,
    /// The most runs of COMMAND, warm-ups and earlier runs included [default: enough for 20 sizes in a search, else 30]
    #[arg(long, value_name = "RUNS", help_heading = RUNS)]
    budget: Option<NonZeroUsize>,
    /// Runs at each size of a grid [default: 3]
    #[arg(long, value_name = "N", help_heading = RUNS)]
    repeats: Option<NonZeroUsize>,
    /// The mean error on new sizes at which the paper's design stops [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = parse_fraction, help_heading = RUNS)]
    error_bound: Option<f64>,
    /// Runs to discard first, or auto for until the metric settles [default: auto; 0 for driver none]
    #[arg(long, value_name = "auto|N", value_parser = parse_warmup, help_heading = RUNS)]
    warmup: Option<Warmup>,
    /// Repeat the first size after every N others to detect drift, or never if 0 [default: 8; 0 for driver none]
    #[arg(long, value_name = "N", help_heading = RUNS)]
    drift_every: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Driver {
    /// A new control group for each run
    Cgroup,
    /// A new container of --image, or the running --container
    Docker,
    /// The running --domain
    Libvirt,
    /// No limits: COMMAND or the hooks apply the values
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum DesignName {
    /// Where a model of the runs so far is least sure
    Uncertainty,
    /// Every size, in shuffled rounds
    Grid,
    /// Kundu et al.: corners, even division, then finer where it matters
    Paper,
}

impl ProfileArgs {
    pub(super) fn job(&self) -> Result<Job> {
        let server = self.server.clone().zip(self.ready.clone());
        Ok(Job {
            subject: self.subject()?,
            command: Template(self.command.clone()),
            server: server.map(|(command, ready)| Server {
                command,
                ready,
                ready_timeout: self.ready_timeout,
            }),
            hooks: Hooks {
                setup: self.setup.clone(),
                before: self.before.clone(),
                after: self.after.clone(),
                cleanup: self.cleanup.clone(),
            },
            captures: [&self.json_captures[..], &self.captures].concat(),
            tool: self.tool,
            max_errors: self.max_errors,
            timeout: self.timeout,
            evict: self.evict.clone(),
            keep_cache: self.keep_cache,
            io_path: self.io_path.clone(),
            neighbour: self.neighbour.clone().map(|folder| Neighbour { folder, bytes: self.neighbour_size }),
            hardware: self.hardware.clone().unwrap_or_else(this_hardware),
        })
    }

    fn subject(&self) -> Result<Subject> {
        let (subject, driver) = match (self.image.clone(), self.container.clone(), self.domain.clone()) {
            (Some(image), ..) => {
                (Subject::Image { image, arguments: self.docker_args.clone() }, Driver::Docker)
            }
            (_, Some(name), _) => (Subject::Container(name), Driver::Docker),
            (.., Some(name)) => (
                Subject::Domain { name, connection: self.connect.clone(), disk: self.domain_disk.clone() },
                Driver::Libvirt,
            ),
            _ if self.driver.map_or(self.names_a_limit(), |driver| driver == Driver::Cgroup) => {
                (Subject::Group, Driver::Cgroup)
            }
            _ => (Subject::Unlimited, Driver::None),
        };
        if self.driver.is_some_and(|chosen| chosen != driver) {
            bail!(Usage("--driver docker goes with --image or --container, libvirt with --domain, and the others with none of them".into()));
        }
        if subject.is_running() && !self.resize_running {
            bail!(Usage("resizing something that is running can slow or kill it: add --resize-running if that is acceptable".into()));
        }
        Ok(subject)
    }

    fn names_a_limit(&self) -> bool {
        let varied = self.question.vary.iter().filter_map(|axis| {
            Some(Setting { name: axis.name.clone(), value: axis.values.first()?.clone() })
        });
        !Limits::of(&varied.chain(self.question.given.iter().cloned()).collect::<Vec<_>>()).is_empty()
    }

    pub(super) fn experiment(&self, job: &Job, seed: u64) -> Result<Experiment> {
        let is_unlimited = job.subject == Subject::Unlimited;
        Ok(Experiment {
            space: job.space(&self.question.vary, &self.question.given)?,
            metrics: job.metrics(),
            design: self.chosen_design()?,
            budget: self.budget.map(NonZeroUsize::get),
            warmup: self.warmup.unwrap_or(if is_unlimited { Warmup::Runs(0) } else { Warmup::UntilSettled }),
            // A command in a new group or container keeps nothing from one size to the next but the host's caches.
            warms_each_size: is_unlimited || job.server.is_some() || job.subject.is_running(),
            drift_every: self.drift_every.unwrap_or(if is_unlimited { 0 } else { USUAL_DRIFT_EVERY }),
            seed,
        })
    }

    fn chosen_design(&self) -> Result<Design> {
        let QuestionArgs { targets, prices, confidence, .. } = self.question.clone();
        let misplaced = [
            (
                self.repeats.is_some() && self.design != Some(DesignName::Grid),
                "--repeats goes with --design grid",
            ),
            (
                self.error_bound.is_some() && self.design != Some(DesignName::Paper),
                "--error-bound goes with --design paper",
            ),
            (
                targets.is_empty() && (confidence.is_some() || !prices.is_empty()),
                "--price and --confidence go with --target",
            ),
        ];
        if let Some((_, rule)) = misplaced.iter().find(|(is_broken, _)| *is_broken) {
            bail!(Usage((*rule).into()));
        }
        Ok(match self.design {
            Some(DesignName::Grid) => {
                Design::Grid { repeats: self.repeats.map_or(USUAL_REPEATS, NonZeroUsize::get) }
            }
            Some(DesignName::Paper) => {
                Design::Paper { error_bound: self.error_bound.unwrap_or(USUAL_ERROR_BOUND) }
            }
            _ if targets.is_empty() => Design::Uncertainty,
            _ => Design::Search(Goal { targets, prices: Prices(prices), confidence }),
        })
    }
}

fn parse_timeout(text: &str) -> Result<Duration> {
    match u64::try_from(parse_duration(text)?) {
        Ok(seconds) if seconds > 0 => Ok(Duration::from_secs(seconds)),
        _ => bail!("it must be at least 1s"),
    }
}

fn parse_bytes(text: &str) -> Result<u64> {
    match text.parse::<Quantity>()?.amount(Some(Unit::BYTES)) {
        Some(bytes) => Ok(bytes as u64),
        None => bail!("write a size such as 512Mi"),
    }
}

fn parse_warmup(text: &str) -> Result<Warmup> {
    match text.parse::<u16>() {
        Ok(count) => Ok(Warmup::Runs(count.into())),
        Err(_) if text == "auto" => Ok(Warmup::UntilSettled),
        Err(_) => bail!("write auto, or a number of runs"),
    }
}
