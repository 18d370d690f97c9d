//! A plan in a form that can be applied.

use std::fmt::Write;

use anyhow::{Result, bail};
use jiff::Timestamp;
use plimsoll_core::plan::{Form, Plan};
use plimsoll_core::sizing::show_allocation;
use plimsoll_core::units::has_calendar;
use plimsoll_io::output::spreadsheet_safe;

use super::Usage;
use super::manifest;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum PlanForm {
    /// A row for each series and step
    Csv,
    /// Cron triggers for a ScaledObject
    Keda,
    /// Requests and limits, with one amount for the whole horizon
    Kubernetes,
}

impl PlanForm {
    pub(crate) fn write(self, plan: &Plan, with_cpu_limit: bool) -> Result<String> {
        match self {
            Self::Csv => csv(plan),
            Self::Keda => keda(plan),
            Self::Kubernetes => manifest::write(plan, with_cpu_limit),
        }
    }
}

fn csv(plan: &Plan) -> Result<String> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record([
        "time",
        "name",
        "resource",
        "unit",
        "value",
        "lower",
        "upper",
        "capacity",
        "count",
        "allocation",
        "cost",
    ])?;
    for series in &plan.series {
        for point in &series.points {
            let allocation = point.allocation.as_ref().map(show_allocation).unwrap_or_default();
            let [name, resource, allocation] =
                [&series.name, &series.resource, &allocation].map(|text| spreadsheet_safe(text));
            table.serialize((
                point.time,
                name,
                resource,
                series.unit.map(|unit| unit.symbol),
                point.value,
                point.lower,
                point.upper,
                point.capacity,
                point.count,
                allocation,
                point.cost,
            ))?;
        }
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}

fn keda(plan: &Plan) -> Result<String> {
    let ([_], Some(series), false) = (&plan.pools[..], plan.series.first(), plan.form == Form::Capacity)
    else {
        bail!(Usage(
            "--emit keda needs one schedule of counts; plan one series, with --model or --node".into()
        ));
    };
    let start = series.points[0].time;
    if !has_calendar(start) || series.step.seconds() % 60 != 0 {
        bail!(Usage("--emit keda needs calendar times and a --step of whole minutes".into()));
    }
    let cron = |time: i64| {
        Ok::<_, jiff::Error>(Timestamp::from_second(time)?.strftime("%-M %-H %-d %-m *").to_string())
    };
    // Outside every trigger KEDA falls to its minimum, which by default is no replicas at all.
    let least = plan.pools[0].least;
    let mut text = format!(
        "# For a ScaledObject's spec. Cron has no year, so replace these once the plan has ended.\nminReplicaCount: {least}\n"
    );
    writeln!(text, "maxReplicaCount: {}\ntriggers:", plan.pools[0].most.max(1.0))?;
    for run in series.points.chunk_by(|a, b| a.count == b.count) {
        let (from, to) = (cron(run[0].time)?, cron(run[run.len() - 1].time + series.step.seconds())?);
        let count = run[0].count.unwrap_or(0);
        if count > 0 {
            writeln!(
                text,
                "- type: cron\n  metadata:\n    timezone: Etc/UTC\n    start: \"{from}\"\n    end: \"{to}\"\n    desiredReplicas: \"{count}\""
            )?;
        }
    }
    Ok(text)
}
