//! Finds Debian mirrors. Every file is pinned by its hash, so any mirror will do.

use std::path::{Path, PathBuf};

use super::Package;
use crate::base::{Config, Context, Error, Process, Result, bad_environment, download, patterns};

/// apt's own sources on Debian and, on Ubuntu, the description of Debian that comes with apt's Python module.
const APT_FILES: [&str; 2] = ["/etc/apt/sources.list", "/usr/share/python-apt/templates/Debian.info"];
const APT_FOLDERS: [&str; 2] = ["/etc/apt/sources.list.d", "/etc/apt/mirrors"];

patterns! {
    ARCHIVE = r"(?m)^(?:(?:deb|deb-src|URIs:|BaseURI:)\s+(?:\[.*\]\s+)?)?(https?://[^/\s]+/debian)(?:-security)?/?(?:\s|$)";
    /// As apt 2.7's settings name it, and the comments in the sources of Debian's container images.
    SNAPSHOTS = r"(https?://[^/\s]+/archive/debian)/(?:@SNAPSHOTID@|\d{8}T\d{6}Z)";
}

/// In a mirror's URL, as in apt's, the time of a snapshot.
const SNAPSHOT_ID: &str = "@SNAPSHOTID@";

pub fn mirrors(config: &Config) -> Vec<String> {
    if config.debian_mirrors.is_empty() { known_to_apt() } else { config.debian_mirrors.clone() }
}

pub fn fetch(cx: &Context, package: &Package, to: &Path) -> Result<()> {
    let mut failures = Vec::new();
    for mirror in mirrors(&cx.config) {
        match download(&address(&mirror, &package.address), package.sha256.as_deref(), to) {
            Err(Error::Environment(cause)) => failures.push(cause),
            other => return other,
        }
    }
    let cause =
        if failures.is_empty() { "apt knows no Debian mirror on this machine".into() } else { failures.join("; ") };
    bad_environment!(
        "{cause}; set WARPWATCH_DEBIAN_MIRRORS to the URL of one that has {}, or to that of Debian's snapshot archive, ending in /debian/{SNAPSHOT_ID}",
        package.file_name()
    )
}

fn address(mirror: &str, path: &str) -> String {
    let mirror = mirror.trim_end_matches('/');
    let (archive, time) = match mirror.strip_suffix(SNAPSHOT_ID) {
        Some(archive) => (archive.trim_end_matches('/'), format!("/{}", super::debian::snapshot())),
        None => (mirror, String::new()),
    };
    // Security updates are an archive of their own, beside the main one.
    let suffix = if path.starts_with("pool/updates/") && archive.ends_with("/debian") { "-security" } else { "" };
    format!("{archive}{suffix}{time}/{path}")
}

fn known_to_apt() -> Vec<String> {
    let listed = APT_FOLDERS.iter().filter_map(|folder| std::fs::read_dir(folder).ok()).flatten().flatten();
    let files = listed.map(|entry| entry.path()).chain(APT_FILES.map(PathBuf::from));
    let settings = Process::trusted("apt-config").args(["dump", "Acquire::Snapshots"]).output().ok();
    archives_in(&Vec::from_iter(files.filter_map(|file| std::fs::read_to_string(file).ok()).chain(settings)).join("\n"))
}

fn archives_in(text: &str) -> Vec<String> {
    let mut archives: Vec<String> = Vec::new();
    for found in ARCHIVE.captures_iter(text) {
        if !archives.iter().any(|known| *known == found[1]) {
            archives.push(found[1].to_owned());
        }
    }
    archives.extend(SNAPSHOTS.captures(text).map(|found| format!("{}/{SNAPSHOT_ID}", &found[1])));
    archives
}

#[test]
fn archives_are_read_from_each_of_apts_formats() {
    let text = "deb [arch=amd64] http://one.invalid/debian bookworm main\n\
                # deb http://comment.invalid/debian bookworm main\n\
                URIs: http://one.invalid/debian-security\n\
                URIs: https://vendor.invalid/linux/debian\n\
                deb http://two.invalid/ubuntu noble main\n\
                BaseURI: https://three.invalid/debian/\n";
    assert_eq!(archives_in(text), ["http://one.invalid/debian", "https://three.invalid/debian"]);
    for line in [
        "# http://old.invalid/archive/debian/20250520T000000Z",
        "A::B \"http://old.invalid/archive/debian/@SNAPSHOTID@/\";",
    ] {
        assert_eq!(archives_in(&format!("{line}\n{text}"))[2], "http://old.invalid/archive/debian/@SNAPSHOTID@");
    }
}
