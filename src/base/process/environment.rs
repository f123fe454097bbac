//! Which variables a child gets.

use std::ffi::OsString;

use crate::base::{Result, bad_input, variable};

/// The variable with a token that can only read, for git's fetches.
pub const GIT_TOKEN: &str = "WARPWATCH_GIT_TOKEN";
const WRITE_TOKENS: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];
const OTHER_TOKENS: [&str; 3] = ["ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", GIT_TOKEN];

/// What compilers, their wrappers and build tools read. A `*` stands for any ending.
const ALLOWED: &str = "PATH HOME USER LOGNAME TMPDIR TZ LANG LC_* LD_LIBRARY_PATH CC CPATH C_INCLUDE_PATH \
    CPLUS_INCLUDE_PATH LIBRARY_PATH COMPILER_PATH CLANG_NO_DEFAULT_CONFIG LLVM_SYMBOLIZER_PATH ASAN_OPTIONS \
    UBSAN_OPTIONS CUDA_HOME CUDA_PATH ROCM_PATH HIP_PATH HIP_CLANG_PATH HIP_DEVICE_LIB_PATH HIP_PLATFORM \
    PYENV_ROOT PYENV_VERSION CCACHE_*";

/// For a compiler or a build, which runs code that others wrote.
pub fn allowed() -> impl Iterator<Item = (OsString, OsString)> {
    let more = variable("WARPWATCH_PASS_ENV").unwrap_or_default();
    without_tokens().filter(move |(name, _)| {
        let name = name.to_string_lossy();
        let fits = |rule: &str| rule.strip_suffix('*').map_or(name == rule, |start| name.starts_with(start));
        ALLOWED.split(' ').chain(more.split(',').map(str::trim)).any(fits)
    })
}

pub fn without_tokens() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| !WRITE_TOKENS.iter().chain(&OTHER_TOKENS).any(|token| name == token))
}

/// Any child can read its parent's variables in `/proc`.
pub fn refuse_write_tokens(command: &str) -> Result<()> {
    if let Some(name) = WRITE_TOKENS.into_iter().find(|name| variable(name).is_some()) {
        bad_input!("{command} builds and runs what others wrote, which could read this process's token; unset {name}");
    }
    Ok(())
}
