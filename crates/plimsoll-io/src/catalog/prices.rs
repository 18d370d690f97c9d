//! Which column, and which rows, hold the on-demand price of the whole machine.

use super::{Selection, cells};
use crate::FileError;
use crate::measurements::words::Words;
use crate::table::TableReader;
use crate::table::calendar::is_among;

const ON_DEMAND: &str = "ondemand od payg payasyougo";
/// Prices that one gets only by committing, or by risking the machine.
const OTHER_TERMS: &str = "spot preempt preemptible interruptible lowpriority reserved reservation ri savings saving \
                           savingsplan commit committed commitment cud sud sustained upfront discount discounted \
                           devtest capacityblock dedicatedhost 1y 2y 3y 5y 1yr 2yr 3yr 5yr 1year 2year 3year 5year 1years 3years \
                           oneyear threeyear 12month 36month 12months 36months";
/// What a machine costs more with.
const OPTIONS: &str =
    "windows win mswin rhel redhat suse sles pro sql byol bringyourownlicense dedicated host multiaz";
/// What a price may be for, other than the whole machine.
const PARTS: &str = "cpu cpus vcpu vcpus core cores ecu gb gib ram mem memory gpu storage disk ebs egress license \
                     licence surcharge emr";
const PRICE_WORDS: &str = "price prices pricing cost costs rate";
const PLAIN_WORDS: &str =
    "per in linux unix list retail unit instance machine vm total on demand pay as you go";

/// How unsuitable a cell makes its row: `None` if the row is not on demand, or else the number of costly options.
pub(super) fn options(text: &str) -> Option<usize> {
    let words = Words::of(text);
    let is_other = words.has(OTHER_TERMS) && !words.has(ON_DEMAND);
    (!is_other).then(|| usize::from(words.has(OPTIONS)))
}

/// Whether a column is about money, going by its heading.
pub(super) fn is_about_price(heading: &Words) -> bool {
    let joined = heading.joined();
    ["price", "cost"].iter().any(|word| joined.contains(word))
        || heading.iter().any(|word| word.contains("usd"))
        || heading.has(cells::CURRENCIES)
        || cells::subunits(heading).is_some()
        || heading.has(ON_DEMAND)
        || cells::hours(heading).is_some()
}

/// A column of prices.
struct PriceColumn {
    position: usize,
    /// The words of its heading and of its first price.
    words: Words,
}

impl PriceColumn {
    fn at(table: &TableReader, position: usize) -> Option<Self> {
        let label = &table.columns()[position].label;
        let first = table.sample().map(|row| row.text(position)).find(|text| cells::split(text).is_some())?;
        let has_currency = Words::of(first).has(cells::CURRENCIES);
        let heading = Words::of(label);
        let is_other = heading.has("description id code date credit credits burst unitofmeasure length")
            || heading.is("unit");
        let is_price = !is_other && (is_about_price(&heading) || has_currency);
        let rest = cells::split(first).map_or("", |pair| pair.1);
        is_price.then(|| Self { position, words: Words::of(&format!("{label} {rest}")) })
    }

    /// Less is better.
    fn rank(&self) -> [bool; 4] {
        let is_plain = |word: &str| {
            cells::is_period(word)
                || [PRICE_WORDS, PLAIN_WORDS, cells::CURRENCIES].iter().any(|list| is_among(word, list))
        };
        [
            self.words.has(OPTIONS),
            !self.words.has(ON_DEMAND),
            !self.words.iter().all(is_plain),
            cells::hours(&self.words).is_some_and(|hours| hours != 1.0),
        ]
    }

    /// Whether two columns give one price: for different periods, or twice over.
    fn is_same_as(&self, other: &Self, table: &TableReader) -> bool {
        cells::hours(&self.words).unwrap_or(1.0) != cells::hours(&other.words).unwrap_or(1.0)
            || table.sample().all(|row| row.text(self.position) == row.text(other.position))
    }
}

/// The column of prices, and whether its heading names the selected region.
pub(super) fn find(table: &TableReader, selection: &Selection) -> Result<(usize, bool), FileError> {
    let region = selection.region.as_deref().map(|region| Words::of(region).joined());
    let is_regional = |position: usize| {
        region.as_ref().is_some_and(|region| Words::of(&table.columns()[position].label).has(region))
    };
    if let Some(name) = &selection.price_column {
        return table.require(name).map(|position| (position, is_regional(position)));
    }
    let all: Vec<PriceColumn> =
        (0..table.columns().len()).filter_map(|position| PriceColumn::at(table, position)).collect();
    let listed = |prices: &[&PriceColumn]| {
        prices
            .iter()
            .map(|price| table.columns()[price.position].name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut usable: Vec<&PriceColumn> =
        all.iter().filter(|price| !price.words.has(OTHER_TERMS) && !price.words.has(PARTS)).collect();
    if usable.iter().any(|price| is_regional(price.position)) {
        usable.retain(|price| is_regional(price.position));
    }
    let Some(best) = usable.iter().copied().min_by_key(|price| price.rank()) else {
        return Err(table.error(if all.is_empty() {
            "a catalogue needs a column of prices, such as usd_per_hour; name it with ‹price_column›"
                .to_owned()
        } else {
            let all = listed(&all.iter().collect::<Vec<_>>());
            format!("has no on-demand price of the whole machine, only {all}; name one with ‹price_column›")
        }));
    };
    usable.retain(|price| price.rank() == best.rank());
    if usable.iter().all(|price| price.is_same_as(best, table)) {
        return Ok((best.position, is_regional(best.position)));
    }
    Err(table.error(format!(
        "any of {} could be the on-demand price; name one with ‹price_column› or, if they are regions, with ‹region›",
        listed(&usable)
    )))
}
