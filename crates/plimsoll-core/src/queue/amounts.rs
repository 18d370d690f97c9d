//! Arithmetic on amounts that never pass one pool's size, and so need no saturation.

use crate::demand::{Amounts, JobResource, Scale};

pub(super) fn fits(Amounts(need): Amounts, Amounts(room): Amounts) -> bool {
    need[0] <= room[0] && need[1] <= room[1] && need[2] <= room[2]
}

pub(super) fn plus(Amounts(a): Amounts, Amounts(b): Amounts) -> Amounts {
    Amounts([a[0] + b[0], a[1] + b[1], a[2] + b[2]])
}

pub(super) fn minus(Amounts(a): Amounts, Amounts(b): Amounts) -> Amounts {
    Amounts([a[0] - b[0], a[1] - b[1], a[2] - b[2]])
}

pub(super) fn least(Amounts(a): Amounts, Amounts(b): Amounts) -> Amounts {
    Amounts([a[0].min(b[0]), a[1].min(b[1]), a[2].min(b[2])])
}

/// The largest share that `part` takes of any resource that `whole` has.
pub(super) fn largest_share(Amounts(part): Amounts, Amounts(whole): Amounts) -> f64 {
    let share = |index: usize| if whole[index] > 0 { part[index] as f64 / whole[index] as f64 } else { 0.0 };
    share(0).max(share(1)).max(share(2))
}

/// How many nodes of one shape it takes to hold `need`.
pub(super) fn nodes_for(Amounts(need): Amounts, Amounts(node): Amounts) -> i64 {
    let count =
        |index: usize| if node[index] > 0 { (need[index] + node[index] - 1) / node[index] } else { 0 };
    count(0).max(count(1)).max(count(2))
}

/// The quanta of a core, a byte or a GPU.
pub(super) fn unit(resource: JobResource) -> i64 {
    Scale::Absolute.quanta(resource) as i64
}

/// `amount` times `factor`, in whole cores, bytes or GPUs, and at least one if there was any.
pub(super) fn scaled(resource: JobResource, amount: i64, factor: f64) -> i64 {
    /// An exabyte, of which a few can be added without overflow.
    const MAX_QUANTA: f64 = 1e18;
    if factor == 1.0 || amount == 0 {
        return amount;
    }
    let unit = unit(resource) as f64;
    ((amount as f64 * factor / unit).round().max(1.0) * unit).min(MAX_QUANTA) as i64
}
