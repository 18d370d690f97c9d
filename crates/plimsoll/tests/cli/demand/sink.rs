//! The jobs of a log, for those who need more than their sums.

use plimsoll_core::demand::{Grouping, Job, JobSink, SECOND};
use plimsoll_io::source::{SourceOptions, read_jobs};

use super::*;

#[derive(Default)]
struct Collected(Vec<Job>);

impl JobSink for Collected {
    fn add(&mut self, job: &Job) {
        self.0.push(*job);
    }
}

#[test]
fn a_sink_gets_the_repaired_jobs_in_order_beside_their_sums() {
    let scratch = with_log(
        "job,user,submit,start,end,cpus,state,time_limit\n\
         2,bo,3600,3600,,8,RUNNING,\n2,bo,3600,3600,7200,8,COMPLETED,\n1,ada,0,1800,,2,TIMEOUT,3600\n",
    );
    let mut jobs = Collected::default();
    let (summary, owners) = read_jobs(&[scratch.path("log")], &SourceOptions::default(), &mut jobs).unwrap();
    let shown = |job: &Job| {
        let user = &owners.names(Grouping::User)[job.owner.label(Grouping::User).unwrap()];
        (user.as_str(), job.start.unwrap() / SECOND, job.end.unwrap() / SECOND)
    };
    assert_eq!(jobs.0.iter().map(shown).collect::<Vec<_>>(), [("ada", 1800, 5400), ("bo", 3600, 7200)]);
    assert_eq!(summary.overview().unwrap().unwrap().resources[0].allocated_hours, 10.0);

    let trace = google::trace();
    let error = read_jobs(&[trace.path("trace")], &SourceOptions::default(), &mut jobs).unwrap_err();
    assert!(error.is_usage() && error.to_string().contains("does not list its jobs"), "{error}");
}
