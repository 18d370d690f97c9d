//! Adding up a table that has a column for each pod or host.

use plimsoll_core::demand::{Samples, TOTAL};
use plimsoll_core::units::{Unit, rate_ending};

use super::series::totals::{Claim, Parts};
use crate::error::OptionsError;
use crate::table::calendar::is_among;

/// The end of a series' resource that gives its unit: `_mib`, `_percent`, `_mb_per_s` or nothing.
fn ending(series: &Samples) -> &str {
    let name = series.resource.as_str();
    let with_data_unit = |per: usize| {
        let is_data = |&start: &usize| is_among(&name[start + 1..per], "bytes kb kib mb mib gb gib mbit");
        name[..per].rfind('_').filter(is_data).unwrap_or(per)
    };
    let start = match series.unit {
        Some(_) => name.rfind('_').filter(|_| Unit::of_name(name).is_some()),
        None => name.rfind("_per_").map(with_data_unit).or(name.rfind("_percent")),
    };
    start.map(|start| &name[start..]).or_else(|| rate_ending(name)).unwrap_or("")
}

fn unit_name(series: &Samples) -> &str {
    match (series.unit, ending(series)) {
        (Some(unit), _) => unit.symbol,
        (None, "") => "no unit",
        (None, ending) => &ending[1..],
    }
}

/// Where nothing but their columns tells the series apart, makes them the parts of one resource.
pub(super) fn columns_as_parts(all: &mut Vec<Samples>) -> Result<(), OptionsError> {
    all.retain(|series| !series.samples.is_empty());
    if all.len() < 2 || all.iter().any(|series| series.name != TOTAL) {
        return Ok(());
    }
    let first = &all[0];
    if let Some(other) = all.iter().find(|other| unit_name(other) != unit_name(first)) {
        let [first, other] =
            [first, other].map(|series| format!("{} ({})", series.resource, unit_name(series)));
        return Err(OptionsError::SumOfUnits(first, other));
    }
    let resource =
        if first.unit == Some(Unit::CORES) { "cpu".to_owned() } else { format!("value{}", ending(first)) };
    let total = column_of_totals(all)?;
    for (at, series) in all.iter_mut().enumerate() {
        let column = std::mem::replace(&mut series.resource, resource.clone());
        if total != Some(at) {
            series.name = column;
        }
    }
    Ok(())
}

/// The column that must not be added to its own parts: `Total`, or one such as `Processor(_Total)` that adds up.
fn column_of_totals(all: &[Samples]) -> Result<Option<usize>, OptionsError> {
    let claim = |series: &Samples| {
        let name = series.resource.strip_suffix(ending(series)).unwrap_or(&series.resource);
        let has_total = name.split(['_', '/', '.']).any(|word| Claim::of(word) == Claim::Certain);
        Claim::of(name).max(if has_total { Claim::Perhaps } else { Claim::None })
    };
    let claims: Vec<Claim> = all.iter().map(claim).collect();
    if let Some(total) = claims.iter().position(|&claim| claim == Claim::Certain) {
        return Ok(Some(total));
    }
    // Among Prometheus' counters, every name ends in `_total`.
    let claimants: Vec<usize> = (0..all.len()).filter(|&at| claims[at] == Claim::Perhaps).collect();
    let [at] = claimants[..] else { return Ok(None) };
    let parts = all[..at].iter().chain(&all[at + 1..]).fold(Parts::default(), Parts::with);
    if parts.add_up_to(&all[at]) {
        Ok(Some(at))
    } else if parts.fall_short_of(&all[at]) {
        Err(OptionsError::UnclearTotal(all[at].resource.clone()))
    } else {
        Ok(None)
    }
}
