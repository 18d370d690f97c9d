//! The advice for a cluster's containers. The fleets are synthetic, and the right values are worked out by hand.

use plimsoll_core::fleet::nodes::{Allocatable, Node};
use plimsoll_core::fleet::{
    Autoscaler, AutoscalerAdvice, Bound, Container, ContainerRole, Controller, Fleet, FleetAdvice,
    FleetSettings, Kill, Quota, Resources, ScalingTarget, TargetValue, Usage, Verdict, Workload,
    WorkloadAdvice, rightsize,
};
use plimsoll_core::units::{Resource, Step};

use crate::plan::START;

const HOURS: usize = 14 * 24;

fn usage(hours: usize, at: impl Fn(usize) -> f32) -> Option<Usage> {
    let start = (START + 3600 * (HOURS - hours)) as i64;
    Some(Usage { start, step: Step::HOUR, values: (0..hours).map(at).collect() })
}

/// The CPU request and limit, then memory's. Zero is unset.
fn given(amounts: [f64; 4]) -> Resources {
    let [cpu_request, cpu_limit, memory_request_mib, memory_limit_mib] =
        amounts.map(|amount| (amount > 0.0).then_some(amount));
    Resources { cpu_request, cpu_limit, memory_request_mib, memory_limit_mib }
}

/// One replica's container, with two weeks of steady use.
fn container(name: &str, cores: f32, mib: f32, today: [f64; 4]) -> Workload {
    Workload {
        name: format!("shop/web/{name}"),
        cpu: usage(HOURS, |_| cores),
        memory: usage(HOURS, |_| mib),
        current: given(today),
        replicas: 1.0,
        container: Some(Container { name: name.to_owned(), ..Container::default() }),
        ..Workload::default()
    }
}

fn with_role(role: ContainerRole, mut workload: Workload) -> Workload {
    workload.container.as_mut().unwrap().role = role;
    workload
}

fn pod(workloads: impl Into<Vec<Workload>>) -> Fleet {
    let workloads: Vec<Workload> = workloads.into();
    let (namespace, name, replicas) = ("shop".into(), "web".into(), workloads[0].replicas as u32);
    let controllers = vec![Controller { namespace, name, replicas, ..Controller::default() }];
    Fleet { workloads, controllers, ..Fleet::default() }
}

/// The advice, with the workloads in the fleet's order.
fn advise_with(fleet: &Fleet, may_change_qos: bool) -> FleetAdvice {
    let mut advice = rightsize(fleet, &FleetSettings { may_change_qos, ..FleetSettings::default() }).unwrap();
    advice.workloads.sort_by_key(|one| one.index);
    advice
}

fn advise(fleet: &Fleet) -> FleetAdvice {
    advise_with(fleet, false)
}

fn alone(workload: Workload) -> WorkloadAdvice {
    advise(&pod([workload])).workloads.remove(0)
}

fn rule(advice: &WorkloadAdvice, field: &str) -> &'static str {
    advice.reasons.iter().find(|reason| reason.field == field).map_or("", |reason| reason.rule)
}

fn warns(advice: &FleetAdvice, code: &str) -> bool {
    advice.warnings.iter().any(|warning| warning.code == code)
}

#[test]
fn a_short_history_keeps_what_is_set_and_what_is_not_but_a_leak_is_followed() {
    let young = |today, hours, mib: fn(usize) -> f32| Workload {
        cpu: usage(hours, |_| 0.02),
        memory: usage(hours, mib),
        ..container("app", 0.0, 0.0, today)
    };
    for today in [[0.5, 1.0, 953.674, 953.674], [0.005, 0.0, 256.0, 0.0], [0.0; 4]] {
        let advice = advise(&pod([young(today, 1, |_| 48.0)]));
        let one = &advice.workloads[0];
        assert_eq!((one.advised, one.is_change), (given(today), false));
        assert!(rule(one, "memory_limit_mib") == "short_history" && warns(&advice, "short_history"));
    }
    let leak = alone(young([0.5, 0.0, 512.0, 1024.0], 48, |hour| 200.0 + 10.0 * hour as f32));
    let in_a_week = 200.0 + 10.0 * (47.0 + 168.0);
    assert!((in_a_week..1.3 * in_a_week).contains(&leak.advised.memory_limit_mib.unwrap()), "{leak:?}");
    assert_eq!(leak.verdict, Verdict::Danger);
}

