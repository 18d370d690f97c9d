//! Clusters of users as text.

use plimsoll_core::demand::JobResource;
use plimsoll_core::units::readable;
use plimsoll_core::users::{Cluster, Feature, Method, Structure, UsersReport};

use super::demand::{counted, or_dash, rough_duration, short_name};
use super::{Answer, Page, percent};

impl Answer for UsersReport {
    fn describe(&self, page: &mut Page) {
        let (users, clusters) =
            (counted(self.users.len() as u64, "user"), counted(self.clusters.len() as u64, "cluster"));
        page.line(format!("{users} in {clusters}: {}.", self.reason));
        let verdict = match self.structure {
            Structure::None => "There is no real structure",
            Structure::Weak => "The groups are real but overlap",
            Structure::Clear => "The groups lie well apart",
        };
        let (found, by_chance) = (self.silhouette, self.silhouette_by_chance);
        page.line(format!(
            "{verdict}: their silhouette is {found:.2} out of 1, where chance gives up to {by_chance:.2}."
        ));
        page.gap();
        describe_shares(self, page);
        match self.method {
            Method::Auto => describe_medians(self, page),
            Method::Thesis => describe_spreads(self, page),
        }
        page.heading(
            "Each number of clusters that was tried (a low f(k) is good, and the rest are better high)",
        );
        let header: Vec<String> = ["k".to_owned()]
            .into_iter()
            .chain(self.candidates.iter().map(|tried| tried.k.to_string()))
            .collect();
        let rows =
            ["f(k)", "silhouette", "stability", "least stable"].into_iter().enumerate().map(|(row, name)| {
                let figures = self.candidates.iter().map(move |tried| {
                    [tried.f, tried.silhouette, tried.stability, tried.least_stability][row]
                });
                [name.to_owned()].into_iter().chain(figures.map(two_places))
            });
        page.table(&header, rows);
    }
}

fn two_places(value: f64) -> String {
    format!("{value:.2}")
}

fn describe_shares(report: &UsersReport, page: &mut Page) {
    let resources = || report.units.keys();
    let shares = resources().map(|resource| format!("of {}", resource.name()));
    let words = |words: [&'static str; 3]| words.into_iter().map(str::to_owned);
    let header: Vec<String> = words(["cluster", "users", "of users"])
        .chain(shares)
        .chain(words(["stability", "what they submit", "largest users"]))
        .collect();
    let row = |cluster: &Cluster| {
        let shares =
            resources().map(|resource| or_dash(cluster.demand_share.get(resource).copied(), percent));
        let largest =
            cluster.largest_users.iter().map(|user| short_name(user)).collect::<Vec<_>>().join(", ");
        let rest = [two_places(cluster.stability), cluster.description.clone(), largest];
        [cluster.name.clone(), cluster.users.to_string(), percent(cluster.user_share)]
            .into_iter()
            .chain(shares)
            .chain(rest)
            .collect::<Vec<_>>()
    };
    page.table(&header, report.clusters.iter().map(row));
}

/// What a feature is called, and how its values are written.
fn style(report: &UsersReport, feature: Feature) -> (String, fn(f64) -> String) {
    let request = |resource: JobResource| {
        format!("{} a task ({})", resource.name(), report.units.get(&resource).unwrap_or(&"none"))
    };
    match feature {
        Feature::SubmissionRate => ("tasks a day".to_owned(), readable),
        Feature::Cpu => (request(JobResource::Cpu), readable),
        Feature::Memory => (request(JobResource::Memory), readable),
        Feature::Gpu => (request(JobResource::Gpu), readable),
        Feature::Duration => ("run length".to_owned(), rough_duration),
        Feature::InterArrival => ("between submissions".to_owned(), rough_duration),
        Feature::Burstiness => ("burstiness (-1 to 1)".to_owned(), two_places),
        Feature::Daily => ("daily cycle (0 to 1)".to_owned(), two_places),
        Feature::Weekly => ("weekly cycle (0 to 1)".to_owned(), two_places),
        Feature::CpuUsed => ("cpu used".to_owned(), percent),
        Feature::MemoryUsed => ("memory used".to_owned(), percent),
        Feature::OfficeHours => (format!("in office hours ({})", report.timezone), percent),
    }
}

fn describe_medians(report: &UsersReport, page: &mut Page) {
    page.heading("The median user of each cluster");
    let header: Vec<&str> =
        [""].into_iter().chain(report.clusters.iter().map(|cluster| cluster.name.as_str())).collect();
    let is_shown = |feature: &Feature| {
        report
            .clusters
            .iter()
            .any(|cluster| cluster.features.get(feature).is_some_and(|spread| spread.mean != 0.0))
    };
    let row = |feature: Feature| {
        let (name, show) = style(report, feature);
        let medians = report
            .clusters
            .iter()
            .map(move |cluster| or_dash(cluster.features.get(&feature).map(|spread| spread.median), show));
        [name].into_iter().chain(medians)
    };
    page.table(&header, Feature::ALL.into_iter().filter(is_shown).map(row));
}

/// Table 4.1 of the thesis.
fn describe_spreads(report: &UsersReport, page: &mut Page) {
    page.heading("Mean, deviation and Cv over each cluster's users");
    let names = report
        .features
        .iter()
        .flat_map(|&feature| [style(report, feature).0, "deviation".to_owned(), "Cv".to_owned()]);
    let header: Vec<String> =
        ["cluster".to_owned(), "population".to_owned()].into_iter().chain(names).collect();
    let row = |cluster: &Cluster| {
        let figures = report.features.iter().flat_map(|feature| {
            let spread = cluster.features.get(feature);
            [spread.map(|of| of.mean), spread.map(|of| of.deviation), spread.and_then(|of| of.cv)]
                .map(|figure| or_dash(figure, readable))
        });
        [cluster.name.clone(), percent(cluster.user_share)].into_iter().chain(figures).collect::<Vec<_>>()
    };
    page.table(&header, report.clusters.iter().map(row));
}
