//! Packing synthetic clusters, through the library. Every placement is checked here by other means than made it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use plimsoll_core::fleet::nodes::{
    Allocatable, AntiAffinity, Labels, Node, Operator, Placement, Requirement, Spread, Taint, Toleration,
};
use plimsoll_core::fleet::{
    Autoscaler, Container, ContainerRole, Controller, Fleet, FleetSettings, PlacedPod, Resources,
    ScalingTarget, TargetValue, Usage, Workload,
};
use plimsoll_core::pack::{Binding, Loss, Machines, PackSettings, PackedNode, Packing, pack};
use plimsoll_core::sizing::Prices;
use plimsoll_core::units::{Resource, Step};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const POOL: &str = "cloud.google.com/gke-nodepool";

fn settings(shape: &str) -> PackSettings {
    let amounts: Vec<_> = shape.split_terminator(',').map(|amount| amount.parse().unwrap()).collect();
    PackSettings {
        sizing: FleetSettings::default(),
        machines: if amounts.is_empty() { Machines::Cluster } else { Machines::Shape(amounts) },
        prices: Prices::default(),
        reserved: Vec::new(),
        zones: 1,
        is_part: false,
        overcommit: false,
        spare: None,
        power: None,
        seed: 1,
    }
}

fn labels(pairs: &[(&str, &str)]) -> Labels {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn is_app(name: &str) -> Vec<Requirement> {
    vec![Requirement { key: "app".into(), operator: Operator::In, values: vec![name.into()] }]
}

fn apart_from(name: &str, key: &str) -> AntiAffinity {
    AntiAffinity { topology_key: key.into(), selector: is_app(name), namespaces: Vec::new() }
}

fn spread(name: &str, key: &str) -> Placement {
    Placement {
        spread: vec![Spread { topology_key: key.into(), max_skew: 1, selector: is_app(name) }],
        ..Placement::default()
    }
}

/// A container with no recorded use, which so keeps its requests.
fn container(fleet: &mut Fleet, role: ContainerRole, (cpu, mib): (f64, f64)) {
    let (controller, name) = (fleet.controllers.len() - 1, format!("c{}", fleet.workloads.len()));
    fleet.workloads.push(Workload {
        name: format!("ns/{}/{name}", fleet.controllers[controller].name),
        current: Resources { cpu_request: Some(cpu), memory_request_mib: Some(mib), ..Resources::default() },
        replicas: fleet.controllers[controller].replicas.into(),
        container: Some(Container { controller, name, role, ..Container::default() }),
        ..Workload::default()
    });
}

fn deploy<'a>(
    fleet: &'a mut Fleet,
    name: &str,
    replicas: u32,
    request: (f64, f64),
    placement: Placement,
) -> &'a mut Controller {
    let (labels, kind) = (labels(&[("app", name)]), "Deployment".into());
    let (namespace, name) = ("ns".into(), name.into());
    fleet.controllers.push(Controller {
        namespace,
        name,
        kind,
        replicas,
        labels,
        placement,
        ..Controller::default()
    });
    container(fleet, ContainerRole::Main, request);
    fleet.controllers.last_mut().unwrap()
}

/// A node of the pool `small`, `large` or `gpu`. The last is tainted.
fn node(name: &str, pool: &str, zone: &str) -> Node {
    let (cpu, gpus, pods) = match pool {
        "small" => (4.0, 0.0, 6.0),
        "large" => (8.0, 0.0, 110.0),
        _ => (8.0, 2.0, 110.0),
    };
    let taint = Taint { key: "gpu".into(), value: "yes".into(), effect: "NoSchedule".into() };
    Node {
        name: name.into(),
        labels: labels(&[(HOST, name), (POOL, pool), (ZONE, zone)]),
        taints: (gpus > 0.0).then_some(taint).into_iter().collect(),
        allocatable: Allocatable { cpu, memory_mib: 4096.0 * cpu, gpus, pods },
        is_schedulable: true,
    }
}

