//! What an allocation costs.

use std::str::FromStr;

use super::axis::full_name;
use crate::Value;
use crate::units::{Dimension, ParseError, Resource, Unit};

/// Without prices, a core costs 1 and this many GiB cost the same.
///
/// Google Cloud's E2 and N2 types and AWS Fargate all price a core at 7 to 9 GiB.
const GIB_PER_CORE: f64 = 8.0;

/// The price of one unit of an input for an hour, written `cpu=0.03`.
#[derive(Debug, Clone, PartialEq)]
pub struct Price {
    /// The input's canonical name.
    pub name: String,
    /// The price per unit and hour.
    pub per_hour: f64,
}

impl FromStr for Price {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let price = text.split_once('=').and_then(|(name, price)| {
            let per_hour =
                price.trim().parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0)?;
            Some(Self { name: full_name(name, &[]), per_hour })
        });
        price
            .ok_or_else(|| ParseError(format!("{text:?} is not a price per unit and hour, such as cpu=0.03")))
    }
}

/// A price list. An empty one stands for the default ratio of CPU to memory.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prices(pub Vec<Price>);

impl Prices {
    /// Says what costs mean when no price is given.
    pub fn default_rule() -> String {
        format!("costs are in core-hours, with {GIB_PER_CORE} GiB counted as one core")
    }

    /// Whether no price was given, so that costs are in cores and not in money.
    pub fn is_default(&self) -> bool {
        self.0.is_empty()
    }

    /// The price of one unit of the input `name`. A price in another unit of the same resource is converted.
    pub fn of(&self, name: &str) -> Option<f64> {
        let resource = Resource::of_name(name);
        if self.is_default() {
            return match (resource?, Unit::of_name(name)) {
                (Resource::Cpu, Some(unit)) if unit.dimension == Dimension::Cores => Some(unit.size),
                (Resource::Cpu, _) => Some(1.0),
                (Resource::Memory, unit) => unit?.convert(1.0 / GIB_PER_CORE, Unit::GIB),
                _ => None,
            };
        }
        let converted = |price: &Price| {
            resource.filter(|resource| Some(*resource) == Resource::of_name(&price.name))?;
            Unit::of_name(name)?.convert(price.per_hour, Unit::of_name(&price.name)?)
        };
        let exact = self.0.iter().rfind(|price| price.name == name).map(|price| price.per_hour);
        exact.or_else(|| self.0.iter().rev().find_map(converted))
    }

    /// The prices that apply to none of `names`.
    pub(crate) fn unused<'a>(&'a self, names: &'a [String]) -> impl Iterator<Item = &'a Price> {
        self.0.iter().filter(|&price| {
            let alone = Self(vec![price.clone()]);
            names.iter().all(|name| alone.of(name).is_none())
        })
    }

    /// The hourly cost of the inputs `names` at `values`.
    ///
    /// Where one input counts nodes, the others describe one node.
    pub fn cost(&self, names: &[String], values: &[Value]) -> f64 {
        let amounts = || names.iter().zip(values).filter_map(|(name, value)| Some((name, value.number()?)));
        let priced = amounts().filter_map(|(name, amount)| {
            Some(self.of(name)? * if counts_nodes(name) { 1.0 } else { amount })
        });
        let unpriced_node = if self.is_default() { 1.0 } else { 0.0 };
        node_count(names, values) * priced.reduce(|sum, cost| sum + cost).unwrap_or(unpriced_node)
    }

    /// As [`cost`](Self::cost), where a machine's price covers the CPU, memory and GPUs of one node.
    pub(super) fn cost_with_machine(&self, machine: f64, names: &[String], values: &[Value]) -> f64 {
        let is_extra = |price: &&Price| {
            !matches!(Resource::of_name(&price.name), Some(Resource::Cpu | Resource::Memory | Resource::Gpu))
        };
        let extras = Self(self.0.iter().filter(is_extra).cloned().collect());
        node_count(names, values) * machine
            + if extras.is_default() { 0.0 } else { extras.cost(names, values) }
    }
}

fn counts_nodes(name: &str) -> bool {
    Resource::of_name(name) == Some(Resource::Nodes)
}

fn node_count(names: &[String], values: &[Value]) -> f64 {
    names
        .iter()
        .zip(values)
        .filter(|(name, _)| counts_nodes(name))
        .filter_map(|(_, value)| value.number())
        .product()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(prices: &[&str], allocation: &[(&str, f64)]) -> f64 {
        let prices = Prices(prices.iter().map(|price| price.parse().unwrap()).collect());
        let (names, values): (Vec<_>, Vec<_>) =
            allocation.iter().map(|&(name, amount)| (name.to_owned(), Value::Number(amount))).unzip();
        prices.cost(&names, &values)
    }

    #[test]
    fn prices_are_converted_to_the_unit_of_the_input() {
        assert_eq!(
            cost(&["cpu=2", "memory_gib=4"], &[("cpu_millicores", 500.0), ("memory_mib", 256.0)]),
            2.0
        );
    }

    #[test]
    fn nodes_multiply_what_each_holds() {
        assert_eq!(cost(&[], &[("nodes", 3.0), ("vcpus_per_node", 2.0), ("memory_gib_per_node", 8.0)]), 9.0);
        assert_eq!(cost(&["nodes=0.5"], &[("nodes", 3.0), ("vcpus_per_node", 2.0)]), 1.5);
    }
}
