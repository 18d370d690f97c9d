//! The accounting files of PBS, Torque, LSF and Grid Engine, `sacct --json`, and tables of GPUs alone.

use plimsoll_core::demand::{Grouping, JobLog, JobResource, SECOND, Scale};
use plimsoll_io::source::{SourceOptions, job_log};
use serde_json::json;

use super::*;
use crate::support::shared_data;

/// The start of 2024.
const T0: i64 = 1_704_067_200;

/// A text in which `@2` stands for that many hours into 2024.
fn timed(text: &str) -> String {
    (0..10).fold(text.to_owned(), |text, hour| {
        text.replace(&format!("@{hour}"), &(T0 + 3600 * hour).to_string())
    })
}

fn read(path: impl Into<std::path::PathBuf>) -> JobLog {
    job_log(&[path.into()], &SourceOptions::default()).unwrap()
}

/// Each job as `user/account/partition/name eligible-start-end cores,GiB,GPUs held and used, limit, nodes, outcome`, in hours.
fn jobs(text: &str) -> Vec<String> {
    let log = read(with_log(text).path("log"));
    let show = |number: Option<f64>| number.map_or("-".to_owned(), |number| number.to_string());
    let in_hours = |length: i64| length as f64 / (3600 * SECOND) as f64;
    let lines = log.jobs.iter().map(|job| {
        let labels = Grouping::ALL.map(|grouping| log.label(job, grouping).unwrap()).join("/");
        let times = [job.eligible, job.start, job.end]
            .map(|time| show(time.map(|time| in_hours(time - T0 * SECOND))))
            .join(":");
        let [held, used] = [job.allocated, job.used].map(|amounts| {
            let value = |resource| Some(Scale::Absolute.value(resource, amounts.get(resource)? as f64));
            JobResource::ALL.map(|resource| show(value(resource).filter(|&value| value > 0.0))).join(",")
        });
        let (limit, nodes) = (show(job.time_limit.map(in_hours)), show(job.details.nodes.map(f64::from)));
        format!(
            "{labels}/{} {times} {held} {used} {limit} {nodes} {:?}",
            log.name(job).unwrap_or(""),
            job.details.outcome
        )
    });
    let mut lines: Vec<String> = lines.collect();
    lines.sort();
    lines
}

fn pbs() -> String {
    timed(
        "01/01/2024 00:00:00;L;license;floating license hour:0 day:0 month:0 max:0
01/01/2024 00:00:00;Q;1.head;queue=work
01/01/2024 01:00:00;S;1.head;user=ada queue=work ctime=@0 start=@1 exec_host=a/0*4
01/01/2024 02:00:00;R;1.head;user=ada group=g account=\"deep sea\" jobname=mesh queue=work ctime=@0 etime=@0 start=@1 exec_host=a/0*4 exec_vnode=(a:ncpus=4) end=@2 Exit_status=-11 resources_used.walltime=01:00:00 run_count=1
01/01/2024 05:00:00;E;1.head;user=ada group=g account=\"deep sea\" jobname=mesh queue=work ctime=@0 etime=@0 start=@3 exec_host=a/0*4+b/0*4 exec_vnode=(a:ncpus=4:mem=4194304kb:ngpus=1)+(b[0]:ncpus=2:mem=2gb+b[1]:ncpus=2:mem=2gb) Resource_List.ncpus=8 Resource_List.select=2:ncpus=4 Resource_List.walltime=02:00:00 end=@5 Exit_status=-29 resources_used.cput=04:00:00 resources_used.mem=1048576kb resources_used.walltime=02:00:00 run_count=2
01/01/2024 02:00:00;E;2[7].head;user=bo group=g project=_pbs_project_default jobname=scan queue=work ctime=@0 etime=@1 start=@1 exec_host=a/0 exec_vnode=(a:ncpus=1) end=@2 Exit_status=0 resources_used.walltime=01:00:00
01/01/2024 02:00:00;E;2[].head;user=bo group=g jobname=scan queue=work ctime=@0 etime=@1 start=@1 Resource_List.ncpus=1 end=@2 Exit_status=0
01/01/2024 03:00:00;E;3.head;user=cy group=g jobname=old queue=batch ctime=@0 etime=@0 start=@2 exec_host=a/0-3,6+b/0+b/1+b/2 Resource_List.ncpus=1 Resource_List.nodes=2:ppn=4:gpus=2 Resource_List.pmem=512mb Resource_List.walltime=4:00:00 end=@3 Exit_status=-10 resources_used.cput=7200 resources_used.mem=4gb resources_used.walltime=01:00:00
",
    )
}

