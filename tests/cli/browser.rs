//! Opens a page in Chromium.

use serde_json::Value;

use crate::sandbox::{Sandbox, fixture};

/// What `inspect-report.html` sees of the report in a folder.
pub fn seen_in(sandbox: &Sandbox, folder: &str) -> Value {
    let inspector = sandbox.path(folder).join("inspect.html");
    std::fs::copy(fixture("inspect-report.html"), &inspector).unwrap();
    let mut chromium = sandbox.program("chromium");
    let flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
                 --disable-sync --user-data-dir=browser --allow-file-access-from-files --virtual-time-budget=10000";
    // Chromium has no sandbox for root.
    let is_root = std::os::unix::fs::MetadataExt::uid(&sandbox.path("").metadata().unwrap()) == 0;
    chromium.args(flags.split(' ')).args(is_root.then_some("--no-sandbox")).arg("--dump-dom").arg(inspector);
    let dom = String::from_utf8(chromium.output().unwrap().stdout).unwrap();
    let seen = dom.split("output>").nth(1).expect(&dom).trim_end_matches("</");
    serde_json::from_str(&seen.replace("&lt;", "<").replace("&gt;", ">")).expect(&dom)
}
