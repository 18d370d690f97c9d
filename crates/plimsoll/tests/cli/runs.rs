//! Tables of runs as their tools write them.