fn random_cluster(rng: &mut Rng) -> Fleet {
    let mut fleet = Fleet::default();
    for (pool, zone) in
        ["small", "large", "gpu"].into_iter().flat_map(|pool| ["a", "b", "c"].map(|zone| (pool, zone)))
    {
        fleet
            .nodes
            .extend((0..rng.usize(1..3)).map(|index| node(&format!("{pool}-{zone}{index}"), pool, zone)));
    }
    let everywhere = Placement { tolerations: vec![Toleration::default()], ..Placement::default() };
    deploy(&mut fleet, "agent", 1, (0.25, 256.0), everywhere).kind = "DaemonSet".into();
    let hosts: Vec<String> = fleet.nodes.iter().map(|node| node.name.clone()).collect();
    let is_placed = rng.bool();
    for index in 0..rng.usize(1..9) {
        let name = format!("app{index}");
        let mut rules = match rng.usize(..8) {
            0 => spread(&name, ZONE),
            1 => spread(&name, HOST),
            2 => Placement { anti_affinity: vec![apart_from(&name, HOST)], ..Placement::default() },
            3 => Placement { anti_affinity: vec![apart_from(&name, ZONE)], ..Placement::default() },
            4 => Placement { anti_affinity: vec![apart_from("app0", HOST)], ..Placement::default() },
            _ => Placement::default(),
        };
        if rules.spread.is_empty() && rng.usize(..4) == 0 {
            rules.node_selector = labels(&[(POOL, ["small", "large"][rng.usize(..2)])]);
        } else if rules.spread.is_empty() && rng.usize(..5) == 0 {
            (rules.gpus, rules.tolerations) =
                (1.0, vec![Toleration { key: "gpu".into(), ..Toleration::default() }]);
        }
        // A spread over nodes counts those that it cannot use, unless it selects the others.
        if !rules.spread.is_empty() {
            rules.node_affinity = vec![vec![Requirement {
                key: POOL.into(),
                operator: Operator::NotIn,
                values: vec!["gpu".into()],
            }]];
        }
        let largest = if rng.usize(..8) == 0 { 90 } else { 25 };
        let request = (f64::from(rng.u32(1..largest)) / 10.0, f64::from(rng.u32(64..9000)));
        let controller = deploy(&mut fleet, &name, rng.u32(1..7), request, rules);
        let pod = |replica| PlacedPod {
            name: format!("{name}-{replica}"),
            node: Some(hosts[rng.usize(..hosts.len())].clone()),
        };
        controller.pods = (0..controller.replicas).filter(|_| is_placed).map(pod).collect();
    }
    fleet
}

/// Panics unless each replica is on one node or named as unplaced, and every rule holds.
fn check(fleet: &Fleet, packing: &Packing) {
    let count = |node: &PackedNode, name: &str| {
        node.workloads.iter().filter(|one| **one == format!("ns/{name}")).count()
    };
    for one in &packing.nodes {
        let offered = node("", one.sort.pool.as_ref().unwrap(), "").allocatable;
        let mut taken = [0.25, 256.0, 0.0, 1.0];
        for (controller, workload) in fleet.controllers.iter().zip(&fleet.workloads) {
            let (rules, here, now) = (&controller.placement, count(one, &controller.name), workload.current);
            let each = [now.cpu_request.unwrap(), now.memory_request_mib.unwrap(), rules.gpus, 1.0];
            taken.iter_mut().zip(each).for_each(|(sum, amount)| *sum += here as f64 * amount);
            assert!(
                here == 0
                    || rules.node_selector.get(POOL).is_none_or(|pool| Some(pool) == one.sort.pool.as_ref())
            );
            assert!(here == 0 || offered.gpus == 0.0 || !rules.tolerations.is_empty());
        }
        let offered = [offered.cpu, offered.memory_mib, offered.gpus, offered.pods];
        assert!(taken.into_iter().zip(offered).all(|(taken, offered)| taken <= offered + 1e-9), "{one:?}");
    }
    let domain = |node: &PackedNode, key: &str| {
        if key == HOST { node.name.clone() } else { node.sort.zone.clone().unwrap() }
    };
    for controller in &fleet.controllers[1..] {
        let name = &controller.name;
        let left: usize = packing
            .unplaced
            .iter()
            .filter(|one| one.name == format!("ns/{name}"))
            .map(|one| one.replicas)
            .sum();
        let placed: usize = packing.nodes.iter().map(|node| count(node, name)).sum();
        assert_eq!(placed + left, controller.replicas as usize, "{name}");
        let by_domain = |name: &str, key: &str| {
            let mut counts: BTreeMap<String, usize> = BTreeMap::new();
            let working = packing.nodes.iter().filter(|node| !node.workloads.is_empty());
            for node in working.filter(|node| controller.placement.spread.is_empty() || node.room.gpus == 0.0)
            {
                *counts.entry(domain(node, key)).or_default() += count(node, name);
            }
            counts
        };
        for AntiAffinity { topology_key: key, selector, .. } in &controller.placement.anti_affinity {
            let (other, theirs) = (&selector[0].values[0], by_domain(&selector[0].values[0], key));
            let allowed = usize::from(other == name);
            assert!(
                by_domain(name, key).iter().all(|(domain, own)| *own == 0 || theirs[domain] <= allowed),
                "{name}"
            );
        }
        for rule in &controller.placement.spread {
            let counts: BTreeSet<usize> = by_domain(name, &rule.topology_key).into_values().collect();
            assert!(
                counts.last().zip(counts.first()).is_none_or(|(most, fewest)| most - fewest <= 1),
                "{name}: {counts:?}"
            );
        }
        // Only size, or more replicas than zones, leaves any out here.
        let request =
            fleet.workloads.iter().find(|one| one.name.starts_with(&format!("ns/{name}/"))).unwrap().current;
        let is_by_zone = controller.placement.anti_affinity.iter().any(|rule| rule.topology_key == ZONE);
        assert!(
            left == 0 || request.cpu_request > Some(3.75) || is_by_zone,
            "{name}: {:?}",
            packing.unplaced
        );
    }
    let names: BTreeSet<&String> = packing.nodes.iter().map(|node| &node.name).collect();
    assert_eq!(names.len(), packing.advised.total.nodes);
    assert!(packing.emptied.iter().all(|name| !names.contains(name)));
    assert!(packing.lower_bound <= packing.advised.packed);
    // Today's pods, after the moves, are where the answer has them.
    for controller in
        fleet.controllers.iter().filter(|one| !one.pods.is_empty() && packing.unplaced.is_empty())
    {
        let after = |pod: &PlacedPod| {
            let moved = packing.moves.iter().find(|one| one.pod.as_ref() == Some(&pod.name));
            moved.map_or(pod.node.clone().unwrap(), |one| one.to.clone())
        };
        for node in &packing.nodes {
            assert_eq!(
                controller.pods.iter().filter(|pod| after(pod) == node.name).count(),
                count(node, &controller.name)
            );
        }
    }
}

