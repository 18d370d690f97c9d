//! The limit on what a compressed file may expand to.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Content up to this size is harmless, however well it compresses.
const FREE_BYTES: u64 = 32 << 20;
/// Tables and logs compress 3 to 30 times. Only a file that repeats one piece comes near this.
const MAX_RATIO: u64 = 200;

/// Refuses content that is out of all proportion to the compressed bytes that hold it.
pub(crate) fn check(compressed_bytes: u64, expanded_bytes: u64) -> io::Result<()> {
    if expanded_bytes.saturating_sub(FREE_BYTES) / MAX_RATIO <= compressed_bytes {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it expands past the limit of {} MiB plus {MAX_RATIO} times its size; if that is right, give it uncompressed",
        FREE_BYTES >> 20
    )))
}

/// A compressed stream that counts what is taken from it.
pub(crate) struct Compressed<R> {
    stream: R,
    bytes: Arc<AtomicU64>,
}

/// A decoder that fails as soon as it has given too much for what it has taken.
struct Expanded<D> {
    decoder: D,
    bytes: u64,
    compressed_bytes: Arc<AtomicU64>,
}

/// What `decoder` makes of `stream`, within the limit.
pub(crate) fn limited<R, D: Read>(
    stream: R,
    decoder: impl FnOnce(Compressed<R>) -> io::Result<D>,
) -> io::Result<impl Read> {
    let compressed_bytes = Arc::<AtomicU64>::default();
    let decoder = decoder(Compressed { stream, bytes: compressed_bytes.clone() })?;
    Ok(Expanded { decoder, bytes: 0, compressed_bytes })
}

impl<R: Read> Read for Compressed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.bytes.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

impl<D: Read> Read for Expanded<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        self.bytes += count as u64;
        check(self.compressed_bytes.load(Ordering::Relaxed), self.bytes).map(|()| count)
    }
}
