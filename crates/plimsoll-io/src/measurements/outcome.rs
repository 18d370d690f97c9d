//! How a run ended, from the columns that say so: states, exit codes, flags and error messages.

use std::collections::HashSet;

use plimsoll_core::model::{Runs, Status};
use plimsoll_core::units::Resource;

use super::words::Words;
use crate::FileError;
use crate::table::calendar::is_among;
use crate::table::{Row, TableReader};

const STATE_NAMES: &str = "status stat state outcome result conclusion verdict reason termination";
const CODE_NAMES: &str = "exitcode exitcodes exitstatus exitvalue exitsignal termsignal returncode returnstatus \
                          returnvalue retcode retval errorcode errno statuscode httpstatus httpcode responsecode";
/// These name exit codes only where some run has a zero.
const SHORT_CODE_NAMES: &str = "rc ret rv ec exit sig signal";
/// So do names with one of these in them, as `Exitval` has, unless they name a setting.
const CODE_STEMS: [&str; 5] = ["exit", "retc", "retv", "errc", "termsig"];
const SETTING_WORDS: &str = "on if until allow ignore retry skip expect keep early after max";
/// The codes of `timeout` and of the usual fatal signals. Nobody picks these for a setting.
const FATAL_CODES: [i64; 8] = [124, 134, 137, 139, 143, -6, -9, -11];
/// A column `failed` with more different numbers than this counts requests, and holds no codes.
const MAX_FAILURE_CODES: usize = 4;
const SUCCESS_NAMES: &str = "success succeeded successful ok pass passed completed finished valid";
const FAILURE_NAMES: &str = "fail failed failure crash crashed aborted error errored erroroccurred dnf";
const MESSAGE_NAMES: &str = "error err errormessage errormsg exception failure failurereason";

const SUCCESS_WORDS: &str = "ok okay success successful succeeded complete completed done finished pass passed \
                             good valid exited";
const FAILURE_WORDS: &str = "fail failed failure error errored crash crashed aborted abort exception panic dnf \
                             segfault segmentationfault sigsegv sigabrt sigbus sigterm cancelled canceled";
const OOM_WORDS: &str = "oom oomkill oomkills oomkilled outofmemory outofme outofmemoryerror memoryerror";
const TIMEOUT_WORDS: &str = "timeout timedout deadline deadlineexceeded timelimit";
const UNFINISHED_WORDS: &str = "running pending pend queued skipped inprogress";
/// Words that are outcomes under any heading.
const PLAIN_SUCCESSES: &str = "ok success successful succeeded completed done passed finished";
const PLAIN_FAILURES: &str = "failed crashed killed segfault oom oomkilled outofmemory";

/// What one cell says. Where the cells of a row disagree, the greatest holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Ok,
    /// A word that is none of the known ones, in this column.
    Unknown(usize),
    Failed,
    /// By SIGKILL, which is how the kernel ends a process that is out of memory, but not only that.
    Killed,
    Timeout,
    Oom,
    /// It has not ended, and says nothing about its size.
    Unfinished,
}

impl Outcome {
    /// The outcome that some words name, as in `OUT_OF_MEMORY`, `CANCELLED by 501` or `Exited (137)`.
    pub(super) fn of_words(text: &str) -> Option<Self> {
        let words = Words::of(text);
        let lists = [
            (OOM_WORDS, Self::Oom),
            (TIMEOUT_WORDS, Self::Timeout),
            ("killed sigkill", Self::Killed),
            (FAILURE_WORDS, Self::Failed),
        ];
        if words.is(SUCCESS_WORDS) || words.is("noerror noerrors") {
            Some(Self::Ok)
        } else if words.is(UNFINISHED_WORDS) {
            Some(Self::Unfinished)
        } else if words.iter().next().is_some_and(|first| is_among(first, "exit exited")) {
            // LSF writes a bare `EXIT` for any code but 0.
            Some(words.iter().find_map(|word| word.parse().ok()).map_or(Self::Failed, Self::of_code))
        } else {
            lists.into_iter().find(|(list, _)| words.has(list)).map(|pair| pair.1)
        }
    }

    /// Shells report a signal as 128 plus its number, Python as its negative, and `timeout` exits with 124.
    fn of_code(code: i64) -> Self {
        match code {
            0 => Self::Ok,
            137 | -9 => Self::Killed,
            124 => Self::Timeout,
            _ => Self::Failed,
        }
    }

    pub(super) fn status(self) -> Status {
        match self {
            Self::Ok => Status::Ok,
            Self::Oom => Status::Oom,
            Self::Timeout => Status::Timeout,
            Self::Unknown(_) | Self::Failed | Self::Killed | Self::Unfinished => Status::Failed,
        }
    }
}

/// A yes or a no.
pub(super) fn flag(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "1" | "1.0" | "true" | "t" | "yes" | "y" | "✓" | "✔" => Some(true),
        "0" | "0.0" | "false" | "f" | "no" | "n" | "✗" | "✘" => Some(false),
        _ => None,
    }
}

