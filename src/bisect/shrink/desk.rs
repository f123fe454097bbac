//! Lets a reducer's test ask this process about each candidate, which spares it the start of a whole program.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::base::{Result, files, quote};

/// The hidden command that asks.
pub const STEP: &str = "reduce-step";

/// Whether the candidate keeps the bug.
pub fn ask(socket: &Path, candidate: &Path) -> Result<bool> {
    let (mut stream, mut answer) = (UnixStream::connect(socket)?, Vec::new());
    stream.write_all(std::path::absolute(candidate)?.as_os_str().as_bytes())?;
    stream.shutdown(std::net::Shutdown::Write)?;
    stream.read_to_end(&mut answer)?;
    Ok(answer == [1])
}

/// Gives `reduce` a test program, which takes a candidate's path or else means the file of the `usual` name.
pub fn serve<T>(
    usual: &str,
    keeps_the_bug: impl Fn(&Path) -> Result<bool> + Sync,
    reduce: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    // A socket's path must be short, which the store's may not be.
    let folder = tempfile::tempdir()?;
    let [socket, test] = ["socket", "test"].map(|name| folder.path().join(name));
    let (listener, program) = (UnixListener::bind(&socket)?, quote(std::env::current_exe()?));
    let script = format!("#!/bin/sh\nexec {program} {STEP} {} \"${{1:-{usual}}}\"\n", quote(&socket));
    files::write_executable(&test, script.as_bytes())?;
    let (first_error, has_ended) = (OnceLock::new(), OnceLock::new());
    let answer = |mut stream: UnixStream| {
        let mut path = Vec::new();
        let is_asked = stream.read_to_end(&mut path).is_ok() && first_error.get().is_none();
        let candidate = PathBuf::from(OsString::from_vec(path));
        let is_kept = is_asked
            && keeps_the_bug(&candidate).unwrap_or_else(|error| {
                // C-Vise deletes the candidates that it no longer waits for.
                candidate.exists().then(|| first_error.set(error));
                false
            });
        let _ = stream.write_all(&[is_kept.into()]);
    };
    let result = std::thread::scope(|scope| {
        scope.spawn(|| {
            for stream in listener.incoming().flatten().take_while(|_| has_ended.get().is_none()) {
                scope.spawn(|| answer(stream));
            }
        });
        let result = reduce(&test);
        has_ended.get_or_init(|| ());
        let _ = UnixStream::connect(&socket);
        result
    });
    first_error.into_inner().map_or(result, Err)
}
