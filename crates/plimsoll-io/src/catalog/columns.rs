//! The roles of a price list's columns, and reading a machine type from a row.

use plimsoll_core::sizing::MachineType;
use plimsoll_core::units::{Dimension, Unit};

use super::{Selection, cells, prices};
use crate::FileError;
use crate::measurements::words::Words;
use crate::table::{Row, TableReader};

/// Headings for the name of a type, the likeliest first. Beside one of the first, `name` is a title.
const NAMES: [&str; 4] = [
    "apiname instancetype machinetype armskuname vmsize vmtype",
    "name instancename machinename",
    "type instance machine size skuname",
    "sku model slug id",
];
const REGIONS: &str = "region regions regioncode regionname regionid armregionname awsregion location locationname \
                       zone availabilityzone az datacenter";
/// Headings of columns that may say on which terms a row is sold.
const TERMS: &str = "term type option model market lifecycle purchase pricing meter sku product os operatingsystem \
                     platform tenancy installed software capacitystatus license priority billing plan offer commitment";
const CORES: &str = "cpu cpus cores core millicores";
/// In dollars, no machine without GPUs costs this much for a core and an hour, and nearly all do for a month.
const MAX_HOURLY_PER_CORE: f64 = 2.0;
const GPUS: &str = "gpu gpus accelerators acceleratorcount";
/// With one of these, a heading that names a resource is not its amount.
const NOT_AMOUNTS: &str =
    "per type model name platform speed ghz credits baseline bandwidth architecture valid";
/// Accelerators that an `extras` cell may count, as in `a100=2`.
const GPU_MODELS: [&str; 12] =
    ["gpu", "a10", "b200", "gb200", "h100", "h200", "l4", "p100", "p4", "rtx", "t4", "v100"];

pub(super) struct Columns {
    /// The name, and then any other columns that name the type.
    pub names: Vec<usize>,
    pub regions: Vec<usize>,
    terms: Vec<usize>,
    cores: usize,
    cores_per_unit: f64,
    memory: usize,
    mib_per_unit: f64,
    gpus: Option<usize>,
    extras: Option<usize>,
    price: usize,
    price_heading: Words,
    /// The column that gives each price's period.
    period: Option<usize>,
    currency: Option<usize>,
}

impl Columns {
    pub(super) fn find(table: &TableReader, selection: &Selection) -> Result<Self, FileError> {
        if table.sample().next().is_none() {
            return Err(table.error("has a header and no machine types; add a row for each"));
        }
        let columns = table.columns();
        let headings: Vec<Words> = columns.iter().map(|column| Words::of(&column.label)).collect();
        let missing = |what: &str| table.error(format!("a catalogue needs a column of {what}"));
        let texts = || (0..columns.len()).filter(|&at| !columns[at].is_numeric);
        let amount_of = |wanted: &str, unwanted: &str| {
            (0..columns.len()).find(|&at| {
                let heading = &headings[at];
                let has_amounts = || table.sample().any(|row| cells::split(row.text(at)).is_some());
                heading.has(wanted)
                    && !heading.has(unwanted)
                    && !heading.has(NOT_AMOUNTS)
                    && !prices::is_about_price(heading)
                    && has_amounts()
            })
        };

        let mut names: Vec<usize> = Vec::new();
        for list in NAMES {
            names.extend((0..columns.len()).filter(|&at| headings[at].is(list) && !columns[at].is_empty));
        }
        if names.is_empty() {
            names.push(texts().next().ok_or_else(|| missing("names, such as instance_type"))?);
        }
        let cores = amount_of("vcpu vcpus", "memory ram").or_else(|| amount_of(CORES, "memory ram gpu cuda"));
        let cores = cores.ok_or_else(|| missing("cores, such as vcpus"))?;
        let memory =
            amount_of("memory mem ram", GPUS).ok_or_else(|| missing("memory, such as memory_gib"))?;
        let is_bytes = |unit: &Unit| unit.dimension == Dimension::Bytes;
        let unit = columns[memory]
            .unit
            .filter(is_bytes)
            .or_else(|| headings[memory].iter().filter_map(Unit::of_word).find(is_bytes));
        let unit = unit.ok_or_else(|| missing("memory whose name ends in its unit, such as memory_gib"))?;

        let (price, is_regional) = prices::find(table, selection)?;
        let regions: Vec<usize> = (0..columns.len()).filter(|&at| headings[at].is(REGIONS)).collect();
        if selection.region.is_some() && regions.is_empty() && !is_regional {
            return Err(table.error(
                "has no column of regions, and no price is named for that one; check or drop ‹region›",
            ));
        }
        Ok(Self {
            terms: (0..columns.len()).filter(|&at| at != names[0] && headings[at].has(TERMS)).collect(),
            names,
            regions,
            cores,
            cores_per_unit: columns[cores]
                .unit
                .and_then(|unit| unit.convert(1.0, Unit::CORES))
                .unwrap_or(1.0),
            memory,
            mib_per_unit: unit.size / Unit::MIB.size,
            gpus: amount_of(GPUS, "memory mem ram gb gib compute"),
            extras: table.find("extras"),
            price,
            price_heading: headings[price].clone(),
            currency: headings.iter().position(|heading| heading.is("currency currencycode currencyunit")),
            period: headings
                .iter()
                .position(|heading| heading.is("unit unitofmeasure priceunit period billingperiod per")),
        })
    }

