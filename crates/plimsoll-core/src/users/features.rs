//! The numbers by which users are compared.

use std::f64::consts::TAU;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use plimsoll_learn::stats;
use serde::Serialize;

use crate::demand::{JobResource, UserStats};
use crate::units::has_calendar;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;
/// Fewer moments than this show no rhythm.
const FEWEST_MOMENTS: usize = 5;

/// One way in which users differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&'static str")]
pub enum Feature {
    /// Tasks submitted a day, over the whole log.
    SubmissionRate,
    /// The mean CPU request of a task.
    Cpu,
    /// The mean memory request of a task.
    Memory,
    /// The mean GPU request of a task.
    Gpu,
    /// The median length of a run, in seconds.
    Duration,
    /// The median time between minutes with submissions, in seconds.
    InterArrival,
    /// From -1 for clockwork, through 0 for random times, to 1 for one burst.
    Burstiness,
    /// From 0 for any time of day to 1 for always the same.
    Daily,
    /// From 0 for any day of the week to 1 for always the same.
    Weekly,
    /// CPU used over CPU held.
    CpuUsed,
    /// Memory used over memory held.
    MemoryUsed,
    /// The share of hours with submissions that fall on Monday to Friday, 08:00 to 18:00.
    OfficeHours,
}

impl Feature {
    /// Every feature.
    pub const ALL: [Self; 12] = [
        Self::SubmissionRate,
        Self::Cpu,
        Self::Memory,
        Self::Gpu,
        Self::Duration,
        Self::InterArrival,
        Self::Burstiness,
        Self::Daily,
        Self::Weekly,
        Self::CpuUsed,
        Self::MemoryUsed,
        Self::OfficeHours,
    ];

    /// Its name in JSON and in exported tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::SubmissionRate => "tasks_per_day",
            Self::Cpu => "mean_cpu",
            Self::Memory => "mean_memory",
            Self::Gpu => "mean_gpu",
            Self::Duration => "median_run_s",
            Self::InterArrival => "median_inter_arrival_s",
            Self::Burstiness => "burstiness",
            Self::Daily => "daily_periodicity",
            Self::Weekly => "weekly_periodicity",
            Self::CpuUsed => "cpu_used_share",
            Self::MemoryUsed => "memory_used_share",
            Self::OfficeHours => "office_hours_share",
        }
    }
}

impl From<Feature> for &'static str {
    fn from(feature: Feature) -> Self {
        feature.name()
    }
}

/// A user's features, by [`Feature`]. `None` is one that the log cannot show for this user.
pub(super) type Profile = [Option<f64>; Feature::ALL.len()];

/// Measures one user of a log that spans `start` to `end`.
pub(super) fn profile(user: &UserStats, (start, end): (i64, i64), zone: &TimeZone) -> Profile {
    let span = (end - start).max(1);
    let gaps: Vec<f64> = user.submitted_at.windows(2).map(|pair| (pair[1] - pair[0]) as f64).collect();
    // A busy afternoon counts once, or one session of work would look like a habit.
    let mut hours: Vec<DateTime> =
        user.submitted_at.iter().filter_map(|&time| local_hour(time, zone)).collect();
    hours.dedup();
    let mut days: Vec<_> = hours.iter().map(|hour| hour.date()).collect();
    days.dedup();
    let times_of_day = hours.iter().map(|hour| f64::from(hour.hour()) / 24.0);
    let days_of_week = days.iter().map(|day| f64::from(day.weekday().to_monday_zero_offset()) / 7.0);
    let in_office =
        |hour: &&DateTime| hour.weekday().to_monday_zero_offset() < 5 && (8..18).contains(&hour.hour());
    Feature::ALL.map(|feature| match feature {
        Feature::SubmissionRate => Some(user.submissions as f64 * DAY as f64 / span as f64),
        Feature::Cpu => user.mean_request[JobResource::Cpu as usize],
        Feature::Memory => user.mean_request[JobResource::Memory as usize],
        Feature::Gpu => user.mean_request[JobResource::Gpu as usize],
        Feature::Duration => user.median_run,
        Feature::InterArrival => (!gaps.is_empty()).then(|| stats::median(&gaps)),
        Feature::Burstiness => burstiness(&gaps),
        // A cycle must be seen twice.
        Feature::Daily => concentration(times_of_day.clone()).filter(|_| span >= 2 * DAY && days.len() > 1),
        Feature::Weekly => concentration(days_of_week.clone()).filter(|_| span >= 2 * WEEK),
        Feature::CpuUsed => user.used_share[JobResource::Cpu as usize],
        Feature::MemoryUsed => user.used_share[JobResource::Memory as usize],
        Feature::OfficeHours => (has_calendar(start) && span >= WEEK && !hours.is_empty())
            .then(|| hours.iter().filter(in_office).count() as f64 / hours.len() as f64),
    })
}

