//! What was held, left idle and lost, for everyone and for each user, account and cluster of users.

use std::collections::BTreeMap;

use serde::Serialize;

use super::energy::Meter;
use super::held::{Held, Runs};
use super::tariff::Tariff;
use crate::demand::{Grouping, JobResource, Outcome};

/// What some jobs held, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Whose jobs they are.
    pub name: String,
    /// How many ran. Each task of an array is one.
    pub jobs: u64,
    /// How many of them failed, or were killed by a limit or the scheduler.
    pub lost_jobs: u64,
    /// What they are charged.
    pub charge: f64,
    /// The part of that for lost jobs and for what the others left idle.
    pub wasted_charge: f64,
    /// Each resource of which they held any.
    pub resources: BTreeMap<JobResource, ResourceUsage>,
    /// The median share of its time limit that a job needed to finish.
    pub time_limit_used_share: Option<f64>,
    /// Their energy.
    pub kwh: Option<f64>,
}

/// One resource, in its unit times hours. No hour is both idle and lost.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResourceUsage {
    /// All that was held.
    pub held_hours: f64,
    /// What was held by jobs whose use is known, and which were not lost.
    pub measured_hours: f64,
    /// What those left idle.
    pub idle_hours: Option<f64>,
    /// What lost jobs held.
    pub lost_hours: f64,
    /// The same by how they ended.
    pub lost_hours_by_outcome: BTreeMap<Outcome, f64>,
}

impl ResourceUsage {
    /// The idle share of what is measured.
    pub fn idle_share(&self) -> Option<f64> {
        self.idle_hours.filter(|_| self.measured_hours > 0.0).map(|idle| idle / self.measured_hours)
    }
}

#[derive(Default)]
struct Sums {
    jobs: u64,
    lost_jobs: u64,
    charge: f64,
    wasted: f64,
    resources: [ResourceUsage; 3],
    limit_shares: Vec<f64>,
    kwh: Option<f64>,
}

impl Sums {
    fn add(&mut self, held: Held<'_>, [charge, wasted]: [f64; 2], kwh: Option<f64>) {
        let (job, outcome) = (held.job, held.job.details.outcome);
        self.jobs += 1;
        self.lost_jobs += u64::from(held.is_lost());
        self.charge += charge;
        self.wasted += wasted;
        if let Some(kwh) = kwh {
            *self.kwh.get_or_insert(0.0) += kwh;
        }
        for (resource, hours) in JobResource::ALL.into_iter().zip(held.hours()).filter(|part| part.1 > 0.0) {
            let usage = &mut self.resources[resource as usize];
            usage.held_hours += hours;
            if held.is_lost() {
                usage.lost_hours += hours;
                *usage.lost_hours_by_outcome.entry(outcome).or_default() += hours;
            } else if let Some(share) = held.idle_share(resource) {
                usage.measured_hours += hours;
                *usage.idle_hours.get_or_insert(0.0) += share * hours;
            }
        }
        if let (Some(start), Some(end), Some(limit @ 1..), Outcome::Completed | Outcome::Unknown) =
            (job.start, job.end, job.time_limit, outcome)
        {
            self.limit_shares.push((end - start) as f64 / limit as f64);
        }
    }

    fn finish(mut self, name: &str) -> Usage {
        self.limit_shares.sort_unstable_by(f64::total_cmp);
        let (shares, count) = (&self.limit_shares, self.limit_shares.len());
        Usage {
            name: name.to_owned(),
            jobs: self.jobs,
            lost_jobs: self.lost_jobs,
            charge: self.charge,
            wasted_charge: self.wasted,
            time_limit_used_share: (count > 0).then(|| shares[(count - 1) / 2].midpoint(shares[count / 2])),
            resources: JobResource::ALL
                .into_iter()
                .zip(self.resources)
                .filter(|(_, usage)| usage.held_hours > 0.0)
                .collect(),
            kwh: self.kwh,
        }
    }
}

/// Each list has the most wasteful first.
pub(super) struct Groups {
    pub total: Usage,
    pub users: Vec<Usage>,
    pub accounts: Vec<Usage>,
    pub clusters: Vec<Usage>,
}

pub(super) fn by_group(
    runs: &Runs<'_>,
    tariff: &Tariff,
    meter: &Meter,
    clusters: &BTreeMap<String, String>,
) -> Groups {
    let (mut total, mut groups) = (Sums::default(), <[BTreeMap<&str, Sums>; 3]>::default());
    for held in runs.iter() {
        let (charges, kwh) = ([tariff.charge(held), tariff.wasted(held)], meter.kwh(held));
        total.add(held, charges, kwh);
        let user = runs.log.label(held.job, Grouping::User);
        let cluster = user.and_then(|user| clusters.get(user)).map(String::as_str);
        for (group, name) in groups.iter_mut().zip([user, Some(runs.account(held.job)), cluster]) {
            if let Some(name) = name {
                group.entry(name).or_default().add(held, charges, kwh);
            }
        }
    }
    let [users, accounts, clusters] = groups.map(|group| {
        let mut usages: Vec<Usage> = group.into_iter().map(|(name, sums)| sums.finish(name)).collect();
        usages
            .sort_by(|a, b| b.wasted_charge.total_cmp(&a.wasted_charge).then(b.charge.total_cmp(&a.charge)));
        usages
    });
    Groups { total: total.finish("total"), users, accounts, clusters }
}
