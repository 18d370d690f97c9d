//! The disk behind a path.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{major, minor};

use super::error::{DriverError, Result, cannot};
use super::procfs::{mounts, unescaped};

/// A block device that the kernel can throttle.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Disk {
    /// As in `254:0`.
    pub(crate) number: String,
    /// As in `/dev/vda`.
    pub(crate) node: PathBuf,
}

impl Disk {
    /// The device that holds `path`, or that `path` is.
    pub(crate) fn behind(path: &Path) -> Result<Self> {
        let file = path.metadata().map_err(cannot("read", path))?;
        let device = if file.file_type().is_block_device() { file.rdev() } else { file.dev() };
        let disk = Self::numbered(device).or_else(|| {
            // Btrfs gives its files a device number of its own.
            let path = path.canonicalize().ok()?;
            let holders =
                mounts().into_iter().filter(|mount| path.starts_with(unescaped(&mount.mount_point)));
            let source = holders.max_by_key(|mount| mount.mount_point.as_os_str().len())?.mount_source?;
            let node = unescaped(source).metadata().ok().filter(|node| node.file_type().is_block_device())?;
            Self::numbered(node.rdev())
        });
        Ok(disk.ok_or_else(|| DriverError::NoDisk(path.into()))?)
    }

    fn numbered(device: u64) -> Option<Self> {
        Self::described_at(Path::new(&format!("/sys/dev/block/{}:{}", major(device), minor(device))))
    }

    /// The kernel throttles whole disks and mapped devices, but not partitions.
    fn described_at(link: &Path) -> Option<Self> {
        let mut folder = link.canonicalize().ok()?;
        if folder.join("partition").exists() {
            folder.pop();
        }
        let number = fs::read_to_string(folder.join("dev")).ok()?.trim().to_owned();
        let name = folder.file_name()?.to_str()?.replace('!', "/");
        Some(Self { number, node: Path::new("/dev").join(name) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partition_means_its_disk_and_a_mapped_volume_itself() {
        let sys = tempfile::tempdir().unwrap();
        for (folder, number) in [("nvme0n1", "259:0"), ("nvme0n1/nvme0n1p2", "259:2"), ("dm-1", "253:1")] {
            fs::create_dir(sys.path().join(folder)).unwrap();
            fs::write(sys.path().join(folder).join("dev"), format!("{number}\n")).unwrap();
            std::os::unix::fs::symlink(folder, sys.path().join(number)).unwrap();
        }
        fs::write(sys.path().join("259:2/partition"), "2\n").unwrap();
        for (asked, number, node) in [("259:2", "259:0", "/dev/nvme0n1"), ("253:1", "253:1", "/dev/dm-1")] {
            let expected = Disk { number: number.into(), node: node.into() };
            assert_eq!(Disk::described_at(&sys.path().join(asked)), Some(expected));
        }
    }

    #[test]
    fn a_file_system_with_no_disk_is_refused() {
        assert!(Disk::behind(Path::new("/proc")).is_err());
    }
}
