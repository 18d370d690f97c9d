//! One spelling for each column name.

/// Lower case with underscores, so that `CPU usage [%]` and `cpu_usage_percent` are one name.
pub fn canonical_name(written: &str) -> String {
    let spelled = written.to_lowercase().replace('%', " percent ");
    let is_gap = |letter: char| !(letter.is_alphanumeric() || letter == '.' || letter == '/');
    let words: Vec<&str> = spelled.split(is_gap).filter(|word| !word.is_empty()).collect();
    let name = words.join("_");
    // A slash means "per" only before a unit of time: `prod/search` is a path.
    match name.rsplit_once('/') {
        Some((amount, "s" | "sec" | "second")) => format!("{amount}_per_s"),
        _ => name,
    }
}

/// The first few of many names, and how many more there are.
pub(crate) fn first_few(names: &[String]) -> String {
    const MAX_NAMED: usize = 5;
    match names.split_at_checked(MAX_NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_agree() {
        for (written, name) in [
            (" Memory (MiB) ", "memory_mib"),
            ("CPU usage [%]", "cpu_usage_percent"),
            ("Ops/s", "ops_per_s"),
            ("Disk read [KB/s]", "disk_read_kb_per_s"),
            ("prod/search", "prod/search"),
            ("p99.9_ms", "p99.9_ms"),
        ] {
            assert_eq!(canonical_name(written), name);
        }
    }
}
