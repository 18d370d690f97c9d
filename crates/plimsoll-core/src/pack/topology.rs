//! Anti-affinity and spread, counted as the Kubernetes scheduler counts them.
//!
//! A domain is the nodes that share a value of a rule's topology key: one node, or a zone.

use rustc_hash::FxHashMap;

use super::groups::Group;
use super::pools::{HOSTNAME, Pool, Supply};
use crate::fleet::Controller;
use crate::fleet::nodes::Requirement;

/// One rule of one group.
struct Rule {
    /// `None` for anti-affinity.
    max_skew: Option<u32>,
    /// Whether each node is a domain.
    is_per_node: bool,
    /// Each pool's domain, unless the rule ignores its nodes.
    domains: Vec<Option<usize>>,
}

/// Where a pod is or would be.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) pool: usize,
    pub(super) node: usize,
}

impl Rule {
    fn new(key: &str, max_skew: Option<u32>, pools: &[Pool], counts: impl Fn(&Pool) -> bool) -> Self {
        let is_per_node = key == HOSTNAME;
        let domain = |pool: &Pool| {
            let value = pool.node.labels.get(key);
            let first = pools.iter().position(|other| other.node.labels.get(key) == value);
            first.filter(|_| (is_per_node || value.is_some()) && counts(pool))
        };
        Self { max_skew, is_per_node, domains: pools.iter().map(domain).collect() }
    }

    fn domain(&self, site: Site) -> Option<usize> {
        self.domains[site.pool].map(|domain| if self.is_per_node { site.node } else { domain })
    }
}

/// A fleet's rules.
pub(super) struct Rules {
    all: Vec<Rule>,
    /// For each group, the rules that it states.
    stated: Vec<Vec<usize>>,
    /// For each group, the rules whose selectors match its pods.
    matched: Vec<Vec<usize>>,
}

impl Rules {
    /// The rules that the nodes' labels allow to be judged. DaemonSets are not placed, and so have no part in them.
    pub(super) fn new(groups: &[Group<'_>], supply: &Supply) -> Self {
        let empty = vec![Vec::new(); groups.len()];
        let mut rules = Self { all: Vec::new(), stated: empty.clone(), matched: empty };
        let controllers: Vec<(usize, &Controller)> = (0..groups.len())
            .filter(|&group| !groups[group].is_daemon_set())
            .filter_map(|group| Some((group, groups[group].controller?)))
            .collect();
        for &(group, owner) in &controllers {
            let mut add = |rule: Rule, selector: &[Requirement], namespaces: &[String]| {
                let matches = |other: &Controller| {
                    let is_near = match namespaces {
                        [] => other.namespace == owner.namespace,
                        named => named.iter().any(|name| name == "*" || *name == other.namespace),
                    };
                    is_near && selector.iter().all(|one| one.is_met_by(other.labels.get(&one.key)))
                };
                for (other, _) in controllers.iter().filter(|(_, other)| matches(other)) {
                    rules.matched[*other].push(rules.all.len());
                }
                rules.stated[group].push(rules.all.len());
                rules.all.push(rule);
            };
            let placement = &owner.placement;
            for rule in &placement.anti_affinity {
                add(
                    Rule::new(&rule.topology_key, None, &supply.pools, |_| true),
                    &rule.selector,
                    &rule.namespaces,
                );
            }
            for rule in placement.spread.iter().filter(|rule| is_known(&rule.topology_key, supply)) {
                let counts = |pool: &Pool| !supply.has_labels || placement.selects(&pool.node);
                add(
                    Rule::new(&rule.topology_key, Some(rule.max_skew), &supply.pools, counts),
                    &rule.selector,
                    &[],
                );
            }
        }
        rules
    }

    /// Whether a group states any rule.
    pub(super) fn binds(&self, group: usize) -> bool {
        !self.stated[group].is_empty()
    }

    /// Whether no two of a group's pods may share a node.
    pub(super) fn keeps_apart(&self, group: usize) -> bool {
        self.stated[group].iter().any(|rule| {
            let Rule { max_skew, domains, .. } = &self.all[*rule];
            max_skew.is_none() && domains.iter().all(Option::is_some) && self.matched[group].contains(rule)
        })
    }
}

/// Whether it is known which nodes have this label.
pub(super) fn is_known(key: &str, supply: &Supply) -> bool {
    supply.has_labels || key == HOSTNAME || supply.pools.iter().any(|pool| pool.node.labels.contains_key(key))
}

/// The pods that each rule sees in each domain.
#[derive(Clone)]
pub(super) struct Counts<'a> {
    rules: &'a Rules,
    /// By rule and domain, the pods that its selector matches. No entry is zero.
    matching: Vec<FxHashMap<usize, u32>>,
    /// The pods that state it.
    stating: Vec<FxHashMap<usize, u32>>,
    /// The nodes in each pool.
    pub(super) nodes: Vec<usize>,
    /// Whether each pool can have nodes.
    pub(super) is_usable: Vec<bool>,
}

