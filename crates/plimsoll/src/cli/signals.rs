//! Ending on a signal without leaving a temporary file.

use std::io;

use plimsoll_io::output::abandon_writes;
use procfs_core::FromRead;
use procfs_core::process::Status;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Whether the process was started with `signal` ignored, as under `nohup`. Only Linux says.
pub(crate) fn is_ignored(signal: i32) -> bool {
    Status::from_file("/proc/self/status").is_ok_and(|status| status.sigign >> (signal - 1) & 1 == 1)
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
