//! A packing as text, and as a table of who runs where.

use anyhow::Result;
use plimsoll_core::pack::{Footprint, Loss, PackedNode, Packing, PoolCount, Ratios, Replay};
use plimsoll_core::units::{Unit, readable, show_amount, show_duration};
use plimsoll_io::output::spreadsheet_safe;

use super::demand::{counted, or_dash};
use super::{Answer, Page, only_warnings, percent};

const MAX_ROWS: usize = 20;
const MAX_NAMES: usize = 4;

only_warnings!(Packing);

fn nodes(count: usize) -> String {
    counted(count as u64, "node")
}

/// `web ×3, cart and 2 more`, from names in order.
fn some_of(names: &[String], most: usize) -> String {
    let with_count = |same: &[String]| match same.len() {
        1 => same[0].clone(),
        count => format!("{} ×{count}", same[0]),
    };
    let all: Vec<String> = names.chunk_by(|a, b| a == b).map(with_count).collect();
    let rest = if all.len() > most { format!(" and {} more", all.len() - most) } else { String::new() };
    all[..all.len().min(most)].join(", ") + &rest
}

/// The first rows of a table, without the columns that are empty.
fn brief_table<T, const N: usize>(
    page: &mut Page,
    header: [&str; N],
    rows: &[T],
    cells: impl Fn(&T) -> [String; N],
) {
    let shown: Vec<[String; N]> = rows.iter().take(MAX_ROWS).map(cells).collect();
    let used: Vec<usize> = (0..N).filter(|&column| shown.iter().any(|row| !row[column].is_empty())).collect();
    let header: Vec<&str> = used.iter().map(|&column| header[column]).collect();
    page.table(
        &header,
        shown.iter().map(|row| used.iter().map(|&column| row[column].clone()).collect::<Vec<_>>()),
    );
    if rows.len() > MAX_ROWS {
        page.line(format!("  and {} more, which --json lists", rows.len() - MAX_ROWS));
    }
}

impl Answer for Packing {
    fn describe(&self, page: &mut Page) {
        headline(self, page);
        if !self.unplaced.is_empty() {
            page.heading("These fit no node:");
            brief_table(page, ["workload", "replicas", "why"], &self.unplaced, |one| {
                [one.name.clone(), one.replicas.to_string(), one.reason.clone()]
            });
        }
        if self.nodes.is_empty() {
            return;
        }
        self.overcommit.iter().for_each(|ratios| overcommit(self, ratios, page));
        compare(self, page);
        if self.pools.len() > 1 {
            page.heading("By pool:");
            brief_table(page, ["pool", "type", "zone", "today", "advised"], &self.pools, |pool| {
                let PoolCount { sort, current, advised, .. } = pool.clone();
                let current = current.map(|count| count.to_string()).unwrap_or_default();
                [
                    sort.pool.unwrap_or_default(),
                    sort.machine_type,
                    sort.zone.unwrap_or_default(),
                    current,
                    advised.to_string(),
                ]
            });
        }
        page.heading(if self.overcommit.is_some() {
            "Each node, with what it needs at the stated risks:"
        } else {
            "Each node, with its requests:"
        });
        let is_mixed = self.pools.iter().filter(|pool| pool.advised > 0).count() > 1;
        brief_table(
            page,
            ["node", "type", "zone", "CPU", "memory", "GPUs", "workloads"],
            &self.nodes,
            |node| {
                let PackedNode { name, sort, room, needed, workloads, .. } = node;
                let share =
                    |needed: f64, room: f64| if room > 0.0 { percent(needed / room) } else { String::new() };
                [
                    name.clone(),
                    if is_mixed { sort.machine_type.clone() } else { String::new() },
                    sort.zone.clone().unwrap_or_default(),
                    share(needed.cpu, room.cpu),
                    share(needed.memory_mib, room.memory_mib),
                    share(needed.gpus, room.gpus),
                    some_of(workloads, MAX_NAMES),
                ]
            },
        );
        changes(self, page);
        self.replay.iter().for_each(|replay| replayed(replay, self.horizon, page));
    }
}