#[test]
fn every_placement_is_whole_and_within_its_constraints() {
    for seed in 0..60 {
        let fleet = random_cluster(&mut Rng::with_seed(seed));
        let spare = [None, Some(Loss::Node), Some(Loss::Zone)][seed as usize % 3];
        println!("seed {seed}");
        // Without recorded use, overcommitting holds each pod at its request.
        check(
            &fleet,
            &pack(&fleet, &PackSettings { spare, overcommit: seed % 5 == 0, ..settings("") }).unwrap(),
        );
    }
}

#[test]
fn small_problems_get_the_count_that_an_exact_solver_proves() {
    type Problem = (usize, usize, Vec<(f64, f64, u32, bool)>);
    let problems: Vec<Problem> =
        serde_json::from_str(include_str!("../../fixtures/optimal-packings.json")).unwrap();
    let mut matched = 0;
    for (most_pods, fewest, workloads) in &problems {
        let mut fleet = Fleet::default();
        for (index, &(millicores, mib, replicas, is_apart)) in workloads.iter().enumerate() {
            let name = format!("app{index}");
            let anti_affinity = is_apart.then(|| apart_from(&name, HOST)).into_iter().collect();
            deploy(
                &mut fleet,
                &name,
                replicas,
                (millicores / 1000.0, mib),
                Placement { anti_affinity, ..Placement::default() },
            );
        }
        let packing = pack(&fleet, &settings(&format!("cpu=8,memory=16000Mi,pods={most_pods}"))).unwrap();
        assert!(
            packing.unplaced.is_empty() && (packing.lower_bound..=packing.advised.packed).contains(fewest)
        );
        matched += usize::from(packing.advised.packed == *fewest);
    }
    println!("{matched} of {} are optimal", problems.len());
    assert!(100 * matched >= 95 * problems.len(), "{matched}");
}

