//! Thousands, units and missing values.

use super::*;

/// A table with a row for each cell.
fn column(header: &str, separator: char, cells: &[&str]) -> String {
    let row = |row: i64| format!("{}{separator}{}", MONDAY + HOUR * row, cells[row as usize]);
    table(&format!("time{separator}{header}"), cells.len() as i64, row)
}

#[track_caller]
fn assert_reads(header: &str, cells: &[&str], resource: &str, wanted: &[f64]) {
    assert_eq!(
        values(&demand(&column(header, ',', cells), ""), &format!("total {resource}")),
        wanted,
        "{cells:?}"
    );
}

#[test]
fn whole_numbers_show_what_separates_thousands() {
    for (separator, cells, last) in [
        ('\t', ["870", "940", "995", "1.020"], 1020.0),
        (';', ["870", "940", "995", "1.020"], 1020.0),
        ('\t', ["870", "940", "995", "1,020"], 1020.0),
        (',', ["870", "940", "995", "\"1,020\""], 1020.0),
        ('\t', ["870", "940", "995", "901.125"], 901.125),
        ('\t', ["1.125", "2.250", "3.500", "1.020"], 1.02),
        (',', ["870", "940", "995", "1.020"], 1.02),
    ] {
        assert_eq!(
            values(&demand(&column("load", separator, &cells), ""), "total load")[3],
            last,
            "{cells:?}"
        );
    }
}

#[test]
fn quoted_commas_are_thousands_where_the_table_shows_it() {
    assert_reads("Page.Loads", &["\"2,100\"", "\"1,020\""], "page.loads", &[2100.0, 1020.0]);
    let american = "day,load\n5/13/2024,\"2,100\"\n5/14/2024,\"1,020\"\n";
    assert_eq!(values(&demand(american, ""), "total load"), [2100.0, 1020.0]);
    let decimals = column("cpu,load", ',', &["\"0,5\",\"2,100\"", "\"0,25\",\"1,020\""]);
    assert_eq!(values(&demand(&decimals, ""), "total load"), [2.1, 1.02]);
}

#[test]
fn thousands_that_may_be_decimals_are_refused() {
    let late = table("time\tload", 1200, |row| {
        format!("{}\t{}", MONDAY + 60 * row, if row < 1100 { "950" } else { "1.020" })
    });
    for text in [
        column("load", ',', &["1", "2", "\"1,250\""]),
        column("load", '\t', &["990", "1.250", "1.020"]),
        "Zeit\tload\n13.05.2024\t1.250\n14.05.2024\t1.020\n".to_owned(),
        "Zeit,load\n13.05.2024,\"1,250\"\n14.05.2024,\"1,020\"\n".to_owned(),
        column("cpu", ',', &["\"1,250\"", "\"1,375\""]),
        column("gpus,requests", ',', &["\"0,1\",\"1,250\"", "\"0,1\",\"1,375\""]),
        late,
    ] {
        run(&text, "demand").expect_error(1, &["--decimal"]);
        run(&text, "demand --decimal comma").expect_code(0);
    }
}

#[test]
fn memory_is_read_as_docker_and_kubernetes_write_it() {
    assert_reads("memory", &["512m", "2g", "1536M"], "memory_mib", &[512.0, 2048.0, 1536.0]);
    assert_reads("RES", &["300m", "1.5g", "2048"], "res_mib", &[300.0, 1536.0, 2.0]);
    assert_reads("USED", &["300m", "1.5g"], "used_mib", &[300.0, 1536.0]);
    assert_reads("VmHWM", &["300m", "310m"], "vmhwm_mib", &[300.0, 310.0]);
    assert_reads("heap_gib", &["512m", "1Gi"], "heap_gib", &[0.5, 1.0]);
    assert_reads("MEMORY(bytes)", &["1048576000m", "2Mi"], "memory_bytes", &[1_048_576.0, 2_097_152.0]);
    assert_reads("CPU(cores)", &["512m", "2"], "cpu_cores", &[0.512, 2.0]);
}

#[test]
fn a_number_with_one_constant_unit_is_a_number() {
    assert_reads("power [W]", &["71.5 W", "[N/A]", "80.25 W"], "power_w", &[71.5, -1.0, 80.25]);
    assert_reads("cpu", &["900MHz", "1200MHz"], "cpu_mhz", &[900.0, 1200.0]);
    assert_reads("fan", &["7 W", "8", "9 W"], "fan_w", &[7.0, 8.0, 9.0]);
    assert_reads("inlet", &["21 °C", "-3 °C"], "inlet_c", &[21.0, -3.0]);
    assert_reads("power", &["900 W", "950 W", "1.1 kW"], "power_w", &[900.0, 950.0, 1100.0]);
    run(&column("sm", ',', &["900 MHz", "950 MHz", "1.1 GHz"]), "demand")
        .expect_error(1, &["line 4", "another unit"]);
    let videos = demand(&column("format,load", ',', &["720p,1", "720p,2"]), "");
    assert_eq!(names(&videos), ["720p load"]);
}

