//! Why profiling could not go on.
#![expect(missing_docs, reason = "each variant's message says what it is")]

use std::io;
use std::path::{Path, PathBuf};
use std::string::FromUtf8Error;

use plimsoll_core::Value;
use plimsoll_core::experiment::Unenforced;
use plimsoll_core::model::Status;
use plimsoll_core::sizing::{SizingError, Target};

use super::output::{Excerpt, Exit};

/// Why profiling could not go on. A run that merely fails is recorded, and is no error.
#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    #[error(transparent)]
    Usage(#[from] UsageError),
    #[error(transparent)]
    Driver(#[from] DriverError),
    #[error(transparent)]
    RunsFile(#[from] RunsFileError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Sizing(#[from] SizingError),
    /// A command's last lines may say why.
    #[error("{0}")]
    WithOutput(RunError, Excerpt),
    #[error("cannot {action} {path}: {cause}")]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("interrupted: the finished runs are saved, and the same command resumes")]
    Interrupted,
    #[error("{0}; {1}")]
    Both(Box<Self>, Box<Self>),
    #[error("{0}; and in cleaning up, {1}")]
    AndInCleanup(Box<Self>, Box<Self>),
    #[error(
        "{0}; {1} lists what is left to undo: try again with ‹restore›, or undo it by hand and delete that file"
    )]
    NotUndone(Box<Self>, PathBuf),
}

impl ProfileError {
    /// What the commands that failed printed last.
    pub fn excerpt(&self) -> Excerpt {
        match self {
            Self::WithOutput(_, excerpt) => excerpt.clone(),
            Self::Both(first, second) | Self::AndInCleanup(first, second) => {
                first.excerpt().then(second.excerpt())
            }
            Self::NotUndone(cause, _) => cause.excerpt(),
            _ => Excerpt::default(),
        }
    }
}

/// What is wrong with a job, whatever the system.
#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error("{name} needs from 1 to {max} values: write ‹vary={name}=LOW:HIGH[:STEP]›, or a list")]
    LevelCount { name: String, max: usize },
    #[error("{0} sets the I/O neighbour: add ‹neighbour=FOLDER›")]
    NoNeighbour(String),
    #[error("the value {text:?} of {name} has a control character in it")]
    ControlCharacter { name: String, text: String },
    #[error("{0} would be two columns of the file of runs: name each input and metric once")]
    RepeatedColumn(String),
    #[error("{0} is empty: the command to measure goes last, after --")]
    EmptyCommand(&'static str),
    #[error("this design has over {0} runs: take larger steps, or leave out ‹design›")]
    TooManyRuns(usize),
    #[error("there are over {0} sizes to search: take larger steps, or fix some inputs with ‹given›")]
    TooManySizes(usize),
    #[error("no run measures {metric}, only {}: add ‹capture='{metric}=REGEX'› or ‹tool›", known.join(", "))]
    UnknownMetric { metric: String, known: Vec<String> },
    #[error("‹timeout› would end runs that meet {0}: raise it to at least {min}s", min = .0.value.ceil())]
    ShortTimeout(Target),
    #[error(
        "a search would choose the quietest neighbour: fix it with ‹given={0}=VALUE›, or profile with no \
        ‹target› and then run `plimsoll size ‹given=io_latency_ms=...›`"
    )]
    VariedNeighbour(String),
    #[error("the kernel allows no CPU limit below {0}")]
    CpuTooLow(f64),
    #[error("a limit on memory or I/O cannot be below {0}: start its range higher")]
    AmountTooLow(u64),
    #[error("Docker cannot change the I/O limits of a running container: use ‹image›")]
    ContainerIo,
    #[error("{option} runs once, so {{{used}}} has no value there: use ‹before› or ‹after›")]
    VariedInSetup { option: &'static str, used: String },
    #[error("{option} has {{{used}}}, but the input is named {name}: write {{{name}}}")]
    Misnamed { option: &'static str, used: String, name: String },
    #[error("nothing is varied: add, for example, ‹vary=cpu=0.25:2› ‹vary=memory=128Mi:2Gi›")]
    NothingVaried,
    #[error("there are over {0} inputs: write those that do not vary into the command")]
    TooManyInputs(usize),
    #[error("neighbour_pattern={value} is not one of {}", known.join(", "))]
    UnknownPattern { value: Value, known: &'static [&'static str] },
    #[error("{name}={value} is not a whole number from 1 to {max}")]
    NotWhole { name: &'static str, value: Value, max: f64 },
    #[error(
        "the shell would read the value {value:?} of {{{name}}} as code: write \"${variable}\" in its \
        script instead"
    )]
    ValueAsCode { name: String, value: String, variable: String },
    #[error(
        "‹url› must be like http://127.0.0.1:8080/path, with no user name. For HTTPS, headers or a body, make \
        a load generator the COMMAND, and name it with ‹tool›"
    )]
    Url,
    #[error("‹url› needs a rate to offer: add ‹find_rate=rate=10:20000›, or ‹given=rate=500›")]
    NoRate,
    #[error("there is no server to put under the limits: give its command last, after --")]
    NoServer,
    #[error("a quote is not closed")]
    OpenQuote,
    #[error("no shell reads this command, so {0} would be an argument: write sh -c '...', or name a script")]
    ShellOperator(String),
    #[error(transparent)]
    Regex(regex::Error),
    #[error("{0:?} is not a path such as jobs[0].read[\"p99.9\"]")]
    JsonPath(String),
    #[error("write {0}")]
    CaptureForm(&'static str),
    #[error(
        "{word:?} cannot be converted to the unit that {name} ends in: write, for example, p99_ms:us=..."
    )]
    CaptureUnit { word: String, name: String },
    #[error(
        "‹driver=docker› goes with ‹image› or ‹container›, libvirt with ‹domain›, and the others with none \
        of them"
    )]
    WrongDriver,
    #[error(
        "resizing something that is running can slow or kill it: add ‹resize_running› if that is acceptable"
    )]
    ResizeNotAccepted,
}