/// An exit code, also as a spreadsheet's `137.0`, Slurm's `CODE:SIGNAL` or Grid Engine's `CODE : reason`.
fn code(text: &str) -> Option<i64> {
    match text.split_once(':') {
        Some((code, rest)) if rest == "0" || code.ends_with(' ') => code.trim_end().parse().ok(),
        Some((_, signal)) => signal.parse::<u8>().ok().map(|signal| -i64::from(signal)),
        None => text.strip_suffix(".0").unwrap_or(text).parse().ok(),
    }
}

/// How a column writes outcomes.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Encoding {
    /// Words, exit codes, or true for a success.
    State,
    Http,
    /// True or 1 for a success.
    Success,
    /// True, or a count above zero, for this outcome.
    Flag(Outcome),
    /// Empty for a success.
    Message,
    /// Any text, of which only the plain words for a failure count.
    Remark,
}

impl Encoding {
    /// `None` for a column that is not about outcomes. `cells` are its first, less the missing ones.
    fn of(name: &Words, cells: &[&str], has_gaps: bool) -> Option<Self> {
        let all = |holds: &dyn Fn(&str) -> bool| cells.iter().all(|text| holds(text));
        let has_code = |wanted: i64| cells.iter().any(|text| code(text) == Some(wanted));
        let is_state = |text: &str| code(text).is_some() || Outcome::of_words(text).is_some();
        let are_flags = all(&|text| flag(text).is_some());
        let are_words = !cells.iter().any(|text| text.parse::<f64>().is_ok());
        let has_no = has_gaps || cells.iter().any(|text| flag(text) == Some(false));
        let has_word = cells.iter().any(|text| Outcome::of_words(text).is_some());
        let is_short_code = may_name_codes(name) && (has_code(0) || has_word) && all(&is_state);
        let codes: Option<HashSet<i64>> = cells.iter().map(|text| code(text)).collect();
        let codes = codes.filter(|codes| codes.contains(&0)).unwrap_or_default();
        Some(if name.is("status") || is_short_code {
            Self::State
        } else if name.ends_with(CODE_NAMES) {
            if has_code(200) && !has_code(0) { Self::Http } else { Self::State }
        } else if (name.ends_with(OOM_WORDS) || name.is("oomcount oomevents"))
            && (are_flags || all(&is_count))
        {
            Self::Flag(Outcome::Oom)
        } else if name.ends_with(TIMEOUT_WORDS) && are_flags && (has_no || are_words) {
            Self::Flag(Outcome::Timeout)
        } else if name.ends_with("killed") && are_flags {
            Self::Flag(Outcome::Killed)
        } else if is_flag_name(name, FAILURE_NAMES) && are_flags
            || name.is(FAILURE_NAMES) && (1..=MAX_FAILURE_CODES).contains(&codes.len())
        {
            Self::Flag(Outcome::Failed)
        } else if is_flag_name(name, SUCCESS_NAMES) && are_flags {
            Self::Success
        } else if name.is(MESSAGE_NAMES) && are_words && (has_gaps || has_word) {
            Self::Message
        } else if name.ends_with(STATE_NAMES)
            && (has_word || name.is(STATE_NAMES) && are_flags && !cells.is_empty())
            || name.ends_with("status outcome") && has_code(0) && all(&is_state)
            || name.is("code state result")
                && has_code(0)
                && all(&|text| code(text).is_some_and(is_zero_or_signal))
            || codes.iter().any(|code| FATAL_CODES.contains(code))
                && codes.iter().all(|code| FATAL_CODES.contains(code) || matches!(code, 0..=2 | 255))
        {
            Self::State
        } else {
            return Self::of_values(cells, has_gaps);
        })
    }

    /// For a column whose name says nothing.
    fn of_values(cells: &[&str], has_gaps: bool) -> Option<Self> {
        let count = |list: &str| cells.iter().filter(|text| Words::of(text).is(list)).count();
        let outcomes: Option<Vec<Outcome>> = cells.iter().map(|text| Outcome::of_words(text)).collect();
        let (successes, failures) = (count(PLAIN_SUCCESSES), count(PLAIN_FAILURES));
        let are_outcomes = outcomes.is_some_and(|all| {
            successes + failures > 0 || all.contains(&Outcome::Ok) && all.iter().any(|&of| of != Outcome::Ok)
        });
        // Beside one word for a success, any one other word is its opposite, as `KO` is.
        let is_pair = successes > 0 && !has_gaps && cells.iter().collect::<HashSet<_>>().len() == 2;
        if are_outcomes || is_pair { Some(Self::State) } else { (failures > 0).then_some(Self::Remark) }
    }

