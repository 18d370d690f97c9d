//! Practical limits on following demand, as steps that each leave a record.

use std::collections::VecDeque;
use std::str::FromStr;

use serde::Serialize;

use super::PlanError;
use super::supply_unit::SupplyUnit;
use crate::units::{ParseError, Quantity, Step, Unit, readable, show_duration};

/// Capacity kept beyond the need, written `2` or `10%`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spare {
    /// So many nodes or replicas, or so much capacity.
    Amount(Quantity),
    /// A share of the need.
    Share(f64),
}

impl FromStr for Spare {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let percent = text.trim().strip_suffix('%');
        match percent.unwrap_or(text).parse::<Quantity>() {
            Ok(amount) if amount.number >= 0.0 && percent.is_none() => Ok(Self::Amount(amount)),
            Ok(amount) if amount.number >= 0.0 && amount.is_bare() => Ok(Self::Share(amount.number / 100.0)),
            _ => Err(ParseError(format!("{text:?} is not an amount such as 2, or a share such as 10%"))),
        }
    }
}

/// Practical limits on following demand. The default has none.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    /// Whether one amount must serve the whole horizon.
    pub constant: bool,
    /// Capacity kept beyond the need.
    pub spare: Option<Spare>,
    /// Seconds from asking for capacity to having it.
    pub startup: i64,
    /// Seconds for which capacity is kept after it was last needed.
    pub hold: i64,
    /// The least amount.
    pub least: Option<Quantity>,
    /// The most.
    pub most: Option<Quantity>,
}

/// One step of the policy.
#[derive(Debug, Clone, Serialize)]
pub struct Rule {
    /// A stable name.
    pub rule: &'static str,
    /// What it does and why.
    pub reason: String,
    /// How many steps it changed.
    pub steps_changed: usize,
    /// The least amount in any step after it.
    pub least: f64,
    /// The most.
    pub most: f64,
}

/// One change to the amounts.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Adjustment {
    Floor { rule: &'static str, amount: f64, reason: String },
    Spare { amount: f64, share: f64 },
    Startup(i64),
    Hold(i64),
    Least(f64),
    Most(f64),
}

/// An option's amount in `unit`.
pub(super) fn amount_of(
    option: &'static str,
    quantity: Quantity,
    unit: Option<Unit>,
) -> Result<f64, PlanError> {
    quantity.amount(unit).filter(|amount| *amount >= 0.0).ok_or(PlanError::Amount(option))
}

impl Policy {
    /// Whether it names an amount, which could not mean the same for two resources.
    pub(super) fn has_amounts(&self) -> bool {
        self.least.is_some() || self.most.is_some() || matches!(self.spare, Some(Spare::Amount(_)))
    }

    /// The steps in the order in which they apply. `unit` is that of the amounts, or `None` for counts.
    pub(super) fn adjustments(&self, unit: Option<Unit>) -> Result<Vec<Adjustment>, PlanError> {
        let least = self.least.map(|least| amount_of("least", least, unit)).transpose()?;
        let most = self.most.map(|most| amount_of("most", most, unit)).transpose()?;
        if most.is_some() && least > most {
            return Err(PlanError::Bounds);
        }
        let spare = match self.spare {
            Some(Spare::Amount(amount)) => {
                Some(Adjustment::Spare { amount: amount_of("spare", amount, unit)?, share: 0.0 })
            }
            Some(Spare::Share(share)) => Some(Adjustment::Spare { amount: 0.0, share }),
            None => None,
        };
        let startup = (self.startup > 0).then_some(Adjustment::Startup(self.startup));
        let hold = (self.hold > 0).then_some(Adjustment::Hold(self.hold));
        Ok([spare, hold, startup, least.map(Adjustment::Least), most.map(Adjustment::Most)]
            .into_iter()
            .flatten()
            .collect())
    }
}

