//! One commit of a series, as `git format-patch` writes it.

use std::io::Read;
use std::path::Path;

use crate::base::{Context, Process, Result, bad_input};

/// The author of what warpwatch writes. `patch propose --clone` and `git commit --reset-author` replace it.
pub const OWN_NAME: &str = "warpwatch <warpwatch@example.invalid>";
pub const OWN_USER: &str = "warpwatch";
pub const OWN_ADDRESS: &str = "warpwatch@example.invalid";
/// In place of a patch's file.
pub const STANDARD_INPUT: &str = "-";

#[derive(Clone, Debug)]
pub struct Mail(Vec<u8>);

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Message {
    pub subject: String,
    pub body: String,
}

impl Mail {
    pub fn new(author: &str, Message { subject, body }: &Message, diff: &[u8]) -> Self {
        // git would take these for the end of the message.
        let ends_it = |line: &str| ["---", "diff -", "Index: ", "From "].iter().any(|start| line.starts_with(start));
        let body: String =
            body.lines().map(|line| format!("{}{line}\n", if ends_it(line) { " " } else { "" })).collect();
        let headers = format!(
            "From: {author}\nSubject: [PATCH] {}\nContent-Type: text/plain; charset=UTF-8",
            subject.replace('\n', " ")
        );
        Self([format!("From {:040} Mon Sep 17 00:00:00 2001\n{headers}\n\n{body}---\n", 0).as_bytes(), diff].concat())
    }

    /// Undoes what an editor or a browser does to a saved patch. A bare diff, which `git am` does not
    /// take, gets the subject.
    pub fn read(path: &Path, subject: &str) -> Result<Self> {
        let mut bytes = Vec::new();
        if path == Path::new(STANDARD_INPUT) {
            std::io::stdin().read_to_end(&mut bytes)?;
        } else {
            bytes = fs_err::read(path)?;
        }
        let lines =
            || bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).split_inclusive(|&byte| byte == b'\n');
        // git ends its own first line with a bare line feed, even in a patch to a CRLF file.
        let converted = lines().next().is_some_and(|line| line.ends_with(b"\r\n"));
        let mut mail = Vec::new();
        if !lines().next().is_some_and(|line| line.starts_with(b"From")) {
            mail = Self::new(OWN_NAME, &Message { subject: subject.into(), body: String::new() }, &[]).0;
        }
        for line in lines().map(|line| line.strip_suffix(b"\n").unwrap_or(line)) {
            mail.extend(line.strip_suffix(b"\r").filter(|_| converted).unwrap_or(line));
            mail.push(b'\n');
        }
        let unprefixed = |line: &[u8]| {
            let names = String::from_utf8_lossy(line.strip_prefix(b"diff --git ")?).into_owned();
            names.trim().split_once(' ').map(|(old, new)| old == new)
        };
        if lines().find_map(unprefixed) == Some(true) {
            bad_input!(
                "{} was made with --no-prefix, which `git am` misreads; make it again with --default-prefix",
                path.display()
            );
        }
        Ok(Self(mail))
    }

    /// With another message in place of its own.
    pub fn saying(&self, message: &Message) -> Self {
        let rest = memchr::memmem::find(&self.0, b"\n---\n").map_or(&self.0[..], |end| &self.0[end + 5..]);
        Self::new(OWN_NAME, message, rest)
    }

    /// Whether warpwatch wrote its message.
    pub fn is_own(&self) -> bool {
        self.0.split(|&byte| byte == b'\n').nth(1) == Some(format!("From: {OWN_NAME}").as_bytes())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// That of a mail that git wrote.
    pub fn diff(&self) -> &[u8] {
        memchr::memmem::find(&self.0, b"\ndiff --git ").map_or(&[], |start| &self.0[start + 1..])
    }

    pub fn append(&mut self, diff: &[u8]) {
        self.0.extend(diff);
    }

    /// That of the first commit, if the file holds several.
    pub fn message(&self, cx: &Context) -> Result<Message> {
        let scratch = cx.store.scratch()?;
        // -b keeps a subject's [Area], and drops only [PATCH].
        let git = Process::git_alone(scratch.path()).args(["mailinfo", "-b", "body", "diff"]);
        let headers = git.reading(&String::from_utf8_lossy(&self.0))?.output()?;
        let subject = headers.lines().find_map(|line| line.strip_prefix("Subject: ")).unwrap_or_default().into();
        Ok(Message { subject, body: fs_err::read_to_string(scratch.path().join("body"))?.trim().into() })
    }
}

/// A whole series as one file for `git am`.
pub fn mailbox(series: &[Mail]) -> Vec<u8> {
    series.iter().flat_map(Mail::bytes).copied().collect()
}

/// Whether a commit that touches these files is only a release note, which any other may displace.
pub fn is_release_note<'a>(mut paths: impl Iterator<Item = &'a String>) -> bool {
    paths.all(|path| Path::new(path).file_stem().is_some_and(|stem| stem == "ReleaseNotes"))
}
