//! Saved models.
#![no_main]

use plimsoll_io::{Input, measurements};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(model) =
        Input::new("fuzz", std::io::Cursor::new(bytes.to_vec())).and_then(measurements::load_model)
    {
        let points: Vec<_> = model.runs().rows.iter().map(|run| run.inputs.clone()).collect();
        for metric in &model.runs().metrics {
            let _ = model.estimate(metric, &points);
        }
    }
});
