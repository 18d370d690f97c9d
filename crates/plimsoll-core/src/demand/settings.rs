//! What is asked of a log, and so what must be kept while reading it.

use serde::{Deserialize, Serialize};

use super::amounts::{LATEST, Micros, SECOND};
use super::step_function::WHOLE_LOG;
use crate::units::Step;

/// What a log's demand means.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::VariantArray,
    strum::IntoStaticStr,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// What running work holds.
    #[default]
    Allocated,
    /// What running work uses.
    Used,
    /// What running and waiting work would hold together.
    Needed,
}

/// A label that a log gives to each job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    /// Who submitted it.
    User,
    /// Who pays for it.
    Account,
    /// Where it ran.
    Partition,
}

impl Grouping {
    /// Every grouping, in the order of an owner's labels.
    pub const ALL: [Self; 3] = [Self::User, Self::Account, Self::Partition];
}

/// Why demand is wanted, which decides where it stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// To show it: a log is covered to its last job's end, and partial steps are kept.
    #[default]
    Describe,
    /// To forecast from it: whole steps up to now or the last submission, with the queue's state.
    LookAhead,
}

/// The part of time that counts, in Unix seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// Nothing earlier is counted.
    pub from: Option<i64>,
    /// Nothing from this moment on is known.
    pub now: Option<i64>,
}

impl Window {
    /// The start, or a time before every log's.
    pub fn start(self) -> Micros {
        self.from.map_or(-LATEST, to_micros)
    }

    /// The end, or a time after every log's.
    pub fn end(self) -> Micros {
        self.now.map_or(4 * LATEST, to_micros)
    }

    pub(super) fn without_end(self) -> Self {
        Self { now: None, ..self }
    }

    pub(super) fn contains(self, time: Micros) -> bool {
        (self.start()..self.end()).contains(&time)
    }
}

pub(super) fn to_micros(seconds: i64) -> Micros {
    seconds.saturating_mul(SECOND).clamp(-LATEST, LATEST)
}

/// The seconds ahead at which running work is checked against its time limits.
pub(super) const LIMIT_LEADS: [i64; 7] = [1800, 3600, 2 * 3600, 4 * 3600, 8 * 3600, 12 * 3600, 24 * 3600];

/// A level that is followed through time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Measure {
    Allocated,
    Waiting,
    /// Allocated and waiting together, which is followed only for the sake of its peak.
    Needed,
    Used,
    /// What the jobs whose use is known hold.
    Measured,
    /// What running work holds whose time limit falls within one of [`LIMIT_LEADS`].
    Expiring(u8),
    /// What waits and is cancelled before it runs. It is no demand, but nobody knew that while it waited.
    Withdrawn,
}

impl Measure {
    pub(super) const COUNT: usize = 6 + LIMIT_LEADS.len();

    pub(super) fn all() -> impl Iterator<Item = Self> {
        let plain = [Self::Allocated, Self::Waiting, Self::Needed, Self::Used, Self::Measured];
        plain.into_iter().chain((0..LIMIT_LEADS.len() as u8).map(Self::Expiring)).chain([Self::Withdrawn])
    }

    pub(super) fn index(self) -> usize {
        match self {
            Self::Allocated => 0,
            Self::Waiting => 1,
            Self::Needed => 2,
            Self::Used => 3,
            Self::Measured => 4,
            Self::Expiring(lead) => 5 + usize::from(lead),
            Self::Withdrawn => 5 + LIMIT_LEADS.len(),
        }
    }
}

/// How much is kept for each step. The totals are always kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// Enough for any later question, as a saved summary needs.
    #[serde(rename = "everything")]
    Everything,
    /// Only what one question needs.
    Question {
        /// The parts that are wanted.
        by: Option<Grouping>,
        /// What is wanted of them.
        basis: Basis,
        /// Looking ahead needs the queue's state too.
        purpose: Purpose,
    },
}

/// How a log is summarised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The base step. Answers can have any multiple of it.
    pub step: Step,
    /// The part of the log that counts.
    pub window: Window,
    /// How much is kept for each step.
    pub detail: Detail,
}

impl Settings {
    pub(super) fn base_step(&self) -> Micros {
        self.step.seconds() * SECOND
    }

    /// The step at which a measure is followed for a part, or for the total; `None` if it is not.
    pub(super) fn step_of(&self, part: Option<Grouping>, measure: Measure) -> Option<Micros> {
        use Measure::{Allocated, Expiring, Measured, Needed, Used, Withdrawn};
        let per_step = match (self.detail, part) {
            (Detail::Everything, _) => part.is_none() || !matches!(measure, Needed | Expiring(_)),
            (Detail::Question { by, .. }, Some(_)) if by != part => false,
            (Detail::Question { purpose: Purpose::LookAhead, .. }, _) => true,
            (Detail::Question { .. }, None) => !matches!(measure, Expiring(_) | Withdrawn),
            (Detail::Question { basis, .. }, Some(_)) => match basis {
                Basis::Allocated => measure == Allocated,
                Basis::Used => matches!(measure, Allocated | Used | Measured),
                Basis::Needed => measure == Needed,
            },
        };
        // Each user's totals go into the overview and the clusters, whatever the question.
        let in_total = part == Some(Grouping::User) && matches!(measure, Allocated | Used | Measured);
        per_step.then(|| self.base_step()).or(in_total.then_some(WHOLE_LOG))
    }
}
