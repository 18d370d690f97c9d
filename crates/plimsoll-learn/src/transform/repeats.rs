//! Treating the runs of one configuration as one row.

use crate::{Dataset, stats};

/// One row for each distinct set of inputs, in order of first appearance. It has the
/// weighted median of their outputs, the sum of their weights, and the first one's group.
pub(crate) fn merge_repeats(data: &Dataset) -> Dataset {
    let mut repeats: Vec<Vec<usize>> = Vec::new();
    for (row, group) in data.clone().group_repeats().groups.into_iter().enumerate() {
        repeats.resize_with(repeats.len().max(group + 1), Vec::new);
        repeats[group].push(row);
    }
    let median = |rows: &Vec<usize>| {
        stats::weighted_median(rows.iter().map(|&row| (data.outputs[row], data.weights[row])).collect())
    };
    let firsts: Vec<usize> = repeats.iter().map(|rows| rows[0]).collect();
    Dataset {
        outputs: repeats.iter().map(median).collect(),
        weights: repeats.iter().map(|rows| rows.iter().map(|&row| data.weights[row]).sum()).collect(),
        ..data.select(&firsts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Matrix;

    #[test]
    fn repeats_become_their_median_and_keep_their_weight() {
        let inputs = Matrix::from_rows([[5.0], [2.0], [5.0], [5.0], [2.0]]);
        let merged = merge_repeats(&Dataset::new(inputs, vec![1.0, 10.0, 900.0, 3.0, 20.0]).unwrap());
        assert_eq!(merged.inputs.values(), [5.0, 2.0]);
        assert_eq!((merged.outputs, merged.weights), (vec![3.0, 15.0], vec![3.0, 2.0]));
    }
}
