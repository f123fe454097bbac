//! GitHub's REST API: timeouts, pages, rate limits, and no second try at what may have been posted.

use std::cell::{OnceCell, RefCell};
use std::time::{Duration, SystemTime};

use http::{HeaderMap, Method};
use octocrab::Octocrab;
use serde_json::Value;

use super::retry::{LONGEST_WAIT, TRIES};
use super::{Error, Result, bad_environment, note, retry, use_ring_for_tls, variable};

const TIMEOUT: Duration = Duration::from_secs(60);
/// The author of what a workflow's own token posts.
pub const ACTIONS_LOGIN: &str = "github-actions[bot]";

pub struct Client {
    github: Octocrab,
    runtime: tokio::runtime::Runtime,
    dry_run: bool,
    /// Whether it waits out failures and rate limits.
    is_patient: bool,
    login: OnceCell<Option<String>>,
    /// What was changed, or in a dry run would have been.
    changes: RefCell<Vec<Change>>,
}

#[derive(serde::Serialize)]
pub struct Change {
    pub what: String,
    /// The text that people will read.
    pub body: Option<String>,
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Client {
    pub fn new(dry_run: bool, login: Option<&str>) -> Result<Self> {
        use_ring_for_tls();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let unusable = |error| Error::Input(format!("GITHUB_API_URL cannot be used: {}", first_line(error)));
        // Without its `retry` feature, octocrab sends each request once.
        let mut builder = Octocrab::builder();
        if let Some(url) = variable("GITHUB_API_URL") {
            builder = builder.base_uri(url).map_err(unusable)?;
        }
        if let Some(token) = variable("GITHUB_TOKEN") {
            builder = builder.personal_token(token.trim().to_owned());
        }
        let github = runtime.block_on(async { builder.build().map_err(unusable) })?;
        let login = login.map_or_else(OnceCell::new, |login| Some(login.to_owned()).into());
        Ok(Self { github, runtime, dry_run, is_patient: true, login, changes: RefCell::default() })
    }

    /// For a question that has other answers, and so is not worth a wait.
    pub fn impatient() -> Result<Self> {
        Ok(Self { is_patient: false, ..Self::new(true, None)? })
    }

    pub fn into_changes(self) -> Vec<Change> {
        self.changes.take()
    }

    /// The account that the token posts as, if the settings or GitHub say. It tells an app's token nothing.
    pub fn login(&self) -> Result<Option<&str>> {
        if let Some(login) = self.login.get() {
            return Ok(login.as_deref());
        }
        let reply = self.repeat(&Method::GET, "/user", None)?;
        let login = match reply.status {
            401 | 403 => None,
            _ => Some(string(&reply.success(&Method::GET, "/user")?["login"]).to_owned()),
        };
        Ok(self.login.get_or_init(|| login).as_deref())
    }

    pub fn get(&self, route: &str) -> Result<Value> {
        self.repeat(&Method::GET, route, None)?.success(&Method::GET, route)
    }

    pub fn find(&self, route: &str) -> Result<Option<Value>> {
        let reply = self.repeat(&Method::GET, route, None)?;
        (reply.status != 404).then(|| reply.success(&Method::GET, route)).transpose()
    }

    /// The items of every page.
    pub fn list(&self, route: &str) -> Result<Vec<Value>> {
        let (mut items, mut next) = (Vec::new(), Some(route.to_owned()));
        while let Some(route) = next {
            let reply = self.repeat(&Method::GET, &route, None)?;
            next = next_page(&reply.headers);
            let Value::Array(page) = reply.success(&Method::GET, &route)? else {
                bad_environment!("GitHub's answer to {route} is not a list; check GITHUB_API_URL");
            };
            items.extend(page);
        }
        Ok(items)
    }

    /// Stores a git object, which nobody sees until a branch names it.
    pub fn store(&self, route: &str, body: &Value) -> Result<Value> {
        if self.dry_run {
            return Ok(Value::Null);
        }
        self.repeat(&Method::POST, route, Some(body))?.success(&Method::POST, route)
    }

    /// A change that does no harm if it is made twice.
    pub fn set(&self, what: String, method: Method, route: &str, body: &Value) -> Result<()> {
        if !self.dry_run {
            self.repeat(&method, route, Some(body))?.success(&method, route)?;
        }
        self.record(what, body);
        Ok(())
    }

    /// Posts something new. A failure that leaves the outcome unknown is followed by a look, never by a
    /// second post, since GitHub's lists can lag.
    pub fn create(
        &self,
        what: String,
        route: &str,
        body: &Value,
        look: impl FnOnce() -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let made = match (!self.dry_run).then(|| self.within_limits(&Method::POST, route, Some(body))).transpose()? {
            None => None,
            Some(Ok(reply)) => Some(reply.success(&Method::POST, route)?),
            Some(Err(cause)) => match look()? {
                None => bad_environment!("GitHub failed to {what} ({cause}); run this again, which doubles nothing"),
                found => found,
            },
        };
        self.record(what, body);
        Ok(made)
    }

    fn record(&self, what: String, body: &Value) {
        self.changes.borrow_mut().push(Change { what, body: body["body"].as_str().map(Into::into) });
    }

    fn repeat(&self, method: &Method, route: &str, body: Option<&Value>) -> Result<Reply> {
        let failed = |cause| format!("GitHub failed at {method} {route}: {cause}");
        if !self.is_patient {
            return self.once(method, route, body).map_err(|cause| Error::Environment(failed(cause)));
        }
        retry::with_backoff(|| Ok(self.within_limits(method, route, body)?.map_err(|cause| failed(cause).into())))
    }

    /// The inner error is one after which nobody knows whether the request took effect. One that a rate
    /// limit turned away did not.
    fn within_limits(&self, method: &Method, route: &str, body: Option<&Value>) -> Result<Result<Reply, String>> {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut tried = 0;
        loop {
            let reply = match self.once(method, route, body) {
                Ok(reply) if reply.status >= 500 => return Ok(Err(format!("status {}", reply.status))),
                Ok(reply) => reply,
                unclear => return Ok(unclear),
            };
            let Some(wait) = reply.wait(tried, now()) else { return Ok(Ok(reply)) };
            tried += 1;
            if wait > LONGEST_WAIT || tried == TRIES {
                bad_environment!("GitHub's rate limit holds for {} more seconds; run this again then", wait.as_secs());
            }
            note!("waiting {} s for GitHub's rate limit", wait.as_secs());
            std::thread::sleep(wait);
        }
    }

    fn once(&self, method: &Method, route: &str, body: Option<&Value>) -> Result<Reply, String> {
        let request =
            http::Request::builder().method(method).uri(route).header("accept", "application/vnd.github+json");
        let request = self.github.build_request(request, body).map_err(first_line)?;
        let exchange = async {
            let response = self.github.execute(request).await.map_err(first_line)?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let text = self.github.body_to_string(response).await.map_err(first_line)?;
            match serde_json::from_str(&text) {
                Err(error) if status < 300 => Err(format!("the answer is not JSON: {error}")),
                body => Ok(Reply { status, headers, body: body.unwrap_or_default() }),
            }
        };
        let timed = self.runtime.block_on(async { tokio::time::timeout(TIMEOUT, exchange).await });
        timed.unwrap_or_else(|_| Err(format!("no answer in {} s", TIMEOUT.as_secs())))
    }
}

impl Reply {
    fn success(self, method: &Method, route: &str) -> Result<Value> {
        let advice = match self.status {
            200..300 => return Ok(self.body),
            300..=399 => "the repository has moved, so give its new name",
            401 => "set GITHUB_TOKEN to a valid token",
            _ => "check the name, and what the token and the repository's settings allow",
        };
        let details = self.body["errors"].as_array().into_iter().flatten();
        let messages = Vec::from_iter([&self.body].into_iter().chain(details).filter_map(|it| it["message"].as_str()));
        bad_environment!("GitHub answered {} to {method} {route} ({}); {advice}", self.status, messages.join(": "))
    }

