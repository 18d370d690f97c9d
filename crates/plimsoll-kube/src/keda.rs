//! A plan of counts as cron triggers for KEDA.

use jiff::Timestamp;
use plimsoll_core::plan::{Form, Plan};
use plimsoll_core::units::has_calendar;
use serde::Serialize;
use serde_saphyr::DoubleQuoted;

use crate::{EmitError, yaml};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ScaledObjectSpec {
    /// Outside every trigger KEDA falls to its minimum, which by default is no replicas at all.
    min_replica_count: u64,
    max_replica_count: u64,
    triggers: Vec<Trigger>,
}

#[derive(Serialize)]
struct Trigger {
    r#type: &'static str,
    metadata: Cron,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cron {
    timezone: &'static str,
    start: DoubleQuoted<String>,
    end: DoubleQuoted<String>,
    desired_replicas: DoubleQuoted<String>,
}

/// The part of a ScaledObject's spec that follows `plan`.
pub fn cron_triggers(plan: &Plan) -> Result<String, EmitError> {
    let ([pool], Some(series), false) = (&plan.pools[..], plan.series.first(), plan.form == Form::Capacity)
    else {
        return Err(EmitError::NoCounts);
    };
    if !has_calendar(series.points[0].time) || series.step.seconds() % 60 != 0 {
        return Err(EmitError::NoCalendar);
    }
    let cron = |time: i64| {
        let time = Timestamp::from_second(time).map_err(|_| EmitError::NoCalendar)?;
        Ok::<_, EmitError>(DoubleQuoted(time.strftime("%-M %-H %-d %-m *").to_string()))
    };
    let mut triggers = Vec::new();
    for run in series.points.chunk_by(|a, b| a.count == b.count) {
        let Some(count @ 1..) = run[0].count else { continue };
        let (start, end) = (cron(run[0].time)?, cron(run[run.len() - 1].time + series.step.seconds())?);
        let metadata =
            Cron { timezone: "Etc/UTC", start, end, desired_replicas: DoubleQuoted(count.to_string()) };
        triggers.push(Trigger { r#type: "cron", metadata });
    }
    let (min_replica_count, max_replica_count) = (pool.least as u64, pool.most.max(1.0) as u64);
    let spec = yaml(&ScaledObjectSpec { min_replica_count, max_replica_count, triggers });
    Ok(format!(
        "# For a ScaledObject's spec. Cron has no year, so replace these once the plan has ended.\n{spec}"
    ))
}
