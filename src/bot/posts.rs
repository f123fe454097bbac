//! The bot's own issues, pull requests and comments. A marker at the top of each says what it is
//! about and what it says, so GitHub itself is the record of what has been posted.

use http::Method;
use serde_json::Value;

use super::{Place, string, text};
use crate::base::github::{ACTIONS_LOGIN, has_an_apps_token};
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
    /// Those by accounts that could be the token's, where nothing says whose it is.
    doubtful: Vec<Value>,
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

    /// `above` is what a person has written above the marker.
    fn with(&self, above: &str, mut fields: Value) -> Value {
        fields["body"] = text::body(&format!("{above}{}", self.marker()), self.markdown).into();
        fields
    }
}

impl Post<'_> {
    /// What is above the marker, and the rest. A marker starts a line.
    fn parts(&self) -> (&str, &str) {
        let body = string(&self.0["body"]);
        let start = body.match_indices(MARKER).map(|(at, _)| at).find(|&at| at == 0 || body[..at].ends_with('\n'));
        body.split_at(start.unwrap_or(body.len()))
    }

    pub fn says(&self, draft: &Draft) -> bool {
        self.parts().1.starts_with(&draft.marker())
    }

    pub fn is_open(&self) -> bool {
        self.0["state"] == "open"
    }

    /// Below the marker.
    pub fn markdown(&self) -> &str {
        self.parts().1.split_once('\n').unwrap_or_default().1
    }
}

impl<'a> Posts<'a> {
    pub fn list(place: &'a Place, kind: Kind) -> Result<Self> {
        let mut posts = Self { place, kind, own: Vec::new(), doubtful: Vec::new() };
        // Oldest first, so that a new post does not shift the pages.
        let query = if matches!(kind, Kind::Comment(_)) { "" } else { "&state=all&direction=asc" };
        let all = place.client.list(&format!("{}?per_page=100{query}", posts.route()))?;
        let login = place.client.login()?;
        // The list of issues has the pull requests too.
        for post in all.into_iter().filter(|post| post.get("pull_request").is_none()) {
            if is_by(&post, login) {
                posts.own.push(post);
            } else if login.is_none() && (author(&post).ends_with("[bot]") || !has_an_apps_token()) {
                posts.doubtful.push(post);
            }
        }
        Ok(posts)
    }

    pub fn about(&self, subject: &str) -> Option<Post<'_>> {
        newest_about(&self.own, subject)
    }

    pub fn create(&self, what: String, draft: &Draft, fields: Value) -> Result<()> {
        if let Some(Post(post)) = newest_about(&self.doubtful, draft.about) {
            bad_input!(
                "{0} has posted about this already, and GitHub does not say whose the token is; set `login = \"{0}\"` in [bot], or the token's own account",
                author(post)
            );
        }
        let look = || {
            let posts = Self::list(self.place, self.kind)?;
            Ok(posts.about(draft.about).filter(|post| post.says(draft)).map(|post| post.0.clone()))
        };
        let made = self.place.client.create(self.located(what), &self.route(), &draft.with("", fields), look)?;
        let login = self.place.client.login()?;
        if let Some(made) = made.filter(|made| !is_by(made, login)) {
            let (author, login) = (author(&made), login.unwrap_or(ACTIONS_LOGIN));
            bad_input!("the token posts as {author}, and not as {login}; set `login = \"{author}\"` in [bot]");
        }
        Ok(())
    }

    pub fn edit(&self, what: String, known @ Post(post): &Post, draft: &Draft, fields: Value) -> Result<()> {
        let route = match self.kind {
            Kind::Comment(_) => self.place.route(format_args!("issues/comments/{}", post["id"])),
            _ => format!("{}/{}", self.route(), post["number"]),
        };
        self.place.client.set(self.located(what), Method::PATCH, &route, &draft.with(known.parts().0, fields))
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
fn is_by(post: &Value, login: Option<&str>) -> bool {
    login.into_iter().chain([ACTIONS_LOGIN]).any(|own| author(post).eq_ignore_ascii_case(own))
}

fn author(post: &Value) -> &str {
    string(&post["user"]["login"])
}

fn newest_about<'p>(posts: &'p [Value], subject: &str) -> Option<Post<'p>> {
    let start = marker_start(subject);
    posts.iter().map(Post).rfind(|post| post.parts().1.starts_with(&start))
}

fn marker_start(subject: &str) -> String {
    format!("{MARKER} 1 {} ", digest::of(&subject))
}
