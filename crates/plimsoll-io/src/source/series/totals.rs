//! Totals that a table has among their own parts, which a sum must not add again.

use std::collections::{BTreeSet, HashMap, HashSet};

use plimsoll_core::demand::{Samples, TOTAL};
use plimsoll_core::units::canonical_name;

use crate::error::OptionsError;
use crate::table::calendar::is_among;

/// Labels that can only mean a total.
const TOTALS: &str =
    "total totals grand_total subtotal sub_total aggregated aggregate overall gesamt summe insgesamt";
/// Words that begin or end the name of a total, but also that of a part: Slurm sites have a partition `all`.
const PERHAPS_TOTALS: &str = "total all sum any combined average avg mean alle gesamt tous todos";
/// How far rounding may take a total from the sum of its parts, and from their mean.
const SUM_TOLERANCE: f64 = 0.02;
const MEAN_TOLERANCE: f64 = 0.005;

/// What a label says about being a total.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::source) enum Claim {
    None,
    /// The label is empty, as in a total's other columns, or in SQL's `ROLLUP`.
    Blank,
    Perhaps,
    Certain,
}

impl Claim {
    pub(in crate::source) fn of(label: &str) -> Self {
        let name = canonical_name(label);
        let mut words = name.split('_');
        match () {
            () if is_among(&name, TOTALS) => Self::Certain,
            () if label == "*" => Self::Perhaps,
            () if name.is_empty() || is_among(&name, "none null n/a") => Self::Blank,
            () if words
                .next()
                .into_iter()
                .chain(words.next_back())
                .any(|word| is_among(word, PERHAPS_TOTALS)) =>
            {
                Self::Perhaps
            }
            () => Self::None,
        }
    }
}

/// Some series, and the sum of all their readings.
#[derive(Clone, Copy, Default)]
pub(in crate::source) struct Parts {
    count: usize,
    sum: f64,
}

impl Parts {
    pub(in crate::source) fn with(self, series: &Samples) -> Self {
        let values = series.samples.iter().map(|sample| sample.value).filter(|value| !value.is_nan());
        Self { count: self.count + 1, sum: self.sum + values.sum::<f64>() }
    }

    /// Whether `series` is their sum, or their mean as a total of percentages is.
    pub(in crate::source) fn add_up_to(self, series: &Samples) -> bool {
        let own = Self::default().with(series).sum;
        let is_near = |expected: f64, tolerance: f64| (own - expected).abs() < tolerance * expected.abs();
        // Two parts may well be alike.
        let tolerance = if self.count > 1 { SUM_TOLERANCE } else { f64::EPSILON };
        is_near(self.sum, tolerance)
            || (self.count > 1 && is_near(self.sum / self.count as f64, MEAN_TOLERANCE))
    }

    /// Whether `series` is more than their sum, as the total of a list of the largest parts is.
    pub(in crate::source) fn fall_short_of(self, series: &Samples) -> bool {
        self.count > 1 && Self::default().with(series).sum > self.sum
    }
}