/// Why limits cannot be set, or put back.
#[derive(Debug, thiserror::Error)]
pub enum DriverError {
    #[error("{0} is not on a local disk, but on something like tmpfs, overlay or NFS")]
    NoDisk(PathBuf),
    #[error("{0}. To limit I/O, name the workload's data or its disk with ‹io_path›")]
    NoIoPath(Box<ProfileError>),
    #[error("this system has no control groups mounted: use ‹image›, or ‹driver=none› with hooks")]
    NoCgroups,
    #[error(
        "cannot make a control group for {0}: cgroup v1 needs root and a writable mount. Run as root, or \
        use ‹image›"
    )]
    CgroupV1Denied(&'static str),
    #[error(
        "cannot allow {asked} cores inside a parent group with a quota of {allowed}: lower ‹vary=cpu›, or \
        raise that quota"
    )]
    ParentQuota { asked: f64, allowed: f64 },
    #[error("{0} is not a group that Plimsoll made, so it stays")]
    ForeignGroup(PathBuf),
    #[error(
        "the {name} controller is not delegated to {group}. Run as root, or set `Delegate=cpu memory io` \
        for user@.service"
    )]
    NotDelegated { name: &'static str, group: PathBuf },
    #[error(
        "cannot make control groups in {0}, which is not Plimsoll's alone. Run as root on the host, or \
        start with `systemd-run --user --scope -p Delegate=yes plimsoll profile ...`"
    )]
    SharedGroup(PathBuf),
    #[error("cannot read `docker inspect {0}`: {1}")]
    Inspection(String, serde_json::Error),
    #[error("Docker has only {0} CPUs to give: lower ‹vary=cpu›")]
    TooFewCpus(f64),
    #[error("Docker has no image {0:?}: pull or build it first")]
    NoImage(String),
    #[error(
        "Docker dropped the limit {0}: see the warnings of `docker info` for the controller that it lacks"
    )]
    LimitDropped(&'static str),
    #[error("Docker could not start the container: {0}")]
    ContainerNotStarted(String),
    #[error("{0} is not a container that Plimsoll made, so it stays")]
    ForeignContainer(String),
    #[error("`{command}` left {name} with other limits: {found}")]
    OtherLimits { command: String, name: String, found: String },
    #[error("the container {0} is not running: start it, or use ‹image› for a new container per run")]
    ContainerStopped(String),
    #[error(
        "{0} has no memory limit, and Docker cannot lift one once it is set. Set one that it may keep \
        (docker update --memory 8g --memory-swap 8g {0}), or use ‹image›"
    )]
    NoMemoryLimit(String),
    #[error(
        "{0} was started with --rm, so running out of memory would delete it: start it without, or use \
        ‹image›"
    )]
    AutoRemove(String),
    #[error("Docker allows no memory limit below 6Mi")]
    MemoryTooLow,
    #[error("{0} has not taken its memory back: its guest may have crashed")]
    BalloonStuck(String),
    #[error(
        "{connection} offers no CPU quota for {name}: that needs the QEMU driver as root, qemu:///system"
    )]
    NoQuota { connection: String, name: String },
    #[error("{name} was given {wanted}, but has {found}")]
    OtherSize { name: String, wanted: String, found: String },
    #[error("the domain {0} is not running: start it with `virsh start`")]
    DomainStopped(String),
    #[error(
        "the balloon cannot give {name} more than its {max_mib} MiB: lower ‹vary=memory›, or raise its \
        maximum and restart it"
    )]
    AboveMaxMemory { name: String, max_mib: u64 },
    #[error(
        "{0} has no balloon device, so its memory cannot change: add <memballoon model='virtio'/> and \
        restart it"
    )]
    NoBalloon(String),
    #[error("choose the disk to limit with ‹domain_disk›: {name} has {disks:?}")]
    WhichDisk { name: String, disks: Vec<String> },
    #[error(
        "{disk} has a burst limit, {burst}, which would blur the measurements and be lost with the rates: \
        clear it first"
    )]
    BurstLimit { disk: String, burst: String },
    #[error("{}", excerpt.after(&format!("`{command}` {end}")))]
    Call { command: String, end: Exit, excerpt: Excerpt },
    #[error("the answer of `{0}` is not text: {1}")]
    NotText(String, FromUtf8Error),
}

