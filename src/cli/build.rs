//! `warpwatch build`.

use serde_json::json;

use super::{Answer, args, provider};
use crate::Context;
use crate::build::Manner;
use crate::error::Result;
use crate::progress::note;
use crate::toolchain::{Backend, Needs, Spec, Tool};

pub fn run(cx: &Context, args: &args::Build) -> Result<Answer> {
    let provider = provider(cx, &args.sources, &args.patches.names)?;
    let spec = Spec::parse_one(&args.toolchain, provider.repository.is_some())?;
    let mut needs = Needs::new(args.tools.iter().copied(), args.targets.iter().map(|target| target.backend()));
    if needs.tools.is_empty() {
        needs.tools.insert(Tool::Clang);
    }
    if needs.backends.is_empty() {
        needs.backends.extend(Backend::GPUS);
    }
    let manner = Manner::new(provider.profile, needs);
    let narrowed = !args.tools.is_empty() || !args.targets.is_empty();
    let toolchain = provider.toolchain(&spec, &if narrowed { manner } else { manner.for_any_use() })?;
    note!("{} is ready: {}", toolchain.label, toolchain.record.describe());
    let record = &toolchain.record;
    Ok(Answer {
        text: format!("{}\n", toolchain.bin.display()),
        json: json!({ "toolchain": toolchain.label, "bin": toolchain.bin, "id": record.id, "version": record.version, "made": record.made }),
        finding: false,
    })
}
