//! The sinks against a count second by second, and merged shards against one pass.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::series::Series;
use crate::units::Step;

const STEP: i64 = 60;
const USERS: [&str; 3] = ["ada", "bo", "cy"];

fn settings(window: Window) -> Settings {
    Settings { step: Step::MINUTE, window, detail: Detail::Everything }
}

fn cores(count: i64) -> Request {
    Request::new([Some(count * 1_000_000), Some(count << 30), None])
}

/// A job's user, submission, wait, run and cores. With no wait it is waiting, and with no run running.
type Row = (usize, i64, Option<i64>, Option<i64>, i64);

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let maybe = |most: i64| prop::option::weighted(0.9, 0..most);
    prop::collection::vec((0..3usize, 0..900i64, maybe(200), maybe(400), 1..9i64), 2..30)
}

fn sum_jobs(rows: &[Row], settings: Settings) -> Summary {
    let mut rows = rows.to_vec();
    rows.sort_by_key(|row| row.1);
    let (mut sink, mut owners) = (JobAggregator::new(settings), Owners::default());
    for (user, submit, wait, run, count) in rows {
        sink.add(&Job {
            owner: owners.owner(USERS[user], None, None),
            id: 0,
            submit: submit * SECOND,
            eligible: Some(submit * SECOND),
            start: wait.map(|wait| (submit + wait) * SECOND),
            end: wait.zip(run).map(|(wait, run)| (submit + wait + run) * SECOND),
            suspension: None,
            time_limit: Some(2000 * SECOND),
            requested: cores(count),
            allocated: cores(count),
            used: Request::UNKNOWN,
            details: JobDetails::default(),
            set_apart: None,
        });
    }
    sink.finish(LogFormat::of(Dialect::Table), &owners)
}

/// An event's seconds since the last, job, task, type and request.
type Event = (i64, u64, u32, usize, i64);

fn events() -> impl Strategy<Value = Vec<Event>> {
    let gap = prop_oneof![Just(0), 1..50i64];
    let task = prop::sample::select(vec![0, 1, 64]);
    let kind = prop::sample::select(vec![0, 0, 1, 1, 1, 2, 4, 7, 8]);
    prop::collection::vec((gap, 0..5u64, task, kind, 0..9i64), 4..60).prop_map(|mut events| {
        let mut clock = 0;
        for event in &mut events {
            clock += event.0;
            event.0 = clock;
        }
        // So that every log spans some time.
        events.push((clock + 3 * STEP, 0, 0, 0, 1));
        events
    })
}

fn sum_events(events: &[Event]) -> Summary {
    let (mut sink, mut owners) = (TaskAggregator::new(settings(Window::default()), None), Owners::default());
    for &(time, job, index, kind, count) in events {
        let user = owners.user(USERS[job as usize % USERS.len()]);
        let (time, kind) = (time * SECOND, EventKind::ALL[kind]);
        let request = sink.number(user, cores(count));
        sink.add(&[TaskEvent { time, predates_trace: false, job, index, kind, request }]);
    }
    sink.finish(LogFormat::of(Dialect::Trace), &owners)
}

/// Cuts `items` at `cuts`, sums each shard, and merges neighbours in the order that `picks` gives.
fn merged<T>(items: &[T], cuts: &[usize], picks: &[usize], sum: impl Fn(&[T]) -> Summary) -> Summary {
    let mut ends: Vec<usize> = cuts.iter().map(|cut| cut % items.len()).chain([0, items.len()]).collect();
    ends.sort_unstable();
    // Through JSON, as between machines.
    let saved = |summary: Summary| {
        let text = serde_json::to_string(&StoredSummary::from(&summary)).unwrap();
        serde_json::from_str::<StoredSummary<'_>>(&text).unwrap().into_summary(summary.header.format)
    };
    let mut shards: Vec<Summary> = ends.windows(2).map(|pair| saved(sum(&items[pair[0]..pair[1]]))).collect();
    for pick in picks.iter().cycle().take(shards.len() - 1) {
        let position = pick % (shards.len() - 1);
        let later = shards.remove(position + 1);
        shards[position].append(later).unwrap();
    }
    assert!(shards[0].is_valid());
    shards.remove(0)
}

fn series(summary: &Summary, basis: Basis, purpose: Purpose) -> Vec<Series> {
    let query = Query { step: Step::MINUTE, basis, parts: Parts::By(Grouping::User), purpose };
    summary.demand(query).map(|demand| demand.series).unwrap_or_default()
}

/// Everything but the peaks is the same, and no peak is understated.
fn assert_same_demand(merged: &Summary, whole: &Summary) {
    for (basis, purpose) in [(Basis::Allocated, Purpose::LookAhead), (Basis::Needed, Purpose::Describe)] {
        let (found, truth) = (series(merged, basis, purpose), series(whole, basis, purpose));
        assert_eq!(found.len(), truth.len());
        for (found, truth) in found.into_iter().zip(truth) {
            assert!(
                found
                    .peaks
                    .iter()
                    .flatten()
                    .zip(truth.peaks.iter().flatten())
                    .all(|(ours, true_peak)| ours >= true_peak)
            );
            if !merged.peaks_are_bounds() {
                assert_eq!(found.peaks, truth.peaks);
            }
            assert_eq!(Series { peaks: None, ..found }, Series { peaks: None, ..truth });
        }
    }
    assert_eq!(merged.population(), whole.population());
}

