//! `warpwatch patch`.

use serde_json::json;

use super::{Answer, args, provider};
use crate::Context;
use crate::build::host::newest_base;
use crate::check::Memory;
use crate::error::Result;
use crate::patch::Patch;
use crate::patch::verify::{Verification, verify};
use crate::report::terminal;

pub fn run(cx: &Context, command: &args::Patch) -> Result<Answer> {
    let args::Patch::Verify { patches, toolchains, sources, out } = command else { return list(cx) };
    let patches = if patches.is_empty() {
        Patch::all(cx)?
    } else {
        patches.iter().map(|name| Patch::find(cx, name)).collect::<Result<_>>()?
    };
    let provider = provider(cx, sources, &[])?;
    let unnamed = toolchains.names.is_empty() && provider.repository.is_none();
    let specs =
        if unnamed { provider.specs(&[newest_base().to_string()])? } else { provider.specs(&toolchains.names)? };
    let out = out.clone().unwrap_or_else(|| cx.store.root().join("patches"));
    let mut reports = Vec::new();
    for patch in &patches {
        for spec in &specs {
            reports.push(verify(&provider, spec, patch, &out, Memory::RunAfresh)?);
        }
    }
    Ok(Answer {
        text: reports.iter().map(terminal::verification).collect(),
        json: json!({ "patches": reports }),
        finding: reports.iter().any(Verification::is_finding),
    })
}

fn list(cx: &Context) -> Result<Answer> {
    let (mut text, mut rows) = (String::new(), Vec::new());
    for Patch { name, manifest, .. } in Patch::all(cx)? {
        let Some(manifest) = manifest else { continue };
        text +=
            &format!("{name} (releases {} to {}): {}\n", manifest.applies[0], manifest.applies[1], manifest.summary);
        rows.push(json!({ "name": name, "summary": manifest.summary, "applies": manifest.applies, "recipe": manifest.recipe, "fixes": manifest.fixes }));
    }
    Ok(Answer { text, json: json!({ "patches": rows }), finding: false })
}
