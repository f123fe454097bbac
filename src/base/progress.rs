//! Tells a waiting person what is going on, always on standard error.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::{actions, without_credentials};

/// How often a log with no terminal gets a line about a long task.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

/// Prints one formatted line.
macro_rules! note {
    ($($message:tt)*) => { $crate::base::progress::say(&format!($($message)*)) };
}
pub(crate) use note;

pub fn say(message: &str) {
    eprintln!("warpwatch: {}", actions::inert(&without_credentials(message)));
}

pub fn download_bar(name: &str, bytes: Option<u64>) -> ProgressBar {
    styled(bytes, "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} to go").with_message(name.to_owned())
}

fn styled(length: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is a constant");
    length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear)
}

/// Work done, work left and time remaining: a bar on a terminal, and a line now and then in a log.
pub struct Counter {
    unit: &'static str,
    bar: ProgressBar,
    logged: Mutex<Instant>,
}

impl Counter {
    pub fn new(unit: &'static str, total: u64) -> Self {
        Self { unit, bar: styled(Some(total), "{wide_bar} {msg}"), logged: Mutex::new(Instant::now()) }
    }

    pub fn step(&self) {
        self.bar.inc(1);
        self.show();
    }

    pub fn set(&self, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
        self.show();
    }

    fn show(&self) {
        self.say(
            status(self.unit, self.bar.position(), self.bar.length().unwrap_or(0), self.bar.elapsed()),
            LOG_INTERVAL,
        );
    }

    fn say(&self, line: String, interval: Duration) {
        if std::io::stderr().is_terminal() {
            self.bar.set_message(line);
        } else if let Ok(mut logged) = self.logged.lock()
            && logged.elapsed() >= interval
        {
            *logged = Instant::now();
            note!("{line}");
        }
    }
}

/// The same for work whose end is not known.
pub struct Status {
    counter: Counter,
    news: Mutex<String>,
}

impl Status {
    pub fn new(unit: &'static str) -> Self {
        let counter = Counter { unit, bar: styled(None, "{spinner} {msg}"), logged: Mutex::new(Instant::now()) };
        Self { counter, news: Mutex::default() }
    }

    pub fn step(&self, news: Option<String>) {
        let (Counter { unit, bar, .. }, Ok(mut last)) = (&self.counter, self.news.lock()) else { return };
        bar.inc(1);
        news.inspect(|news| *last = format!("; {news}"));
        self.counter.say(format!("{} {unit} tried{last}", bar.position()), LOG_INTERVAL / 10);
    }
}

fn status(unit: &str, done: u64, total: u64, elapsed: Duration) -> String {
    let left = total.saturating_sub(done);
    let remaining = elapsed.mul_f64(left as f64 / done.max(1) as f64);
    format!("{done} {unit} done, {left} left, about {} to go", HumanDuration(remaining))
}

#[test]
fn the_status_projects_the_pace_so_far() {
    let line = status("files", 100, 400, Duration::from_secs(120));
    assert_eq!(line, "100 files done, 300 left, about 6 minutes to go");
}
