//! Compiler Explorer's nightly builds of main, and its releases with assertions.

use std::path::Path;

use chrono::{NaiveDate, NaiveTime};

use super::{Offer, Origin, Package};
use crate::base::{
    Context, Error, Kind, Release, Result, Version, fetch_small, files, note, patterns, regex, variable,
};
use crate::case::Tool;
use crate::toolchain::release::{install, is_worth_keeping};
use crate::toolchain::{Provenance, Record, Toolchain, machine};

/// Other origins have the plain releases, in far smaller files.
pub const ORIGIN: Origin =
    Origin { name: "compiler-explorer", ask: |_, _| Ok(None), has_them_all: false, is_large: true };

const BUCKET: &str = "https://s3.amazonaws.com/compiler-explorer";
/// A nightly is of no use for a commit that is further from it than this.
const NEAR_SECONDS: i64 = 2 * 24 * 3600;

patterns! {
    REVISION = r#"define LLVM_REVISION R?"\(?([0-9a-f]{40})"#;
    /// Other back ends, and other projects.
    UNUSED = r"^lib(LLVM(AArch64|ARC|ARM|AVR|BPF|CSKY|DirectX|Hexagon|Lanai|LoongArch|M68k|MSP430|Mips|PowerPC|RISCV|SPIRV|Sparc|SystemZ|VE|WebAssembly|XCore|Xtensa)(AsmParser|CodeGen|Desc|Disassembler|Info|Utils)\.|MLIR|FIR|Fortran|[Ff]lang|lldb|Polly|clang(Tidy|d|Daemon))";
}

#[derive(Clone)]
pub struct Nightly {
    pub name: String,
    /// The start of its day, in seconds since 1970.
    pub time: i64,
}

/// Whether it is a static library that an overlay may link, by its path from a prefix.
pub fn is_of_use(path: &Path) -> bool {
    let name = path.to_str().and_then(|path| path.strip_prefix("lib/")).unwrap_or_default();
    ["libLLVM", "libclang", "liblld"].iter().any(|it| name.starts_with(it))
        && name.ends_with(".a")
        && !UNUSED.is_match(name)
}

/// The commit that an install prefix or a build folder names.
pub fn revision_in(prefix: &Path) -> Option<String> {
    let header = std::fs::read_to_string(prefix.join("include/llvm/Support/VCSRevision.h")).ok()?;
    Some(REVISION.captures(&header)?[1].into())
}

fn bucket() -> String {
    variable("WARPWATCH_NIGHTLIES_URL").unwrap_or(BUCKET.into())
}

/// What follows this start in the name of each archive. There are none unless the origin is turned on.
fn listed(cx: &Context, start: &str) -> Result<Vec<String>> {
    if !cx.config.origins.iter().flatten().any(|name| name == ORIGIN.name) {
        return Ok(Vec::new());
    }
    let file = cx.store.record("offers", &format!("{}-{start}.json", ORIGIN.name));
    let listing = match fetch_small(&format!("{}?list-type=2&prefix=opt/{start}", bucket()), 1, None) {
        Err(Error::Environment(cause)) => {
            note!("{cause}; going on with the list as it was last fetched");
            return Ok(files::read_json(&file)?.unwrap_or_default());
        }
        other => other?,
    };
    let (key, listing) =
        (regex(&format!(r"<Key>opt/{start}([\d.]+)\.tar\.xz</Key>")), String::from_utf8_lossy(&listing));
    let names = Vec::from_iter(key.captures_iter(&listing).map(|found| found[1].to_owned()));
    files::write_json(&file, &names).map(|()| names)
}

/// The newest first.
pub fn nightlies(cx: &Context, with_assertions: bool) -> Result<Vec<Nightly>> {
    let start = if with_assertions { "clang-assertions-trunk-" } else { "clang-trunk-" };
    let nightly = |day: String| {
        let time = NaiveDate::parse_from_str(&day, "%Y%m%d").ok()?.and_time(NaiveTime::MIN).and_utc().timestamp();
        Some(Nightly { name: format!("{start}{day}"), time })
    };
    let mut all = Vec::from_iter(listed(cx, start)?.into_iter().filter_map(nightly));
    all.sort_by_key(|nightly| -nightly.time);
    Ok(all)
}

impl Nightly {
    /// Of some, the one that was begun nearest to a commit's time.
    pub fn nearest(all: &[Self], time: i64) -> Option<&Self> {
        all.iter().min_by_key(|it| (it.time - time).abs()).filter(|it| (it.time - time).abs() <= NEAR_SECONDS)
    }

    /// Its prefix has the headers and static libraries too.
    pub fn fetch(&self, cx: &Context) -> Result<Toolchain> {
        let entry = format!("{}-{}", ORIGIN.name, self.name);
        let folder = cx.store.ensure(Kind::Release, &entry, |folder| {
            note!("fetching the nightly {}", self.name);
            let is_wanted = |path: &Path| {
                is_worth_keeping(path)
                    || is_of_use(path)
                    || ["include", "lib/cmake/llvm"].iter().any(|it| path.starts_with(it))
            };
            unpack(cx, &self.name, folder, &is_wanted)?;
            let version = machine::banner(&folder.join("bin/clang")).map(|(version, _)| version);
            let packages = vec![format!("{}.tar.xz", self.name)];
            let record = Record::new(&entry, version, Provenance::Release { origin: ORIGIN.name.into(), packages });
            Record { has_assertions: self.name.contains("assertions"), ..record }.write(folder)
        })?;
        let label = revision_in(&folder).unwrap_or_else(|| self.name.clone());
        Ok(Toolchain::stored(&folder)?.labelled(&label))
    }
}

/// The newest that the release admits.
pub fn release_with_assertions(cx: &Context, wanted: Release) -> Result<Option<Toolchain>> {
    let versions = listed(cx, "clang-assertions-")?.into_iter().filter_map(|text| text.parse::<Version>().ok());
    let Some(version) = versions.filter(|&version| wanted.admits(version)).max() else { return Ok(None) };
    let packages = vec![Package { address: format!("clang-assertions-{version}.tar.xz"), sha256: None }];
    let offer = Offer { origin: ORIGIN.name.into(), version, tools: Tool::ALL.into(), packages };
    install(cx, &offer, |cx, offer, [prefix, _], wanted| {
        unpack(cx, &format!("clang-assertions-{}", offer.version), prefix, wanted)
    })
    .map(Some)
}

fn unpack(cx: &Context, name: &str, prefix: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    super::assets::unpack_prefix(
        cx,
        &Package { address: format!("{}/opt/{name}.tar.xz", bucket()), sha256: None },
        prefix,
        wanted,
    )
}