#[test]
fn pbs_and_torque_count_each_run_and_no_array_twice() {
    assert_eq!(
        jobs(&pbs()),
        [
            "ada/deep sea/work/mesh 0:1:2 4,-,- -,-,- - 1 Requeued",
            "ada/deep sea/work/mesh 2:3:5 8,8,1 2,1,- 2 2 TimedOut",
            "bo/g/work/scan 1:1:2 1,-,- -,-,- - 1 Completed",
            "cy/g/batch/old 0:2:3 8,4,4 2,4,- 4 2 OutOfMemory",
        ]
    );
}

fn lsf_record(head: &str, hosts: &str, status: &str, index: u32, exit_info: u32, tail: &str) -> String {
    let rusage = "-1 ".repeat(17);
    timed(&format!(
        r#""JOB_FINISH" "10.1" {head} "" "" "login" "/home/a b" "" "" "" "1.1" 1 "wish" {hosts} {status} 1.00 "say ""hi""" "echo "" "" x" 7000.0 200.0 {rusage}"" "sea" 0 8 "" "" {index} 2097152 0 "" "" "" "" 0 "" {exit_info} "" -1 "/ada" "" "" "" -1 "" "" 0 "" 0 "" "" {tail}
"#
    ))
}

fn lsf() -> String {
    let of_hosts = r#"1 3004 "x" 2 a 1 0 1 1 0 b 1 0 1 1 1 "key" "value""#;
    let wide = format!(
        r#"{of_hosts} 7200 0 1024 "select[type == any] rusage[mem=1024.00/task:ngpus_physical=1.00] " "" -1"#
    );
    [
        lsf_record(
            r#"@3 1 500 0 8 @0 0 0 @1 "ada" "long" "rusage[mem=9]""#,
            r#"2 "4*a" "4*b""#,
            "32",
            0,
            5,
            &wide,
        ),
        "\"JOB_RESIZE\" \"10.1\" 1 2\n".to_owned(),
        lsf_record(r#"@2 2 501 0 4 @0 0 0 0 "cy" "short" """#, "0", "32", 0, 14, r#"0 0 -1 0 0 "" "" -1"#),
        lsf_record(
            r#"@3 3 501 0 2 @0 @1 0 @2 "bo" "short" "rusage[mem=4G/host]""#,
            r#"2 "a" "a""#,
            "64",
            7,
            0,
            r#"0 0 -1 0 0 "" "" -1"#,
        ),
    ]
    .concat()
}

#[test]
fn lsf_has_lists_of_any_length_and_quotes_in_its_text() {
    assert_eq!(
        jobs(&lsf()),
        [
            "ada/sea/long/say \"hi\" 0:1:3 8,8,2 1,2,- 2 2 TimedOut",
            "bo/sea/short/say \"hi\" 1:2:3 2,4,- 2,2,- - 1 Completed",
            "cy/sea/short/say \"hi\" 0:-:2 4,-,- -,2,- - - Cancelled",
        ]
    );
}

#[test]
fn lsf_reservations_in_gigabytes_are_not_read_as_megabytes() {
    let head = r#"@2 1 500 0 1 @0 0 0 @1 "ada" "long" "rusage[mem=4]""#;
    let scratch = with_log(lsf_record(head, r#"1 "a""#, "64", 0, 0, "0 0"));
    scratch.run("demand log").expect_error(1, &["LSF_UNIT_FOR_LIMITS", "--map memory_gib=rusage"]);
    assert_eq!(hours(&scratch.json("demand log --map memory_gib=rusage"), "memory"), 4.0);
    scratch.run("demand log --map cpus=x").expect_error(1, &["fixed fields"]);
}

fn grid_engine() -> String {
    let rusage = "0:".repeat(18);
    timed(&format!(
        "# Version: 8.1.9
all.q:b:g:ada:mesh:1:sge:0:@0:@1:@3:0:0:{rusage}sea:dept:mpi:4:0:7200:0:0:-l h_rt=2:00:00,h_vmem=2G -pe mpi 4:0.0:1.b:2147483648:0:0
all.q:a:g:ada:mesh:1:sge:0:@0:@1:@3:37:137:{rusage}sea:dept:mpi:4:0:14400:0:0:-l h_rt=2:00:00,h_vmem=2G -pe mpi 4:0.0:NONE:1073741824:0:0
all.q:a:g:cy:lost:3:bill:0:@0:0:0:26:0:{rusage}NONE:dept:NONE:1:0:0:0:0:NONE:0.0:NONE:0:0:0
gpu.q:a:g:bo:scan:2:sge:0:@0000:@1000:@2000:0:0:{rusage}NONE:dept:NONE:1:5:1800:0:0:-l gpu=2,m_mem_free=512M -soft -l h_rt=9:0.0:NONE:9000000000:0:0:NONE:NONE:268435456:1:login
"
    ))
}

#[test]
fn grid_engine_adds_a_parallel_jobs_tasks_to_its_use_and_not_to_what_it_holds() {
    assert_eq!(
        jobs(&grid_engine()),
        [
            "ada/sea/all.q/mesh 0:1:3 4,8,- 3,3,- 2 - TimedOut",
            "bo/g/gpu.q/scan 0:1:2 1,0.5,2 0.5,0.25,- - 1 Completed",
            "cy/bill/all.q/lost 0:-:0 1,-,- -,-,- - 1 Failed",
        ]
    );
}

#[test]
fn a_request_of_grid_engines_that_cannot_be_read_is_counted_and_shown() {
    let scratch = Scratch::new();
    for (request, is_unreadable) in [("2GiB", true), ("INFINITY", false)] {
        scratch.write("log", grid_engine().replace("h_vmem=2G", &format!("h_vmem={request}")));
        let warnings = scratch.json("demand log")["warnings"].to_string();
        assert_eq!(warnings.contains("request for memory cannot be read"), is_unreadable, "{warnings}");
    }
}

/// An export as Slurm writes it since 23.11. The tests on a real Slurm read an earlier form.
fn sacct_json() -> Value {
    let set = |number: i64| json!({"set": true, "infinite": false, "number": number});
    let unset = json!({"set": false, "infinite": false, "number": 0});
    let count =
        |kind: &str, name: &str, count: i64| json!({"type": kind, "name": name, "id": 1, "count": count});
    let held = [
        count("cpu", "", 4),
        count("mem", "", 8192),
        count("node", "", 1),
        count("gres", "gpu", 2),
        count("gres", "gpu:a100", 2),
        count("energy", "", -2),
    ];
    let step = json!({
        "time": {"start": set(T0 + 3600), "end": set(T0 + 7200), "total": {"seconds": 1800, "microseconds": 0}},
        "tres": {"requested": {"total": [count("mem", "", 1 << 30), count("gres", "gpuutil", 25)]}},
        "tasks": {"count": 1}
    });
    let job = |id: i64, user: &str, state: &str, [start, end]: [i64; 2]| {
        json!({
            "job_id": id, "allocation_nodes": 1, "user": user, "account": "sea", "partition": "gpu", "name": "train",
            "array": {"job_id": 0, "task_id": unset, "task": ""},
            "state": {"current": [state], "reason": "None"},
            "time": {"submission": T0, "eligible": T0, "start": start, "end": end, "suspended": 0, "limit": set(120)},
            "tres": {"allocated": if start > 0 { &held[..] } else { &[] }, "requested": held},
            "steps": if start > 0 { vec![&step; 2] } else { Vec::new() }
        })
    };
    let mut array = job(2, "bo", "PENDING", [0, 0]);
    array["array"] =
        json!({"job_id": 2, "task_id": unset, "task": "0x1C", "limits": {"max": {"running": {"tasks": 2}}}});
    array["time"]["limit"] = json!({"set": false, "infinite": true, "number": 0});
    json!({"jobs": [job(1, "ada", "COMPLETED", [T0 + 3600, T0 + 7200]), array], "meta": {"slurm": {}}, "errors": [], "warnings": []})
}

#[test]
fn sacct_in_json_is_read_with_its_steps_and_waiting_arrays() {
    let export = sacct_json();
    let wanted = [
        "ada/sea/gpu/train 0:1:2 4,8,2 1,2,- 2 1 Completed",
        "bo/sea/gpu/train 0:-:- 4,8,2 -,-,- - 1 Unknown",
    ];
    assert_eq!(jobs(&format!("{export:#}")), wanted);
    assert_eq!(jobs(&format!("{export}\n{export}")), wanted);
    let scratch = with_log(export.to_string());
    assert_eq!(total(&scratch.json("demand log --basis needed"), "cpu"), [12.0, 12.0]);
    assert_eq!(scratch.json("usage log")["total"]["resources"]["gpu"]["idle_hours"], 1.5);

    let mut odd = export.clone();
    odd["jobs"][1]["time"] = "soon".into();
    assert!(warns(&with_log(odd.to_string()).json("demand log"), &["skipped", "job 2 of the list"]));
    odd["errors"] = json!([{"description": "the database went away"}]);
    with_log(odd.to_string()).run("demand log").expect_error(1, &["went away"]);
}

#[test]
fn an_odd_row_is_skipped_and_a_cut_file_is_refused_or_loses_nothing() {
    for text in [pbs(), lsf(), grid_engine()] {
        let whole = jobs(&text);
        assert_eq!(jobs(&text.replace('\n', "\r\n")), whole);
        assert_eq!(jobs(text.trim_end()), whole);
        let answer = with_log(format!("{text}out of disk space\n")).json("demand log");
        assert!(warns(&answer, &["1 of", "skipped", "out of disk space"]), "{answer}");
        let last_line = text.trim_end().rfind('\n').unwrap();
        for end in (last_line + 2..text.len()).step_by(3) {
            match job_log(&[with_log(&text[..end]).path("log")], &SourceOptions::default()) {
                Ok(_) => assert_eq!(jobs(&text[..end]), whole, "{}", &text[..end]),
                Err(error) => assert!(error.to_string().contains("cut off"), "{error}"),
            }
        }
    }
    let export = sacct_json().to_string();
    with_log(&export[..export.len() - 60]).run("demand log").expect_error(1, &["cut off"]);
}

#[test]
fn a_summary_of_each_format_answers_as_its_log() {
    for text in [pbs(), lsf(), grid_engine(), sacct_json().to_string()] {
        let scratch = with_log(text);
        scratch.json("summarize log --out summary");
        let [direct, saved] =
            ["log", "summary"].map(|source| scratch.json(&format!("demand {source} --basis needed")));
        assert_eq!((&direct["series"], &direct["overview"]), (&saved["series"], &saved["overview"]));
    }
}

#[test]
fn a_table_may_have_only_gpus() {
    let scratch = with_log(timed(
        "user,start_time,end_time,gpu_num,gpu_seconds_used\nada,@0,@2,8,14400\nbo,@1,@2,1,\n",
    ));
    let answer = scratch.json("demand log");
    assert_eq!((total(&answer, "gpu"), answer["series"].as_array().unwrap().len()), (vec![8.0, 9.0], 1));
    assert_eq!(answer["warnings"], json!([]));
    let usage = scratch.json("usage log");
    assert_eq!(
        [&usage["charges"]["unit"], &usage["total"]["charge"], &usage["total"]["wasted_charge"]],
        [&json!("gpu_hours"), &json!(17.0), &json!(12.0)]
    );
}

/// Each record is read by itself, since the samples give one job in several forms.
#[test]
#[ignore = "needs ../shared"]
fn the_schedulers_samples_are_read_as_xdmod_reads_them() {
    fn number(value: &Value) -> Option<f64> {
        value.as_f64().or_else(|| value.as_str()?.parse().ok())
    }
    for (name, [user, start, end, cores, gpus]) in [
        ("pbs", ["user", "start", "end", "resources_used_cpus", "resources_used_gpus"]),
        ("lsf", ["user_name", "start_time", "event_time", "num_processors", ""]),
        ("sge", ["owner", "start_time", "end_time", "slots", "resource_list_gpu"]),
        ("uge", ["owner", "start_time", "end_time", "slots", "resource_list_gpu"]),
    ] {
        let text = |ending: &str| {
            std::fs::read_to_string(shared_data(&format!("schedulers/{name}.{ending}"))).unwrap()
        };
        let expected: Value = text("expected.json").parse().unwrap();
        let expected: Vec<&Value> = expected
            .as_array()
            .map_or_else(|| expected.as_object().unwrap().values().collect(), |all| all.iter().collect());
        assert_eq!(text("log").lines().count(), expected.len());
        for (line, wanted) in text("log").lines().zip(expected) {
            let log = read(with_log(format!("{line}\n")).path("log"));
            let job = &log.jobs[0];
            assert_eq!(log.label(job, Grouping::User), wanted[user].as_str(), "{line}");
            let [held_cores, _, held_gpus] = job.allocated.amounts().0.map(|quanta| quanta / 1_000_000);
            let found = [job.start.unwrap() / SECOND, job.end.unwrap() / SECOND, held_cores, held_gpus];
            let mut wanted = [start, end, cores, gpus].map(|key| number(&wanted[key]).unwrap_or(0.0) as i64);
            // XDMoD's parser has only exec_host for cores, which is absent or says `0*0`, and finds these GPUs later.
            for (sign, index, stated) in
                [("test-gpu-job-1", 2, 28), ("Resource_List.gpu=2", 3, 2), ("Resource_List.ncpus=48", 2, 48)]
            {
                if line.contains(sign) {
                    wanted[index] = stated;
                }
            }
            assert_eq!(found, wanted, "{line}");
        }
    }
}
