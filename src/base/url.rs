//! Keeps the passwords in URLs out of whatever is printed or kept.

use std::borrow::Cow;

use super::patterns;

/// A token may stand in place of the user's name, so that goes too.
pub fn without_credentials(text: &str) -> Cow<'_, str> {
    patterns! { CREDENTIALS = r"(?i)\b(https?://)[^/\s]*@"; }
    if text.contains('@') { CREDENTIALS.replace_all(text, "$1") } else { text.into() }
}

#[test]
fn only_the_credentials_of_a_web_address_go() {
    let text = "at https://me:p@ss@host/a@v1, HTTP://token@host:8 and ssh://git@host/a";
    assert_eq!(without_credentials(text), "at https://host/a@v1, HTTP://host:8 and ssh://git@host/a");
}