#[test]
fn each_metric_of_a_long_table_has_its_own_unit() {
    let row =
        |row| ["cpu,250m", "memory,1Gi", "disk,40%"].map(|cells| format!("{},{cells}", 60 * row)).join("\n");
    let answer = demand(&table("time,metric,value", 2, row), "");
    let read = ["total cpu", "total memory", "total disk_percent"].map(|name| values(&answer, name)[0]);
    assert_eq!(read, [0.25, 1024.0, 40.0]);

    let answer = demand("time,value,unit\n0,512,Megabytes\n60,2,GB\n", "");
    assert_eq!(values(&answer, "total value"), [512.0, 2048.0]);
    assert_eq!(
        names(&demand("time,value,unit\n0,5,Count/Second\n60,2,Count/Second\n", "")),
        ["total value_per_s"]
    );
    run("time,value,unit\n0,512,MB\n60,2,Percent\n", "demand").expect_error(1, &["line 3", "unit"]);
}

#[test]
fn docker_stats_gives_use_without_the_limit_and_both_directions() {
    let text = column(
        "MEM USAGE / LIMIT,NET I/O",
        ',',
        &["300MiB / 4GiB,1MB / 0B", "-- / --,--", "1.5GiB / 4GiB,3MB / 2MB"],
    );
    let answer = demand(&text, "");
    assert_eq!(names(&answer), ["total mem_usage_mib", "total net_in_mib", "total net_out_mib"]);
    assert_eq!(values(&answer, "total mem_usage_mib"), [300.0, -1.0, 1536.0]);
    assert_eq!(values(&answer, "total net_out_mib"), [0.0, -1.0, 2.0]);
}

#[test]
fn rates_show_in_the_name() {
    assert_reads("rx", &["0 B/s", "500 kB/s", "3 MB/s", "1.5 GB/s"], "rx_mb_per_s", &[0.0, 0.5, 3.0, 1500.0]);
    assert_reads("rx", &["512 KiB/s", "3MiB/s"], "rx_mib_per_s", &[0.5, 3.0]);
    assert_reads("rx", &["512 KBps", "3 MBps"], "rx_mib_per_s", &[0.5, 3.0]);
    assert_reads("rx", &["250 Kbps", "1 Gbit/s"], "rx_mbit_per_s", &[0.25, 1000.0]);
    assert_reads("rx (kB/s)", &["250 kB/s", "1 MB/s"], "rx_kb_per_s", &[250.0, 1000.0]);
    assert_reads("orders", &["12/min", "1.5k orders/min"], "orders_per_min", &[12.0, 1500.0]);
    assert_reads("web", &["12 rps", "14 rps"], "web_per_s", &[12.0, 14.0]);
    assert_eq!(
        names(&demand("time,a req/min,b req/min\n0,1,2\n60,1,2\n", "--sum"))[0],
        "total value_per_min"
    );
    run(&column("rx", ',', &["1 MB/s", "2 MB/s", "3 req/s"]), "demand")
        .expect_error(1, &["line 4", "another unit"]);
}

#[test]
fn durations_are_read_in_words_and_as_clocks() {
    let cells = ["1h 5m", "2m 3.5s", "7m", "250ms", "1d 2h", "2 hours"];
    assert_reads("lag", &cells, "lag_s", &[3900.0, 123.5, 420.0, 0.25, 93_600.0, 7200.0]);
    assert_reads("elapsed", &["0:01:30", "1-02:00:00"], "elapsed_s", &[90.0, 93_600.0]);
    assert_reads("age", &["1.5 day", "2 weeks"], "age_s", &[129_600.0, 1_209_600.0]);
    assert_reads("duration", &["5m", "30m"], "duration_s", &[300.0, 1800.0]);

    let runs = "cpus,realtime\n1,1h 4m\n2,32m\n3,21m 20s\n4,16m 1s\n8,8m 2s\n";
    let answer = run(runs, "size --target realtime_s<=1200 --vary cpus=1,2,4,8").expect_code(0).json();
    assert_eq!(answer["allocation"]["cpus"].as_f64(), Some(4.0), "{answer}");
}

#[test]
fn tools_have_their_own_words_for_no_value() {
    let cells = ["1", "[N/A]", "<nil>", "#NV", "\\N", "No data", "2"];
    assert_reads("load", &cells, "load", &[1.0, -1.0, -1.0, -1.0, -1.0, -1.0, 2.0]);
}
