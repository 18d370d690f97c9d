//! `--report`: what is written, what is refused, and how each page does in a browser.
#![cfg(feature = "report")]

mod browser;

use browser::{Browser, Fault};
use serde_json::Value;

use crate::support::{Scratch, in_repository};

/// A name that HTML, a script element, plotly's markup and its templates would each obey.
const HOSTILE: &str = "</script><a href='x'>%{y}&lt;<!--";
const SIZE: &str = "size runs.csv --target 'ops_per_s>=400' --given disk=ssd";

/// Small synthetic inputs for every command, with the hostile name as a category and as a user.
fn inputs() -> Scratch {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut runs = "cpu,memory_mib,disk,status,ops_per_s\n1,64,ssd,oom,\n".to_owned();
    for cpu in 1..=4 {
        for memory in [128, 256, 512] {
            for (disk, speed) in [("ssd", 12.0), (HOSTILE, 8.0)] {
                let rate = speed * f64::from(cpu) * f64::from(memory).sqrt() * (1.0 + 0.05 * random.f64());
                runs += &format!("{cpu},{memory},{disk},ok,{rate:.1}\n");
            }
        }
    }
    scratch.write("runs.csv", runs);
    let mut jobs = "JobID|User|Submit|Start|End|AllocCPUS|ReqMem|State\n".to_owned();
    for job in 0..600 {
        let (number, start) = (job % 12, 1_700_000_000 + 1000 * job);
        let user = if number == 11 { HOSTILE.to_owned() } else { format!("user{number}") };
        let (cores, length) = (1 + number * number, random.i64(600..1200) * (1 + number));
        let [start, end] =
            [start, start + length].map(|time| jiff::Timestamp::from_second(time).unwrap().strftime("%FT%T"));
        jobs += &format!("{job}|{user}|{start}|{start}|{end}|{cores}|{cores}G|COMPLETED\n");
    }
    scratch.write("jobs.sacct", jobs);
    scratch
}

/// Runs a command with `--report`, and gives the page.
#[track_caller]
fn report(scratch: &Scratch, line: &str, code: i32) -> String {
    scratch.run(&format!("--report page.html {line}")).expect_code(code);
    scratch.read("page.html")
}

/// The JSON of each chart.
fn charts(page: &str) -> Vec<Value> {
    let elements = page.split(r#"<script type="application/json">"#).skip(1);
    elements.map(|rest| serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()).collect()
}

#[track_caller]
fn trace<'a>(chart: &'a Value, name: &str) -> &'a Value {
    chart["data"].as_array().unwrap().iter().find(|trace| trace["name"] == name).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().filter_map(Value::as_f64).collect()
}

#[test]
fn a_report_opens_with_the_printed_answer_and_marks_the_same_size() {
    let scratch = inputs();
    let text = scratch.run(SIZE).expect_code(0).stdout;
    let answer = scratch.json(&format!("{SIZE} --report page.html"));
    let page = scratch.read("page.html");
    assert!(page.contains(&format!("<h1>{}</h1>", text.lines().next().unwrap())));
    let chances = &charts(&page)[0];
    let chosen = trace(chances, "chosen");
    assert_eq!(chosen["x"][0].as_f64(), answer["allocation"]["cpu"].as_f64());
    assert_eq!(chosen["y"][0].as_f64(), answer["allocation"]["memory_mib"].as_f64());
    assert_eq!(numbers(&trace(chances, "out of memory")["y"]), [64.0]);
    assert_eq!(chances["layout"]["xaxis"]["title"]["text"], "cpu (cores)");
    assert!(report(&scratch, &format!("{SIZE} --emit kubernetes --threads 1"), 0) == page);
}

#[test]
fn a_report_is_refused_before_any_work_where_there_can_be_none() {
    let scratch = Scratch::new();
    for (line, words) in [
        ("summarize missing.swf --out a --report a.html", "summarize has no report"),
        ("--report a.html merge missing --out a", "merge has no report"),
        ("profile --dry-run --vary n=1,2 --report a.html -- true", "profile --dry-run has no report"),
        ("fit --report runs.csv more.csv", "must end in .html"),
        ("fit missing.csv --report nowhere/a.html", "folder does not exist"),
        ("fit missing.csv --report a.html --out ./a.html", "the same file"),
    ] {
        scratch.run(line).expect_error(2, &[words]);
    }
    scratch.write("a.html", "old");
    scratch.run("fit missing.csv --report a.html").expect_code(1);
    assert_eq!(scratch.read("a.html"), "old");
}

#[test]
fn a_long_series_is_thinned_and_keeps_its_peak() {
    let scratch = Scratch::new();
    let row = |minute: i64| {
        format!("{},{}\n", 1_700_000_040 + 60 * minute, if minute == 12_345 { 99 } else { minute % 7 })
    };
    scratch.write("long.csv", format!("time,cpu\n{}", (0..30_000).map(row).collect::<String>()));
    let page = report(&scratch, "demand long.csv --step 1m", 0);
    let drawn = numbers(&trace(&charts(&page)[0], "mean")["y"]);
    assert!(drawn.len() < 3000 && drawn.contains(&99.0) && page.contains("Thinned for drawing"));
}