    /// How many costly options a row has, such as a Windows licence. `None` if it is not sold on demand.
    pub(super) fn options(&self, row: &Row) -> Option<usize> {
        self.terms.iter().map(|&column| prices::options(row.text(column))).sum()
    }

    /// `None` for a row that has no price, or is the price of something other than a machine.
    pub(super) fn machine(&self, row: &Row) -> Result<Option<MachineType>, FileError> {
        let names: Vec<&str> = self.names.iter().map(|&column| row.text(column)).collect();
        if row.is_missing(self.cores) && (names[0].is_empty() || row.is_missing(self.memory)) {
            return Ok(None);
        }
        let Some((price, hours)) = cells::price(row, self.price)?.filter(|pair| pair.0 > 0.0) else {
            return Ok(None);
        };
        if names[0].is_empty() {
            return Err(row.error(self.names[0], "is empty, and every machine type needs a name; add one"));
        }
        let positive = |column, amount: Option<f64>| {
            amount
                .filter(|amount| *amount > 0.0)
                .ok_or_else(|| row.error(column, "must be above zero; correct it"))
        };
        // Google lists some types' cores as "shared", and none of those sustains more than one.
        let is_shared = row.text(self.cores).eq_ignore_ascii_case("shared");
        let cores = if is_shared {
            1.0
        } else {
            positive(self.cores, cells::count(row, self.cores)?)? * self.cores_per_unit
        };
        let memory_mib = positive(self.memory, row.number(self.memory)?)? * self.mib_per_unit;
        let counted = self.gpus.filter(|&column| cells::split(row.text(column)).is_some());
        let gpus = counted.map(|column| cells::count(row, column)).transpose()?.flatten();
        let gpus = gpus.unwrap_or_else(|| self.extras.map_or(0.0, |column| gpus_among(row.text(column))));

        let mut units = self.currency.iter().chain(&self.period).map(|&column| Words::of(row.text(column)));
        let subunits =
            cells::subunits(&self.price_heading).or_else(|| units.find_map(|unit| cells::subunits(&unit)));
        let price = price / subunits.unwrap_or(1.0);
        let hours = hours
            .or_else(|| self.period.and_then(|column| cells::hours_in(row.text(column))))
            .or_else(|| cells::hours(&self.price_heading));
        let is_money = || {
            subunits.is_some()
                || self.price_heading.has("usd eur gbp")
                || row.text(self.price).contains(['$', '€', '£'])
        };
        if hours.is_none() && gpus == 0.0 && price > MAX_HOURLY_PER_CORE * cores && is_money() {
            let problem = "is too much for an hour; end the column's name in its period, such as _per_month";
            return Err(row.error(self.price, problem));
        }
        let parts = if self.price_heading.has("percore percpu pervcpu") { cores } else { 1.0 };
        let machine = MachineType::new(&names, cores, memory_mib, gpus, parts * price / hours.unwrap_or(1.0));
        if is_shared && !machine.is_shared_core {
            return Err(row
                .error(self.cores, "is no amount; write the cores that this type can sustain, such as 0.4"));
        }
        Ok(Some(machine))
    }
}

fn gpus_among(extras: &str) -> f64 {
    let counts = extras.split([' ', ';', ',']).filter_map(|extra| extra.split_once('='));
    let gpus =
        counts.filter(|(model, _)| GPU_MODELS.iter().any(|known| model.to_lowercase().starts_with(known)));
    gpus.filter_map(|(_, count)| count.parse::<f64>().ok()).sum::<f64>() + 0.0
}
