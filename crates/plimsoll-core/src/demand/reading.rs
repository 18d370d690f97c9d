//! An account of the rows that were read, and of those that could not be.

use std::collections::BTreeMap;

use super::caveat::{Caveat, Rows};
use crate::Warning;

/// Rows with one kind of fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// How many rows had it.
    pub rows: u64,
    /// The file, line and value of the first.
    pub first: String,
}

/// How many rows were read, and what was wrong with some, by reason.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// Every row but headers, comments and empty ones.
    pub rows: u64,
    /// Rows that count for nothing.
    pub skipped: BTreeMap<String, Fault>,
    /// Rows that count, without one of their fields or with a stated assumption.
    pub incomplete: BTreeMap<String, Fault>,
    /// Rows that count otherwise than they are written, since that cannot be what happened.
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
        let skipped = self.by_reason(&self.skipped).map(Caveat::RowsSkipped);
        let incomplete = self.by_reason(&self.incomplete).map(Caveat::RowsIncomplete);
        let repaired = self.by_reason(&self.repaired).map(Caveat::RowsRepaired);
        skipped.chain(incomplete).chain(repaired).map(Warning::from).collect()
    }

    fn by_reason<'a>(&'a self, faults: &'a BTreeMap<String, Fault>) -> impl Iterator<Item = Rows<'a>> {
        faults.iter().map(|(reason, Fault { rows, first })| Rows {
            rows: *rows,
            of: self.rows,
            reason,
            first,
        })
    }
}

fn note(faults: &mut BTreeMap<String, Fault>, reason: &str, rows: u64, place: impl FnOnce() -> String) {
    match faults.get_mut(reason) {
        Some(fault) => fault.rows += rows,
        None => drop(faults.insert(reason.to_owned(), Fault { rows, first: place() })),
    }
}