fn headline(packing: &Packing, page: &mut Page) {
    let Packing { advised, pools, utilisation, stranded, .. } = packing;
    let mut types: Vec<&str> =
        pools.iter().filter(|pool| pool.advised > 0).map(|pool| &*pool.sort.machine_type).collect();
    types.dedup();
    let size = if let [only] = types[..] { format!(" ({only})") } else { String::new() };
    let against = match (packing.current, packing.current_requests) {
        (Some(current), _) => format!(", against {} today", current.nodes),
        (None, Some(need)) if need.unplaced == 0 => {
            format!(", against {} for today's requests", need.total.nodes)
        }
        _ => String::new(),
    };
    let count = nodes(advised.total.nodes);
    page.line(match (advised.unplaced, packing.overcommit) {
        (0, Some(_)) => {
            format!("Packed by what they use together, the workloads need {count}{size}{against}.")
        }
        (0, None) => format!("The advised requests need {count}{size}{against}."),
        (_, _) if packing.nodes.is_empty() => "No node is large enough for any of the workloads.".to_owned(),
        (left, _) => {
            format!(
                "No node is large enough for {}. The rest need {count}{size}.",
                counted(left as u64, "replica")
            )
        }
    });
    let change = |saving: f64, unit: &str, more: &str| {
        format!(
            "{} {}{unit} a month{}",
            if saving < 0.0 { more } else { "saves" },
            readable(saving.abs()),
            if saving < 0.0 { " more" } else { "" }
        )
    };
    let money = packing.monthly_saving.map(|saving| change(saving, "", "costs"));
    let savings: Vec<String> = money
        .into_iter()
        .chain(packing.monthly_kwh_saving.map(|saving| change(saving, " kWh", "uses")))
        .collect();
    if !savings.is_empty() {
        page.line(format!("That {}.", savings.join(", and ")));
    }
    if packing.nodes.is_empty() {
        return;
    }
    if let Some(further @ 1..) = advised.for_scheduler {
        page.line(format!(
            "Packed closely, they fit on {}. Kubernetes' default scheduler spreads pods, and needs {further} more.",
            advised.packed
        ));
    }
    if let Some(loss) = packing.spare {
        let what = if loss == Loss::Zone { "zone" } else { "node" };
        page.line(format!("Room for losing any one {what} takes {} of them.", advised.spare));
    }
    let gpus =
        if stranded.gpus > 0.0 { format!(" with {} GPUs", readable(stranded.gpus)) } else { String::new() };
    page.line(format!(
        "The bottleneck is {}, and no packing could have fewer than {}. The nodes are {} full of CPU and {} of memory; {} cores and {}{gpus} cannot be used, since something else on their nodes runs out first.",
        packing.binding,
        nodes(packing.lower_bound),
        percent(utilisation.cpu),
        percent(utilisation.memory_mib),
        readable((1000.0 * stranded.cpu).round() / 1000.0),
        show_amount(stranded.memory_mib, Some(Unit::MIB)),
    ));
}

fn overcommit(packing: &Packing, ratios: &Ratios, page: &mut Page) {
    // A safe ratio is never rounded up.
    let [cpu, memory] = [ratios.cpu, ratios.memory].map(|ratio| (100.0 * ratio).floor() / 100.0);
    let sizes = if ratios.is_of_current_sizes { "today's sizes" } else { "the advised requests" };
    page.heading(format!(
        "Placed like this, {sizes} can come to {cpu} times the nodes' CPU and {memory} times their memory."
    ));
    page.line(format!(
        "Over {}, each node is short of CPU in at most {} of steps, and is sized to run out of memory with a chance of {}. On real machines, sudden jumps made that up to twice as likely.",
        show_duration(packing.horizon),
        percent(packing.risk),
        percent(packing.memory_risk)
    ));
    let rows = [
        [
            "OpenStack".to_owned(),
            format!("cpu_allocation_ratio = {cpu}"),
            format!("ram_allocation_ratio = {memory}"),
        ],
        [
            "Proxmox".to_owned(),
            format!("{cpu} vCPUs per host CPU"),
            format!("{:.0}% of the host's memory assigned", 100.0 * memory),
        ],
        ["vSphere".to_owned(), format!("vCPU:pCPU {cpu}:1"), format!("configured:physical {memory}:1")],
        [
            "fullest node".to_owned(),
            format!("{:.2} times", ratios.max_cpu),
            format!("{:.2} times", ratios.max_memory),
        ],
    ];
    page.table(&["", "CPU", "memory"], rows);
}

