//! Numbers that are labels, text that is none, and totals among the parts.

use super::*;
use crate::support::warning_codes;

/// A row for each of `parts` at each time. `{t}` stands for the time, and `{n}` for `n` times the reading.
fn long(header: &str, parts: &[&str]) -> String {
    table(header, 16, |row| {
        let lines = parts.join("\n").replace("{t}", &(MONDAY + 600 * row).to_string());
        (1..10).fold(lines, |lines, times| {
            lines.replace(&format!("{{{times}}}"), &(times * load(row)).to_string())
        })
    })
}

fn times(factor: f64) -> Vec<f64> {
    loads(16).iter().map(|load| factor * load).collect()
}

#[test]
fn numbers_that_tell_series_apart_are_labels() {
    for (header, parts) in [
        ("itemid,clock,load,ns", ["7,{t},{1},100", "8,{t},{2},5000"]),
        ("time,InstanceId,load", ["{t},7,{1}", "{t},8,{2}"]),
        ("time,gpu,load", ["{t},7,{1}", "{t},8,{2}"]),
        ("time,load,filiale", ["{t},{1},7", "{t},{2},8"]),
    ] {
        for flags in ["", "--column load"] {
            let answer = demand(&long(header, &parts), flags);
            assert_eq!(names(&answer), ["7 load", "8 load"], "{header}");
            assert_eq!(values(&answer, "8 load"), times(2.0));
        }
    }
    let two = long("time,rack,slot_no,load", &["{t},1,1,{1}", "{t},1,2,{2}", "{t},2,1,{3}", "{t},2,2,{4}"]);
    assert_eq!(values(&demand(&two, ""), "2/1 load"), times(3.0));
}

#[test]
fn a_numeric_label_is_found_when_its_series_come_in_long_blocks() {
    let row = |row: i64| {
        format!("{},{},{}", 10 + row / 1500, MONDAY + 60 * (row % 1500), load(row % 1500) + row / 1500)
    };
    assert_eq!(values(&demand(&table("store,time,load", 3000, row), ""), "10 load"), loads(1500));
}

#[test]
fn measured_whole_numbers_stay_values() {
    let answer = demand(&long("time,cpu,index", &["{t},4,{1}", "{t},4,{1}"]), "");
    assert_eq!(names(&answer), ["total cpu", "total index"]);
}

#[test]
fn nvidia_smi_has_a_series_for_each_gpu_whatever_its_state() {
    let row = |row: i64| {
        let (time, gpu) = (at(MONDAY + 10 * (row / 2), "%Y/%m/%d %T"), row % 2);
        let state = if row / 10 % 2 == 0 { "P0" } else { "P8" };
        format!("{time}.00{gpu}, {gpu}, {state}, {} MiB, [Not Supported]", load(row / 2) + gpu)
    };
    let answer = demand(&table("timestamp, index, pstate, memory.used [MiB], fan.speed [%]", 60, row), "");
    assert_eq!(names(&answer), ["0 memory.used_mib", "1 memory.used_mib"]);
    assert_eq!(values(&answer, "0 memory.used_mib"), loads(30));
    assert!(warning_codes(&answer).contains(&"label_left_out"));
}

#[test]
fn series_that_take_turns_or_follow_one_another_stay_apart() {
    for owner in [|row: i64| row % 2, |row: i64| row / 20] {
        let text =
            table("time,who,load", 40, |row| format!("{},w{},{}", MONDAY + 60 * row, owner(row), load(row)));
        assert_eq!(names(&demand(&text, "--step 2m")), ["w0 load", "w1 load"]);
    }
}

#[test]
fn sadf_has_a_series_for_each_processor_across_a_restart() {
    let restart = "db;-1;2024-05-13 00:00:00 UTC;LINUX-RESTART\t(2 CPU)";
    let header = "# hostname;interval;timestamp;CPU;%user";
    let text = long(header, &["db;600;{t};-1;{2}.00", "db;600;{t};0;{1}.00", "db;600;{t};1;{3}.00"]);
    let middle = format!("db;600;{};-1", MONDAY + 3000);
    let text = format!("{restart}\n{}", text.replace(&middle, &format!("{restart}\n{header}\n{middle}")));
    let answer = demand(&text, "");
    assert_eq!(names(&answer), ["db/all percent_user", "db/0 percent_user", "db/1 percent_user"]);
    assert_eq!(values(&demand(&text, "--sum"), "total percent_user"), times(2.0));
}

