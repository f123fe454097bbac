//! The one place that starts a child: limits, environment and cancellation.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use super::{Error, Result, bad_environment};

/// The most that a limited child may write to any one file or stream.
pub const OUTPUT_LIMIT: u64 = 256 << 20;

/// The variable with a token that can only read, for git's fetches.
pub const GIT_TOKEN: &str = "WARPWATCH_GIT_TOKEN";
const SECRETS: [&str; 4] = ["GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN", GIT_TOKEN];

/// The process groups of the children that are running.
static RUNNING: Mutex<Vec<i32>> = Mutex::new(Vec::new());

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
}

impl Process {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.stdin(Stdio::null()).process_group(0);
        for secret in SECRETS {
            command.env_remove(secret);
        }
        Self { command, limits: None }
    }

    /// The git program, deaf to the variables that would point it at another repository.
    pub fn git(folder: &Path) -> Self {
        Self::new("git")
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

    pub fn reading(mut self, input: &str) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        self.command.stdin(file);
        Ok(self)
    }

    /// Runs to the end, whatever the exit status.
    pub fn run(mut self) -> Result<Finished> {
        // Files, unlike pipes, obey the size limit and cannot be held open by a stray grandchild.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        self.command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let limit = self.limits.map(|limits| limits.time);
        let exit = wait(self.spawn()?, limit)?;
        Ok(Finished { exit, stdout: text_of(stdout)?, stderr: text_of(stderr)? })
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
        let (reader, writer) = io::pipe()?;
        self.command.stdout(writer.try_clone()?).stderr(writer);
        let child = self.spawn()?;
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for line in BufReader::new(reader).split(b'\n').map_while(io::Result::ok) {
                    on_line(&String::from_utf8_lossy(&line));
                }
            });
            wait(child, None)
        })
    }

    fn spawn(mut self) -> Result<Child> {
        let limits = self.limits;
        let set_up = move || {
            let cap = |bytes| libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
            // SAFETY: plain system calls on valid arguments.
            unsafe {
                // A build must not outlive a `kill -9` of the process that holds its lock.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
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
        let mut running = running();
        match self.command.spawn() {
            Ok(child) => {
                running.push(child.id().cast_signed());
                Ok(child)
            }
            Err(error) => bad_environment!(
                "cannot start {}: {error}; check that it is installed and executable",
                self.command.get_program().display()
            ),
        }
    }
}

/// Makes Ctrl-C and SIGTERM stop every child before this process ends.
pub fn stop_children_on_interrupt() {
    // This fails only when the embedding program has its own handler, which then stays in charge.
    let _ = ctrlc::set_handler(|| {
        // Holding the lock to the end keeps a stopped child from being read as a verdict.
        let running = running();
        for signal in [libc::SIGTERM, libc::SIGKILL] {
            running.iter().for_each(|&group| signal_group(group, signal));
            // Ninja gives each job its own group, and needs a moment to pass the signal on.
            std::thread::sleep(Duration::from_millis(200));
        }
        eprintln!("warpwatch: {}", Error::Interrupted);
        std::process::exit(Error::Interrupted.exit_code().into());
    });
}

fn running() -> std::sync::MutexGuard<'static, Vec<i32>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn signal_group(group: i32, signal: i32) {
    // SAFETY: a plain system call; the group is one that this process made.
    unsafe { libc::kill(-group, signal) };
}

fn wait(mut child: Child, limit: Option<Duration>) -> Result<Exit> {
    let group = child.id().cast_signed();
    let (done, ended) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        let late = limit.is_some_and(|limit| ended.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout));
        if late {
            signal_group(group, libc::SIGKILL);
        }
        late
    });
    let status = child.wait();
    drop(done);
    let late = watchdog.join().unwrap_or(false);
    signal_group(group, libc::SIGKILL);
    running().retain(|&other| other != group);
    let status = status?;
    Ok(match status.code() {
        Some(code) => Exit::Code(code),
        None if late => Exit::TimedOut,
        None => Exit::Signal(status.signal().unwrap_or(libc::SIGKILL)),
    })
}

fn text_of(mut file: std::fs::File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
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