/// Makes the table's own total of everything the total, and drops the totals of some parts. `labels` has the
/// labels of each name. With `all_is_certain`, the format says that `all` is no part. Returns the first that it drops.
pub(super) fn set_apart(
    all: &mut Vec<Samples>,
    labels: &HashMap<String, Vec<String>>,
    all_is_certain: bool,
) -> Result<Option<String>, OptionsError> {
    let claim =
        |label: &String| if all_is_certain && label == "all" { Claim::Certain } else { Claim::of(label) };
    let claims: Vec<Vec<Claim>> =
        all.iter().map(|series| labels[&series.name].iter().map(claim).collect()).collect();
    // The labels over which each series may add up.
    let open: Vec<Vec<bool>> =
        claims.iter().map(|own| own.iter().map(|&claim| claim != Claim::None).collect()).collect();
    let strongest = |at: usize| claims[at].iter().copied().max().unwrap_or(Claim::None);
    let width = |open: &[bool]| open.iter().filter(|&&is_open| is_open).count();
    let has_claim = |at: &usize| strongest(*at) > Claim::Blank || !open[*at].contains(&false);
    let patterns: BTreeSet<(usize, &Vec<bool>)> =
        (0..all.len()).filter(has_claim).map(|at| (width(&open[at]), &open[at])).collect();

    // The number of series that each total covers in its resource.
    let mut totals: HashMap<usize, usize> = HashMap::new();
    for (own_width, pattern) in patterns.into_iter().filter(|pattern| pattern.0 > 0) {
        let key = |at: usize| {
            let fixed = labels[&all[at].name].iter().zip(pattern).filter(|(_, is_open)| !**is_open);
            (all[at].resource.as_str(), fixed.map(|(label, _)| label.as_str()).collect::<Vec<_>>())
        };
        let mut parts: HashMap<_, Parts> = HashMap::new();
        let is_part = |at: &usize| {
            !totals.contains_key(at)
                && (width(&open[*at]) < own_width
                    || (open[*at] == *pattern && strongest(*at) == Claim::Blank))
        };
        for at in (0..all.len())
            .filter(is_part)
            .filter(|&at| strongest(at) != Claim::Blank || width(&open[at]) < open[at].len())
        {
            let sum = parts.entry(key(at)).or_default();
            *sum = sum.with(&all[at]);
        }
        let claimants: Vec<(usize, Parts)> = (0..all.len())
            .filter(|at| open[*at] == *pattern && has_claim(at))
            .filter_map(|at| Some((at, *parts.get(&key(at))?)))
            .collect();
        // One resource that adds up is enough, since latencies never do.
        let proven: HashSet<&String> = claimants
            .iter()
            .filter(|(at, parts)| strongest(*at) == Claim::Certain || parts.add_up_to(&all[*at]))
            .map(|(at, _)| &all[*at].name)
            .collect();
        for (at, parts) in claimants {
            if proven.contains(&all[at].name) {
                totals.insert(at, parts.count);
            } else if strongest(at) == Claim::Perhaps && parts.fall_short_of(&all[at]) {
                return Err(OptionsError::UnclearTotal(all[at].name.clone()));
            }
        }
    }

    let mut uncovered: HashMap<String, usize> = HashMap::new();
    for at in (0..all.len()).filter(|at| !totals.contains_key(at)) {
        *uncovered.entry(all[at].resource.clone()).or_default() += 1;
    }
    let is_alone =
        |series: &Samples, counts: &HashMap<String, usize>| counts.get(&series.resource) == Some(&1);
    let mut order: Vec<usize> = totals.keys().copied().collect();
    order.sort_by_key(|&at| (std::cmp::Reverse(strongest(at)), at));
    for at in (0..all.len()).filter(|at| !totals.contains_key(at) && strongest(*at) == Claim::Blank) {
        // Rows with no label would pass for the total by their name.
        if all[at].name == TOTAL && !is_alone(&all[at], &uncovered) {
            all[at].name = "unknown".to_owned();
        }
    }
    let mut dropped = BTreeSet::new();
    for at in order {
        if uncovered.get(&all[at].resource) == Some(&totals[&at]) {
            uncovered.remove(&all[at].resource);
            all[at].name = TOTAL.to_owned();
        } else {
            dropped.insert(all[at].name.clone());
            all[at].samples.clear();
        }
    }
    all.retain(|series| !series.samples.is_empty());
    Ok(dropped.pop_first())
}

/// HAProxy counts a session at its `FRONTEND`, at its `BACKEND` and at a server. Keeps the last of those that the
/// table has, and returns the first name that it drops.
pub(super) fn drop_haproxy_totals(
    all: &mut Vec<Samples>,
    labels: &HashMap<String, Vec<String>>,
) -> Option<String> {
    let is_total = |label: &String| label == "FRONTEND" || label == "BACKEND";
    let at = all.iter().find_map(|series| labels[&series.name].iter().position(is_total))?;
    // A series' resource with its proxy, and its server.
    let place = |series: &Samples| {
        let own = &labels[&series.name];
        ((series.resource.clone(), own.get(..at)), own.get(at).map_or("", String::as_str))
    };
    let places = || all.iter().filter(|series| !series.samples.is_empty()).map(place);
    let behind: HashSet<String> = places().filter(|of| of.1 != "FRONTEND").map(|of| of.0.0).collect();
    let served: HashSet<_> =
        places().filter(|of| !["FRONTEND", "BACKEND"].contains(&of.1)).map(|of| of.0).collect();
    let is_repeated = |series: &mut Samples| match place(series) {
        (_, "FRONTEND") => behind.contains(&series.resource),
        (proxy, server) => server == "BACKEND" && served.contains(&proxy),
    };
    all.extract_if(.., is_repeated).map(|series| series.name).min()
}
