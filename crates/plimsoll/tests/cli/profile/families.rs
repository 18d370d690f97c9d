//! The search for a rate, in process, on synthetic servers of several kinds whose true rates are known.

use plimsoll::tasks::RateRange;
use plimsoll_core::Value;
use plimsoll_core::experiment::{
    Design, Experiment, Generator, Goal, Record, Role, Space, Step, Usage, Warmup,
};
use plimsoll_core::model::Status;
use plimsoll_core::sizing::{Prices, Sizing};

/// The target on `p99_ms`.
pub(super) const TARGET: f64 = 20.0;

/// How a server's latency rises with its load, and what overload does to it.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    /// Many workers and one queue, by Sakasegawa's approximation.
    Pool,
    /// Flat until a CPU quota starts to throttle it, and single-threaded beyond some size.
    Quota,
    /// Latency grows steadily, and passes the target long before the server is full.
    Steady,
    /// It refuses what it cannot serve, so the run fails and latency stays low.
    Shedding,
    /// It serves less the more it is overloaded, and is killed with too little memory.
    Thrashing,
}

#[derive(Debug, Clone, Copy)]
struct Server {
    kind: Kind,
    per_core: f64,
    /// The cores and memory beyond which more helps little.
    cores: f64,
    memory: f64,
    idle_ms: f64,
    noise: f64,
}

fn normal(random: &mut fastrand::Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

impl Server {
    fn new(kind: Kind, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed + 1000 * kind as u64);
        let mut between = |low: f64, high: f64| low * (high / low).powf(random.f64());
        let (per_core, cores, memory) = (between(200.0, 4000.0), between(1.0, 4.0), between(300.0, 900.0));
        Self { kind, per_core, cores, memory, idle_ms: between(1.5, 6.0), noise: between(0.04, 0.12) }
    }

    fn capacity(&self, cpu: f64, memory: f64) -> f64 {
        let misses = (1.0 - memory / self.memory).max(0.0);
        match self.kind {
            Kind::Thrashing if memory < self.memory / 2.0 => 0.0,
            Kind::Quota => self.per_core * cpu.min(self.cores) / (1.0 + misses),
            _ => self.per_core * cpu / (1.0 + (cpu - 1.0) / (3.0 * self.cores)) / (1.0 + 3.0 * misses),
        }
    }

    fn latency(&self, cpu: f64, busy: f64) -> f64 {
        let workers = 4.0 * cpu;
        match self.kind {
            Kind::Shedding => self.idle_ms * (1.0 + busy.min(1.0)),
            _ if busy >= 1.0 => 1e3 * busy,
            Kind::Quota => self.idle_ms * (1.0 + 0.3 * busy) + 400.0 * (busy - 0.8).max(0.0),
            Kind::Steady => self.idle_ms + 25.0 * busy + 10.0 * busy.powi(4),
            _ => {
                self.idle_ms
                    * (1.0 + 3.0 * busy.powf((2.0 * workers + 2.0).sqrt() - 1.0) / (workers * (1.0 - busy)))
            }
        }
    }

    fn true_rate(&self, cpu: f64, memory: f64) -> f64 {
        let shares = (1..=1000).map(|step| f64::from(step) / 1000.0);
        self.capacity(cpu, memory)
            * shares.take_while(|&busy| self.latency(cpu, busy) <= TARGET).last().unwrap_or(0.0)
    }

    /// One run in twenty has a hiccup.
    fn run(&self, [cpu, memory, rate]: [f64; 3], random: &mut fastrand::Rng) -> (Status, [f64; 2]) {
        let capacity = self.capacity(cpu, memory) * (self.noise / 4.0 * normal(random)).exp();
        let (busy, hiccup) =
            (rate / capacity, if random.f64() < 0.05 { 2.0 + 8.0 * random.f64() } else { 1.0 });
        let served =
            rate.min(capacity) / if self.kind == Kind::Thrashing { busy.max(1.0).powf(0.15) } else { 1.0 };
        let status = match self.kind {
            _ if capacity == 0.0 => Status::Oom,
            Kind::Shedding if busy > 1.01 => Status::Failed,
            _ => Status::Ok,
        };
        (status, [self.latency(cpu, busy) * hiccup * (self.noise * normal(random)).exp(), served])
    }
}

