//! Charges by account and month. Each is rounded to a hundredth, and the totals are sums of those, as on a bill.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use super::held::{Hours, Runs};
use super::tariff::{ChargeUnit, Tariff};
use crate::demand::{Micros, SECOND};
use crate::units::has_calendar;

/// What stands for a month in a log with no calendar.
const DAYS: i64 = 30;
const PERIOD: Micros = DAYS * 86_400 * SECOND;

/// All the charges of a log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Charges {
    /// What they are counted in.
    pub unit: ChargeUnit,
    /// Their sum.
    pub total: f64,
    /// Their sum for each account.
    pub accounts: BTreeMap<String, f64>,
    /// Their sum for each month.
    pub months: Vec<MonthTotal>,
    /// The charges, by month and then by account.
    pub lines: Vec<Charge>,
}

/// All accounts' charges for a month.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MonthTotal {
    /// The month, as in `2024-03`.
    pub month: String,
    /// The sum.
    pub charge: f64,
}

/// What one account held in one month, and its charge.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Charge {
    /// The month, as in `2024-03`.
    pub month: String,
    /// The account.
    pub account: String,
    /// Cores times hours.
    pub cpu_hours: f64,
    /// Memory times hours.
    pub memory_hours: f64,
    /// GPUs times hours.
    pub gpu_hours: f64,
    /// The charge.
    pub charge: f64,
}

/// A month's name, and the start of the next.
fn month_at(time: Micros, zone: &TimeZone) -> (String, Micros) {
    let of_calendar = || {
        let first =
            Timestamp::from_microsecond(time).ok()?.to_zoned_datetime(zone.clone()).date().first_of_month();
        let next = first
            .checked_add(1.month())
            .ok()?
            .to_zoned_datetime(zone.clone())
            .ok()?
            .timestamp()
            .as_microsecond();
        (next > time).then(|| (first.strftime("%Y-%m").to_string(), next))
    };
    has_calendar(time / SECOND).then(of_calendar).flatten().unwrap_or_else(|| {
        let period = time.div_euclid(PERIOD);
        (format!("days {} to {}", period * DAYS, (period + 1) * DAYS - 1), (period + 1) * PERIOD)
    })
}

/// A job that runs into another month is divided where that begins, in the log's zone.
pub(super) fn by_account_and_month(runs: &Runs<'_>, tariff: &Tariff) -> Charges {
    let (mut months, mut time) = (Vec::new(), runs.span.0);
    while time < runs.span.1 {
        let (name, next) = month_at(time, &runs.log.zone);
        months.push((name, (time, next)));
        time = next;
    }
    let mut sums: BTreeMap<(usize, &str), (Hours, f64)> = BTreeMap::new();
    for held in runs.iter() {
        let first = months.partition_point(|month| month.1.1 <= held.start);
        for (month, part) in (first..).zip(months[first..].iter().map_while(|month| held.within(month.1))) {
            let (hours, charge) = sums.entry((month, runs.account(held.job))).or_default();
            hours.iter_mut().zip(part.hours()).for_each(|(sum, more)| *sum += more);
            *charge += tariff.charge(part);
        }
    }
    let amount = |hundredths: i64| hundredths as f64 / 100.0;
    let (mut by_account, mut by_month) = (BTreeMap::<&str, i64>::new(), BTreeMap::<usize, i64>::new());
    let mut lines = Vec::new();
    for ((month, account), ([cpu_hours, memory_hours, gpu_hours], charge)) in sums {
        let hundredths = (100.0 * charge).round() as i64;
        *by_account.entry(account).or_default() += hundredths;
        *by_month.entry(month).or_default() += hundredths;
        let (month, account) = (months[month].0.clone(), account.to_owned());
        lines.push(Charge { month, account, cpu_hours, memory_hours, gpu_hours, charge: amount(hundredths) });
    }
    Charges {
        unit: tariff.unit,
        total: amount(by_month.values().sum()),
        accounts: by_account.into_iter().map(|(account, sum)| (account.to_owned(), amount(sum))).collect(),
        months: by_month
            .into_iter()
            .map(|(month, sum)| MonthTotal { month: months[month].0.clone(), charge: amount(sum) })
            .collect(),
        lines,
    }
}
