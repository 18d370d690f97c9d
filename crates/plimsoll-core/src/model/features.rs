//! From the inputs of a run to the numbers that a learner sees.

use std::collections::BTreeSet;

use plimsoll_learn::{ColumnKind, Matrix, stats};

use super::ModelError;
use crate::Value;
use crate::units::Resource;

/// A value of zero or less, where all that were measured are positive, is taken as this share of the least of them.
const MIN_SHARE: f64 = 1e-3;
/// Squares of larger numbers, summed, would overflow.
pub(super) const LARGEST: f64 = 1e100;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Encoding {
    Plain,
    /// The logarithm after adding `shift`, which keeps a measured zero one doubling below the next value.
    Log {
        shift: f64,
        floor: f64,
    },
    /// The position among these names, which are in order. Any other name comes after the last.
    Categories(Vec<String>),
}

impl Encoding {
    /// `None` for an input that never changes.
    fn of(values: &[&Value], logs: bool) -> Option<Self> {
        if values.windows(2).all(|pair| pair[0] == pair[1]) {
            return None;
        }
        let Some(numbers) = values.iter().map(|value| value.number()).collect::<Option<Vec<f64>>>() else {
            let names: BTreeSet<String> = values.iter().map(ToString::to_string).collect();
            return Some(Self::Categories(names.into_iter().collect()));
        };
        let least = stats::range(&numbers).0;
        if !logs || least < 0.0 {
            return Some(Self::Plain);
        }
        let least_positive = numbers.into_iter().filter(|&number| number > 0.0).fold(f64::MAX, f64::min);
        let floor = (least_positive * MIN_SHARE).max(f64::MIN_POSITIVE);
        Some(Self::Log { shift: if least > 0.0 { 0.0 } else { least_positive }, floor })
    }

    fn apply(&self, value: &Value) -> Option<f64> {
        let number = value.number().filter(|number| number.abs() <= LARGEST);
        match self {
            Self::Plain => number,
            Self::Log { shift, floor } => Some((number? + shift).max(*floor).ln()),
            Self::Categories(names) => {
                Some(names.binary_search(&value.to_string()).unwrap_or(names.len()) as f64)
            }
        }
    }
}

/// An input that varies.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Feature {
    pub name: String,
    pub input: usize,
    pub encoding: Encoding,
}

impl Feature {
    pub(super) fn is_logarithm(&self) -> bool {
        matches!(self.encoding, Encoding::Log { .. })
    }

    /// The name of a category, from its code.
    pub(super) fn category(&self, code: f64) -> Option<&str> {
        let Encoding::Categories(names) = &self.encoding else { return None };
        names.get(code as usize).map(String::as_str)
    }

    /// A number, from its encoding.
    pub(super) fn number(&self, encoded: f64) -> f64 {
        if let Encoding::Log { shift, .. } = self.encoding { encoded.exp() - shift } else { encoded }
    }
}

/// The columns that learners see: the inputs that vary, resources first, and then the totals.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Features {
    pub plain: Vec<Feature>,
    /// Pairs of a resource per node and the count of nodes, whose logarithms add up to the cluster's total.
    pub totals: Vec<(usize, usize)>,
}

impl Features {
    pub(super) fn new(names: &[String], points: &[&[Value]], logs: bool) -> Self {
        let feature = |(input, name): (usize, &String)| {
            let values: Vec<&Value> = points.iter().map(|point| &point[input]).collect();
            Some(Feature { name: name.clone(), input, encoding: Encoding::of(&values, logs)? })
        };
        let mut plain: Vec<Feature> = names.iter().enumerate().filter_map(feature).collect();
        // Folds and random starts follow the order of the columns, so that must not be the table's.
        plain.sort_by_cached_key(|feature| {
            let resource = Resource::of_name(&feature.name);
            (resource != Some(Resource::Nodes), resource.is_none(), resource, feature.name.clone())
        });
        Self { plain, totals: Vec::new() }
    }

    /// Adds the cluster's totals. A job that fits in the total memory, or does not, cares little how that is divided.
    pub(super) fn with_totals(mut self) -> Self {
        let resource = |column: usize| {
            let feature = &self.plain[column];
            Resource::of_name(&feature.name)
                .filter(|_| feature.is_logarithm() && !feature.name.contains("total"))
        };
        let columns = 0..self.plain.len();
        if let Some(nodes) = columns.clone().find(|&column| resource(column) == Some(Resource::Nodes)) {
            let per_node = columns.filter(|&column| resource(column).is_some_and(|of| of != Resource::Nodes));
            self.totals = per_node.map(|column| (column, nodes)).collect();
        }
        self
    }

    /// The input that a column stands for. For a total, that is the resource.
    pub(super) fn source(&self, column: usize) -> &Feature {
        self.plain.get(column).unwrap_or_else(|| &self.plain[self.totals[column - self.plain.len()].0])
    }

    pub(super) fn kinds(&self) -> Vec<ColumnKind> {
        let kind = |feature: &Feature| match &feature.encoding {
            Encoding::Categories(names) => ColumnKind::Category(names.len()),
            _ => ColumnKind::Number,
        };
        self.plain.iter().map(kind).chain(self.totals.iter().map(|_| ColumnKind::Number)).collect()
    }

    /// A row for each point, whose values are in the order of the runs' inputs.
    pub(super) fn encode(&self, points: &[impl AsRef<[Value]>]) -> Result<Matrix, ModelError> {
        let mut matrix = Matrix::with_width(self.plain.len() + self.totals.len());
        let mut row = Vec::new();
        for point in points {
            row.clear();
            for Feature { name, input, encoding } in &self.plain {
                let value =
                    point.as_ref().get(*input).ok_or_else(|| ModelError::MissingInput(name.clone()))?;
                let unusable = || ModelError::InputOutOfRange {
                    input: name.clone(),
                    value: value.clone(),
                    limit: LARGEST,
                };
                // Adding zero gives -0.0 and 0.0 the same bits.
                row.push(encoding.apply(value).ok_or_else(unusable)? + 0.0);
            }
            for &(resource, nodes) in &self.totals {
                row.push(row[resource] + row[nodes]);
            }
            matrix.push_row(&row);
        }
        Ok(matrix)
    }
}