    fn read(self, text: &str) -> Option<Outcome> {
        let by_flag =
            |when: bool, outcome| flag(text).map(|is_set| if is_set == when { outcome } else { Outcome::Ok });
        match self {
            // A 200 could be either an exit code or HTTP's.
            Self::State if text == "200" => None,
            Self::State => code(text)
                .map(Outcome::of_code)
                .or_else(|| Outcome::of_words(text))
                .or_else(|| by_flag(false, Outcome::Failed)),
            Self::Http => {
                code(text).map(|code| if (200..400).contains(&code) { Outcome::Ok } else { Outcome::Failed })
            }
            Self::Success => by_flag(false, Outcome::Failed),
            Self::Flag(outcome) => by_flag(true, outcome).or(is_count(text).then_some(outcome)),
            Self::Message => {
                by_flag(true, Outcome::Failed).or_else(|| Outcome::of_words(text)).or(Some(Outcome::Failed))
            }
            Self::Remark if Words::of(text).is(PLAIN_FAILURES) => Outcome::of_words(text),
            Self::Remark => Some(Outcome::Ok),
        }
    }
}

/// Whether an exit code is 0, that of `timeout`, or that of a signal.
fn is_zero_or_signal(code: i64) -> bool {
    matches!(code, -31..=0 | 124..=159)
}

fn may_name_codes(name: &Words) -> bool {
    let has_stem = name.iter().any(|word| CODE_STEMS.iter().any(|stem| word.contains(stem)));
    name.is(SHORT_CODE_NAMES) || has_stem && !name.has(SETTING_WORDS) && !name.has("time date count")
}

fn is_count(text: &str) -> bool {
    code(text).is_some_and(|count| count >= 0)
}

/// Whether `name` is one of `flags`, as in `failed` or `is_failed`, and not a setting such as `stop_on_failure`.
fn is_flag_name(name: &Words, flags: &str) -> bool {
    let joined = name.joined();
    let prefixes = ["", "is", "has", "was", "did", "run", "job", "test", "task"];
    let is_past =
        name.ends_with("success succeeded successful ok passed failed crashed") && name.ends_with(flags);
    is_past && !name.has(SETTING_WORDS)
        || prefixes.iter().filter_map(|prefix| joined.strip_prefix(prefix)).any(|rest| is_among(rest, flags))
}

/// The columns of a table that say how its runs ended.
pub(super) struct Outcomes(Vec<(usize, Encoding)>);

impl Outcomes {
    /// Looks among the columns at `positions`.
    pub(super) fn find(
        reader: &TableReader,
        positions: impl Iterator<Item = usize>,
    ) -> Result<Self, FileError> {
        let mut found = Vec::new();
        for position in positions {
            let column = &reader.columns()[position];
            let name = Words::of(&column.label);
            let filled = reader.sample().filter(|row| !row.is_missing(position));
            let cells: Vec<&str> = filled.map(|row| row.text(position)).collect();
            let Some(encoding) = Encoding::of(&name, &cells, cells.len() < reader.sample().count()) else {
                continue;
            };
            let has_code = |wanted: i64| cells.iter().any(|text| code(text) == Some(wanted));
            let is_unclear = has_code(1) && cells.iter().all(|text| flag(text).is_some());
            let is_code = name.ends_with(CODE_NAMES) || may_name_codes(&name);
            if encoding == Encoding::State && is_unclear && !is_code {
                return Err(reader.error(format!(
                    "a 1 in column {} could be a success or an exit code; rename the column success or exit_code",
                    column.name
                )));
            }
            found.push((position, encoding));
        }
        Ok(Self(found))
    }

    /// Whether any column can say that a run succeeded.
    pub(super) fn states_success(&self) -> bool {
        self.0.iter().any(|pair| matches!(pair.1, Encoding::State | Encoding::Http | Encoding::Success))
    }

    pub(super) fn has(&self, position: usize) -> bool {
        self.0.iter().any(|pair| pair.0 == position)
    }

    pub(super) fn read(&self, row: &Row) -> Outcome {
        let filled = || self.0.iter().filter(|(position, _)| !row.is_missing(*position));
        // A run that is stated to have succeeded may still have logged an error.
        let is_stated = filled().any(|pair| matches!(pair.1, Encoding::State | Encoding::Success));
        let outcome = |&(position, encoding): &(usize, Encoding)| {
            encoding.read(row.text(position)).unwrap_or(Outcome::Unknown(position))
        };
        filled()
            .filter(|pair| !(is_stated && matches!(pair.1, Encoding::Message | Encoding::Remark)))
            .map(outcome)
            .max()
            .unwrap_or(Outcome::Ok)
    }
}

/// Takes the `killed` rows to have run out of memory, unless some run succeeded with less.
pub(super) fn explain_kills(runs: &mut Runs, killed: &[usize]) {
    let memory = runs.inputs.iter().position(|name| Resource::of_name(name) == Some(Resource::Memory));
    let Some(memory) = memory else { return };
    let successes = runs.rows.iter().filter(|run| run.status == Status::Ok);
    let enough = successes.filter_map(|run| run.inputs[memory].number()).fold(f64::INFINITY, f64::min);
    for &row in killed {
        if runs.rows[row].inputs[memory].number().is_some_and(|amount| amount <= enough) {
            runs.rows[row].status = Status::Oom;
        }
    }
}
