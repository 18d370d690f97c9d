//! The processor, the mounts and a process's mapped files, from `/proc`; see proc(5).

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use procfs_core::process::{MMapPath, MemoryMaps, MountInfo};
use procfs_core::{CpuInfo, FromRead};

/// This machine's processor and how many it has, as in `AMD EPYC 7B13 x8`.
pub(crate) fn hardware() -> String {
    let about = CpuInfo::from_file("/proc/cpuinfo").ok();
    let model = about.as_ref().and_then(|about| about.model_name(0)).unwrap_or(std::env::consts::ARCH);
    let count = about.as_ref().map_or(0, CpuInfo::num_cores);
    format!("{} x{count}", model.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The mounted file systems. Their paths are as [`unescaped`] takes them.
pub(crate) fn mounts() -> Vec<MountInfo> {
    let table = escaped(&fs::read("/proc/self/mountinfo").unwrap_or_default());
    table.lines().filter_map(|line| MountInfo::from_line(line).ok()).collect()
}

/// The files that are mapped by the process whose folder is `process`.
pub(crate) fn mapped_files(process: &Path) -> io::Result<Vec<PathBuf>> {
    let maps = MemoryMaps::from_read(escaped(&fs::read(process.join("maps"))?).as_bytes());
    let file = |path| if let MMapPath::Path(path) = path { Some(unescaped(path)) } else { None };
    Ok(maps.map_err(io::Error::other)?.into_iter().filter_map(|map| file(map.pathname)).collect())
}

/// The parsers refuse a whole file over one name that is not UTF-8, so such bytes go in octal too.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
    }
    text
}

/// The kernel writes some characters of a path in octal, as in `\040` for a space.
pub(crate) fn unescaped(path: impl AsRef<Path>) -> PathBuf {
    let mut parts = path.as_ref().as_os_str().as_encoded_bytes().split(|&byte| byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let octal = part.get(..3).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        bytes.push(octal.unwrap_or(b'\\'));
        bytes.extend(octal.map_or(part, |_| &part[3..]));
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_bytes() {
        let line = escaped(b"9 1 8:1 / /mnt/caf\xe9\\040a\\011b rw shared:2 - ext4 /dev/sda1 rw,sync");
        let mount = MountInfo::from_line(&line).unwrap();
        assert_eq!(unescaped(mount.mount_point).as_os_str().as_encoded_bytes(), b"/mnt/caf\xe9 a\tb");
        assert!(mount.fs_type == "ext4" && mount.super_options.contains_key("sync"));

        let process = tempfile::tempdir().unwrap();
        fs::write(process.path().join("maps"), b"1000-2000 r--s 00000000 08:01 7    /srv/caf\xe9 a\\b\n")
            .unwrap();
        let files = mapped_files(process.path()).unwrap();
        assert_eq!(files[0].as_os_str().as_encoded_bytes(), b"/srv/caf\xe9 a\\b");
    }
}
