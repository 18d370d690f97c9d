//! Small numbers for the names in a log, so that no row needs a string of its own.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::settings::Grouping;

/// The name of the series that adds up the others.
pub const TOTAL: &str = "total";

/// The name that stands for a blank one.
pub(super) const UNKNOWN: &str = "unknown";

/// Numbers names in the order of their first appearance.
#[derive(Clone, Debug, Default)]
pub struct Names {
    numbers: FxHashMap<Box<str>, u32>,
    names: Vec<String>,
}

impl Names {
    /// The number of a name, which is added if it is new.
    pub fn number(&mut self, name: &str) -> u32 {
        let name = if name.is_empty() { UNKNOWN } else { name };
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        let number = self.names.len() as u32;
        self.numbers.insert(name.into(), number);
        self.names.push(name.to_owned());
        number
    }

    /// The names, each at its number.
    pub fn as_slice(&self) -> &[String] {
        &self.names
    }
}

/// Whose a job is: the numbers of its user, account and partition, where the log has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner(pub [u32; 3]);

impl Owner {
    const ABSENT: u32 = u32::MAX;

    /// An owner of which only the user is known.
    pub fn of_user(user: u32) -> Self {
        Self([user, Self::ABSENT, Self::ABSENT])
    }

    pub(super) fn user(self) -> u32 {
        self.0[0]
    }

    /// The number of one of its labels, if the log has that label.
    pub fn label(self, grouping: Grouping) -> Option<usize> {
        let number = self.0[grouping as usize];
        (number != Self::ABSENT).then_some(number as usize)
    }
}

/// The users, accounts and partitions of a log.
#[derive(Clone, Debug, Default)]
pub struct Owners {
    names: [Names; 3],
    aliases: BTreeMap<String, String>,
    /// `None` where nobody asks for them.
    job_names: Option<Names>,
}

impl Owners {
    /// Counts each listed user under another name, and the rest as `new users`. Reading a log again with
    /// the users' clusters for aliases is what gives the clusters exact peaks.
    pub fn with_aliases(aliases: BTreeMap<String, String>) -> Self {
        Self { aliases, ..Self::default() }
    }

    /// The same, and keeps the jobs' names too if they are wanted.
    pub fn with_job_names(self, are_wanted: bool) -> Self {
        Self { job_names: are_wanted.then(Names::default), ..self }
    }

    /// The number of a job's name, unless it is blank or names are not kept.
    pub fn job_name(&mut self, name: &str) -> Option<u32> {
        self.job_names.as_mut().filter(|_| !name.is_empty()).map(|names| names.number(name))
    }

    /// The jobs' names, each at its number.
    pub fn job_names(&self) -> &[String] {
        self.job_names.as_ref().map_or(&[], Names::as_slice)
    }

    /// The number of a user.
    pub fn user(&mut self, name: &str) -> u32 {
        let name = if name.is_empty() { UNKNOWN } else { name };
        let unlisted = if self.aliases.is_empty() { name } else { "new users" };
        let name = self.aliases.get(name).map_or(unlisted, String::as_str);
        self.names[Grouping::User as usize].number(name)
    }

    /// The owner with these labels. `None` is a label that the log does not have at all.
    pub fn owner(&mut self, user: &str, account: Option<&str>, partition: Option<&str>) -> Owner {
        let mut owner = Owner::of_user(self.user(user));
        for (grouping, name) in [(Grouping::Account, account), (Grouping::Partition, partition)] {
            if let Some(name) = name {
                owner.0[grouping as usize] = self.names[grouping as usize].number(name);
            }
        }
        owner
    }

    /// The names of one kind, each at its number.
    pub fn names(&self, grouping: Grouping) -> &[String] {
        self.names[grouping as usize].as_slice()
    }
}