/// Why the file of runs, or its journal, cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum RunsFileError {
    #[error("another profile is writing {0}: wait for it, or choose another ‹out›")]
    Locked(PathBuf),
    #[error(
        "{0} names commands to run, and another user could have written it: run ‹restore› as its owner, or \
        delete it"
    )]
    JournalNotPrivate(PathBuf),
    #[error(
        "{path}, line {line}: this is damaged or from another version of Plimsoll; undo what it lists by \
        hand, and delete it"
    )]
    JournalDamaged { path: PathBuf, line: usize },
    #[error("{0} is too large to be a file of runs: choose another ‹out›")]
    TooLarge(PathBuf),
    #[error("{0} is not a plain file, which profile needs in order to resume")]
    NotPlain(PathBuf),
    #[error("{path} was changed during the profile, so the runs are saved in {copy}; {error}")]
    Changed { path: PathBuf, copy: PathBuf, error: Box<ProfileError> },
    #[error(
        "{0} has semicolons or tabs between its columns: save it with commas and decimal points to resume \
        it"
    )]
    Separator(PathBuf),
    #[error("{0} exists and is not as profile wrote it, so it cannot be resumed: choose another ‹out›")]
    Foreign(PathBuf),
    #[error("{path} is damaged ({error}): mend or delete that line")]
    Damaged { path: PathBuf, error: csv::Error },
    #[error("{path}, line {line}: {text:?} cannot be this experiment's {column}: mend or delete that line")]
    Cell { path: PathBuf, line: u64, text: String, column: String },
    #[error(
        "the runs in {path} are from {other:?}, not {ours:?}: choose another ‹out›, or name the same \
        hardware with ‹hardware›"
    )]
    OtherHardware { path: PathBuf, other: String, ours: String },
    #[error("{path} has lost its column {column}: put it back to resume")]
    LostColumn { path: PathBuf, column: String },
    #[error(
        "{0} holds a different experiment, in which no run succeeded: delete it, or choose another ‹out›"
    )]
    OtherFailedExperiment(PathBuf),
    #[error(
        "{0} holds a different experiment (other inputs, commands, metrics or driver): repeat its command \
        to resume it, or choose another ‹out›"
    )]
    OtherExperiment(PathBuf),
}

