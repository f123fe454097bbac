//! Gives each parser seeded texts, made of the pieces that it looks for.

use proptest::prelude::*;

/// Texts made of the pieces, in any order, with any other characters among them.
fn texts(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    let piece = prop_oneof![12 => prop::sample::select(pieces).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

pub const SHELL: &[&str] = &[
    "clang ",
    "llc ",
    "$ ",
    "$ cat a.c\n",
    "-o ",
    "-I",
    "-Xclang ",
    "-load ",
    "a.c ",
    "/x ",
    "-S ",
    "-D ",
    "| ",
    "'",
    "\\\n",
    "\n",
    "```\n",
    "```c\n",
    "`",
    "int a;\n",
    "// RUN: ",
    "/warpwatch ",
    "check ",
    "--bad-if crash ",
    "-- ",
    "# ",
    "> ",
    "opt ",
    "hipcc ",
    "a.ll ",
    "-emit-llvm ",
    "--offload-arch=gfx90a,sm_70 ",
    "define void @f() {\n}\n",
    "__global__ void k() {}\n",
    "#include \"a.h\"\n",
    "<details><summary>a.h</summary>",
    "NVPTX ",
    "ptxas fatal : ",
    "lld: error: ",
    "Program arguments: ",
];
pub const OUTPUT: &[&str] = &[
    "LLVM ERROR: ",
    "error: ",
    "a.c:1:2: ",
    "Cannot select: ",
    "t4",
    "0x1f",
    " = ",
    "fsin",
    "Stack dump:\n",
    "#0 ",
    "^\n",
    "\n",
    " ",
    "(",
    "[-W",
    "é",
    "Assertion `",
    "' failed",
    "&& \"a message\"",
    "UNREACHABLE executed at a.cpp:1",
    "Running pass '",
];
pub const ASSEMBLY: &[&str] = &[
    "\n.target sm_70\n",
    ".entry k()\n{\n",
    "\n}\n",
    "{",
    "}",
    "[",
    "]",
    ";",
    ", ",
    "%r1",
    " %r0, 1, -1;",
    "add",
    "shl",
    "mov",
    "ld",
    "st",
    "cvt",
    "bfe",
    ".b128",
    ".s32",
    ".f16x2",
    ".rn",
    ".local .b8 m[8];",
    "L:",
    "bra L;",
    "@",
    "m",
];
pub const RECIPE: &[&str] = &[
    "[[case]]\nname = 'a'\ngood = { result = 'success' }\nbad = { result = 'crash' }\n",
    "a = '${b}'\n",
    "b = '${a}${a}'\n",
    "b = 'x'\n",
    "run = ['clang ${a}']\n",
    "run = ['llc \"']\n",
    "run = ['']\n",
    "known = { 1e9 = 'bad' }\n",
    "timeout = 0\n",
    "[target.amdgcn]\n",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn recipes(text in texts(RECIPE)) {
        super::recipe(&format!("version = 1\nsummary = ''\n[target.nvptx64]\n{text}"));
    }

    #[test]
    fn comments(text in texts(SHELL)) {
        super::comment(&text);
    }

    #[test]
    fn reports(text in texts(SHELL)) {
        super::report(&text);
    }

    #[test]
    fn archives(start in prop::sample::select(vec![&b"PK\x03\x04"[..], b"\x1f\x8b", b"\x28\xb5\x2f\xfd"]), rest in any::<Vec<u8>>()) {
        super::archive(&[start, &rest].concat());
    }

    #[test]
    fn assemblies(text in texts(ASSEMBLY)) {
        super::assembly(&text);
    }

    #[test]
    fn outputs(said in texts(OUTPUT)) {
        super::output(&said);
    }
}
