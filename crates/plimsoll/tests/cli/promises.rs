//! What later versions must keep: saved files open, and JSON fields stay.
//!
//! The fixtures are synthetic. Their workload does `100 * cpu + memory_mib` operations a second.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::support::{Scratch, in_repository};

pub(crate) fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

pub(crate) fn with_fixtures() -> Scratch {
    let scratch = Scratch::new();
    for path in files_in("tests/fixtures") {
        scratch.write(path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
    }
    scratch
}

fn collect_fields(value: &Value, path: String, fields: &mut BTreeSet<String>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| collect_fields(member, format!("{path}.{name}"), fields))
        }
        Value::Array(items) => {
            fields.insert(format!("{path}[]"));
            items.iter().for_each(|item| collect_fields(item, format!("{path}[]"), fields));
        }
        _ => {}
    }
    fields.insert(path);
}

/// Each file in `fields/` holds a command line, and then the fields that it has promised.
#[test]
fn every_promised_field_is_still_there() {
    let mut commands = 0;
    for path in files_in("tests/fixtures/fields") {
        let snapshot = fs::read_to_string(path).unwrap();
        let (line, promised) = snapshot.split_once('\n').unwrap();
        let mut fields = BTreeSet::new();
        collect_fields(&with_fixtures().json(line), String::new(), &mut fields);
        let lost: Vec<&str> = promised.lines().filter(|field| !fields.contains(*field)).collect();
        assert!(lost.is_empty(), "{line} has lost {lost:?}");
        commands += 1;
    }
    assert!(commands >= 13);
}

#[test]
fn a_model_of_version_1_predicts() {
    let scratch = with_fixtures();
    scratch.write("point.csv", "cpu,memory_mib\n2.5,600\n");
    let value = scratch.json("predict model-1.json point.csv")["predictions"][0]["value"].as_f64().unwrap();
    assert!((value - 850.0).abs() < 1.0, "{value}");
}

/// Each line of `predictions.txt` has a model, and what the release that saved it predicted.
#[test]
fn a_model_of_each_method_of_version_1_gives_the_same_numbers() {
    let folder = in_repository("crates/plimsoll/tests/fixtures/models-1");
    let lines = include_str!("../fixtures/models-1/predictions.txt").lines();
    assert_eq!(lines.clone().count(), 16);
    for (model, wanted) in lines.map(|line| line.split_once(' ').unwrap()) {
        let answer = Scratch::new().json(&format!("predict '{folder}/{model}.gz' '{folder}/points.csv'"));
        let figures = |point: &Value| ["value", "lower", "upper"].map(|name| point[name].as_f64().unwrap());
        let found: Vec<f64> = answer["predictions"].as_array().unwrap().iter().flat_map(figures).collect();
        let wanted: Vec<f64> = wanted.split(' ').map(|figure| figure.parse().unwrap()).collect();
        let is_same = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-6 * b.abs();
        assert!(found.len() == 9 && found.iter().zip(&wanted).all(is_same), "{model}: {found:?} {wanted:?}");
    }
}

/// Nothing is lost on the way in or out, and the checksum tells a new layout from a new number.
#[test]
fn a_model_of_version_1_is_saved_again_as_it_was_and_may_be_sorted_but_not_edited() {
    let scratch = Scratch::new();
    let resave = |text: &str| {
        scratch.write("in.json", text);
        plimsoll::Model::load(scratch.path("in.json"))?.save(scratch.path("out.json"))?;
        Ok::<_, plimsoll::Error>(scratch.read("out.json"))
    };
    let models = files_in("tests/fixtures/models-1").filter(|path| path.extension() == Some("gz".as_ref()));
    let mut count = 0;
    for path in models {
        let saved = io::read_to_string(GzDecoder::new(fs::File::open(&path).unwrap())).unwrap();
        let mut sorted: Value = saved.parse().unwrap();
        sorted.sort_all_objects();
        assert!(resave(&saved).unwrap() == saved, "{path:?}");
        assert!(resave(&format!("{sorted:#}")).unwrap() == saved, "{path:?}");

        sorted["content"]["model"]["surfaces"][0]["spread"]["widening"] = 1.5.into();
        assert!(resave(&sorted.to_string()).unwrap_err().to_string().contains("checksum"), "{path:?}");
        count += 1;
    }
    assert_eq!(count, 16);
}

#[test]
fn the_checksum_is_of_the_stored_bytes_however_they_spell_a_number() {
    let scratch = with_fixtures();
    let model = scratch.read("model-1.json").parse::<Value>().unwrap()["content"]["model"].to_string();
    let respelt = model.replacen(r#""weight":0.0,"#, r#""weight":0e0,"#, 1);
    assert_ne!(respelt, model);
    let mut crc = flate2::Crc::new();
    crc.update(respelt.as_bytes());
    let content = format!(r#"{{"checksum":{},"model":{respelt}}}"#, crc.sum());
    scratch
        .write("respelt.json", format!(r#"{{"format":"plimsoll-model","version":1,"content":{content}}}"#));
    plimsoll::Model::load(scratch.path("respelt.json")).unwrap();
}

#[test]
fn a_summary_of_version_1_gives_its_logs_demand() {
    let scratch = with_fixtures();
    let means = |source: &str| {
        let answer = scratch.json(&format!("demand {source} --step 1h"));
        answer["series"][0]["points"]
            .as_array()
            .unwrap()
            .iter()
            .map(|point| point["value"].as_f64())
            .collect::<Vec<_>>()
    };
    assert!(means("summary-1.zst").len() > 90);
    assert_eq!(means("summary-1.zst"), means("synthetic-jobs.csv"));
}

#[test]
fn a_file_of_runs_of_version_1_resumes_with_nothing_lost() {
    let scratch = with_fixtures();
    let before = scratch.read("runs-1.csv");
    let answer = scratch.json(include_str!("../fixtures/fields/profile.txt").lines().next().unwrap());
    assert_eq!((answer["resumed"].as_u64(), scratch.read("runs-1.csv")), (Some(36), before));
}