fn local_hour(time: i64, zone: &TimeZone) -> Option<DateTime> {
    let local = zone.to_datetime(Timestamp::from_second(time).ok()?);
    Some(local.date().at(local.hour(), 0, 0, 0))
}

/// Kim and Jo's (2016) burstiness, which unlike `(r - 1) / (r + 1)` does not grow with the count:
///
/// ```text
/// A = (√(n+1) r - √(n-1)) / ((√(n+1) - 2) r + √(n-1)),  r = deviation / mean of the n gaps
/// ```
fn burstiness(gaps: &[f64]) -> Option<f64> {
    if gaps.len() < FEWEST_MOMENTS {
        return None;
    }
    let count = gaps.len() as f64;
    let variation = stats::deviation(gaps) * ((count - 1.0) / count).sqrt() / stats::mean(gaps);
    let (above, below) = ((count + 1.0).sqrt(), (count - 1.0).sqrt());
    Some((above * variation - below) / ((above - 2.0) * variation + below))
}

/// How closely phases, as shares of a cycle, agree: the length of their mean direction, less
/// what so few would show by chance.
fn concentration(phases: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    let count = phases.len() as f64;
    let is_enough = phases.len() >= FEWEST_MOMENTS;
    let (x, y) = phases.fold((0.0, 0.0), |(x, y), phase| (x + (TAU * phase).cos(), y + (TAU * phase).sin()));
    is_enough.then(|| ((x * x + y * y - count) / (count * (count - 1.0))).clamp(0.0, 1.0).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Monday 2024-01-01, 00:00 UTC.
    const MONDAY: i64 = 1_704_067_200;

    fn measured(times: impl Iterator<Item = i64>, zone: TimeZone) -> impl Fn(Feature) -> f64 {
        let submitted_at: Vec<i64> = times.map(|time| MONDAY + time).collect();
        let user = UserStats { submissions: submitted_at.len() as u64, submitted_at, ..UserStats::default() };
        let profile = profile(&user, (MONDAY, MONDAY + 8 * WEEK), &zone);
        move |feature| profile[feature as usize].unwrap()
    }

    #[test]
    fn a_nightly_job_is_regular_and_daily() {
        let of = measured((0..56).map(|day| day * DAY + 2 * HOUR), TimeZone::UTC);
        assert_eq!(
            [Feature::SubmissionRate, Feature::InterArrival, Feature::Burstiness].map(&of),
            [1.0, 86_400.0, -1.0]
        );
        assert!(of(Feature::Daily) > 0.999);
        assert_eq!([Feature::Weekly, Feature::OfficeHours].map(&of), [0.0, 0.0]);
    }

    #[test]
    fn office_hours_follow_the_zone() {
        let tokyo = TimeZone::fixed(jiff::tz::offset(9));
        let of = measured((0..8).map(|week| week * WEEK + 2 * HOUR), tokyo);
        assert_eq!(of(Feature::OfficeHours), 1.0);
        assert!(of(Feature::Weekly) > 0.999);
    }

    #[test]
    fn random_times_are_not_bursty_and_bursts_are() {
        let mut rng = fastrand::Rng::with_seed(1);
        let random: Vec<f64> = (0..5000).map(|_| -rng.f64().ln()).collect();
        assert!(burstiness(&random).unwrap().abs() < 0.03);
        assert!((burstiness(&[0.0, 0.0, 0.0, 0.0, 0.0, 9.0]).unwrap() - 1.0).abs() < 1e-12);
    }
}
