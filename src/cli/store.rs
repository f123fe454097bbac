//! `warpwatch store`.

use indicatif::DecimalBytes;
use serde_json::json;

use super::{Answer, args};
use crate::Context;
use crate::error::{Result, bad_input};
use crate::store::{archive, gc};

pub fn run(cx: &Context, command: &args::Store) -> Result<Answer> {
    let store = &cx.store;
    let (text, json) = match command {
        args::Store::List => {
            let entries = gc::list(store);
            (
                table(&entries, &format!("in {}", store.root().display())),
                json!({ "root": store.root(), "entries": entries }),
            )
        }
        args::Store::Gc { limit } => {
            if limit.is_some_and(|limit| limit.is_nan() || limit < 0.0) {
                bad_input!("--limit is a size in gigabytes; give a number from 0 up");
            }
            let removed =
                gc::collect(store, limit.map_or(cx.config.store_limit_bytes(), |limit| (limit * 1e9) as u64))?;
            (table(&removed, "removed"), json!({ "removed": removed }))
        }
        args::Store::Export { name, file } => {
            archive::export(store, name, file)?;
            (format!("{}\n", file.display()), json!({ "path": file }))
        }
        args::Store::Import { file } => {
            let toolchain = archive::import(store, file)?;
            (format!("{}\n", toolchain.bin.display()), json!({ "id": toolchain.record.id, "bin": toolchain.bin }))
        }
    };
    Ok(Answer { text, json, finding: false })
}

fn table(entries: &[gc::Entry], total_is: &str) -> String {
    let row = |bytes: u64, what: &str| format!("{:>10}  {what}\n", DecimalBytes(bytes).to_string());
    let rows: String =
        entries.iter().map(|entry| row(entry.bytes, &format!("{}/{}", entry.kind.folder(), entry.name))).collect();
    rows + &row(entries.iter().map(|entry| entry.bytes).sum(), total_is)
}