#[test]
fn a_pod_counts_its_init_containers_and_sidecars_and_a_node_its_daemon_sets() {
    let mut fleet = Fleet::default();
    deploy(&mut fleet, "agent", 9, (0.5, 100.0), Placement::default()).kind = "DaemonSet".into();
    deploy(
        &mut fleet,
        "web",
        1,
        (1.0, 1000.0),
        Placement { unmodelled: vec!["host ports".into()], ..spread("web", ZONE) },
    );
    container(&mut fleet, ContainerRole::Init, (2.0, 500.0));
    container(&mut fleet, ContainerRole::NativeSidecar, (0.25, 64.0));
    let reserved = vec!["cpu=1".parse().unwrap()];
    let packing = pack(&fleet, &PackSettings { reserved, ..settings("cpu=4,memory=8Gi") }).unwrap();
    assert_eq!(packing.nodes[0].needed, Allocatable { cpu: 2.25, memory_mib: 1064.0, gpus: 0.0, pods: 1.0 });
    assert_eq!(packing.nodes[0].room, Allocatable { cpu: 2.5, memory_mib: 8092.0, gpus: 0.0, pods: 109.0 });
    assert_eq!(packing.pools[0].daemon_sets, ["ns/agent"]);
    let unmodelled: Vec<_> =
        packing.warnings.iter().filter(|one| one.code == "unmodelled").map(|one| &one.message).collect();
    assert!(
        unmodelled[0].contains("host ports, of ns/web") && unmodelled[1].contains(ZONE),
        "{unmodelled:?}"
    );
}

#[test]
fn a_spread_over_nodes_takes_no_more_nodes_but_anti_affinity_does() {
    let packed = |rules: Placement| {
        let mut fleet = Fleet::default();
        deploy(&mut fleet, "web", 12, (1.0, 100.0), rules);
        let packing = pack(&fleet, &settings("cpu=4,memory=8Gi")).unwrap();
        (packing.advised.packed, packing.lower_bound, packing.binding)
    };
    assert_eq!(packed(spread("web", HOST)), (3, 3, Binding::Cpu));
    let apart = Placement { anti_affinity: vec![apart_from("web", HOST)], ..Placement::default() };
    assert_eq!(packed(apart), (12, 12, Binding::AntiAffinity));
}

#[test]
fn an_autoscaled_workload_gets_room_for_its_busy_hours() {
    let mut fleet = Fleet::default();
    let targets = vec![ScalingTarget {
        resource: Resource::Cpu,
        container: None,
        value: TargetValue::AverageValue(0.5),
    }];
    deploy(&mut fleet, "web", 2, (1.0, 100.0), Placement::default()).autoscaler =
        Some(Autoscaler { min_replicas: 1, max_replicas: 20, targets, ..Autoscaler::default() });
    let values = (0..168).map(|hour| if hour % 24 < 6 { 3.9 } else { 1.0 }).collect();
    fleet.workloads[0].total_cpu = Some(Usage { start: 0, step: Step::HOUR, values });
    let packing = pack(&fleet, &settings("cpu=16,memory=8Gi")).unwrap();
    assert_eq!(packing.nodes[0].workloads.len(), 8);
}

#[test]
fn the_control_plane_and_named_nodes_stay_and_cordoned_ones_go() {
    let mut fleet = Fleet::default();
    fleet.nodes.extend(["control", "named", "cordoned", "other"].map(|name| node(name, "large", "a")));
    fleet.nodes[0].labels.insert("node-role.kubernetes.io/control-plane".into(), String::new());
    fleet.nodes[0].taints.push(Taint {
        key: "control".into(),
        effect: "NoSchedule".into(),
        ..Taint::default()
    });
    fleet.nodes[2].is_schedulable = false;
    let on = |node: &str| vec![PlacedPod { name: "pod".into(), node: Some(node.into()) }];
    let etcd = deploy(&mut fleet, "etcd", 1, (1.0, 100.0), Placement::default());
    (etcd.kind, etcd.pods) = ("Pod".into(), on("control"));
    let pinned = Placement { node_selector: labels(&[(HOST, "named")]), ..Placement::default() };
    deploy(&mut fleet, "pinned", 1, (1.0, 100.0), pinned).pods = on("named");
    deploy(&mut fleet, "web", 1, (1.0, 100.0), Placement::default()).pods = on("cordoned");
    let packing = pack(&fleet, &settings("")).unwrap();
    let placed: Vec<_> =
        packing.nodes.iter().map(|node| format!("{}: {}", node.name, node.workloads.join(" "))).collect();
    assert_eq!(placed, ["control: ns/etcd", "named: ns/pinned ns/web"]);
    assert_eq!(packing.emptied, ["cordoned", "other"]);
    let part = pack(&fleet, &PackSettings { is_part: true, ..settings("") });
    assert!(part.unwrap_err().to_string().contains("left out"));
}
