//! The fields of the trace's tables, cut from a line in place. The tables have no header and no quotes.

use plimsoll_core::demand::{JobResource, LATEST, Micros, Request, SECOND, Scale};
use wide::u8x16;

/// The trace begins at its own second 600, which was 2011-05-01 19:00 in US Eastern time.
pub(super) const TRACE_START: Micros = 1_304_290_800 * SECOND;
const OWN_START: u64 = 600 * SECOND as u64;
/// The time of what happened after the trace's end.
const AFTER_THE_END: u64 = i64::MAX as u64;

/// The bytes of a line that are marked in one pass. Every table has its whole numbers within them.
const MARKED: usize = 64;

/// A line, cut field by field.
///
/// Its commas and digits are marked at once, so that no field waits for the one before it to be read.
pub(super) struct Fields<'a> {
    line: &'a [u8],
    /// Where the next field starts.
    start: usize,
    /// A bit for each marked comma from there on.
    commas: u64,
    /// A bit for each marked byte that is a digit.
    digits: u64,
}

/// When a row says that something happened.
pub(super) enum Moment {
    Before,
    At(Micros),
    After,
}

/// The number that the first `count` of eight digits spell, with no loop whose end is hard to predict.
#[inline(always)]
fn spelt(digits: u64, count: usize) -> u64 {
    let padded = (digits & 0x0f0f_0f0f_0f0f_0f0f) << (64 - 8 * count);
    let pairs = (padded.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(1 + (10_000 << 32)) >> 32
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn of(line: &'a [u8]) -> Self {
        let head: [u8; MARKED] = line.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; MARKED];
            padded[..line.len()].copy_from_slice(line);
            padded
        });
        let (mut commas, mut digits) = (0, 0);
        for (index, &chunk) in head.as_chunks::<16>().0.iter().enumerate() {
            let bytes = u8x16::from_array(chunk);
            let values = bytes - u8x16::splat(b'0');
            let bits = |matches: u8x16| u64::from(matches.to_bitmask()) << (16 * index);
            commas |= bits(bytes.simd_eq(u8x16::splat(b',')));
            digits |= bits(values.simd_eq(values.min(u8x16::splat(9))));
        }
        Self { line, start: 0, commas, digits }
    }

    /// All that follows the fields that were taken.
    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.line[self.start..]
    }

    /// The next field; `None` if no comma ends it.
    #[inline(always)]
    pub(super) fn text(&mut self) -> Option<&'a [u8]> {
        let end = match self.commas {
            0 => self.start + memchr::memchr(b',', self.rest())?,
            commas => commas.trailing_zeros() as usize,
        };
        let field = &self.line[self.start..end];
        (self.start, self.commas) = (end + 1, self.commas & self.commas.wrapping_sub(1));
        Some(field)
    }

    /// The next field as a whole number.
    #[inline(always)]
    pub(super) fn integer(&mut self) -> Option<u64> {
        const POWERS: [u64; 8] = [10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        let digits = self.digits.unbounded_shr(self.start as u32).trailing_ones() as usize;
        let bytes = self.rest().first_chunk().copied().map(u128::from_le_bytes);
        let field = self.text()?;
        match (bytes.filter(|_| digits == field.len()), digits) {
            (Some(bytes), 1..=8) => Some(spelt(bytes as u64, digits)),
            (Some(bytes), 9..=16) => {
                Some(spelt(bytes as u64, 8) * POWERS[digits - 9] + spelt((bytes >> 64) as u64, digits - 8))
            }
            _ => str::from_utf8(field).ok().filter(|text| !text.starts_with('+'))?.parse().ok(),
        }
    }

    #[inline(always)]
    pub(super) fn moment(&mut self) -> Option<Moment> {
        match self.integer()? {
            ..OWN_START => Some(Moment::Before),
            AFTER_THE_END => Some(Moment::After),
            own => i64::try_from(own - OWN_START)
                .ok()
                .filter(|&since| since < LATEST - TRACE_START)
                .map(|since| Moment::At(TRACE_START + since)),
        }
    }
}

impl Moment {
    /// The time, with what happened before the trace at its start.
    pub(super) fn time(&self) -> Option<Micros> {
        match *self {
            Self::Before => Some(TRACE_START),
            Self::At(time) => Some(time),
            Self::After => None,
        }
    }
}

/// A CPU and a memory field. One that is blank or no amount is unknown.
pub(super) fn request(cpu: &[u8], memory: &[u8]) -> Request {
    let quanta = |resource, text| Scale::Normalised.quantise(resource, fast_float2::parse(text).ok()?);
    Request::new([quanta(JobResource::Cpu, cpu), quanta(JobResource::Memory, memory), None])
}

#[inline]
pub(super) fn is_complete(request: Request) -> bool {
    request.get(JobResource::Cpu).and(request.get(JobResource::Memory)).is_some()
}

pub(super) fn count(line: &[u8]) -> usize {
    memchr::memchr_iter(b',', line).count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_of_any_length_at_any_place_are_read_as_the_standard_library_reads_them() {
        let numbers = (0..=21).map(|count| "908172635445362718099"[..count].to_owned());
        let spoilt = ["1/2", "12:", "-1", "1 ", "١", "123456789x", "9999999999999999"].map(String::from);
        for field in numbers.chain(spoilt) {
            for (before, after) in (0..70).flat_map(|before| [0, 7, 80].map(|after| (before, after))) {
                let (first, rest) = ("7".repeat(before), "8,".repeat(after));
                let line = format!("{first},{field},{rest}");
                let mut fields = Fields::of(line.as_bytes());
                assert_eq!(fields.text(), Some(first.as_bytes()));
                assert_eq!(
                    (fields.integer(), fields.rest()),
                    (field.parse().ok(), rest.as_bytes()),
                    "{line}"
                );
            }
        }
    }
}
