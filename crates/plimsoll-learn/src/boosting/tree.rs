//! A fitted regression tree.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Test {
    AtMost(f64),
    Is(f64),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Node {
    Leaf(f64),
    /// A row that passes the test goes to node `next`, and any other to the node after that.
    Split {
        column: usize,
        test: Test,
        next: usize,
    },
}

/// The root comes first, and children after their parents.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tree(pub Vec<Node>);

impl Tree {
    /// NaN for a tree from a damaged file, which must not loop or panic.
    pub(super) fn predict(&self, row: &[f64]) -> f64 {
        let mut index = 0;
        loop {
            match self.0.get(index) {
                Some(&Node::Leaf(value)) => return value,
                Some(&Node::Split { column, test, next }) if next > index && column < row.len() => {
                    let passes = match test {
                        Test::AtMost(edge) => row[column] <= edge,
                        Test::Is(code) => row[column] == code,
                    };
                    index = next.saturating_add(usize::from(!passes));
                }
                _ => return f64::NAN,
            }
        }
    }
}
