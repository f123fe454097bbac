//! `warpwatch watch`.

use serde_json::json;

use super::{Answer, SCHEMA, args, check, provider};
use crate::error::{Result, bad_input};
use crate::report::{markdown, terminal};
use crate::store::files;
use crate::toolchain::{Release, Spec};
use crate::{Context, recipe, watch};

pub fn run(cx: &Context, args: &args::Watch) -> Result<Answer> {
    let cases = recipe::select(cx, &args.recipes, &[])?;
    let provider = provider(cx, &args.sources, &[])?;
    let specs = match (&args.toolchains.names[..], &provider.repository) {
        ([], None) => Release::span(Release::OLDEST, Release::NEWEST).into_iter().map(Spec::Release).collect(),
        (names, _) => provider.specs(names)?,
    };
    if let Err(error) = fs_err::create_dir_all(&args.out) {
        bad_input!("{error}; give --out a folder that you can write");
    }
    let pass = watch::run(&provider, &cases, &specs, &args.out)?;

    let mut json = check::to_json(&pass.matrix);
    json["schema"] = json!(SCHEMA);
    json["bisections"] = json!(pass.bisections);
    json["patches"] = json!(pass.patches);
    let report = args.out.join("report.md");
    files::write_json(&args.out.join("report.json"), &json)?;
    files::write_atomically(&report, markdown::pass(&pass).as_bytes())?;
    let parts = [
        terminal::matrix(&pass.matrix),
        terminal::changes(&pass.bisections),
        format!("The report is {}\n", report.display()),
        pass.patches.iter().map(terminal::verification).collect(),
    ];
    let text = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    Ok(Answer { text, json, finding: pass.has_finding() })
}
