//! The bot's own issues, pull requests and comments. A marker on the first line of each says what it is
//! about and what it says, so GitHub itself is the record of what has been posted.

use http::Method;
use serde_json::Value;

use super::{Place, string, text};
use crate::base::github::ACTIONS_LOGIN;
use crate::base::{Result, bad_input, digest};

pub const MARKER: &str = "<!-- warpwatch";

#[derive(Clone, Copy)]
pub enum Kind {
    Issue,
    Pull,
    /// On the issue or pull request with this number.
    Comment(u64),
}

pub struct Posts<'a> {
    place: &'a Place<'a>,
    kind: Kind,
    own: Vec<Value>,
}

pub struct Post<'a>(&'a Value);

/// What a post is to say.
pub struct Draft<'a> {
    /// The same for as long as the post lives.
    pub about: &'a str,
    /// Changes when the post needs an edit.
    pub gist: &'a str,
    pub markdown: &'a str,
}

impl Draft<'_> {
    fn marker(&self) -> String {
        format!("{}{} -->", marker_start(self.about), digest::of(&self.gist))
    }

    fn with(&self, mut fields: Value) -> Value {
        fields["body"] = text::body(&self.marker(), self.markdown).into();
        fields
    }
}

impl Post<'_> {
    pub fn says(&self, draft: &Draft) -> bool {
        string(&self.0["body"]).starts_with(&draft.marker())
    }

    pub fn is_open(&self) -> bool {
        self.0["state"] == "open"
    }

    /// Without the marker.
    pub fn markdown(&self) -> &str {
        string(&self.0["body"]).split_once('\n').unwrap_or_default().1
    }
}

impl<'a> Posts<'a> {
    pub fn list(place: &'a Place, kind: Kind) -> Result<Self> {
        let mut posts = Self { place, kind, own: Vec::new() };
        // Oldest first, so that a new post does not shift the pages.
        let query = if matches!(kind, Kind::Comment(_)) { "" } else { "&state=all&direction=asc" };
        posts.own = place.client.list(&format!("{}?per_page=100{query}", posts.route()))?;
        let login = place.client.login()?;
        // The list of issues has the pull requests too.
        posts.own.retain(|post| is_by(post, login) && post.get("pull_request").is_none());
        Ok(posts)
    }

    /// The newest.
    pub fn about(&self, subject: &str) -> Option<Post<'_>> {
        let start = marker_start(subject);
        self.own.iter().rfind(|post| string(&post["body"]).starts_with(&start)).map(Post)
    }

    pub fn create(&self, what: String, draft: &Draft, fields: Value) -> Result<()> {
        let look = || {
            let posts = Self::list(self.place, self.kind)?;
            Ok(posts.about(draft.about).filter(|post| post.says(draft)).map(|post| post.0.clone()))
        };
        let made = self.place.client.create(self.located(what), &self.route(), &draft.with(fields), look)?;
        let login = self.place.client.login()?;
        if let Some(made) = made.filter(|made| !is_by(made, login)) {
            let author = string(&made["user"]["login"]);
            bad_input!("the token posts as {author}, and not as {login}; set `login = \"{author}\"` in [bot]");
        }
        Ok(())
    }

    pub fn edit(&self, what: String, Post(post): &Post, draft: &Draft, fields: Value) -> Result<()> {
        let route = match self.kind {
            Kind::Comment(_) => self.place.route(format_args!("issues/comments/{}", post["id"])),
            _ => format!("{}/{}", self.route(), post["number"]),
        };
        self.place.client.set(self.located(what), Method::PATCH, &route, &draft.with(fields))
    }

    fn located(&self, what: String) -> String {
        format!("{what} in {}", self.place.name)
    }

    fn route(&self) -> String {
        match self.kind {
            Kind::Issue => self.place.route("issues"),
            Kind::Pull => self.place.route("pulls"),
            Kind::Comment(number) => self.place.route(format_args!("issues/{number}/comments")),
        }
    }
}

/// Anyone can copy a marker. Replies are posted with the workflow's own token, whatever else is set up.
fn is_by(post: &Value, login: &str) -> bool {
    [login, ACTIONS_LOGIN].iter().any(|own| string(&post["user"]["login"]).eq_ignore_ascii_case(own))
}

fn marker_start(subject: &str) -> String {
    format!("{MARKER} 1 {} ", digest::of(&subject))
}
