//! What is known about one workload: its last good plan, and how far that can be trusted now.

use std::collections::BTreeMap;
use std::sync::Arc;

use plimsoll_core::series::Series;
use plimsoll_core::units::{Step, show_time};
use serde::Serialize;

use super::saved::{Planned, Point, Schedule};

/// How long a series that has vanished from the source is still served, so that label churn cannot pile up.
const RETENTION_SECONDS: i64 = 7 * Step::DAY.seconds();
/// Time allowed for scraping, querying and fitting before data counts as old.
const SLACK_SECONDS: i64 = 5 * Step::MINUTE.seconds();

/// Why a new plan does not replace the last one.
#[derive(Debug, thiserror::Error)]
pub(super) enum ReplanError {
    #[error("no series could be planned")]
    NoSeries,
    #[error("no data since {}", show_time(*.0))]
    NoDataSince(i64),
}

impl Planned {
    /// Combines a new plan with the `earlier` one. A series keeps its earlier schedule unless there is
    /// newer data for it, and if no series has any, the new plan is refused.
    pub(super) fn new(
        now: i64,
        settings: u64,
        json: String,
        planned: Vec<(Series, Schedule)>,
        earlier: Option<&Self>,
    ) -> Result<Self, ReplanError> {
        let earlier = earlier
            .filter(|earlier| earlier.settings == settings)
            .map_or(&[][..], |earlier| &earlier.schedules);
        let mut kept: BTreeMap<_, _> = earlier.iter().map(|schedule| (schedule.key(), schedule)).collect();
        let mut schedules = Vec::new();
        for (series, mut schedule) in planned {
            let key = (series.name.clone(), series.resource.clone());
            if let Some(before) = kept.get(&key) {
                if schedule.observed_until < series.end() && schedule.observed_until <= before.observed_until
                {
                    continue;
                }
                schedule.follow(before, &series);
                kept.remove(&key);
            }
            schedules.push(schedule);
        }
        if schedules.is_empty() {
            let last = earlier.iter().map(|schedule| schedule.observed_until).max();
            return Err(last.map_or(ReplanError::NoSeries, ReplanError::NoDataSince));
        }
        let carried =
            kept.into_values().filter(|schedule| now - schedule.observed_until <= RETENTION_SECONDS);
        schedules.extend(carried.cloned().map(|mut schedule| {
            schedule.is_carried_over = true;
            schedule
        }));
        Ok(Self { planned_at: now, settings, json, page: None, schedules, slowdown: None })
    }
}

#[derive(Debug, Clone)]
pub(super) struct State {
    pub(super) planned: Option<Arc<Planned>>,
    /// Whether the latest replan, in this process, succeeded.
    pub(super) is_confirmed: bool,
    /// How many replans in a row have failed, and why the last one did.
    pub(super) failures: u64,
    pub(super) error: Option<String>,
    pub(super) every: Step,
}

/// A workload at one moment: what both the metrics and the JSON show.
#[derive(Debug, Serialize)]
pub(super) struct Status {
    pub(super) name: String,
    pub(super) stale: bool,
    pub(super) planned_at: Option<i64>,
    pub(super) age_seconds: Option<i64>,
    pub(super) replan_failures: u64,
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) slowdown: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) capacity_correction: Option<f64>,
    pub(super) current: Vec<Current>,
}

/// One series at one moment.
#[derive(Debug, Serialize)]
pub(super) struct Current {
    pub(super) name: String,
    pub(super) resource: String,
    pub(super) stale: bool,
    #[serde(flatten)]
    pub(super) point: Point,
    pub(super) remaining_seconds: i64,
    pub(super) forecast_error_ratio: Option<f64>,
}

impl State {
    /// The state right after a replan that succeeded.
    pub(super) fn confirmed(planned: Planned, every: Step) -> Self {
        Self { planned: Some(Arc::new(planned)), is_confirmed: true, failures: 0, error: None, every }
    }

    pub(super) fn status(&self, name: &str, now: i64) -> Status {
        let schedules = self.planned.iter().flat_map(|planned| &planned.schedules);
        let current: Vec<Current> = schedules.filter_map(|schedule| self.current(schedule, now)).collect();
        let planned_at = self.planned.as_ref().map(|planned| planned.planned_at);
        let (slowdown, capacity_correction) =
            self.planned.as_ref().and_then(|planned| planned.slowdown).unzip();
        Status {
            slowdown,
            capacity_correction,
            name: name.to_owned(),
            stale: current.iter().all(|series| series.stale),
            planned_at,
            age_seconds: planned_at.map(|then| (now - then).max(0)),
            replan_failures: self.failures,
            error: self.error.clone(),
            current,
        }
    }

    fn current(&self, schedule: &Schedule, now: i64) -> Option<Current> {
        // Data is older than this only if the source has stopped, or replanning is stuck.
        let oldest = now - schedule.step.seconds() - self.every.seconds() - SLACK_SECONDS;
        let stale = !self.is_confirmed
            || schedule.is_carried_over
            || schedule.observed_until < oldest
            || now >= schedule.end();
        Some(Current {
            name: schedule.name.clone(),
            resource: schedule.resource.clone(),
            stale,
            point: schedule.at(now, stale)?,
            remaining_seconds: (schedule.end() - now).max(0),
            forecast_error_ratio: schedule.recent_error(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::schedule::tests::{minutes, planned};
    use super::*;

    /// Plans an hour of `capacity` for each of `series`.
    fn replan(
        now: i64,
        series: &[Series],
        capacity: f64,
        earlier: Option<&Planned>,
    ) -> Result<Planned, ReplanError> {
        let schedules =
            series.iter().map(|series| (series.clone(), planned(series, &[capacity; 60]))).collect();
        Planned::new(now, 1, String::new(), schedules, earlier)
    }

    fn served(planned: &Planned, now: i64) -> Vec<(String, f64, bool)> {
        State::confirmed(planned.clone(), Step::MINUTE)
            .status("shop", now)
            .current
            .into_iter()
            .map(|series| (series.name, series.point.capacity, series.stale))
            .collect()
    }

    #[test]
    fn a_history_that_has_stopped_does_not_replace_the_plan() {
        let first = replan(60, &[minutes("web", &[Some(5.0)])], 30.0, None).unwrap();
        let stopped = [minutes("web", &[Some(5.0), None, None])];
        let error = replan(180, &stopped, 0.0, Some(&first)).unwrap_err();
        assert_eq!(error.to_string(), "no data since day 0 00:01");
    }

    #[test]
    fn a_vanished_series_is_held_for_a_week() {
        let both = ["web", "db"].map(|name| minutes(name, &[Some(5.0)]));
        let first = replan(60, &both, 30.0, None).unwrap();
        let web = [minutes("web", &[Some(5.0), Some(5.0)])];
        let second = replan(120, &web, 40.0, Some(&first)).unwrap();
        assert_eq!(served(&second, 120), [("web".to_owned(), 40.0, false), ("db".to_owned(), 30.0, true)]);
        assert_eq!(replan(RETENTION_SECONDS + 61, &web, 40.0, Some(&second)).unwrap().schedules.len(), 1);
    }

    #[test]
    fn a_plan_that_is_not_renewed_goes_stale() {
        let plan = replan(60, &[minutes("web", &[Some(5.0)])], 30.0, None).unwrap();
        assert_eq!([480, 481].map(|now| served(&plan, now)[0].2), [false, true]);
    }
}
