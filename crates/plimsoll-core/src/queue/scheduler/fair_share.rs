//! Priority for the users who have used least, with use that accrues while jobs run and then decays.

use std::f64::consts::LN_2;

/// The seconds between updates of priority: the default of Slurm's `PriorityCalcPeriod`.
const PERIOD: i64 = 300;

#[derive(Clone, Copy)]
struct Account {
    /// Decayed use up to `time`, in seconds of the whole pool.
    usage: f64,
    time: i64,
    /// The share of the pool that is held since then.
    share: f64,
    /// The use at the last update before `time`.
    at_update: f32,
}

pub(super) struct FairShare {
    accounts: Vec<Account>,
    /// The decay per second.
    rate: f64,
    last_update: i64,
}

fn update_before(time: i64) -> i64 {
    time - time.rem_euclid(PERIOD)
}

impl Account {
    fn advance(&mut self, time: i64, rate: f64) {
        if time > self.time {
            let steady = self.share / rate;
            self.usage = steady + (self.usage - steady) * (-rate * (time - self.time) as f64).exp();
            self.time = time;
        }
    }

    fn update(&mut self, now: i64, rate: f64) {
        if update_before(now) > self.time {
            self.advance(update_before(now), rate);
            self.at_update = self.usage as f32;
        }
    }
}

impl FairShare {
    pub(super) fn new(users: usize, half_life: i64, start: i64) -> Self {
        let account = Account { usage: 0.0, time: start, share: 0.0, at_update: 0.0 };
        Self { accounts: vec![account; users], rate: LN_2 / half_life.max(1) as f64, last_update: start }
    }

    /// Notes the share of the pool that a user holds from now on.
    pub(super) fn hold(&mut self, user: usize, share: f64, now: i64) {
        let account = &mut self.accounts[user];
        account.update(now, self.rate);
        account.advance(now, self.rate);
        account.share = share;
    }

    /// Whether there has been an update since this was last asked.
    pub(super) fn is_due(&mut self, now: i64) -> bool {
        update_before(now) > std::mem::replace(&mut self.last_update, now)
    }

    /// A number that grows with the user's use at the last update.
    pub(super) fn rank(&mut self, user: usize, now: i64) -> u32 {
        let account = &mut self.accounts[user];
        account.update(now, self.rate);
        // Positive floats are ordered as their bits are.
        account.at_update.abs().to_bits()
    }
}
