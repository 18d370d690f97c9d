//! The program, tested as a user runs it.

mod advice;
mod changes;
mod demand;
mod evaluate;
mod exports;
mod files;
mod forecast;
mod kubernetes;
mod large_tables;
mod library;
mod limits;
mod model;
mod plan;
mod prices;
mod profile;
mod prometheus;
mod promises;
mod report;
mod rightsize;
mod runs;
mod serve;
mod setup;
mod size;
mod slurm;
mod snapshots;
mod support;
