//! Hands one parser to libFuzzer. `scripts/fuzz.sh` builds and runs this.

use std::ffi::{CString, c_char, c_int};
use std::sync::OnceLock;

use super::seeded::{ASSEMBLY, OUTPUT, RECIPE, SHELL};

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *const c_char,
        test: extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

static PARSER: OnceLock<fn(&[u8])> = OnceLock::new();

/// A panic cannot unwind through this, so it aborts, and libFuzzer saves the input.
extern "C" fn test(data: *const u8, size: usize) -> c_int {
    // SAFETY: libFuzzer lends this many bytes for the call.
    let bytes = unsafe { std::slice::from_raw_parts(data, size) };
    PARSER.wait()(bytes);
    0
}

#[cfg_attr(fuzzing, test)]
fn run() {
    let (parser, pieces): (fn(&[u8]), _) = match &*std::env::var("FUZZ_PARSER").unwrap() {
        "recipe" => (|bytes| super::recipe(&String::from_utf8_lossy(bytes)), RECIPE),
        "comment" => (|bytes| super::comment(&String::from_utf8_lossy(bytes)), SHELL),
        "report" => (|bytes| super::report(&String::from_utf8_lossy(bytes)), SHELL),
        "output" => (|bytes| super::output(&String::from_utf8_lossy(bytes)), OUTPUT),
        "assembly" => (|bytes| super::assembly(&String::from_utf8_lossy(bytes)), ASSEMBLY),
        "archive" => (super::archive, &["ustar", "../", "PK\x03\x04"][..]),
        other => panic!("there is no parser `{other}`"),
    };
    PARSER.set(parser).unwrap();
    let entry =
        |piece: &&str| format!("\"{}\"\n", String::from_iter(piece.bytes().map(|byte| format!("\\x{byte:02x}"))));
    std::fs::write("dictionary", String::from_iter(pieces.iter().map(entry))).unwrap();

    let line = format!("fuzz -dict=dictionary {}", std::env::var("FUZZ_FLAGS").unwrap());
    let words = Vec::from_iter(line.split_whitespace().map(|word| CString::new(word).unwrap()));
    let mut pointers = Vec::from_iter(words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]));
    // SAFETY: the arguments are C strings that outlive the call.
    let code = unsafe { LLVMFuzzerRunDriver(&mut words.len().try_into().unwrap(), &mut pointers.as_mut_ptr(), test) };
    assert_eq!(code, 0);
}
