//! Charges against a count minute by minute.

use std::collections::BTreeMap;

use super::*;

/// The start of February 2024 in UTC.
const FEBRUARY: i64 = 1_706_745_600;

fn cents(value: &Value) -> i64 {
    let amount = value.as_f64().unwrap();
    assert_eq!(amount, (100.0 * amount).round() / 100.0);
    (100.0 * amount).round() as i64
}

#[test]
fn charges_are_divided_at_the_months_of_the_zone_and_add_up_to_the_cent() {
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (from, now) = (FEBRUARY - 4 * 3600, FEBRUARY + 5 * 3600);
        let (mut log, mut wanted) = ("user,account,start,end,cpus,memory_gib\n".to_owned(), BTreeMap::new());
        for _ in 0..200 {
            let (account, cpus, start) =
                (random.u32(..14), random.i64(1..9), FEBRUARY + 60 * random.i64(-400..400));
            let end = start + 60 * random.i64(1..300);
            log += &format!("u{account},a{account},{start},{end},{cpus},3\n");
            for minute in (start.max(from)..end.min(now)).step_by(60) {
                let month = if minute + 3600 < FEBRUARY { "2024-01" } else { "2024-02" };
                *wanted.entry((month, format!("a{account}"))).or_insert(0.0) +=
                    (0.0371 * cpus as f64 + 3.0 * 0.0043) / 60.0;
            }
        }
        let scratch = with_log(log);
        let line = format!(
            "usage log --price cpu=0.0371 --price memory_gib=0.0043 --timezone Europe/Berlin --from {from} --now {now}"
        );
        let answer = scratch.json(&line);
        let (charges, list) = (&answer["charges"], |of: &Value| of.as_array().unwrap().clone());
        assert_eq!(list(&charges["lines"]).len(), wanted.len());
        for (found, ((month, account), charge)) in list(&charges["lines"]).iter().zip(&wanted) {
            assert_eq!([&found["month"], &found["account"]], [*month, account.as_str()]);
            assert!((found["charge"].as_f64().unwrap() - charge).abs() < 0.005_001, "{found} {charge}");
        }
        for parts in [&charges["lines"], &charges["months"], &answer["accounts"]] {
            assert_eq!(
                list(parts).iter().map(|part| cents(&part["charge"])).sum::<i64>(),
                cents(&charges["total"])
            );
        }
        // The text shows only the largest accounts, and still adds up.
        let text = scratch.run(&line).stdout;
        let rows = text
            .lines()
            .skip_while(|row| !row.starts_with("Charges by"))
            .skip(2)
            .take_while(|row| !row.is_empty());
        let totals: Vec<i64> = rows
            .map(|row| row.rsplit(' ').next().unwrap().replace(['.', ','], "").parse().unwrap())
            .collect();
        assert_eq!([totals[..11].iter().sum(), totals[11]], [cents(&charges["total"]); 2], "{text}");
    }
}

#[test]
fn a_log_with_no_calendar_is_charged_by_thirty_days() {
    let answer = with_log("user,start,end,cpus\na,2588400,2599200,1\n").json("usage log");
    assert_eq!(
        answer["charges"]["months"],
        json!([{"month": "days 0 to 29", "charge": 1.0}, {"month": "days 30 to 59", "charge": 2.0}])
    );
}
