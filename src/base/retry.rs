//! Tries a request again after a failure that may pass.

use std::time::{Duration, SystemTime};

use super::{Result, bad_environment, note};

pub const TRIES: u32 = 4;
/// A job that is asked to wait longer than this had better end.
pub const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

pub struct Setback {
    pub cause: String,
    /// Whether the server has turned the request away for coming too often.
    pub is_throttled: bool,
    /// The server's `Retry-After`.
    pub retry_after: Option<String>,
}

impl From<String> for Setback {
    fn from(cause: String) -> Self {
        Self { cause, is_throttled: false, retry_after: None }
    }
}

impl Setback {
    fn wait(&self, tried: u32, now: SystemTime) -> Duration {
        let until = |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(now).unwrap_or_default());
        let asked = self.retry_after.as_deref().map(str::trim);
        let asked = asked.and_then(|value| value.parse().ok().map(Duration::from_secs).or_else(|| until(value)));
        asked.unwrap_or(Duration::from_millis(if self.is_throttled { 4000 } else { 250 }) * 4u32.pow(tried - 1))
    }
}

/// An outer error ends the tries at once.
pub fn with_backoff<T>(mut attempt: impl FnMut() -> Result<Result<T, Setback>>) -> Result<T> {
    let mut tried = 0;
    loop {
        tried += 1;
        let setback = match attempt()? {
            Ok(done) => return Ok(done),
            Err(setback) => setback,
        };
        let (wait, cause) = (setback.wait(tried, SystemTime::now()), &setback.cause);
        if wait > LONGEST_WAIT {
            bad_environment!("{cause}, and the server asks for {} seconds of rest", wait.as_secs());
        } else if tried == TRIES {
            bad_environment!("{cause}");
        }
        note!("{cause}; trying again in {:.1} s", wait.as_secs_f64());
        std::thread::sleep(wait);
    }
}

#[test]
fn the_wait_is_the_servers_or_grows() {
    let wait = |is_throttled, header: Option<&str>, tried| {
        let setback = Setback { cause: String::new(), is_throttled, retry_after: header.map(Into::into) };
        setback.wait(tried, SystemTime::UNIX_EPOCH).as_secs()
    };
    assert_eq!([wait(true, Some("7\r"), 3), wait(false, Some("Thu, 01 Jan 1970 00:01:30 GMT"), 1)], [7, 90]);
    assert_eq!([wait(false, None, 2), wait(false, None, 3), wait(true, Some("soon"), 3)], [1, 4, 64]);
}