#[test]
fn stacked_users_add_up_to_the_total_and_their_names_stay_text() {
    let scratch = inputs();
    let answer = scratch.json("demand jobs.sacct --by user --step 1h --report page.html");
    let page = scratch.read("page.html");
    assert!(!page.contains("<a href='x'>") && !page.contains("<!--</"));
    let layers = charts(&page)[0]["data"].take();
    let layers: Vec<Vec<f64>> = layers.as_array().unwrap().iter().map(|layer| numbers(&layer["y"])).collect();
    assert_eq!(layers.len(), 8, "seven users, and the others as one");
    for (step, point) in answer["series"][0]["points"].as_array().unwrap().iter().enumerate() {
        let stacked: f64 = layers.iter().map(|layer| layer[step]).sum();
        assert!((stacked - point["value"].as_f64().unwrap()).abs() < 1e-6);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn every_report_draws_offline() {
    let (scratch, mut browser) = (inputs(), Browser::start());
    let requests = in_repository("examples/synthetic-requests.csv");
    scratch.write(
        "types.csv",
        format!("name,cpu,memory_mib,price\nsmall,1,128,1\nmid,2,256,2\n{HOSTILE},4,512,5\n"),
    );
    let profile = r"profile --driver none --vary cpu=1:4:1 --vary memory=1Gi,2Gi --capture 'ops_per_s=\d+'";
    for (line, code, least_charts) in [
        ("fit runs.csv --out model.json", 0, 7),
        ("fit runs.csv --method linear --submodels output", 0, 8),
        ("predict model.json runs.csv", 0, 1),
        ("drift model.json runs.csv", 0, 4),
        ("evaluate runs.csv --method linear --compare linear,gp", 0, 6),
        (&format!("{SIZE} --current cpu=4,memory=512Mi"), 0, 2),
        (&format!("{SIZE} --given cpu=3"), 0, 2),
        (&format!("{SIZE} --catalog types.csv"), 0, 2),
        ("size model.json --target 'ops_per_s>=9000' --given disk=ssd", 3, 2),
        (&format!("{profile} --out grid.csv --design grid --repeats 1 -- echo {{cpu}}00"), 0, 3),
        (&format!("{profile} --out search.csv --target 'ops_per_s>=250' -- echo {{cpu}}00"), 0, 3),
        ("demand jobs.sacct --by cluster", 0, 4),
        ("users jobs.sacct", 0, 3),
        (&format!("pack '{}' --node cpu=2,memory=8Gi", in_repository("examples/synthetic-fleet.csv")), 3, 3),
        (&format!("rightsize '{}'", in_repository("examples/synthetic-fleet.csv")), 0, 1),
        ("forecast jobs.sacct --by cluster --horizon 6h --resource cpu", 0, 4),
        (&format!("forecast '{requests}' --horizon 1h --quantile 0.99"), 0, 3),
        (&format!("backtest '{requests}' --horizon 12h --method theta"), 0, 2),
        ("backtest jobs.sacct --protocol thesis --horizon 1h --resource cpu", 0, 1),
        (&format!("plan '{requests}' --horizon 24h --replay"), 0, 4),
        ("plan jobs.sacct --horizon 12h --node cpu=16,memory=64Gi --price nodes=2", 0, 3),
    ] {
        report(&scratch, line, code);
        let visit = browser.visit(&scratch.path("page.html"));
        assert_eq!(visit.faults, [], "{line}");
        assert!(visit.seen["charts"].as_u64() >= Some(least_charts), "{line}: {}", visit.seen["charts"]);
        assert_eq!(visit.seen["links"], 0, "{line}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_hostile_name_is_shown_as_it_was_written() {
    let (scratch, mut browser) = (inputs(), Browser::start());
    report(&scratch, "demand jobs.sacct --by user", 0);
    let visit = browser.visit(&scratch.path("page.html"));
    assert_eq!((visit.faults, &visit.seen["links"]), (vec![], &Value::from(0)));
    for place in ["prose", "labels", "hovers"] {
        assert!(visit.seen[place].as_str().unwrap().contains(HOSTILE), "{place}: {}", visit.seen[place]);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_browser_notices_each_kind_of_fault() {
    let (scratch, mut browser) = (inputs(), Browser::start());
    let page = report(&scratch, "demand jobs.sacct", 0);
    let mut faults = |changes: &[(&str, &str)]| {
        let changed = changes.iter().fold(page.clone(), |page, (old, new)| page.replacen(old, new, 1));
        scratch.write("changed.html", changed);
        browser.visit(&scratch.path("changed.html")).faults
    };
    assert_eq!(faults(&[]), []);
    let found = faults(&[("<footer>", "<script>undefinedName()</script><footer>")]);
    assert!(matches!(found[..], [Fault::Error(_), ..]), "{found:?}");
    let found = faults(&[(r#"{"data":["#, r#"{"data":[{"x":[],"y":[]}],"unused":["#)]);
    assert!(matches!(found[..], [Fault::EmptyChart(_)]), "{found:?}");

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let request = format!("<script>fetch('{url}').catch(() => {{}})</script><footer>");
    let found = faults(&[("Content-Security-Policy", "Unused"), ("<footer>", &request)]);
    assert!(found.contains(&Fault::Request(url.clone())), "{found:?}");
    let found = faults(&[("<footer>", &request)]);
    assert!(
        found.iter().any(|fault| matches!(fault, Fault::Error(text) if text.contains(&url))),
        "{found:?}"
    );
}