impl Adjustment {
    pub(super) fn apply(&self, amounts: &[f64], supply_unit: &SupplyUnit, step: Step) -> Vec<f64> {
        let each = |change: &dyn Fn(f64) -> f64| {
            amounts.iter().map(|&amount| supply_unit.round_up(change(amount))).collect()
        };
        match *self {
            Self::Floor { amount: least, .. } | Self::Least(least) => each(&|amount| amount.max(least)),
            Self::Spare { amount: extra, share } => each(&|amount| amount * (1.0 + share) + extra),
            Self::Most(most) => {
                each(&|amount| amount.min(if supply_unit.allocation.is_some() { most.floor() } else { most }))
            }
            Self::Hold(seconds) => trailing_maxima(amounts.iter().copied(), step.count_in(seconds)),
            Self::Startup(seconds) => {
                let mut reversed = trailing_maxima(amounts.iter().rev().copied(), step.count_in(seconds));
                reversed.reverse();
                reversed
            }
        }
    }

    /// The record of having turned `before` into `after`.
    pub(super) fn record(&self, before: &[f64], after: &[f64]) -> Rule {
        let (rule, reason) = match self {
            Self::Floor { rule, reason, .. } => (*rule, reason.clone()),
            Self::Spare { amount, share } if *share == 0.0 => {
                ("spare", format!("{} spare", readable(*amount)))
            }
            Self::Spare { share, .. } => ("spare", format!("{}% spare", readable(100.0 * share))),
            Self::Startup(seconds) => {
                ("startup", format!("capacity is asked for {} before it is needed", show_duration(*seconds)))
            }
            Self::Hold(seconds) => {
                ("hold", format!("capacity is kept for {} after it was last needed", show_duration(*seconds)))
            }
            Self::Least(least) => ("least", format!("never less than {}", readable(*least))),
            Self::Most(most) => ("most", format!("never more than {}", readable(*most))),
        };
        record(rule, reason, before, after)
    }
}

pub(super) fn record(rule: &'static str, reason: String, before: &[f64], after: &[f64]) -> Rule {
    let (least, most) = plimsoll_learn::stats::range(after);
    let steps_changed = (0..after.len()).filter(|&index| before.get(index) != Some(&after[index])).count();
    Rule { rule, reason, steps_changed, least, most }
}

/// For each value, the largest among it and the `back` before it.
pub(super) fn trailing_maxima(values: impl Iterator<Item = f64>, back: usize) -> Vec<f64> {
    let mut leaders: VecDeque<(usize, f64)> = VecDeque::new();
    let maximum = |(index, value): (usize, f64)| {
        while leaders.pop_back_if(|leader| leader.1 <= value).is_some() {}
        leaders.push_back((index, value));
        leaders.pop_front_if(|leader| index - leader.0 > back);
        leaders[0].1
    };
    values.enumerate().map(maximum).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NEED: [f64; 6] = [1.0, 1.0, 4.0, 1.0, 1.0, 2.0];

    fn applied(adjustment: &Adjustment) -> Vec<f64> {
        let replica = SupplyUnit { allocation: Some(Default::default()), ..SupplyUnit::default() };
        adjustment.apply(&NEED, &replica, Step::HOUR)
    }

    #[test]
    fn start_up_looks_ahead_and_hold_looks_back() {
        assert_eq!(applied(&Adjustment::Startup(600)), [1.0, 4.0, 4.0, 1.0, 2.0, 2.0]);
        assert_eq!(applied(&Adjustment::Hold(7200)), [1.0, 1.0, 4.0, 4.0, 4.0, 2.0]);
    }

    #[test]
    fn counts_stay_whole_and_within_their_bounds() {
        assert_eq!(applied(&Adjustment::Spare { amount: 0.0, share: 0.25 }), [2.0, 2.0, 5.0, 2.0, 2.0, 3.0]);
        assert_eq!(applied(&Adjustment::Most(2.5)), [1.0, 1.0, 2.0, 1.0, 1.0, 2.0]);
        assert_eq!(Adjustment::Least(2.0).record(&NEED, &applied(&Adjustment::Least(2.0))).steps_changed, 4);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn trailing_maxima_match_the_definition(values in prop::collection::vec(0.0..9.0f64, 0..40), back in 0..9usize) {
            let slow: Vec<f64> = (0..values.len()).map(|end| values[end.saturating_sub(back)..=end].iter().copied().fold(0.0, f64::max)).collect();
            prop_assert_eq!(trailing_maxima(values.iter().copied(), back), slow);
        }
    }
}
