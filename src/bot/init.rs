//! `warpwatch init`.

use std::path::Path;

use clap::Args;
use serde_json::json;

use crate::base::{Result, bad_input, files, regex};
use crate::report::Output;

const ACTION: &str = ".github/actions/warpwatch/action.yml";
const SETTINGS: &str = "warpwatch.toml";
/// The default of the action's `from`, until the user says where warpwatch is.
const UNSET: &str = "default: FILL-IN";

const FILES: [(&str, &str); 5] = [
    (ACTION, include_str!("../../action.yml")),
    (".github/workflows/warpwatch-watch.yml", include_str!("../../workflows/warpwatch-watch.yml")),
    (".github/workflows/warpwatch-respond.yml", include_str!("../../workflows/warpwatch-respond.yml")),
    (".github/workflows/warpwatch-round.yml", include_str!("../../workflows/warpwatch-round.yml")),
    (SETTINGS, include_str!("../../workflows/warpwatch.toml")),
];

#[derive(Args)]
pub struct Request {
    /// Where the workflows get warpwatch: a public git repository, and a commit or a tag of it
    #[arg(long, value_name = "URL@REV")]
    pub from: Option<String>,
    /// Replace workflows that differ, as after an upgrade
    #[arg(long)]
    pub force: bool,
}

pub fn run(request: &Request) -> Result<Output> {
    let address = regex(r"^[a-z]+://[\w.~:/%+-]+@\w[\w./-]*$");
    if let Some(from) = request.from.as_ref().filter(|from| !address.is_match(from)) {
        bad_input!("--from is `{from}`; give the URL of a public git repository, an @, and a commit's hash or a tag");
    }
    if let Some(link) = FILES.iter().flat_map(|(name, _)| Path::new(name).ancestors()).find(|path| path.is_symlink()) {
        bad_input!("{} is a symbolic link, which GitHub does not follow; replace it", link.display());
    }
    let read = |name: &str| std::fs::read(name).ok().map(|bytes| String::from_utf8_lossy(&bytes).replace("\r\n", "\n"));
    let setting = regex(r"(?s)\n  from:.*?(default:[^\n]*)");
    let earlier = read(ACTION).and_then(|action| Some(setting.captures(&action)?[1].to_owned()));
    let from = request.from.as_ref().map(|from| format!("default: {from}")).or(earlier.clone()).unwrap_or(UNSET.into());

    let mut changes = Vec::new();
    for (name, template) in FILES {
        let (text, unedited) =
            (template.replace(UNSET, &from), template.replace(UNSET, earlier.as_deref().unwrap_or(UNSET)));
        match read(name) {
            Some(present) if name == SETTINGS => {
                // The user's own settings stay.
                let has_table = toml::from_str::<toml::Table>(&present).map_or(true, |table| table.contains_key("bot"));
                let table = &template[template.find("\n[bot]").expect("the template has the table")..];
                changes.extend((!has_table).then(|| (name, format!("{}\n{table}", present.trim_end()))));
            }
            Some(present) if present == text => {}
            Some(present) if present != unedited && !request.force => {
                bad_input!("{name} is there already, and differs; add --force to replace it")
            }
            _ => changes.push((name, text)),
        }
    }
    changes.iter().try_for_each(|(name, text)| files::write_atomically(Path::new(name), text.as_bytes()))?;
    let written = Vec::from_iter(changes.iter().map(|(name, _)| *name));
    let mut text: String = written.iter().map(|name| format!("Wrote {name}\n")).collect();
    if from == UNSET {
        text += &format!(
            "The workflows fail until you replace FILL-IN in {ACTION}, or run `warpwatch init --from URL@REV`.\n"
        );
    }
    text += &format!("Read {SETTINGS}, then commit these files to the default branch.\n");
    Ok(Output::new(text, json!({ "files": written })))
}
