//! The mounted file systems, from `/proc/self/mountinfo`; see proc(5).

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// One mount.
#[derive(Debug, Clone)]
pub(crate) struct Mount {
    /// The folder of the file system that is seen at `point`.
    pub(crate) root: PathBuf,
    pub(crate) point: PathBuf,
    pub(crate) kind: String,
    pub(crate) source: PathBuf,
    /// The file system's own options, separated by commas.
    options: Vec<u8>,
}

impl Mount {
    pub(crate) fn all() -> Vec<Self> {
        let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
        table.split(|&byte| byte == b'\n').filter_map(Self::parse).collect()
    }

    pub(crate) fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.split(|&byte| byte == b' ').skip(3);
        let (root, point) = (path(fields.next()?), path(fields.next()?));
        fields.find(|&field| field == b"-")?;
        let kind = String::from_utf8(fields.next()?.to_vec()).ok()?;
        let source = path(fields.next()?);
        Some(Self { root, point, kind, source, options: fields.next()?.to_vec() })
    }

    pub(crate) fn has_option(&self, name: &str) -> bool {
        self.options.split(|&byte| byte == b',').any(|option| option == name.as_bytes())
    }
}

/// The kernel writes a space, a tab, a line end and a backslash in octal, as in `\040`.
fn path(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(str::from_utf8(digits).ok().and_then(|digits| u8::from_str_radix(digits, 8).ok()));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_bytes() {
        let mount =
            Mount::parse(b"9 1 8:1 / /mnt/caf\xe9\\040a\\011b rw shared:2 - ext4 /dev/sda1 rw,sync").unwrap();
        assert_eq!(mount.point.as_os_str().as_encoded_bytes(), b"/mnt/caf\xe9 a\tb");
        assert!(mount.kind == "ext4" && mount.has_option("sync"));
    }
}
