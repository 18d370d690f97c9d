//! The settings that a search tries.

use std::str::FromStr;

use super::{Gamma, Kernel, Svr};
use crate::LearnError;

/// More combinations than this are refused rather than tried for hours.
const MAX_CANDIDATES: usize = 2000;

/// The values to try for each setting. An empty list of gammas or offsets stands for
/// values that suit each kernel.
#[derive(Debug, Clone, PartialEq)]
pub struct SvrGrid {
    /// See [`Svr::kernel`].
    pub kernels: Vec<Kernel>,
    /// See [`Svr::cost`].
    pub costs: Vec<f64>,
    /// See [`Svr::gamma`].
    pub gammas: Vec<Gamma>,
    /// See [`Svr::tube_width`].
    pub tube_widths: Vec<f64>,
    /// See [`Svr::degree`].
    pub degrees: Vec<u8>,
    /// See [`Svr::offset`].
    pub offsets: Vec<f64>,
}

impl Default for SvrGrid {
    fn default() -> Self {
        Self {
            kernels: vec![Kernel::Radial],
            costs: vec![1.0, 10.0, 100.0],
            gammas: Vec::new(),
            tube_widths: vec![0.1, 0.02],
            degrees: vec![3],
            offsets: Vec::new(),
        }
    }
}

impl SvrGrid {
    /// Replaces one setting's values with a list such as `1,10,100`. The names are
    /// `kernel`, `cost`, `gamma`, `epsilon`, `degree` and `offset`.
    pub fn set(&mut self, name: &str, list: &str) -> Result<(), LearnError> {
        match name {
            "kernel" => self.kernels = parse("kernel", list, "linear, polynomial, radial or sigmoid")?,
            "cost" => self.costs = parse("cost", list, "a number")?,
            "gamma" => {
                self.gammas = parse("gamma", list, "a number")?.into_iter().map(Gamma::Fixed).collect()
            }
            "epsilon" => self.tube_widths = parse("epsilon", list, "a number")?,
            "degree" => self.degrees = parse("degree", list, "from 1 to 10")?,
            "offset" => self.offsets = parse("offset", list, "a number")?,
            _ => {
                return Err(LearnError::Setting {
                    name: "an SVR setting",
                    value: name.to_owned(),
                    expected: "kernel, cost, gamma, epsilon, degree or offset",
                });
            }
        }
        self.check()
    }

    fn check(&self) -> Result<(), LearnError> {
        if self.combinations().nth(MAX_CANDIDATES).is_some() {
            return Err(LearnError::TooManyCandidates(MAX_CANDIDATES));
        }
        self.combinations().try_for_each(|settings| settings.check())
    }

    /// Every combination, leaving out those that differ only in a setting that their kernel ignores.
    pub fn candidates(&self) -> Vec<Svr> {
        self.combinations().collect()
    }

    fn combinations(&self) -> impl Iterator<Item = Svr> {
        (self.kernels.iter().flat_map(|&kernel| self.shapes(kernel)))
            .flat_map(|base| self.costs.iter().map(move |&cost| Svr { cost, ..base }))
            .flat_map(|base| self.tube_widths.iter().map(move |&tube_width| Svr { tube_width, ..base }))
    }

    /// The combinations of the settings that shape one kernel.
    fn shapes(&self, kernel: Kernel) -> impl Iterator<Item = Svr> {
        // A sigmoid kernel is sound only while it is nearly linear (Lin and Lin, 2003),
        // and a polynomial one without an offset lacks its lower powers.
        let (suited_gammas, suited_offset) = match kernel {
            Kernel::Linear | Kernel::Radial => (vec![0.3, 1.0, 3.0, 10.0], 0.0),
            Kernel::Polynomial => (vec![0.1, 0.3, 1.0], 1.0),
            Kernel::Sigmoid => (vec![0.03, 0.1, 0.3], -1.0),
        };
        let gammas = match kernel {
            Kernel::Linear => vec![Svr::default().gamma],
            _ if self.gammas.is_empty() => suited_gammas.into_iter().map(Gamma::PerInput).collect(),
            _ => self.gammas.clone(),
        };
        let has_offset = matches!(kernel, Kernel::Polynomial | Kernel::Sigmoid);
        let offsets =
            if has_offset && !self.offsets.is_empty() { self.offsets.clone() } else { vec![suited_offset] };
        let degrees = if kernel == Kernel::Polynomial { self.degrees.len() } else { 1 };
        (gammas.into_iter().map(move |gamma| Svr { kernel, gamma, ..Svr::default() }))
            .flat_map(move |base| offsets.clone().into_iter().map(move |offset| Svr { offset, ..base }))
            .flat_map(move |base| {
                self.degrees.iter().take(degrees).map(move |&degree| Svr { degree, ..base })
            })
    }
}

fn parse<T: FromStr>(name: &'static str, list: &str, expected: &'static str) -> Result<Vec<T>, LearnError> {
    let value = |text: &str| {
        text.trim().parse().map_err(|_| LearnError::Setting { name, value: format!("{text:?}"), expected })
    };
    list.split(',').map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_tried_only_with_the_settings_that_it_uses() {
        let mut grid = SvrGrid::default();
        for (name, list) in [
            ("kernel", "linear, polynomial"),
            ("cost", "2"),
            ("epsilon", "0.1"),
            ("gamma", "1,2"),
            ("degree", "2"),
        ] {
            grid.set(name, list).unwrap();
        }
        let tried: Vec<String> = grid.candidates().iter().map(Svr::to_string).collect();
        let expected = [
            "kernel=linear cost=2 epsilon=0.1",
            "kernel=polynomial cost=2 epsilon=0.1 gamma=1 degree=2 offset=1",
            "kernel=polynomial cost=2 epsilon=0.1 gamma=2 degree=2 offset=1",
        ];
        assert_eq!(tried, expected);
    }

    #[test]
    fn bad_settings_are_named() {
        let message = |name, list| SvrGrid::default().set(name, list).unwrap_err().to_string();
        assert_eq!(message("cost", "1,x"), "cost cannot be \"x\": it must be a number");
        assert!(message("cost", "0").starts_with("cost cannot be 0"));
        assert!(message("gamma", "nan").starts_with("gamma cannot be NaN"));
        assert!(message("kernel", "rbf").contains("radial"));
        assert!(message("colour", "1").contains("kernel, cost, gamma"));
        assert!(message("cost", &["1"; 400].join(",")).contains("2000 combinations"));
    }
}
