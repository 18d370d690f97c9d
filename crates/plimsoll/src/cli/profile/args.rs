//! The flags of `profile`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args};
use plimsoll_core::units::{Quantity, Unit, parse_duration, parse_fraction};
use strum::VariantNames;

use crate::cli::context::Context;
use crate::cli::size::QuestionArgs;
use crate::cli::values::choice;
use crate::tasks::{
    Capture, DesignName, Driver, Hooks, HttpLoad, Job, Neighbour, ProfileRequest, RateRange, Server, Subject,
    Template, Tool, Warmup,
};

const LIMITS: &str = "Where the limits are set";
const WORK: &str = "Servers and hooks";
const METRICS: &str = "Metrics";
const RUNS: &str = "Choosing the runs";

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("running").args(["container", "domain"]))]
#[command(group = ArgGroup::new("generator").args(["tool", "url"]))]
#[command(group(clap::ArgGroup::new("served").args(["server", "url"]).multiple(true)))]
pub(crate) struct ProfileArgs {
    /// The command to measure. {cpu}, {memory_mib} and the like become each run's values
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    question: QuestionArgs,
    /// Also find the highest offered rate that meets the targets, such as rate=10:20000, and the size that costs least per request
    #[arg(long, value_name = "NAME=LOW:HIGH")]
    find_rate: Option<RateRange>,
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
    #[arg(long, value_parser = choice::<Driver>(), help_heading = LIMITS)]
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
    #[arg(long, value_name = "PATH", help_heading = LIMITS)]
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
    /// The size of that file [default: 1Gi]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes, requires = "neighbour", help_heading = LIMITS)]
    neighbour_size: Option<u64>,

    /// Start this server under the limits, and run COMMAND outside them as its load
    #[arg(long, value_name = "CMD", help_heading = WORK)]
    server: Option<Template>,
    /// Succeeds once the server can take load [default: when --url answers]
    #[arg(long, value_name = "CMD", requires = "server", help_heading = WORK)]
    ready: Option<Template>,
    /// How long the server may take to be ready [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout, requires = "served", help_heading = WORK)]
    ready_timeout: Option<Duration>,
    /// Make the load here, with GET requests for this URL. COMMAND is then the server
    #[arg(long, help_heading = WORK)]
    url: Option<String>,
    /// How long each run of --url is measured for [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout, requires = "url", help_heading = WORK)]
    duration: Option<Duration>,
    /// How long one run may take [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout, help_heading = WORK)]
    timeout: Option<Duration>,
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
    #[arg(long, value_parser = PossibleValuesParser::new(Tool::VARIANTS).try_map(|name| name.parse::<Tool>()), help_heading = METRICS)]
    tool: Option<Tool>,
    /// The share of the tool's requests that may fail before the run does [default: 0.01]
    #[arg(long, value_name = "SHARE", value_parser = parse_fraction, requires = "generator", help_heading = METRICS)]
    max_errors: Option<f64>,

    /// How to choose sizes when there is no --target [default: uncertainty]
    #[arg(long, value_parser = choice::<DesignName>(), help_heading = RUNS)]
    design: Option<DesignName>,
    /// The most runs of COMMAND, warm-ups and earlier runs included [default: enough for 20 sizes in a search for a size, else 30]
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

impl ProfileArgs {
    pub(super) fn request(self, context: &Context) -> ProfileRequest {
        let Self { setup, before, after, cleanup, tool, evict, keep_cache, io_path, hardware, .. } = self;
        let Self {
            driver, resize_running, design, budget, repeats, error_bound, warmup, drift_every, ..
        } = self;
        let QuestionArgs { targets, vary, given, prices, confidence } = self.question;
        let subject = match (self.image, self.container, self.domain) {
            (Some(image), ..) => Subject::Image { image, arguments: self.docker_args },
            (_, Some(name), _) => Subject::Container(name),
            (.., Some(name)) => Subject::Domain { name, connection: self.connect, disk: self.domain_disk },
            _ => Subject::default(),
        };
        let ready_timeout = self.ready_timeout.unwrap_or(Server::READY_TIMEOUT);
        // With a URL the command is the server, which alone can carry the time to wait for it.
        let (server, command) = match (self.server, self.ready_timeout) {
            (None, Some(_)) if !self.command.is_empty() => {
                (Some(Template(self.command)), Template::default())
            }
            (server, _) => (server, Template(self.command)),
        };
        let bytes = self.neighbour_size.unwrap_or(Neighbour::BYTES);
        let job = Job {
            subject,
            command,
            server: server.map(|command| Server {
                command,
                ready: self.ready.unwrap_or_default(),
                ready_timeout,
            }),
            hooks: Hooks { setup, before, after, cleanup },
            captures: [self.json_captures, self.captures].concat(),
            tool,
            http: self.url.map(|url| HttpLoad { url, duration: self.duration.unwrap_or(HttpLoad::DURATION) }),
            max_errors: self.max_errors.unwrap_or(Job::default().max_errors),
            timeout: self.timeout.unwrap_or(Job::default().timeout),
            evict,
            keep_cache,
            io_path,
            neighbour: self.neighbour.map(|folder| Neighbour { folder, bytes }),
            hardware,
        };
        let (out, common) = (context.out.clone(), context.common.clone());
        ProfileRequest {
            job,
            driver,
            resize_running,
            out,
            vary,
            given,
            targets,
            find_rate: self.find_rate,
            prices,
            confidence,
            design,
            budget,
            repeats,
            error_bound,
            warmup,
            drift_every,
            common,
        }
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
