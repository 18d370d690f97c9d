//! The heap that a container's command or environment gives a JVM.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::objects::Container;

#[derive(Debug, PartialEq)]
pub(super) enum Heap {
    Unstated,
    Mib(f64),
    /// It may be stated where the manifest does not show it, as in a ConfigMap.
    Hidden,
}

/// The largest heap that is stated anywhere, since which one wins is up to the image's scripts.
pub(super) fn of(container: &Container) -> Heap {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"\$[({]?(\w+)[)}]?",
            r"(?:-Xm[xs]|-XX:(?:Max|Initial)HeapSize=)(?:([0-9]+)([kKmMgGtT]?)|\$)",
            r"(JAVA|JVM|HEAP).*OPT|CATALINA_OPTS",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [reference, size, options] = &*PATTERNS;
    let expand = |found: &Captures<'_>| {
        let variable = container.env.iter().rfind(|one| one.name == found[1] && one.value_from.is_none());
        variable.map_or(&found[0], |one| one.value.as_str()).to_owned()
    };
    let mut is_hidden =
        container.env.iter().any(|one| one.value_from.is_some() && options.is_match(&one.name));
    let mut largest: Option<f64> = None;
    for text in
        container.command.iter().chain(&container.args).chain(container.env.iter().map(|one| &one.value))
    {
        for found in size.captures_iter(&reference.replace_all(text, expand)) {
            let Some(number) = found.get(1).and_then(|digits| digits.as_str().parse::<f64>().ok()) else {
                is_hidden = true;
                continue;
            };
            let power = ["", "k", "m", "g", "t"].iter().position(|unit| unit.eq_ignore_ascii_case(&found[2]));
            let mib = number * 1024_f64.powi(power.unwrap_or(0) as i32 - 2);
            largest = Some(largest.map_or(mib, |other| other.max(mib)));
        }
    }
    if is_hidden { Heap::Hidden } else { largest.map_or(Heap::Unstated, Heap::Mib) }
}
