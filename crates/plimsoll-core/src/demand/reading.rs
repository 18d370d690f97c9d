//! An account of the rows that were read, and of those that could not be.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Warning;
use crate::units::readable;

/// Rows with one kind of fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// How many rows had it.
    pub rows: u64,
    /// The file, line and value of the first.
    pub first: String,
}

/// How many rows were read, and what was wrong with some, by reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Every row but headers, comments and empty ones.
    pub rows: u64,
    /// Rows that count for nothing.
    pub skipped: BTreeMap<String, Fault>,
    /// Rows that count, without one of their fields or with a stated assumption.
    pub incomplete: BTreeMap<String, Fault>,
    /// Rows that count otherwise than they are written, since that cannot be what happened.
    #[serde(default)]
    pub repaired: BTreeMap<String, Fault>,
}

impl Reading {
    /// Notes a row that is left out. `place` is asked for only the first of each reason.
    pub fn skip(&mut self, reason: &str, place: impl FnOnce() -> String) {
        note(&mut self.skipped, reason, 1, place);
    }

    /// Notes a row that counts in part.
    pub fn keep_in_part(&mut self, reason: &str, place: impl FnOnce() -> String) {
        note(&mut self.incomplete, reason, 1, place);
    }

    /// Notes a row that is corrected.
    pub fn repair(&mut self, reason: &str, place: impl FnOnce() -> String) {
        note(&mut self.repaired, reason, 1, place);
    }

    /// The number of corrections.
    pub fn rows_repaired(&self) -> u64 {
        self.repaired.values().map(|fault| fault.rows).sum()
    }

    /// The number of rows left out.
    pub fn rows_skipped(&self) -> u64 {
        self.skipped.values().map(|fault| fault.rows).sum()
    }

    /// The commonest reason for skipping, if more rows were skipped than read.
    pub fn reason_unreadable(&self) -> Option<(&String, &Fault)> {
        let commonest = self.skipped.iter().max_by_key(|(_, fault)| fault.rows);
        commonest.filter(|_| 2 * self.rows_skipped() > self.rows)
    }

    /// Adds the account of later rows.
    pub fn add(&mut self, later: Self) {
        self.rows += later.rows;
        let kinds = [&mut self.skipped, &mut self.incomplete, &mut self.repaired];
        for (ours, theirs) in kinds.into_iter().zip([later.skipped, later.incomplete, later.repaired]) {
            for (reason, fault) in theirs {
                note(ours, &reason, fault.rows, || fault.first);
            }
        }
    }

    /// One warning for each reason.
    pub fn warnings(&self) -> Vec<Warning> {
        let kinds = [
            ("rows_skipped", "were skipped because", &self.skipped),
            ("rows_incomplete", "count, but", &self.incomplete),
            ("rows_repaired", "were repaired because", &self.repaired),
        ];
        let mut warnings = Vec::new();
        for (code, verb, faults) in kinds {
            for (reason, Fault { rows, first }) in faults {
                let (rows, all) = (readable(*rows as f64), readable(self.rows as f64));
                warnings.push(Warning::new(
                    code,
                    format!("{rows} of {all} rows {verb} {reason} (first at {first})"),
                ));
            }
        }
        warnings
    }
}

fn note(faults: &mut BTreeMap<String, Fault>, reason: &str, rows: u64, place: impl FnOnce() -> String) {
    match faults.get_mut(reason) {
        Some(fault) => fault.rows += rows,
        None => drop(faults.insert(reason.to_owned(), Fault { rows, first: place() })),
    }
}
