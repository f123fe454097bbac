//! One issue for each finding: opened once, edited in place, and closed when it is fixed.

use serde_json::json;

use super::posts::{Draft, Kind, Posts};
use super::{Place, text};
use crate::base::Result;
use crate::report::document::Document;
use crate::report::issue::{self, Standing};

/// The gist of every issue that the bot has closed, so that a finding which comes back reopens it.
const CLOSED: &str = "closed";

pub fn publish(place: &Place, document: &Document) -> Result<()> {
    let issues = Posts::list(place, Kind::Issue)?;
    for (about, standing) in &issue::standings(document) {
        match (standing, issues.about(about)) {
            (Standing::Open { title, gist, markdown }, known) => {
                let (draft, title) = (Draft { about, gist, markdown }, text::title(title));
                match known {
                    None => issues.create(format!("open the issue `{title}`"), &draft, json!({ "title": title }))?,
                    // Even if a person has closed it.
                    Some(known) if known.says(&draft) => {}
                    Some(known) => {
                        let fields = json!({ "title": title, "state": "open" });
                        issues.edit(format!("update the issue `{title}`"), &known, &draft, fields)?
                    }
                }
            }
            (Standing::Settled(why), Some(known)) => {
                let draft = Draft { about, gist: CLOSED, markdown: &format!("{why}\n\n{}", known.markdown()) };
                if !known.says(&draft) {
                    let fields = json!({ "state": "closed", "state_reason": "completed" });
                    issues.edit(format!("close the issue about {about}"), &known, &draft, fields)?;
                }
            }
            (Standing::Settled(_), None) => {}
        }
    }
    Ok(())
}
