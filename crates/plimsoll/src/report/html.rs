//! The page around the charts.

use std::sync::LazyLock;

use anyhow::Result;
use askama::Template;
use plimsoll_core::Warning;

use super::Report;
use crate::render::{Block, FLEET_HEADER, printable};

const STYLE: &str = include_str!("../../templates/report.css");
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// More warnings than this start folded, so that they do not push the charts off the screen.
const MAX_OPEN_WARNINGS: usize = 4;
/// A browser is slow to lay out a longer table, and nobody reads one.
const MAX_ROWS: usize = 500;

#[derive(Template)]
#[template(path = "report.html")]
struct Html<'a> {
    report: &'a Report,
    warnings: Vec<String>,
    script_route: Option<&'a str>,
}

/// plotly.js, and the lines that call it.
pub(crate) fn script() -> &'static str {
    static SCRIPT: LazyLock<String> = LazyLock::new(|| {
        // The crate gives two script elements. The second is MathJax, which would read a name like `$a$` as TeX.
        let elements = plotly::Plot::offline_js_sources();
        let first = elements.split_once('>').and_then(|(_, rest)| rest.split_once("</script>"));
        format!(
            "{}\n;{}{}",
            first.map_or("", |(library, _)| library),
            include_str!("../../templates/fleet.js"),
            include_str!("../../templates/report.js")
        )
    });
    &SCRIPT
}

/// The whole page. Without a route to load the script from, it holds the script itself.
pub(super) fn page(report: &Report, warnings: &[Warning], script_route: Option<&str>) -> Result<String> {
    let warnings = warnings.iter().map(|warning| printable(&warning.message)).collect();
    Ok(Html { report, warnings, script_route }.render()?)
}