#[test]
fn throttling_never_lowers_cpu_and_much_of_it_raises_the_limit() {
    let cpu = |share| {
        let one = alone(Workload {
            throttled: Some(share),
            ..container("app", 0.1, 300.0, [0.4, 0.5, 320.0, 400.0])
        });
        (one.advised.cpu_request.unwrap(), one.advised.cpu_limit.unwrap(), one.verdict == Verdict::Danger)
    };
    assert_eq!([0.01, 0.1, 0.4].map(cpu), [(0.1, 0.5, false), (0.4, 0.5, false), (0.4, 0.75, true)]);
}

#[test]
fn a_request_is_not_lowered_under_the_start_up_burst_nor_a_limit_under_the_heap() {
    let jvm = |today| {
        let mut jvm = Workload { startup_cpu: Some(1.5), ..container("app", 0.1, 600.0, today) };
        jvm.container.as_mut().unwrap().heap_mib = Some(2048.0);
        alone(jvm)
    };
    let roomy = jvm([2.0, 0.0, 3072.0, 4096.0]);
    assert_eq!((roomy.advised.cpu_request, roomy.advised.memory_limit_mib), (Some(1.5), Some(2560.0)));
    assert_eq!((rule(&roomy, "cpu_request"), rule(&roomy, "memory_limit_mib")), ("startup", "jvm_heap"));
    let tight = jvm([0.5, 0.0, 1024.0, 2048.0]);
    assert_eq!((tight.advised.cpu_request, tight.verdict), (Some(0.5), Verdict::Danger));
}

#[test]
fn init_containers_are_never_lowered_and_their_kills_count_as_a_sidecars_do() {
    let kills = vec![Kill { time: START as i64 + 7200, limit_mib: Some(128.0) }];
    let init = |name, today| {
        with_role(ContainerRole::Init, Workload { replicas: 0.0, ..container(name, 0.001, 3.0, today) })
    };
    let sidecar =
        with_role(ContainerRole::NativeSidecar, container("logs", 0.05, 80.0, [0.05, 0.0, 128.0, 128.0]));
    let advice = advise(&pod([
        container("app", 0.1, 100.0, [1.0, 0.0, 2048.0, 2048.0]),
        init("migrate", [0.5, 0.0, 1024.0, 1024.0]),
        Workload { cpu: None, memory: None, kills: kills.clone(), ..init("fetch", [0.1, 0.0, 128.0, 128.0]) },
        Workload { kills, ..sidecar },
    ]));
    let [_, migrate, fetch, logs] = &advice.workloads[..] else { panic!() };
    assert_eq!((migrate.advised, migrate.is_change), (migrate.current, false));
    for killed in [fetch, logs] {
        assert_eq!((killed.advised.memory_limit_mib, killed.verdict), (Some(160.0), Verdict::Danger));
    }
    // The pod held 1.05 cores and 2,176 MiB. It goes on holding what its largest init container asks for.
    let total = &advice.total;
    assert!(
        (total.cpu_saving.unwrap() - 0.55).abs() < 1e-9 && total.memory_gib_saving == Some(1.125),
        "{total:?}"
    );
}

#[test]
fn partial_evidence_lowers_nothing_and_sets_no_first_limit() {
    let partial = |cores, today| alone(Workload { is_partial: true, ..container("app", cores, 50.0, today) });
    assert_eq!(partial(0.1, [1.0, 1.0, 512.0, 512.0]).advised, given([1.0, 1.0, 512.0, 512.0]));
    assert_eq!(partial(2.0, [1.0, 0.0, 512.0, 0.0]).advised, given([2.0, 0.0, 512.0, 0.0]));
}

#[test]
fn work_that_comes_and_goes_is_sized_by_its_runs() {
    let run = |hour: usize| 19_021.0 - 150.0 * (hour / 72 % 3) as f32;
    let today = [4.0, 0.0, 65_536.0, 65_536.0];
    for idle in [300.0, f32::NAN] {
        let trainer = alone(Workload {
            cpu: usage(HOURS, |hour| if hour % 72 < 6 { 2.0 } else { idle / 3000.0 }),
            memory: usage(HOURS, |hour| if hour % 72 < 6 { run(hour) } else { idle }),
            ..container("app", 0.0, 0.0, today)
        });
        assert!((19_972.0..25_000.0).contains(&trainer.advised.memory_limit_mib.unwrap()), "{trainer:?}");
        assert_eq!(trainer.advised.cpu_request, Some(2.0));
    }
}

