//! Who held what on a batch cluster, how much of it was wasted, what it cost, and what to ask for instead.

mod backtest;
mod caveat;
mod charges;
mod energy;
mod held;
mod recurring;
mod replay;
mod report;
mod suggestions;
mod tariff;
mod waste;

use std::collections::BTreeMap;

pub use backtest::SuggestionBacktest;
pub use caveat::AccountingError;
pub use charges::{Charge, Charges, MonthTotal};
pub use energy::{Consumer, Energy, Power};
pub use replay::{ReplaySettings, SwitchingOff};
pub use report::{UsageReport, UsageTable};
pub use suggestions::{JobRequest, Suggestion};
pub use tariff::ChargeUnit;
pub use waste::{ResourceUsage, Usage};

use self::caveat::Caveat;
use self::energy::Meter;
use self::held::Runs;
use self::tariff::Tariff;
use crate::demand::{JobLog, JobResource, SECOND};
use crate::sizing::Price;

/// What is asked of a log.
#[derive(Clone, Debug)]
pub struct UsageSettings {
    /// The prices of an hour of each resource or of Slurm's billing, and of a kWh.
    pub prices: Vec<Price>,
    /// The power of what jobs hold, for those whose energy is not logged.
    pub power: Vec<Power>,
    /// The chance that a suggestion kills a job that would have finished.
    pub risk: f64,
    /// Each user's cluster.
    pub clusters: BTreeMap<String, String>,
    /// How to replay the log for its waits, if that is wanted.
    pub replay: Option<ReplaySettings>,
}

/// Accounts for all that a log's jobs held within its window.
pub fn usage(log: &JobLog, settings: &UsageSettings) -> Result<UsageReport, AccountingError> {
    let runs = Runs::of(log)?;
    let mut caveats = Vec::new();
    let tariff = Tariff::new(&runs, &settings.prices, &mut caveats)?;
    let meter = Meter::new(&settings.power);
    let charges = charges::by_account_and_month(&runs, &tariff);
    let mut groups = waste::by_group(&runs, &tariff, &meter, &settings.clusters);
    // What is shown as an account's charge is what it is billed.
    groups.total.charge = charges.total;
    for account in &mut groups.accounts {
        account.charge = charges.accounts.get(&account.name).copied().unwrap_or(0.0);
    }
    let energy = meter.total(&runs, tariff.per_kwh, &mut caveats)?;
    if groups.total.resources.values().all(|usage| usage.idle_hours.is_none()) {
        caveats.push(Caveat::UseUnknown(log.summary.header.format.usage_hint));
    }
    let advice = suggestions::advise(log, settings.risk, &mut caveats);
    let idle_watts = Consumer::IdleNode.watts(&settings.power);
    let replayed =
        settings.replay.as_ref().map(|how| how.replay(log, &advice.suggestions, idle_watts, tariff.per_kwh));
    let replayed = replayed.transpose()?.unwrap_or_default();
    // The saving has a use for the price of a kWh too.
    caveats.extend(
        tariff.per_kwh.filter(|_| energy.is_none() && idle_watts.is_none()).map(|_| Caveat::EnergyUnknown),
    );
    let scale = log.summary.header.scale;
    Ok(UsageReport {
        start: runs.span.0.div_euclid(SECOND),
        end: runs.span.1.div_euclid(SECOND),
        units: groups.total.resources.keys().map(|&resource| (resource, scale.unit_name(resource))).collect(),
        main_resource: if runs.holds(JobResource::Cpu) { JobResource::Cpu } else { JobResource::Gpu },
        total: groups.total,
        users: groups.users,
        accounts: groups.accounts,
        clusters: groups.clusters,
        charges,
        energy,
        risk: settings.risk,
        suggestions: advice.suggestions,
        backtest: advice.backtest,
        waits_with_suggestions: replayed.with_suggestions,
        switching_off: replayed.switching_off,
        warnings: log
            .summary
            .warnings()
            .into_iter()
            .chain(caveats.into_iter().map(Into::into))
            .chain(replayed.warnings)
            .collect(),
    })
}
