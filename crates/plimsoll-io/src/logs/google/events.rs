//! The `task_events` table. Parts are decompressed and parsed in parallel, and their events reach
//! the one sink in order, which keeps peaks exact and results the same at any thread count.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use plimsoll_core::demand::{
    EventKind, Micros, Names, Owners, Reading, Request, SECOND, Shard, ShardTable, Summary, TaskAggregator,
    TaskEvent,
};
use rustc_hash::FxHashMap;

use super::fields::{self, Fields, Moment, TRACE_START};
use crate::FileError;
use crate::logs::LogOptions;
use crate::logs::lines::{self, Line};
use crate::logs::log_file::{LogFile, RowDigest};

pub(super) const FIELDS: usize = 13;
const BATCH_EVENTS: usize = 1 << 13;
/// A reader runs ahead by at most this many batches: 17 MB, which is more than a usual part.
const BATCHES_AHEAD: usize = 64;
/// The sink takes about half of the time that reading does, so more readers would only wait.
const MAX_READERS: usize = 4;
/// The most endings of rows that a reader remembers.
const MAX_ENDINGS: usize = 1 << 16;
/// A row this far ahead of the next has a wrong time, and would make every later row late.
const STRAY: Micros = 3600 * SECOND;

enum Message {
    /// Events, and the users' names and the requests that are new. A part numbers both by itself.
    Batch(Vec<TaskEvent>, Vec<String>, Vec<(u32, Request)>),
    End(Result<(Reading, Shard), FileError>),
}

/// Reads the parts of one table, which are in order.
pub(super) fn read(parts: Vec<LogFile>, options: &LogOptions<'_>) -> Result<Summary, FileError> {
    let mut sink = TaskAggregator::new(
        options.settings,
        parts.first().filter(|part| part.number == Some(0)).map(|_| TRACE_START),
    );
    let mut owners = Owners::with_aliases(options.aliases.clone());
    let (mut reading, mut shards) = (Reading::default(), Vec::new());
    let paths: Vec<String> = parts.iter().map(|part| part.path.display().to_string()).collect();
    let readers = rayon::current_num_threads().min(MAX_READERS);
    let mut shares: Vec<Vec<LogFile>> = (0..readers).map(|_| Vec::new()).collect();
    parts.into_iter().enumerate().for_each(|(index, part)| shares[index % readers].push(part));
    let end = options.settings.window.end();

    thread::scope(|scope| {
        let start_reader = |share: Vec<LogFile>| {
            let (sender, receiver) = sync_channel(BATCHES_AHEAD);
            // A reader stops when the sink no longer listens.
            scope.spawn(move || {
                share.into_iter().all(|part| sender.send(Message::End(parse(part, end, &sender))).is_ok())
            });
            receiver
        };
        let receivers: Vec<_> = shares.into_iter().map(start_reader).collect();
        for (path, receiver) in paths.iter().zip(receivers.iter().cycle()) {
            let (mut users, mut numbers, mut late) = (Vec::new(), Vec::new(), 0);
            for message in receiver {
                match message {
                    Message::Batch(mut events, names, requests) => {
                        users.extend(names.iter().map(|name| owners.user(name)));
                        let number = |(user, request)| sink.number(users[user as usize], request);
                        numbers.extend(requests.into_iter().map(number));
                        events.iter_mut().for_each(|event| event.request = numbers[event.request as usize]);
                        late += sink.add(&events);
                    }
                    Message::End(outcome) => {
                        let (part, shard) = outcome?;
                        check_order(path, late, part.rows)?;
                        reading.add(part);
                        shards.push(shard);
                        break;
                    }
                }
            }
            if sink.is_done() {
                break;
            }
        }
        Ok(())
    })?;
    let mut summary = sink.finish(super::READER.format, &owners);
    (summary.reading, summary.header.shards) = (reading, shards);
    Ok(summary)
}

/// A few late rows take effect when they are read. Many mean that the counts would be wrong.
fn check_order(path: &str, late: u64, rows: u64) -> Result<(), FileError> {
    if late <= 1 || late * 10 <= rows {
        return Ok(());
    }
    Err(FileError::new(
        path,
        format!(
            "{late} of its {rows} rows are earlier than rows before them; give the parts, and their rows, in time order"
        ),
    ))
}

/// What the end of a row says.
#[derive(Clone, Copy)]
struct Ending {
    /// The number of its user and request.
    request: u32,
    is_complete: bool,
}

/// One part being parsed.
#[derive(Default)]
struct Parser {
    names: Names,
    names_sent: usize,
    /// Those that are not sent yet, and how many there have been.
    requests: Vec<(u32, Request)>,
    request_count: u32,
    /// The user and the request in each ending of a row. A job's rows share theirs, so most rows
    /// need one look-up and no parsing of fractions.
    endings: FxHashMap<Box<[u8]>, Ending>,
    /// The latest ending, which most rows repeat.
    latest: (Vec<u8>, Option<Ending>),
    events: Vec<TaskEvent>,
    reading: Reading,
}