fn positions() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(0..1000usize, 1..6)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 200, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn means_peaks_and_the_queue_match_a_count_by_seconds(rows in rows()) {
        let summary = sum_jobs(&rows, settings(Window { from: None, now: Some(1200) }));
        let total = &series(&summary, Basis::Allocated, Purpose::LookAhead)[0];
        let held = |second: i64, limit: i64| -> f64 {
            let runs = |row: &&Row| row.2.is_some_and(|wait| (0..row.3.unwrap_or(i64::MAX).min(limit)).contains(&(second - row.1 - wait)));
            rows.iter().filter(runs).map(|row| row.4).sum::<i64>() as f64
        };
        let queue = total.queue.as_ref().unwrap();
        prop_assert_eq!(total.end(), 1200);
        for (index, value) in total.values.iter().enumerate() {
            let (start, last) = (total.time(index), total.time(index + 1) - 1);
            let levels: Vec<f64> = (start..=last).map(|second| held(second, i64::MAX)).collect();
            prop_assert!((value.unwrap() - levels.iter().sum::<f64>() / STEP as f64).abs() < 1e-12);
            prop_assert_eq!(total.peak(index), levels.iter().copied().reduce(f64::max));
            prop_assert_eq!(queue.running[index], held(last, i64::MAX));
            let waits = |row: &&Row| (0..row.2.unwrap_or(i64::MAX)).contains(&(last - row.1));
            prop_assert_eq!(queue.waiting[index], rows.iter().filter(waits).map(|row| row.4).sum::<i64>() as f64);
            // Half an hour ahead, only the jobs under 200 s old are still within their 2,000 s.
            if let Some((lead, within)) = queue.within_limit.first() {
                prop_assert_eq!((*lead, within[index]), (1800, held(last, 199)));
            }
        }
    }

    #[test]
    fn shards_of_events_merge_in_any_grouping(events in events(), cuts in positions(), picks in positions()) {
        let (merged, whole) = (merged(&events, &cuts, &picks, sum_events), sum_events(&events));
        assert_same_demand(&merged, &whole);
        let without_peaks = |summary: &Summary| {
            let mut overview = summary.overview().unwrap().unwrap();
            overview.resources.iter_mut().for_each(|resource| resource.peak = 0.0);
            overview
        };
        prop_assert_eq!(without_peaks(&merged), without_peaks(&whole));
    }

    #[test]
    fn shards_of_jobs_merge_in_any_grouping(rows in rows(), cuts in positions(), picks in positions()) {
        let sum = |rows: &[Row]| sum_jobs(rows, settings(Window::default()));
        assert_same_demand(&merged(&rows, &cuts, &picks, sum), &sum(&rows));
    }

    #[test]
    fn consecutive_windows_merge_with_exact_peaks(rows in rows(), cut in 1..15i64) {
        let sum = |from, now| sum_jobs(&rows, settings(Window { from, now }));
        let mut merged = sum(None, Some(cut * STEP));
        merged.append(sum(Some(cut * STEP), None)).unwrap();
        prop_assert!(!merged.peaks_are_bounds());
        assert_same_demand(&merged, &sum(None, None));
    }

    #[test]
    fn nothing_after_now_matters(rows in rows(), now in 3..15i64) {
        let window = Window { from: Some(STEP), now: Some(now * STEP) };
        let is_past = |time: i64| time < now * STEP;
        let as_it_stood = rows.iter().filter(|row| is_past(row.1)).map(|&(user, submit, wait, run, count)| {
            let wait = wait.filter(|wait| is_past(submit + wait));
            (user, submit, wait, run.filter(|run| is_past(submit + wait.unwrap_or(0) + run)), count)
        });
        let detail = Detail::Question { by: Some(Grouping::User), basis: Basis::Allocated, purpose: Purpose::LookAhead };
        let ahead = Settings { detail, ..settings(window) };
        let (whole, past) = (sum_jobs(&rows, ahead), sum_jobs(&as_it_stood.collect::<Vec<_>>(), ahead));
        prop_assert_eq!(series(&whole, Basis::Allocated, Purpose::LookAhead), series(&past, Basis::Allocated, Purpose::LookAhead));
        prop_assert_eq!(whole.population(), past.population());

        let mut saved = sum_jobs(&rows, settings(Window::default()));
        saved.crop(window, Purpose::LookAhead);
        let total = |summary| series(summary, Basis::Needed, Purpose::LookAhead).into_iter().next();
        prop_assert_eq!(total(&saved), total(&past));
    }
}