#[test]
fn the_qos_class_is_kept_unless_asked() {
    let bursty = |today| Workload {
        cpu: usage(HOURS, |hour| if hour == 100 { 0.8 } else { 0.2 }),
        ..container("app", 0.0, 300.0, today)
    };
    let guaranteed = pod([bursty([2.0, 2.0, 1024.0, 1024.0])]);
    let (kept, parted) =
        (advise(&guaranteed).workloads[0].advised, advise_with(&guaranteed, true).workloads[0].advised);
    assert_eq!(
        (kept.cpu_request, kept.cpu_limit, kept.memory_request_mib),
        (Some(1.0), Some(1.0), kept.memory_limit_mib)
    );
    assert_eq!((parted.cpu_request, parted.cpu_limit), (Some(0.2), Some(2.0)));
    assert!(parted.memory_request_mib < parted.memory_limit_mib);

    let best_effort = pod([bursty([0.0; 4])]);
    assert!(!advise(&best_effort).workloads[0].is_change && warns(&advise(&best_effort), "best_effort"));
    assert!(advise_with(&best_effort, true).workloads[0].is_change);
}

#[test]
fn limit_ranges_and_cpu_limits_are_respected_and_quotas_and_nodes_warned_of() {
    let bursty =
        Workload { startup_cpu: Some(0.9), ..container("app", 0.1, 300.0, [0.0, 0.0, 320.0, 400.0]) };
    let mut fleet = pod([bursty]);
    fleet.controllers[0].bounds.cpu.default_limit = Some(0.5);
    let advised = advise(&fleet).workloads[0].advised;
    assert_eq!((advised.cpu_request, advised.cpu_limit), (Some(0.9), Some(1.35)));

    let mut fleet = pod([container("app", 0.01, 990.0, [1.0, 2.0, 512.0, 1000.0])]);
    fleet.controllers[0].bounds.cpu = Bound { min: Some(0.1), max_ratio: Some(4.0), ..Bound::default() };
    fleet.controllers[0].bounds.memory_mib.max = Some(1024.0);
    let (hard, used) = (given([1.0, 0.0, 1000.0, 0.0]), given([1.0, 0.0, 512.0, 0.0]));
    fleet.quotas.push(Quota { namespace: "shop".into(), name: "team".into(), hard, used });
    let allocatable = Allocatable { cpu: 4.0, memory_mib: 1000.0, ..Allocatable::default() };
    fleet.nodes.push(Node { allocatable, ..Node::default() });
    let advice = advise(&fleet);
    assert_eq!(advice.workloads[0].advised, given([0.5, 2.0, 1024.0, 1024.0]));
    assert!(warns(&advice, "limit_range") && warns(&advice, "no_node_is_enough"));
    let quotas: Vec<_> = advice.warnings.iter().filter(|warning| warning.code == "quota").collect();
    assert!(quotas.len() == 1 && quotas[0].message.contains("requests.memory to 1 GiB"), "{quotas:?}");
}

fn scaled(workloads: impl Into<Vec<Workload>>, replicas: [u32; 3], target: (Resource, TargetValue)) -> Fleet {
    let [min_replicas, now, max_replicas] = replicas;
    let mut fleet = pod(workloads);
    fleet.workloads.iter_mut().for_each(|workload| workload.replicas = f64::from(now));
    let targets = vec![ScalingTarget { resource: target.0, container: None, value: target.1 }];
    fleet.controllers[0].replicas = now;
    fleet.controllers[0].autoscaler =
        Some(Autoscaler { min_replicas, max_replicas, targets, ..Autoscaler::default() });
    fleet
}

fn scaling(advice: &FleetAdvice) -> (TargetValue, f64, f64) {
    let AutoscalerAdvice { targets, replicas_before, replicas_after, .. } =
        advice.controllers[0].autoscaler.as_ref().unwrap();
    (targets[0].value, *replicas_before, *replicas_after)
}

const CPU_70: (Resource, TargetValue) = (Resource::Cpu, TargetValue::Utilization(70.0));