#[test]
fn a_total_among_the_parts_is_not_added_again() {
    for label in ["Aggregated", "TOTAL", "All", "_Total", "Grand Total", "All regions", "*", ""] {
        let text = long("time,name,load", &["{t},a,{1}", "{t},b,{2}", &format!("{{t}},{label},{{3}}")]);
        assert_eq!(values(&demand(&text, "--sum"), "total load"), times(3.0), "{label}");
    }
    for all in ["all", "-1", "_Total"] {
        let text = long("time,cpu,load", &[&format!("{{t}},{all},{{2}}"), "{t},0,{1}", "{t},1,{3}"]);
        assert_eq!(values(&demand(&text, "--sum"), "total load"), times(2.0), "{all}");
    }
    let locust = long(
        "Timestamp,User Count,Type,Name,load",
        &["{t},9,GET,/a,{1}", "{t},9,PUT,/a,{2}", "{t},9,,Aggregated,{3}"],
    );
    let answer = demand(&locust, "--sum");
    assert_eq!((values(&answer, "total load"), values(&answer, "total user_count")[0]), (times(3.0), 9.0));

    let parts = ["{t},eu,a,{1}", "{t},eu,b,{2}", "{t},eu,Total,{3}", "{t},us,a,{4}", "{t},us,Total,{4}"];
    assert_eq!(values(&demand(&long("time,region,app,load", &parts), "--sum"), "total load"), times(7.0));
    for (header, cells, factor) in
        [("a,b,All", "{1},{2},{3}", 3.0), ("cpu(0) x,cpu(1) x,cpu(_Total) x", "{1},{3},{2}", 2.0)]
    {
        let wide = long(&format!("time,{header}"), &[&format!("{{t}},{cells}")]);
        assert_eq!(values(&demand(&wide, "--sum"), "total value"), times(factor));
    }
}

#[test]
fn haproxys_sessions_are_counted_once() {
    let parts = [
        "{t},www,FRONTEND,0,{7}",
        "{t},api,a,1,{1}",
        "{t},api,b,2,{2}",
        "{t},api,BACKEND,0,{3}",
        "{t},cache,BACKEND,0,{4}",
    ];
    let answer = demand(&long("time,pxname,svname,server_id,scur", &parts), "--sum");
    assert_eq!(values(&answer, "total scur"), times(7.0));
    assert!(warning_codes(&answer).contains(&"subtotals_left_out"));
}

#[test]
fn influxdbs_measurement_and_field_name_the_resource() {
    let parts =
        [",_result,0,{t},{1},used,mem,a", ",_result,1,{t},{2},used,mem,b", ",_result,2,{t},{4},used,disk,a"];
    let text = long(",result,table,_time,_value,_field,_measurement,host", &parts);
    let mut found = names(&demand(&text, ""));
    found.sort();
    assert_eq!(found, ["a disk_used", "a mem_used", "b mem_used"]);
    assert_eq!(values(&demand(&text, "--sum"), "total mem_used"), times(3.0));
    let untagged = long(
        ",result,table,_time,_value,_field,_measurement",
        &[",,0,{t},{1},used,mem", ",,1,{t},{2},n,cpu"],
    );
    assert_eq!(values(&demand(&untagged, "--sum"), "total mem_used"), times(1.0));
}

#[test]
fn a_part_that_only_sounds_like_a_total_is_added() {
    for label in ["all", ""] {
        let text = long("time,queue,load", &["{t},a,{2}", "{t},b,{4}", &format!("{{t}},{label},{{1}}")]);
        assert_eq!(values(&demand(&text, "--sum"), "total load"), times(7.0));
    }
    let counters = long("time,a_total,b_total,c_total", &["{t},{1},{2},{3}"]);
    assert_eq!(values(&demand(&counters, "--sum"), "total value"), times(6.0));
    let unclear = long("time,queue,load", &["{t},a,{1}", "{t},b,{2}", "{t},all,{9}"]);
    run(&unclear, "demand --sum").expect_error(1, &["\"all\"", "--sum"]);
}