pub(super) fn experiment(target: f64) -> Experiment {
    let mut axes = Vec::from(["cpu=0.5:4:0.5", "memory_mib=256:1024:256"].map(|axis| axis.parse().unwrap()));
    axes.push("10:20000".parse::<RateRange>().unwrap().axis());
    let prices = Prices(["cpu=1", "memory_gib=2"].map(|price| price.parse().unwrap()).into());
    let goal = Goal { targets: vec![format!("p99_ms<={target}").parse().unwrap()], prices, confidence: None };
    Experiment {
        space: Space::new(axes),
        metrics: vec!["p99_ms".into(), "requests_per_s".into()],
        design: Design::FindRate { goal, input: 2 },
        budget: Some(40),
        warmup: Warmup::Runs(0),
        warms_each_size: false,
        drift_every: 0,
        seed: 1,
    }
}

/// What a run of a synthetic server gives.
pub(super) struct Ran(pub(super) Status, pub(super) [f64; 2], pub(super) Usage, pub(super) Generator);

impl From<(Status, [f64; 2])> for Ran {
    fn from((status, metrics): (Status, [f64; 2])) -> Self {
        Self(status, metrics, Usage::default(), Generator::Sound)
    }
}

/// Searches to the end. The server is given the inputs and the number of earlier runs.
pub(super) fn conduct(
    experiment: &Experiment,
    mut server: impl FnMut([f64; 3], usize) -> Ran,
) -> (Sizing, Vec<Record>) {
    let mut records = Vec::new();
    while let Step::Run(point, role) = experiment.next(&records).step {
        let inputs: Vec<f64> = experiment.space.values(&point).iter().filter_map(Value::number).collect();
        let Ran(status, metrics, usage, generator) = server(inputs.try_into().unwrap(), records.len());
        let metrics = metrics.map(|value| Some(value).filter(|_| status != Status::Oom)).into();
        let mut run = Record { point, role, status, seconds: 10.0, metrics, usage };
        run.role = experiment.discount(&run, generator, &records).unwrap_or(role);
        records.push(run);
    }
    (experiment.goal().unwrap().sizing(experiment, &records, &[]).unwrap(), records)
}

/// The cores, the memory and the rate.
pub(super) fn answer(sizing: &Sizing) -> [f64; 3] {
    let amount = |name: &str| sizing.allocation.as_ref().unwrap()[name].number().unwrap();
    [amount("cpu"), amount("memory_mib"), sizing.load.as_ref().unwrap().max_rate.unwrap()]
}

/// The stated rate over the true one, and the cost per request at it over the least possible.
pub(super) fn judge([cpu, memory, rate]: [f64; 3], truth: impl Fn(f64, f64) -> f64) -> [f64; 2] {
    let sizes =
        (1..=8).flat_map(|cpu| (1..=4).map(move |memory| (f64::from(cpu) / 2.0, 256.0 * f64::from(memory))));
    let best = sizes.map(|(cpu, memory)| truth(cpu, memory) / (cpu + memory / 512.0)).fold(0.0, f64::max);
    [rate / truth(cpu, memory), best * (cpu + memory / 512.0) / rate.min(truth(cpu, memory))]
}

#[test]
#[ignore = "slow: forty whole searches"]
fn rates_hold_and_sizes_are_cheap_on_servers_of_every_kind() {
    const EACH: u32 = 8;
    let (mut overstated, mut figures) = (0, Vec::new());
    for kind in [Kind::Pool, Kind::Quota, Kind::Steady, Kind::Shedding, Kind::Thrashing] {
        let mut means = [0.0; 3];
        for seed in 0..u64::from(EACH) {
            let (server, mut random) = (Server::new(kind, seed), fastrand::Rng::with_seed(seed));
            let (sizing, records) =
                conduct(&experiment(TARGET), |inputs, _| server.run(inputs, &mut random).into());
            assert!(sizing.allocation.is_some(), "no size for {server:?}: {records:?}");
            let [rate, cost] = judge(answer(&sizing), |cpu, memory| server.true_rate(cpu, memory));
            overstated += usize::from(rate > 1.0);
            let own = [rate, cost, records.len() as f64];
            means = std::array::from_fn(|index| means[index] + own[index] / f64::from(EACH));
        }
        println!("{kind:?}: rate, cost and runs {means:.3?}; {overstated} overstated so far");
        figures.push(means);
    }
    assert!(
        overstated <= 2
            && figures.iter().all(|&[rate, cost, runs]| rate >= 0.85 && cost <= 1.22 && runs <= 32.0)
    );
}

