//! The one place that starts a child: limits, environment and cancellation.

mod environment;
mod groups;
mod pipe;
mod trace;

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, PipeReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

pub use self::environment::{GIT_TOKEN, refuse_write_tokens};
pub use self::groups::stop_children_on_interrupt;
pub use self::trace::Tracer;
use super::{Error, Result, bad_environment};

/// The most that a limited child may write to any one file, or to its standard output.
pub const OUTPUT_LIMIT: u64 = 256 << 20;
/// The same for its messages.
const MESSAGE_LIMIT: u64 = 32 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
}

#[derive(Debug)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }
}

/// A child that has not started yet.
pub struct Process {
    command: Command,
    limits: Option<Limits>,
    cpu_seconds: Option<u64>,
    tracer: Option<Arc<Tracer>>,
}

impl Process {
    /// A compiler or a build tool, which gets only the variables that such programs need.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self::with(program, environment::allowed())
    }

    /// A program that acts for the user, which gets every variable but the tokens.
    pub fn trusted(program: impl AsRef<OsStr>) -> Self {
        Self::with(program, environment::without_tokens())
    }

    fn with(program: impl AsRef<OsStr>, variables: impl Iterator<Item = (OsString, OsString)>) -> Self {
        let mut command = Command::new(program);
        command.stdin(Stdio::null()).env_clear().envs(variables);
        Self { command, limits: None, cpu_seconds: None, tracer: None }
    }

    /// The git program, deaf to the variables that would point it at another repository.
    pub fn git(folder: &Path) -> Self {
        Self::trusted("git")
            .without_env(&["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"])
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("LC_ALL", "C")
            .within(folder)
    }

    /// The git program for a scratch folder, outside any other repository and any configuration, which
    /// could filter or reject a change.
    pub fn git_alone(folder: &Path) -> Self {
        Self::git(folder)
            .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder))
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, names: &[&str]) -> Self {
        for name in names {
            self.command.env_remove(name);
        }
        self
    }

    pub fn within(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn limited(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// After so long it gets SIGXCPU, however busy the machine is.
    pub fn for_cpu_seconds(mut self, seconds: u64) -> Self {
        self.cpu_seconds = Some(seconds);
        self
    }

    pub fn traced(mut self, tracer: &Arc<Tracer>) -> Self {
        self.tracer = Some(Arc::clone(tracer));
        self
    }

    pub fn reading(mut self, input: &str) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        self.command.stdin(file);
        Ok(self)
    }

    /// Runs to the end, whatever the exit status.
    pub fn run(mut self) -> Result<Finished> {
        let (stdout, stderr, (ended, alive)) = (io::pipe()?, io::pipe()?, io::pipe()?);
        self.command.stdout(stdout.1).stderr(stderr.1);
        let (limits, tracer, child) = (self.limits, self.tracer.clone(), self.spawn()?);
        let group = child.id().cast_signed();
        let read = |from: PipeReader, most: u64| -> io::Result<(String, bool)> {
            let (mut bytes, most) = (Vec::new(), limits.map_or(u64::MAX, |_| most));
            let mut output = pipe::Output::new(from, &ended).take(most);
            let is_flood = output.read_to_end(&mut bytes)? as u64 == most;
            if is_flood {
                groups::signal(group, libc::SIGKILL);
                bytes.clear();
            }
            Ok((String::from_utf8_lossy(&bytes).into_owned(), is_flood))
        };
        std::thread::scope(|scope| {
            let readers = [(stdout.0, OUTPUT_LIMIT), (stderr.0, MESSAGE_LIMIT)]
                .map(|(from, most)| scope.spawn(move || read(from, most)));
            let exit = groups::wait(child, limits.map(|limits| limits.time), tracer.as_deref());
            drop(alive);
            let [stdout, stderr] = readers.map(|reader| reader.join().expect("reading does not panic"));
            let (stdout, stderr) = (stdout?, stderr?);
            let exit = if stdout.1 || stderr.1 { Exit::Signal(libc::SIGXFSZ) } else { exit? };
            Ok(Finished { exit, stdout: stdout.0, stderr: stderr.0 })
        })
    }

    /// Runs a program that is expected to work, and gives its standard output.
    pub fn output(self) -> Result<String> {
        let program = self.command.get_program().display().to_string();
        let finished = self.run()?;
        if !finished.succeeded() {
            let detail = finished.stderr.trim();
            if detail.contains("No space left on device") {
                return Err(Error::DiskFull(program));
            }
            bad_environment!("{program} failed: {detail}");
        }
        Ok(finished.stdout)
    }

    /// Runs to the end, handing over each line of both streams as it comes.
    pub fn stream(mut self, mut on_line: impl FnMut(&str) + Send) -> Result<Exit> {
        let ((reader, writer), (ended, alive)) = (io::pipe()?, io::pipe()?);
        self.command.stdout(writer.try_clone()?).stderr(writer);
        let (child, output) = (self.spawn()?, pipe::Output::new(reader, &ended));
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for line in BufReader::new(output).split(b'\n').map_while(io::Result::ok) {
                    on_line(&String::from_utf8_lossy(&line));
                }
            });
            let exit = groups::wait(child, None, None);
            drop(alive);
            exit
        })
    }

    fn spawn(mut self) -> Result<Child> {
        let program = Path::new(self.command.get_program()).to_owned();
        // The C library would hand it to the shell, where it succeeds.
        if program.is_absolute() && program.metadata().is_ok_and(|file| file.len() == 0) {
            bad_environment!("{} is an empty file; install it again", program.display());
        }
        let (limits, cpu_seconds, is_traced) = (self.limits, self.cpu_seconds, self.tracer.is_some());
        let set_up = move || {
            let cap = |bytes| libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
            // SAFETY: plain system calls on valid arguments.
            unsafe {
                // A build must not outlive a `kill -9` of the process that holds its lock.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
                // Where that is forbidden, nothing is recorded.
                if is_traced {
                    libc::ptrace(libc::PTRACE_TRACEME, 0, 0usize, 0usize);
                }
                if let Some(seconds) = cpu_seconds {
                    libc::setrlimit(libc::RLIMIT_CPU, &libc::rlimit { rlim_cur: seconds, rlim_max: seconds + 2 });
                }
                if let Some(limits) = limits {
                    libc::setrlimit(libc::RLIMIT_DATA, &cap(limits.memory_bytes));
                    libc::setrlimit(libc::RLIMIT_FSIZE, &cap(OUTPUT_LIMIT));
                    libc::setrlimit(libc::RLIMIT_CORE, &cap(0));
                }
            }
            Ok(())
        };
        // SAFETY: the closure neither allocates nor locks.
        unsafe { self.command.pre_exec(set_up) };
        groups::spawn(&mut self.command).or_else(|error| {
            bad_environment!("cannot start {}: {error}; check that it is installed and executable", program.display())
        })
    }
}

/// One word as a POSIX shell would need it typed.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let plain = |c: char| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The CPU time that all children which have ended took.
pub fn time_of_children() -> Duration {
    // SAFETY: the structure is plain numbers, and the call only fills it.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage) };
    let length = |time: libc::timeval| Duration::from_secs_f64(time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    length(usage.ru_utime) + length(usage.ru_stime)
}
