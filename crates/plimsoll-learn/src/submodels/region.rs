//! The part of the input space that a cluster of rows covers.

use crate::{ColumnKind, Dataset, stats};

/// What a region covers of one input.
#[derive(Debug, Clone, PartialEq)]
pub enum Extent {
    /// The numbers from the first to the second, both included.
    Range(f64, f64),
    /// These category codes, in ascending order.
    Categories(Vec<f64>),
}

impl Extent {
    /// How far `value` lies outside, as a share of `whole`. Another category is 1 away.
    /// What `whole` itself does not cover counts as being at its edge, or as any category.
    fn gap(&self, value: f64, whole: &Self) -> f64 {
        match (self, whole) {
            (&Self::Range(low, high), &Self::Range(least, greatest)) if greatest > least => {
                let value = value.max(least).min(greatest);
                (low - value).max(value - high).max(0.0) / (greatest - least)
            }
            (Self::Categories(own), Self::Categories(all)) => {
                let among = |codes: &[f64]| codes.binary_search_by(|code| code.total_cmp(&value)).is_ok();
                f64::from(among(all) && !among(own))
            }
            _ => 0.0,
        }
    }
}

/// The smallest box around some rows: an extent for each input.
#[derive(Debug, Clone, PartialEq)]
pub struct Region(pub Vec<Extent>);

impl Region {
    pub(super) fn around(data: &Dataset, rows: &[usize]) -> Self {
        let inputs = data.inputs.select(rows);
        let extent = |(column, kind): (usize, &ColumnKind)| {
            let values = inputs.column(column);
            match kind {
                ColumnKind::Number => {
                    let (low, high) = stats::range(&values);
                    Extent::Range(low, high)
                }
                ColumnKind::Category(_) => {
                    let mut codes = stats::sorted(&values);
                    codes.dedup();
                    Extent::Categories(codes)
                }
            }
        };
        Self(data.kinds.iter().enumerate().map(extent).collect())
    }

    /// Zero inside the region, and otherwise in shares of the region of all rows.
    pub(super) fn distance(&self, point: &[f64], whole: &Self) -> f64 {
        let gaps = self.0.iter().zip(&whole.0).zip(point);
        gaps.map(|((extent, whole), &value)| extent.gap(value, whole).powi(2)).sum::<f64>().sqrt()
    }

    /// The rows of `data` that lie inside.
    pub(super) fn rows_inside(&self, data: &Dataset, whole: &Self) -> Vec<usize> {
        (0..data.len()).filter(|&row| self.distance(data.inputs.row(row), whole) == 0.0).collect()
    }
}

/// The Jaccard coefficient of two ascending lists of rows: those in both over those in either.
pub(super) fn jaccard(first: &[usize], second: &[usize]) -> f64 {
    let both = first.iter().filter(|row| second.binary_search(row).is_ok()).count();
    both as f64 / (first.len() + second.len() - both).max(1) as f64
}