fn parse(
    mut part: LogFile,
    end: Micros,
    sender: &SyncSender<Message>,
) -> Result<(Reading, Shard), FileError> {
    let mut parser = Parser::default();
    let mut digest = RowDigest::default();
    let mut send = |parser: &mut Parser, kept: usize| {
        let mut next = Vec::with_capacity(BATCH_EVENTS);
        next.extend(parser.events.drain(parser.events.len() - kept..));
        let events = std::mem::replace(&mut parser.events, next);
        for event in events.iter().filter(|event| event.time < end) {
            digest.add(event.time, &[event.job.cast_signed(), event.index.into(), event.kind as i64]);
        }
        let names = parser.names.as_slice()[parser.names_sent..].to_vec();
        parser.names_sent += names.len();
        sender.send(Message::Batch(events, names, std::mem::take(&mut parser.requests))).is_ok()
    };
    lines::for_each(part.open()?, |line| {
        // The last event stays behind, in case the next shows it to be a stray.
        Ok(parser.take(&line, end)? && (parser.events.len() < BATCH_EVENTS || send(&mut parser, 1)))
    })?;
    send(&mut parser, 0);
    part.check_readable(&parser.reading)?;
    Ok((parser.reading, part.shard(ShardTable::TaskEvents, &digest)))
}

impl Parser {
    /// Adds a line's event, and says whether later lines can matter.
    #[inline]
    fn take(&mut self, line: &Line<'_>, end: Micros) -> Result<bool, FileError> {
        let before = self.events.last().map_or(Micros::MIN, |event| event.time);
        let event = self.event(line.text);
        let is_back = matches!(event, Some(Some(event)) if event.time < before);
        // Two rows in a row past the end show that the first is no stray.
        if before >= end && !is_back {
            return Ok(false);
        }
        self.reading.rows += u64::from(!matches!(event, Some(Some(event)) if event.time >= end));
        let Some(event) = event else {
            if fields::count(line.text) < FIELDS {
                line.check_not_cut()?;
            }
            str::from_utf8(line.text).map_err(|_| line.not_text())?;
            self.reading
                .skip("they are not 13 fields with a time, a task and an event type", || line.place());
            return Ok(true);
        };
        let Some(event) = event else {
            self.reading.skip("they happened after the trace's end, at no known time", || line.place());
            return Ok(true);
        };
        if is_back {
            self.note_disorder(before, event.time, line);
        }
        if event.time < end && self.latest.1.is_some_and(|ending| !ending.is_complete) {
            self.reading.keep_in_part(
                "their CPU or memory request is blank or no number, and is taken as zero",
                || line.place(),
            );
        }
        self.events.push(event);
        Ok(true)
    }

    #[cold]
    fn note_disorder(&mut self, before: Micros, time: Micros, line: &Line<'_>) {
        let fits_earlier_rows = self.events.iter().nth_back(1).is_some_and(|earlier| earlier.time <= time);
        if before - time > STRAY && fits_earlier_rows {
            self.events.pop();
            self.reading.skip("their time is far ahead of the rows around them", || {
                format!("the row above {}", line.place())
            });
        } else {
            self.reading
                .keep_in_part("they are earlier than the row above and take effect at its time", || {
                    line.place()
                });
        }
    }

    /// `None` for a line that is no event, and `Some(None)` for an event after the trace's end.
    #[inline(always)]
    fn event(&mut self, line: &[u8]) -> Option<Option<TaskEvent>> {
        let mut fields = Fields::of(line);
        let (moment, _missing_info) = (fields.moment()?, fields.text()?);
        let (job, index, _machine) =
            (fields.integer()?, u32::try_from(fields.integer()?).ok()?, fields.text()?);
        let kind = *EventKind::ALL.get(usize::try_from(fields.integer()?).ok()?)?;
        let request = self.ending(fields.rest())?.request;
        let predates_trace = matches!(moment, Moment::Before);
        Some(moment.time().map(|time| TaskEvent { time, predates_trace, job, index, kind, request }))
    }

    #[inline]
    fn ending(&mut self, text: &[u8]) -> Option<Ending> {
        if self.latest.0 != text {
            self.latest.1 = self.endings.get(text).copied().or_else(|| self.new_ending(text));
            text.clone_into(&mut self.latest.0);
        }
        self.latest.1
    }

    #[cold]
    fn new_ending(&mut self, text: &[u8]) -> Option<Ending> {
        let mut fields = Fields::of(text);
        let [user, _class, _priority, cpu, memory, disk] = std::array::from_fn(|_| fields.text());
        if disk.is_none() || fields.rest().contains(&b',') {
            return None;
        }
        let request = fields::request(cpu?, memory?);
        self.requests.push((self.names.number(str::from_utf8(user?).ok()?.trim()), request));
        let ending = Ending { request: self.request_count, is_complete: fields::is_complete(request) };
        self.request_count += 1;
        if self.endings.len() >= MAX_ENDINGS {
            self.endings.clear();
        }
        self.endings.insert(text.into(), ending);
        Some(ending)
    }
}
