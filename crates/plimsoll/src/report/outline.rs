//! What a report says, in order.

use super::Draw;
use super::chart::Chart;
use crate::render::{Answer, Block, Page, printable};

/// A report being built.
#[derive(Default)]
pub(crate) struct Report {
    /// The sort of answer, such as `Size`.
    pub(super) kind: &'static str,
    pub(super) headline: String,
    /// What stands between the headline and the charts.
    pub(super) opening: Vec<Block>,
    /// The rows of a fleet's table, as JSON that is safe inside a script element.
    pub(super) fleet: Option<String>,
    pub(super) sections: Vec<Section>,
    /// The rest of the answer's text.
    pub(super) details: Vec<Block>,
}

/// Charts about one thing.
#[derive(Default)]
pub(super) struct Section {
    pub title: String,
    pub charts: Vec<Chart>,
    pub notes: Vec<String>,
}

fn is_prose(block: &Block) -> bool {
    matches!(block, Block::Heading(_) | Block::Line(_))
}

impl Report {
    /// Opens with the text's first paragraph, and each later one that starts with a finding.
    pub(super) fn new(answer: &impl Answer, evidence: &dyn Draw) -> Self {
        let mut page = Page::default();
        answer.describe(&mut page);
        let mut report = Self { details: page.into_blocks(), ..Self::default() };
        let is_finding = |first: &Block| matches!(first, Block::Heading(text) if text.ends_with('.'));
        let mut findings = 0;
        for (position, part) in report.details.split(|block| *block == Block::Gap).enumerate() {
            if position == 0 || part.first().is_some_and(is_finding) {
                report.opening.extend(part.iter().take_while(|block| is_prose(block)).cloned());
                findings += 1;
            }
        }
        // Where there are several findings, each is repeated to say which tables are its own.
        if findings == 1 {
            report.details.drain(..report.opening.len());
        }
        if let Some(Block::Heading(first) | Block::Line(first)) = report.opening.first() {
            report.headline.clone_from(first);
            report.opening.remove(0);
        }
        evidence.draw(&mut report);
        report
    }

    /// For an answer whose text starts with a title, not with a finding.
    pub(super) fn lead_with(&mut self, finding: &str) {
        let title = std::mem::replace(&mut self.headline, printable(finding));
        self.opening.insert(0, Block::Line(title));
    }

    /// Moves the first table above the charts, where it is the answer.
    pub(super) fn open_with_table(&mut self) {
        if let Some(position) = self.details.iter().position(|block| matches!(block, Block::Table(_))) {
            self.opening.extend(self.details.drain(..=position));
        }
    }

    pub(super) fn section(&mut self, title: &str) {
        self.sections.push(Section { title: printable(title), ..Section::default() });
    }

    /// Adds a chart to the latest section, unless it has nothing to show.
    pub(super) fn add(&mut self, chart: impl Into<Option<Chart>>) {
        self.latest().charts.extend(chart.into().filter(|chart| !chart.is_empty()));
    }

    /// Adds a remark below the latest section's charts.
    pub(super) fn note(&mut self, text: &str) {
        self.latest().notes.push(printable(text));
    }

    /// Says that only the first `shown` of `all` things are drawn, if that is so.
    pub(super) fn note_left_out(&mut self, shown: usize, all: usize, things: &str) {
        if shown < all {
            self.note(&format!("{shown} of the {all} {things} are drawn."));
        }
    }

    fn latest(&mut self) -> &mut Section {
        if self.sections.is_empty() {
            self.sections.push(Section::default());
        }
        let last = self.sections.len() - 1;
        &mut self.sections[last]
    }
}
