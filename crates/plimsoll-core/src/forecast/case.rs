//! One question put to the members: from this origin, what is the value this many steps on?

use super::calendar::{DAY, HOUR};
use super::history::History;
use super::profile::{Profile, Profiles};
use super::recent::Recent;

/// The share of a departure from the usual that is taken to last another hour, or another step if that is longer.
const PERSISTENCE: f64 = 0.85;

pub(super) struct Case<'a> {
    pub(super) recent: &'a Recent,
    pub(super) lead: usize,
    /// The target's profile.
    pub(super) profile: Profile,
    /// The usual value at the target, plus what is left by then of the origin's departure from the usual.
    pub(super) expected: f64,
    /// Amounts in the series' unit. The first `baselines` are each a simple forecast of the target, less the last value.
    pub(super) inputs: Vec<f64>,
    pub(super) baselines: usize,
}

impl<'a> Case<'a> {
    pub(super) fn new(profiles: &Profiles, recent: &'a Recent, lead: usize) -> Self {
        let history = profiles.history;
        let Recent { origin, last, profile: now, .. } = *recent;
        let profile = profiles.at(origin + lead, origin);
        let shift = profile.lacking(recent.shift);
        let (profile, now) = (profile.raised(shift), now.raised(shift));
        let cycle = profiles
            .short_cycle
            .as_ref()
            .map(|cycle| (cycle.at(origin + lead, origin), cycle.at(origin, origin).0));

        let mut inputs = Vec::with_capacity(32);
        inputs.extend(recent.levels);
        inputs.extend([profile.latest_day, profile.seven_days, profile.three_weeks]);
        inputs.extend([profile.similar_days, profile.latest_week, profile.weekly]);
        inputs.extend(cycle.map(|((_, same_phase), _)| history.values[same_phase]));
        let baselines = inputs.len();
        inputs.extend([now.seven_days, now.similar_days, now.weekly]);
        inputs.iter_mut().for_each(|input| *input -= last);
        inputs.extend(recent.departures.map(|departure| departure - shift));
        inputs.extend(cycle.iter().flat_map(|&((then, _), now)| [then, now]));

        let hours = lead as f64 * history.step.seconds().min(HOUR) as f64 / HOUR as f64;
        let expected = if profile.naive.is_some() {
            profile.usual() + PERSISTENCE.powf(hours) * (last - now.usual())
        } else {
            last
        };
        Self { recent, lead, profile, expected: expected.max(0.0), inputs, baselines }
    }

    /// The step asked about.
    pub(super) fn target(&self) -> usize {
        self.recent.origin + self.lead
    }

    /// The seasonal naive forecast, or the last value where there is no earlier day.
    pub(super) fn seasonal(&self) -> f64 {
        self.profile.naive.unwrap_or(self.recent.last)
    }

    /// The circumstances, which only a tree can use because they are not amounts to add up.
    pub(super) fn context(&self, history: &History) -> [f64; 8] {
        let (calendar, target) = (&history.calendar, self.target());
        [
            self.lead as f64,
            calendar.phase(target, DAY),
            calendar.phase(target, HOUR),
            calendar.weekday(target) as f64,
            calendar.phase(self.recent.origin, DAY),
            self.recent.volatility[1],
            self.recent.last,
            self.expected - self.recent.last,
        ]
    }
}