#[test]
fn an_autoscaler_keeps_its_replicas_under_a_smaller_request() {
    let web = |cores| container("app", cores, 300.0, [1.0, 0.0, 320.0, 400.0]);
    let advice = advise(&scaled([web(0.7)], [2, 4, 10], CPU_70));
    assert_eq!(advice.workloads[0].advised.cpu_request, Some(0.778));
    assert_eq!(scaling(&advice), (TargetValue::Utilization(90.0), 4.0, 4.0));
    assert!((advice.total.cpu_saving.unwrap() - 4.0 * 0.222).abs() < 1e-9);

    // The target is a share of both requests, 1.05 cores of 1.5, and the sidecar's cannot be patched.
    let proxy = with_role(ContainerRole::Injected, container("proxy", 0.1, 50.0, [0.5, 0.0, 64.0, 64.0]));
    let advice = advise(&scaled([web(0.95), proxy], [2, 4, 10], CPU_70));
    assert_eq!(scaling(&advice), (TargetValue::Utilization(70.0), 4.0, 4.0));
    let proxy = &advice.workloads[1];
    assert_eq!((proxy.advised.cpu_request, proxy.is_patchable), (Some(0.1), false));
    assert!(warns(&advice, "injected_sidecars"));

    let full = advise(&scaled([web(1.4)], [2, 4, 4], CPU_70));
    assert_eq!(scaling(&full), (TargetValue::Utilization(50.0), 4.0, 4.0));
    assert!(warns(&full, "at_max_replicas"));
}

#[test]
fn the_saving_counts_the_replicas_that_a_lower_threshold_adds() {
    // Two idle replicas, whose use is sixfold in one hour of 48.
    let cpu = usage(HOURS, |hour| if hour % 48 == 5 { 0.54 } else { 0.09 });
    let web = Workload { cpu, ..container("app", 0.0, 300.0, [1.0, 0.0, 320.0, 400.0]) };
    let advice = advise(&scaled([web], [2, 2, 10], CPU_70));
    let (target, before, after) = scaling(&advice);
    assert_eq!(
        (advice.workloads[0].advised.cpu_request, target, before),
        (Some(0.1), TargetValue::Utilization(90.0), 2.0)
    );
    assert!((after - (2.0 + 8.0 / 48.0)).abs() < 1e-9, "{after}");
    assert!((advice.total.cpu_saving.unwrap() - (2.0 - 0.1 * after)).abs() < 1e-9);
}

#[test]
fn a_memory_target_stays_at_the_same_use_and_within_reach() {
    let web = container("app", 0.1, 100.0, [0.1, 0.0, 1000.0, 1000.0]);
    let advice = advise(&scaled([web], [2, 2, 10], (Resource::Memory, TargetValue::Utilization(45.0))));
    assert_eq!(advice.workloads[0].advised.memory_limit_mib, Some(500.0));
    assert_eq!(scaling(&advice), (TargetValue::Utilization(90.0), 2.0, 2.0));
}

#[test]
fn any_pod_gets_amounts_that_the_api_server_accepts_in_its_own_class() {
    let mut random = fastrand::Rng::with_seed(1);
    let is_guaranteed = |all: &[Resources]| {
        all.iter().all(|one| {
            one.cpu_limit.and(one.memory_limit_mib).is_some()
                && one.requests() == [one.cpu_limit, one.memory_limit_mib]
        })
    };
    for _ in 0..300 {
        let mut pick = |all: &[f64]| *random.choice(all).unwrap();
        let one = |_| {
            let (cpu, memory) = (pick(&[0.1, 0.5, 1.0]), pick(&[100.0, 512.0]));
            let today = [cpu, cpu * pick(&[1.0, 1.0, 2.0]), memory, memory * pick(&[1.0, 1.0, 2.0])];
            let used =
                container("app", pick(&[0.001, 0.3, 1.9]) as f32, pick(&[5.0, 400.0, 2000.0]) as f32, today);
            Workload { throttled: Some(pick(&[0.0, 0.5])), is_partial: pick(&[0.0, 0.0, 1.0]) > 0.0, ..used }
        };
        let mut fleet = pod([0, 1].map(one));
        let bound =
            |min, max| Bound { min: Some(min), max: Some(max), max_ratio: Some(3.0), default_limit: None };
        let bounds = [bound(0.05, 2.0), bound(64.0, 1024.0)];
        (fleet.controllers[0].bounds.cpu, fleet.controllers[0].bounds.memory_mib) = (bounds[0], bounds[1]);
        let advice = advise(&fleet);
        let after: Vec<_> = advice
            .workloads
            .iter()
            .map(|one| if one.is_change { one.advised } else { one.current })
            .collect();
        let today: Vec<_> = fleet.workloads.iter().map(|one| one.current).collect();
        assert_eq!(is_guaranteed(&after), is_guaranteed(&today), "{today:?} {after:?}");
        for one in &after {
            for ((request, limit), bound) in
                one.requests().into_iter().zip([one.cpu_limit, one.memory_limit_mib]).zip(bounds)
            {
                assert!(bound.min <= request && request <= limit && limit <= bound.max, "{one:?}");
                assert!(limit.unwrap() <= 3.0 * request.unwrap() + 1e-9, "{one:?}");
            }
        }
    }
}
