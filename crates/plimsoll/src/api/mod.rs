//! The common questions, in few words. Each fills in a request of [`crate::tasks`].

pub(crate) mod demand;
pub(crate) mod model;
