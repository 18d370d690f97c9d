//! Price lists of machine types, as providers and comparison sites export them.

mod cells;
mod columns;
mod prices;

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use plimsoll_core::sizing::MachineType;
use plimsoll_core::units::tidy;
use regex::{RegexSet, RegexSetBuilder};

use crate::FileError;
use crate::measurements::words::Words;
use crate::table::{TableOptions, TableReader};
use columns::Columns;

/// A message lists this many regions, which is about what one provider has.
const MAX_REGIONS_LISTED: usize = 40;

/// Which part of a price list to use.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// The column of prices. By default, the on-demand price of the whole machine.
    pub price_column: Option<String>,
    /// Names, families such as `n2`, or patterns with `*`. Empty takes every type.
    pub machines: Vec<String>,
    /// The region, by any name that the list has for it.
    pub region: Option<String>,
}

/// One row's offer of a type.
struct Listing {
    machine: MachineType,
    options: usize,
    line: u64,
    region: Vec<String>,
}

/// The listing of one type with the fewest options, and one with as few and another price.
struct Listings {
    plainest: Listing,
    conflict: Option<Listing>,
}

impl Listings {
    fn add(&mut self, listing: Listing) {
        match listing.options.cmp(&self.plainest.options) {
            Ordering::Less => *self = Self { plainest: listing, conflict: None },
            Ordering::Equal if tidy(listing.machine.price) != tidy(self.plainest.machine.price) => {
                self.conflict.get_or_insert(listing);
            }
            _ => {}
        }
    }
}

/// Reads the selected machine types, in the order of their names. One with no on-demand price is not on offer.
pub fn read_catalog(
    path: &Path,
    selection: &Selection,
    options: &TableOptions,
) -> Result<Vec<MachineType>, FileError> {
    let mut table = TableReader::open(path, options)?;
    let columns = Columns::find(&table, selection)?;
    let filter = name_filter(&selection.machines).map_err(|error| table.error(error))?;
    let (mut types, mut regions) = (BTreeMap::<_, Listings>::new(), BTreeSet::new());
    while let Some(row) = table.next_row()? {
        if !filter.is_empty() && !columns.names.iter().any(|&column| filter.is_match(row.text(column))) {
            continue;
        }
        let named = columns.regions.iter().map(|&column| row.text(column)).filter(|text| !text.is_empty());
        let region: Vec<String> = named.map(str::to_owned).collect();
        if regions.len() < MAX_REGIONS_LISTED {
            regions.extend(region.first().cloned());
        }
        if selection.region.as_ref().is_some_and(|wanted| !is_in_region(&region, wanted)) {
            continue;
        }
        let Some(options) = columns.options(&row) else { continue };
        let Some(machine) = columns.machine(&row)? else { continue };
        let key = (machine.name.clone(), [machine.cores, machine.memory_mib, machine.gpus].map(f64::to_bits));
        let listing = Listing { machine, options, line: row.line(), region };
        match types.get_mut(&key) {
            Some(listings) => listings.add(listing),
            None => drop(types.insert(key, Listings { plainest: listing, conflict: None })),
        }
    }
    let regions = Vec::from_iter(regions).join(", ");
    if types.is_empty() {
        return Err(table.error(nothing_on_offer(selection, &regions)));
    }
    let settled = |Listings { plainest, conflict }| match conflict {
        Some(conflict) => {
            Err(FileError::at(table.file(), conflict.line, two_prices(&plainest, &conflict, &regions)))
        }
        None => Ok(plainest.machine),
    };
    types.into_values().map(settled).collect()
}

/// A row that names no region holds in all, and a cell may list several.
fn is_in_region(cells: &[String], wanted: &str) -> bool {
    let wanted = Words::of(wanted).joined();
    let mut names = cells.iter().flat_map(|cell| cell.split([',', ';', '|']).chain([cell.as_str()]));
    cells.is_empty() || names.any(|name| Words::of(name).joined() == wanted)
}

fn two_prices(first: &Listing, second: &Listing, regions: &str) -> String {
    let (name, line) = (&first.machine.name, first.line);
    if first.region == second.region {
        format!(
            "{name} has another price on line {line}; keep the row that you would buy, or leave it out with ‹machine›"
        )
    } else {
        format!(
            "{name} has another region's price on line {line}; name the region with ‹region› (there are {regions})"
        )
    }
}

fn nothing_on_offer(selection: &Selection, regions: &str) -> String {
    let among = match &selection.machines[..] {
        [] => String::new(),
        patterns => format!(" matches {} and", patterns.join(", ")),
    };
    let place = match &selection.region {
        Some(region) if !regions.is_empty() => format!(" in the region {region:?} (there are {regions})"),
        _ => String::new(),
    };
    format!(
        "no machine type{among} has an on-demand price{place}; check ‹machine›, ‹region› and ‹price_column›"
    )
}

fn name_filter(patterns: &[String]) -> Result<RegexSet, regex::Error> {
    let as_regex =
        |pattern: &String| format!("^{}([-._].*)?$", regex::escape(pattern.trim()).replace(r"\*", ".*"));
    RegexSetBuilder::new(patterns.iter().map(as_regex)).case_insensitive(true).build()
}