/// No noise, and cheapest per request at 2 cores and 512 MiB, where it carries 1,600 a second.
fn exact([cpu, memory, rate]: [f64; 3]) -> (Status, [f64; 2]) {
    let capacity = 1000.0 * cpu.min(2.0) * (memory / 512.0).min(1.0).powi(2);
    (Status::Ok, [4.0 / (1.0 - rate / capacity).max(0.001), rate.min(capacity)])
}

#[track_caller]
fn assert_exact_answer(sizing: &Sizing) {
    let [cpu, memory, rate] = answer(sizing);
    assert!((cpu, memory) == (2.0, 512.0) && (1500.0..=1600.0).contains(&rate), "{cpu} {memory} {rate}");
}

#[test]
fn one_hiccup_does_not_move_the_answer() {
    for moment in [1, 5, 9] {
        let (sizing, _) = conduct(&experiment(TARGET), |inputs, earlier| {
            let (status, [latency, served]) = exact(inputs);
            (status, if earlier == moment { [10.0 * latency, served] } else { [latency, served] }).into()
        });
        assert_exact_answer(&sizing);
    }
}

#[test]
fn disturbed_runs_are_repeated_but_not_without_end() {
    let beside = |other_cpu: f64, inputs: [f64; 3]| {
        let (status, [latency, served]) = exact(inputs);
        let usage = Usage { other_cpu: Some(other_cpu), idle_cpu: Some(0.1), ..Usage::default() };
        Ran(status, [if other_cpu > 1.0 { 50.0 * latency } else { latency }, served], usage, Generator::Sound)
    };
    let (sizing, records) = conduct(&experiment(TARGET), |inputs, earlier| {
        beside(if earlier % 5 == 4 { 2.0 } else { 0.0 }, inputs)
    });
    assert_exact_answer(&sizing);
    let repeats = records.windows(2).filter(|pair| pair[0].role == Role::Disturbed);
    assert!(repeats.inspect(|pair| assert_eq!(pair[0].point, pair[1].point)).count() >= 2);

    let (sizing, records) = conduct(&experiment(TARGET), |inputs, _| beside(2.0, inputs));
    assert!(sizing.allocation.is_none() && records.len() <= 10, "{} runs", records.len());
    assert!(sizing.warnings.iter().any(|warning| warning.code == "noisy_machine"));
}

#[test]
fn a_generator_that_falls_behind_is_neither_credited_nor_blamed() {
    let (sizing, records) = conduct(&experiment(TARGET), |inputs, _| match inputs {
        [.., rate] if rate > 700.0 => Ran(Status::Ok, [900.0, 700.0], Usage::default(), Generator::Saturated),
        _ => exact(inputs).into(),
    });
    assert!((500.0..=700.0).contains(&answer(&sizing)[2]) && sizing.binding.is_none(), "{sizing:?}");
    assert!(sizing.warnings.iter().any(|warning| warning.code == "generator_limit"));
    assert_eq!(records.iter().filter(|run| run.role == Role::GeneratorLimit).count(), 2);
}

#[test]
fn the_bottleneck_is_the_limit_that_the_counters_show() {
    let binding = |busy: f64| {
        let run = |inputs: [f64; 3], _| {
            let usage =
                Usage { cpu: Some(busy * inputs[0]), peak_memory_mib: Some(40.0), ..Usage::default() };
            Ran(Status::Ok, exact(inputs).1, usage, Generator::Sound)
        };
        conduct(&Experiment { budget: Some(10), ..experiment(TARGET) }, run).0.binding
    };
    assert_eq!((binding(0.95).as_deref(), binding(0.3)), (Some("cpu"), None));
}