/// Why the commands gave no runs to learn from.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{0} is not a folder: the neighbour makes a file of its own, and never uses a device")]
    NeighbourFolder(PathBuf),
    #[error("‹neighbour_size› must be from 16Mi to half the free space in {folder}, {max_mib}Mi")]
    NeighbourSize { folder: PathBuf, max_mib: u64 },
    #[error("the neighbour, fio, did not start")]
    NeighbourNotStarted,
    #[error("the neighbour, fio, failed")]
    NeighbourFailed,
    #[error("the {option} hook {end}")]
    Hook { option: &'static str, end: Exit },
    #[error(
        "‹cleanup› cannot be saved for a later start, as the name of {0:?} is not UTF-8: run profile in \
        another folder"
    )]
    FolderNotUtf8(PathBuf),
    #[error("the ‹cleanup› hook was cut short: run `{0}` by hand")]
    CleanupCutShort(String),
    #[error("cannot run {0:?}: it is missing or not executable")]
    NotExecutable(String),
    #[error("cannot find the program {0:?}: {advice}", advice = program_advice(.0))]
    NoProgram(String),
    #[error("cannot follow processes through /proc: profile needs Linux")]
    NoProc,
    #[error("cannot end the processes {0:?}: they may belong to another user, or be stuck in I/O")]
    Unkillable(Vec<i32>),
    #[error(
        "{lost} runs in a row failed, the last at a size that had worked: {note}. They say nothing about \
        size, so they are marked void in {path}. Mend the cause, and the same command resumes"
    )]
    Outage { lost: usize, note: String, path: PathBuf },
    #[error("every run failed, so there is nothing to learn about size. The last time, {note}{}",
        failure_advice(*last, *has_server))]
    AllFailed { note: String, last: Option<Status>, has_server: bool },
    #[error(
        "each run reads other files that were cached at no charge to it, such as {0}: name their folder \
        with ‹evict›"
    )]
    AlwaysCached(PathBuf),
    #[error(
        "‹ready› succeeds before the server has started, so the load would reach another: stop that one, or \
        check for this one"
    )]
    ReadyTooSoon,
    #[error(
        "something answers at ‹url› before the server has started, so the load would reach it: stop it, or use \
        another port"
    )]
    UrlTaken,
    #[error(
        "the load generator cannot send {0} requests a second here, so the run says nothing of the server: \
        lower the rate, or use ‹find_rate›"
    )]
    GeneratorLimit(f64),
    #[error("the runs in {0} support no size: {1}")]
    Unenforced(PathBuf, Unenforced),
}

fn program_advice(program: &str) -> &'static str {
    if program.contains(' ') {
        "give the program and each argument as a word of its own"
    } else {
        "install it, or give its path"
    }
}

fn failure_advice(last: Option<Status>, has_server: bool) -> &'static str {
    match last {
        Some(Status::Oom) => ". Allow more memory",
        Some(Status::Timeout) if has_server => ". Check ‹ready›, or raise ‹ready_timeout› or ‹timeout›",
        Some(Status::Timeout) => ". Raise ‹timeout›, or allow larger sizes",
        _ => "",
    }
}

pub(crate) type Result<T> = std::result::Result<T, ProfileError>;

/// For `map_err`: names the file and what was tried on it.
pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> ProfileError {
    let path = path.to_owned();
    move |cause| ProfileError::File { action, path, cause }
}

/// Returns from the function with an error, and with what a command printed if that is given.
macro_rules! fail {
    ($error:expr) => {
        return Err($crate::error::ProfileError::from($error))
    };
    ($error:expr, $excerpt:expr) => {
        return Err($crate::error::ProfileError::WithOutput($error, $excerpt))
    };
}

pub(crate) use fail;