fn compare(packing: &Packing, page: &mut Page) {
    let requests = packing.current_requests.map(|need| {
        let left = counted(need.unplaced as u64, "replica");
        let but =
            if need.unplaced > 0 { format!(" (leaving out {left} that fit no node)") } else { String::new() };
        (format!("today's requests{but}"), need.total)
    });
    let today = packing.current.map(|current| ("today's nodes".to_owned(), current));
    let rows: Vec<(String, Footprint)> =
        today.into_iter().chain(requests).chain([("advised".to_owned(), packing.advised.total)]).collect();
    let column = |figure: fn(&Footprint) -> Option<f64>, row: &Footprint| {
        if rows.iter().any(|(_, any)| figure(any).is_some()) {
            or_dash(figure(row), readable)
        } else {
            String::new()
        }
    };
    page.gap();
    brief_table(page, ["", "nodes", "cost a month", "kWh a month"], &rows, |(name, row)| {
        [
            name.clone(),
            row.nodes.to_string(),
            column(|row| row.monthly_cost, row),
            column(|row| row.monthly_kwh, row),
        ]
    });
}

fn changes(packing: &Packing, page: &mut Page) {
    let Packing { emptied, moves, .. } = packing;
    let moved = counted(moves.len() as u64, "move");
    match (emptied.len(), moves.len()) {
        (0, 0) => return,
        (0, _) => {
            page.heading(format!("None of today's nodes can be emptied, and the placement takes {moved}."))
        }
        (count, _) => {
            page.heading(format!("Empty {}, with {moved}: {}.", nodes(count), some_of(emptied, MAX_ROWS)))
        }
    }
    if !moves.is_empty() {
        brief_table(page, ["workload", "pod", "from", "to"], moves, |one| {
            [one.workload.clone(), one.pod.clone().unwrap_or_default(), one.from.clone(), one.to.clone()]
        });
    }
}

fn replayed(replay: &Replay, horizon: i64, page: &mut Page) {
    page.heading(format!(
        "In a backtest, packed from the time before the last {}: {} of {} ran out of memory, and {} of steps were short of CPU.",
        show_duration(horizon),
        replay.out_of_memory,
        nodes(replay.nodes),
        percent(replay.cpu_shortfall)
    ));
    if !replay.overloaded.is_empty() {
        brief_table(
            page,
            ["overloaded node's workloads", "peak memory", "steps short of CPU"],
            &replay.overloaded,
            |node| {
                [some_of(&node.workloads, MAX_NAMES), percent(node.memory_peak), percent(node.cpu_shortfall)]
            },
        );
    }
}

/// A CSV row for each replica. One that fits no node has none.
pub(crate) fn placement_table(packing: &Packing) -> Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["workload", "node", "pool", "machine_type", "zone"])?;
    let mut write =
        |cells: [&str; 5]| table.write_record(cells.map(|cell| spreadsheet_safe(cell).to_string()));
    for PackedNode { name, sort, workloads, .. } in &packing.nodes {
        let [pool, zone] = [&sort.pool, &sort.zone].map(|text| text.as_deref().unwrap_or_default());
        workloads.iter().try_for_each(|workload| write([workload, name, pool, &sort.machine_type, zone]))?;
    }
    for one in &packing.unplaced {
        (0..one.replicas).try_for_each(|_| write([&one.name, "", "", "", ""]))?;
    }
    Ok(table.into_inner()?)
}
