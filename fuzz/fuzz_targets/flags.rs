//! Quantities, targets, ranges, durations and times.
#![no_main]

use plimsoll_core::plan::{CurrentSupply, Spare};
use plimsoll_core::sizing::{Axis, Existing, Price, Target};
use plimsoll_core::units::{Quantity, Step, Unit, parse_share, parse_time, readable, show_time};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(amount) = text.parse::<Quantity>().ok().and_then(|quantity| quantity.amount(Some(Unit::MIB)))
    {
        assert!(amount.is_finite());
        readable(amount);
    }
    if let Ok(step) = text.parse::<Step>() {
        assert_eq!(step.to_string().parse(), Ok(step));
    }
    let _ = (text.parse::<Target>(), text.parse::<Axis>(), text.parse::<Price>(), text.parse::<Existing>());
    let _ = (
        text.parse::<Spare>(),
        text.parse::<CurrentSupply>(),
        parse_share(text),
        parse_time(text).map(show_time),
    );
});
