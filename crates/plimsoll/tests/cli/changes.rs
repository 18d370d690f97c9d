//! Demand that has just changed, or has little history.
