//! What each user of a log does, in plain numbers.

use std::collections::BTreeMap;

use super::aggregates::{ARRIVAL_BUCKET, Activity, Levels};
use super::amounts::{JobResource, SECOND, Scale};
use super::error::DemandError;
use super::format::LogFormat;
use super::settings::{Basis, Grouping, Measure};
use super::summary::Summary;

/// The users of a log.
#[derive(Clone, Debug, PartialEq)]
pub struct Population {
    /// The kind of log.
    pub format: LogFormat,
    /// What its numbers count.
    pub scale: Scale,
    /// The first and last moment at which a submission could have been seen, in Unix seconds.
    pub span: (i64, i64),
    /// The resources that the log shows.
    pub resources: Vec<JobResource>,
    /// The users, by name.
    pub users: Vec<UserStats>,
}

/// One user. Arrays are by [`JobResource`], in the unit of answers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserStats {
    /// The user's name.
    pub name: String,
    /// Tasks submitted, counting each resubmission.
    pub submissions: u64,
    /// The start of each minute in which jobs were submitted, in order.
    pub submitted_at: Vec<i64>,
    /// The mean request of a task.
    pub mean_request: [Option<f64>; 3],
    /// The median length of a run, in seconds.
    pub median_run: Option<f64>,
    /// All that was held, in unit-hours.
    pub allocated_hours: [f64; 3],
    /// Use over allocation.
    pub used_share: [Option<f64>; 3],
}

impl Summary {
    /// What each user does.
    pub fn population(&self) -> Result<Population, DemandError> {
        if self.cropped {
            return Err(DemandError::UsersOfWholeSummary);
        }
        let (start, end) = self.span()?;
        let scale = self.header.scale;
        let runs = self.runs_by_user(end);
        let mut trace_minutes: BTreeMap<&str, Vec<i64>> = BTreeMap::new();
        for (user, time) in self.trace_arrivals() {
            trace_minutes.entry(user).or_default().push(time.div_euclid(ARRIVAL_BUCKET));
        }
        let (no_activity, no_levels) = (Activity::default(), Levels::default());
        let usage = |name: &str| {
            let activity = self.aggregates.users.get(name).unwrap_or(&no_activity);
            let levels = self.aggregates.parts[Grouping::User as usize].get(name).unwrap_or(&no_levels);
            let mut minutes = trace_minutes.remove(name).unwrap_or_default();
            minutes.extend(&activity.arrivals);
            minutes.sort_unstable();
            minutes.dedup();
            UserStats {
                name: name.to_owned(),
                submissions: activity.submissions,
                submitted_at: minutes
                    .into_iter()
                    .map(|minute| minute.saturating_mul(ARRIVAL_BUCKET / SECOND))
                    .collect(),
                mean_request: JobResource::ALL.map(|resource| {
                    let (count, sum) = activity.requests[resource as usize];
                    (count > 0).then(|| scale.value(resource, sum as f64 / count as f64))
                }),
                median_run: runs.get(name).and_then(|lengths| lengths.quantile(0.5)),
                allocated_hours: JobResource::ALL
                    .map(|resource| self.hours(levels, Measure::Allocated, resource, end)),
                used_share: JobResource::ALL.map(|resource| self.use_ratio(levels, resource)),
            }
        };
        let users: Vec<UserStats> = self.user_names(end).into_iter().map(usage).collect();
        let last_arrival =
            self.aggregates.counters.arrivals.last().filter(|&last| last > start).unwrap_or(end);
        let span = (start.div_euclid(SECOND), last_arrival.div_euclid(SECOND) + 1);
        Ok(Population {
            format: self.header.format,
            scale,
            span,
            resources: self.resources(Basis::Allocated)?,
            users,
        })
    }
}