impl<'a> Counts<'a> {
    pub(super) fn new(rules: &'a Rules, pools: &[Pool]) -> Self {
        let empty = vec![FxHashMap::default(); rules.all.len()];
        let is_usable = pools.iter().map(|pool| pool.node.is_schedulable).collect();
        Self { rules, matching: empty.clone(), stating: empty, nodes: vec![0; pools.len()], is_usable }
    }

    /// Counts a pod in, with a `change` of 1, or out, with -1.
    pub(super) fn change(&mut self, group: usize, site: Site, change: i32) {
        let rules = self.rules;
        for (counts, of_group) in [(&mut self.matching, &rules.matched), (&mut self.stating, &rules.stated)] {
            for &rule in &of_group[group] {
                let Some(domain) = rules.all[rule].domain(site) else { continue };
                let count = counts[rule].entry(domain).or_default();
                *count = count.saturating_add_signed(change);
                if *count == 0 {
                    counts[rule].remove(&domain);
                }
            }
        }
    }

    /// The matching pods in a rule's emptiest domain.
    fn fewest(&self, rule: usize) -> u32 {
        let Rule { is_per_node, domains, .. } = &self.rules.all[rule];
        let pools = (0..domains.len()).filter(|&pool| self.is_usable[pool] && domains[pool].is_some());
        let matching = &self.matching[rule];
        if !is_per_node {
            let in_domain = |pool: usize| domains[pool].and_then(|domain| matching.get(&domain)).copied();
            return pools.map(|pool| in_domain(pool).unwrap_or(0)).min().unwrap_or(0);
        }
        let nodes: usize = pools.map(|pool| self.nodes[pool]).sum();
        if matching.len() < nodes { 0 } else { matching.values().copied().min().unwrap_or(0) }
    }

    /// Whether one more of a group's pods may go to `site`.
    pub(super) fn allows(&self, group: usize, site: Site) -> bool {
        let Rules { all, stated, matched } = self.rules;
        let keeps = |&rule: &usize| {
            let Some(domain) = all[rule].domain(site) else { return all[rule].max_skew.is_none() };
            let there = self.matching[rule].get(&domain).copied().unwrap_or(0);
            all[rule].max_skew.map_or(there == 0, |max_skew| {
                let after = there + u32::from(matched[group].contains(&rule));
                after <= max_skew || after - max_skew <= self.fewest(rule)
            })
        };
        // Anti-affinity also keeps away the pods that come later.
        let repels = |&rule: &usize| {
            all[rule].max_skew.is_none()
                && all[rule].domain(site).is_some_and(|domain| self.stating[rule].contains_key(&domain))
        };
        stated[group].iter().all(keeps) && !matched[group].iter().any(repels)
    }

    /// Whether every spread holds. Adding a node or lifting a pod can undo what held as each pod was placed.
    pub(super) fn is_even(&self) -> bool {
        self.rules.all.iter().enumerate().all(|(index, rule)| {
            rule.max_skew.is_none_or(|max_skew| {
                let most =
                    self.stating[index].keys().filter_map(|domain| self.matching[index].get(domain)).max();
                most.is_none_or(|most| *most <= self.fewest(index).saturating_add(max_skew))
            })
        })
    }
}