    /// How long a rate limit asks for, if this is one.
    fn wait(&self, tried: u32, now: Duration) -> Option<Duration> {
        let seconds = |name| Some(Duration::from_secs(self.headers.get(name)?.to_str().ok()?.parse().ok()?));
        let reset = seconds("x-ratelimit-reset").filter(|_| seconds("x-ratelimit-remaining") == Some(Duration::ZERO));
        let is_secondary = self.status == 429 || string(&self.body["message"]).contains("rate limit");
        let wait = seconds("retry-after")
            .or(reset.map(|reset| reset.saturating_sub(now) + Duration::from_secs(1)))
            .or(is_secondary.then(|| Duration::from_secs(60 << tried)));
        wait.filter(|_| matches!(self.status, 403 | 429))
    }
}

/// GitHub gives that start to the tokens of apps, a workflow's own among them.
pub fn has_an_apps_token() -> bool {
    variable("GITHUB_TOKEN").is_some_and(|token| token.trim().starts_with("ghs_"))
}

/// A field that GitHub's description requires, or nothing after a dry run's request.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Without its host, so that no answer can send a request elsewhere.
fn next_page(headers: &HeaderMap) -> Option<String> {
    let link = headers.get("link")?.to_str().ok()?.split('<').find(|link| link.contains(r#"rel="next""#))?;
    Some(link.split_once('>')?.0.parse::<http::Uri>().ok()?.path_and_query()?.to_string())
}

/// octocrab's messages end in a backtrace.
fn first_line(error: octocrab::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

#[test]
fn each_kind_of_rate_limit_has_its_wait() {
    let wait = |status, headers: &[(&'static str, u32)], message: &str, tried| {
        let headers = headers.iter().map(|&(name, value)| (http::HeaderName::from_static(name), value.into()));
        let reply = Reply { status, headers: headers.collect(), body: serde_json::json!({ "message": message }) };
        reply.wait(tried, Duration::from_secs(1000)).map(|wait| wait.as_secs())
    };
    let [spent, left] = [0, 7].map(|left| [("x-ratelimit-remaining", left), ("x-ratelimit-reset", 1030)]);
    assert_eq!(wait(429, &[("retry-after", 5), spent[0], spent[1]], "", 0), Some(5));
    assert_eq!(wait(403, &spent, "", 0), Some(31));
    assert_eq!([0, 2].map(|tried| wait(403, &left, "a secondary rate limit", tried)), [Some(60), Some(240)]);
    assert_eq!((wait(403, &left, "Forbidden", 0), wait(200, &spent, "", 0)), (None, None));
}
