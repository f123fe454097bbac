//! The `warpwatch` program.

fn main() -> std::process::ExitCode {
    warpwatch::run(std::env::args_os())
}
