//! A plan in a form that can be applied.

use anyhow::Result;
use plimsoll_core::plan::Plan;
use plimsoll_core::sizing::show_allocation;
use plimsoll_io::output::spreadsheet_safe;

use super::Usage;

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
        let yaml = match self {
            Self::Csv => return csv(plan),
            Self::Keda => plimsoll_kube::cron_triggers(plan),
            Self::Kubernetes => plimsoll_kube::patches(plan, with_cpu_limit),
        };
        Ok(yaml.map_err(|error| Usage(error.to_string()))?)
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
