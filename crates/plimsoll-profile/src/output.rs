//! How a command ends, and what it prints, kept within bounds.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

/// Only this much of the end of each stream is kept. Benchmarks print their results last.
const MAX_BYTES: usize = 16 << 20;
/// How long to wait for a stream to close. A daemon that the command left may never close it.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
const EXCERPT_LINES: usize = 8;
const INLINE_LINES: usize = 3;
const EXCERPT_WIDTH: usize = 240;

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// By itself, or by a signal.
    Exited(ExitStatus),
    /// It was still running at its time limit.
    TimedOut,
}

impl Exit {
    pub(crate) fn code(self) -> Option<i32> {
        match self {
            Self::Exited(status) => status.code(),
            Self::TimedOut => None,
        }
    }

    pub(crate) fn is_success(self) -> bool {
        self.code() == Some(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut => out.write_str("timed out"),
            Self::Exited(status) => match status.code() {
                Some(code) => write!(out, "exited with {code}"),
                None => write!(out, "was killed by signal {}", status.signal().unwrap_or_default()),
            },
        }
    }
}

/// What a command wrote to its two streams, which need not be text.
#[derive(Debug, Clone, Default)]
pub(crate) struct Output {
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
}

impl Output {
    /// The last lines of both streams.
    pub(crate) fn excerpt(&self) -> Excerpt {
        let shown = |line| escaped(line).replace(char::is_control, " ").chars().take(EXCERPT_WIDTH).collect();
        let mut excerpt: Vec<String> = Vec::new();
        for stream in [&self.stderr, &self.stdout] {
            let lines =
                stream.rsplit(|byte| b"\n\r".contains(byte)).filter(|line| !line.trim_ascii().is_empty());
            excerpt.extend(lines.take(EXCERPT_LINES).map(shown));
        }
        excerpt.reverse();
        Excerpt(excerpt)
    }
}

/// Bytes for a message. Those that are not UTF-8 are written as in `\xe9`.
pub(crate) fn escaped(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .flat_map(|chunk| [chunk.valid().to_owned(), chunk.invalid().escape_ascii().to_string()])
        .collect()
}

/// The last lines that a command printed, safe for a terminal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Excerpt(Vec<String>);

impl Excerpt {
    /// Its lines, with those of standard error last.
    pub fn lines(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn then(mut self, later: Self) -> Self {
        self.0.extend(later.0);
        self
    }

    /// `message` and the very last lines, as one line.
    pub(crate) fn after(&self, message: &str) -> String {
        match &self.0[self.0.len().saturating_sub(INLINE_LINES)..] {
            [] => message.to_owned(),
            last => format!("{message}: {}", last.join(" | ")),
        }
    }
}

#[derive(Clone, Default)]
struct Tail(Arc<Mutex<VecDeque<u8>>>);

impl Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend(bytes);
        let excess = kept.len().saturating_sub(MAX_BYTES);
        kept.drain(..excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Reads a pipe in the background, so that the command never blocks on it.
pub(crate) struct Drain {
    tail: Tail,
    closed: Receiver<()>,
    pipe: Option<OwnedFd>,
}

impl Drain {
    pub(crate) fn new(pipe: Option<impl Read + AsFd + Send + 'static>) -> Self {
        let (open, closed) = channel();
        let tail = Tail::default();
        let mut writer = tail.clone();
        let copy = pipe.as_ref().and_then(|pipe| pipe.as_fd().try_clone_to_owned().ok());
        thread::spawn(move || {
            // A pipe that fails has no more to say, like one that ends.
            let _ = pipe.map(|mut pipe| io::copy(&mut pipe, &mut writer));
            drop(open);
        });
        Self { tail, closed, pipe: copy }
    }

    /// Leaves a reader for as long as there is a writer, which would otherwise die of SIGPIPE once Plimsoll exits.
    pub(crate) fn keep_open(self) -> io::Result<()> {
        let is_open = self.closed.try_recv() != Err(TryRecvError::Disconnected);
        let Some(pipe) = self.pipe.filter(|_| is_open) else { return Ok(()) };
        let mut reader = Command::new("cat")
            .stdin(pipe)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .current_dir("/")
            .process_group(0)
            .spawn()?;
        thread::spawn(move || reader.wait());
        Ok(())
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let _ = self.closed.recv_timeout(CLOSE_TIMEOUT);
        let mut kept = self.tail.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.make_contiguous().to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_end() {
        let mut tail = Tail::default();
        tail.write_all(&vec![b'x'; MAX_BYTES]).unwrap();
        tail.write_all(b"result").unwrap();
        let kept = tail.0.lock().unwrap();
        assert_eq!((kept.len(), kept.back()), (MAX_BYTES, Some(&b't')));
    }

    #[test]
    fn an_excerpt_cannot_steer_the_terminal() {
        let output = Output { stdout: "one\n\x1b[2Jtwo\n".into(), stderr: "three".into() };
        assert_eq!(output.excerpt().lines(), ["one", " [2Jtwo", "three"]);
    }
}
