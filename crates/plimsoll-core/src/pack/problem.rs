//! A fleet and its supply of nodes, worked into what a search looks up.

use super::amounts::{Amounts, CPU, GPUS, MEMORY, PODS};
use super::caveat::PackError;
use super::grid::Grid;
use super::groups::{Group, Requests};
use super::joint::{Joint, Profiles};
use super::pools::{Kind, Pool, Supply};
use super::settings::PackSettings;
use super::topology::Rules;
use crate::fleet::{Fleet, FleetAdvice};

/// Kubernetes itself is built for up to this many pods.
const MAX_PODS: usize = 150_000;

/// One replica.
#[derive(Clone, Copy)]
pub(super) struct Pod<'a> {
    pub(super) group: usize,
    /// Its request or, when overcommitting, its own busy CPU and peak memory.
    pub(super) size: Amounts,
    /// Its name today.
    pub(super) name: Option<&'a str>,
    /// Its node today, among the supply's hosts.
    pub(super) host: Option<usize>,
}

pub(super) struct Problem<'a> {
    pub(super) supply: &'a Supply,
    pub(super) settings: &'a PackSettings,
    pub(super) groups: Vec<Group<'a>>,
    /// Those that some node can hold, with a group's together.
    pub(super) pods: Vec<Pod<'a>>,
    /// The others.
    pub(super) misfits: Vec<Pod<'a>>,
    pub(super) rules: Rules,
    /// Only when overcommitting.
    pub(super) profiles: Option<Profiles>,
    /// By group and pool, whether selectors and taints let the one onto the other.
    admitted: Vec<bool>,
    /// What each node of a pool gives to the system and to DaemonSets.
    overheads: Vec<Amounts>,
    /// For each pool, the first one in its zone.
    pub(super) zones: Vec<usize>,
    /// The most of each resource that any node has room for.
    pub(super) largest: Amounts,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        (fleet, advice): (&'a Fleet, &'a FleetAdvice),
        requests: Requests,
        supply: &'a Supply,
        settings: &'a PackSettings,
    ) -> Result<Self, PackError> {
        let groups = Group::all(fleet, advice, requests);
        let placed = || groups.iter().enumerate().filter(|(_, group)| !group.is_daemon_set());
        if placed().fold(0, |sum: usize, (_, group)| sum.saturating_add(group.replicas)) > MAX_PODS {
            return Err(PackError::TooManyPods(MAX_PODS));
        }
        let profiles = (settings.overcommit && requests == Requests::Advised)
            .then(|| Profiles::new(&groups, Grid::of(fleet), &settings.sizing));
        let mut pods = Vec::new();
        for (index, group) in placed() {
            let size = profiles.as_ref().map_or(group.request, |all| all.groups[index].size(group.request));
            pods.extend((0..group.replicas).map(|replica| {
                let (name, host) = group.today(replica);
                Pod { group: index, size, name, host: host.and_then(|host| supply.hosts.get_index_of(host)) }
            }));
        }
        let admitted: Vec<bool> = groups
            .iter()
            .flat_map(|group| supply.pools.iter().map(move |pool| admits(group, pool, supply)))
            .collect();
        let overhead = |pool: usize| {
            let runs =
                |&group: &usize| groups[group].is_daemon_set() && admitted[group * supply.pools.len() + pool];
            (0..groups.len()).filter(runs).map(|group| groups[group].request).sum::<Amounts>()
                + supply.reserved
        };
        let zone =
            |pool: &Pool| supply.pools.iter().position(|first| first.zone() == pool.zone()).unwrap_or(0);
        let mut problem = Self {
            zones: supply.pools.iter().map(zone).collect(),
            overheads: (0..supply.pools.len()).map(overhead).collect(),
            rules: Rules::new(&groups, supply),
            supply,
            settings,
            groups,
            pods: Vec::new(),
            misfits: Vec::new(),
            profiles,
            admitted,
            largest: Amounts::default(),
        };
        problem.largest =
            problem.kinds().fold(Amounts::default(), |most, kind| most.each(problem.room(kind), i64::max));
        let fits = |pod: &Pod<'_>| problem.kinds().any(|kind| problem.holds(kind, pod));
        let (fitting, misfits) = pods.into_iter().partition(fits);
        Ok(Self { pods: fitting, misfits, ..problem })
    }

    /// What a node may be.
    pub(super) fn kinds(&self) -> impl Iterator<Item = Kind> {
        let pools = self.supply.pools.iter().enumerate().filter(|(_, pool)| pool.node.is_schedulable);
        pools.flat_map(|(pool, of)| of.machines.iter().map(move |&machine| Kind { pool, machine }))
    }

    pub(super) fn admits(&self, group: usize, pool: usize) -> bool {
        self.admitted[group * self.supply.pools.len() + pool]
    }

    /// Whether an empty node would take a pod.
    pub(super) fn holds(&self, kind: Kind, pod: &Pod<'_>) -> bool {
        self.admits(pod.group, kind.pool) && pod.size.fits(self.room(kind))
    }

    /// What a node has for the pods that are placed.
    pub(super) fn room(&self, kind: Kind) -> Amounts {
        self.supply.machines[kind.machine].size - self.overheads[kind.pool]
    }

    pub(super) fn cost(&self, kind: Kind) -> f64 {
        self.supply.machines[kind.machine].cost
    }

    pub(super) fn pool(&self, kind: Kind) -> &'a Pool {
        &self.supply.pools[kind.pool]
    }

    /// What all pods would need of one large machine.
    pub(super) fn total(&self) -> Amounts {
        let sum: Amounts = self.pods.iter().map(|pod| pod.size).sum();
        let Some(profiles) = &self.profiles else { return sum };
        let mut joint = Joint::new(profiles);
        self.pods.iter().for_each(|pod| joint.change(&profiles.groups[pod.group], 0, 1.0));
        let [cpu, memory] = joint.past_need(self.settings.sizing.risk);
        Amounts::needed([cpu, memory, sum.get(GPUS), sum.get(PODS)])
    }

    /// The nodes that the scarcest resource calls for at the least, if all were of the largest size.
    pub(super) fn lower_bound(&self) -> usize {
        let total = self.total();
        let nodes = |part: usize| {
            let room = self.largest.0[part].max(1);
            // No two pods of over half a node can share one, unless they take turns.
            let is_shared = self.profiles.is_some() && [CPU, MEMORY].contains(&part);
            let large = self.pods.iter().filter(|pod| !is_shared && 2 * pod.size.0[part] > room).count();
            large.max(((total.0[part] + room - 1) / room) as usize)
        };
        [CPU, MEMORY, GPUS, PODS].into_iter().map(nodes).max().unwrap_or(0)
    }
}

fn admits(group: &Group<'_>, pool: &Pool, supply: &Supply) -> bool {
    let Some(controller) = group.controller.filter(|_| supply.has_labels) else { return true };
    // The control plane's own pods belong to their nodes.
    if let ("Pod", (_, Some(host))) = (controller.kind.as_str(), group.today(0))
        && supply.hosts.get(host).is_some_and(|kind| supply.pools[kind.pool].is_kept)
    {
        return pool.is_kept && pool.node.name == host;
    }
    controller.placement.selects(&pool.node) && controller.placement.tolerates(&pool.node)
}
