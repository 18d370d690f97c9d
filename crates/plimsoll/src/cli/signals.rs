//! Ending on a signal without leaving a temporary file.

use std::io;

use plimsoll_io::output::abandon_writes;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Whether the process was started with `signal` ignored, as under `nohup`. Only Linux says.
pub(crate) fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// From now on, a signal that would end the process first removes what is half written.
pub(crate) fn clean_up_before_ending() -> io::Result<()> {
    // Catching a hangup would undo `nohup` wherever that cannot be seen.
    let hangup = cfg!(target_os = "linux").then_some(SIGHUP);
    let fatal = [SIGINT, SIGQUIT, SIGTERM].into_iter().chain(hangup).filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new(fatal)?;
    std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            abandon_writes(|| drop(emulate_default_handler(signal)));
        }
    })?;
    Ok(())
}
