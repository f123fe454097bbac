//! Servers that are busy, or that have dropped a file.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use tiny_http::{Header, Response, Server};

use crate::miniature::Miniature;
use crate::sandbox::Sandbox;

/// Each request's path and `Authorization`.
type Requests = Arc<Mutex<Vec<(String, Option<String>)>>>;

/// Answers with each status and `Retry-After` in turn, and then with the last for ever.
fn answering(replies: &'static [(u16, &'static str)]) -> (String, Requests) {
    let (server, requests) = (Server::http("127.0.0.1:0").unwrap(), Requests::default());
    let (url, seen) = (format!("http://{}", server.server_addr()), Arc::clone(&requests));
    std::thread::spawn(move || {
        for (index, request) in server.incoming_requests().enumerate() {
            let token = request.headers().iter().find(|header| header.field.equiv("authorization"));
            seen.lock().unwrap().push((request.url().into(), token.map(|header| header.value.to_string())));
            let (status, wait) = replies[index.min(replies.len() - 1)];
            let response = Response::from_string("other bytes").with_status_code(status);
            let response = response.with_header(Header::from_bytes("WWW-Authenticate", "Basic realm=\"a\"").unwrap());
            let _ = request.respond(response.with_header(Header::from_bytes("Retry-After", wait).unwrap()));
        }
    });
    (url, requests)
}

fn with_mirrors(mirrors: String) -> Sandbox {
    Sandbox::with_empty_store().env("WARPWATCH_ORIGINS", "debian").env("WARPWATCH_DEBIAN_MIRRORS", mirrors)
}

#[test]
fn a_download_is_tried_again_when_the_server_says() {
    let (url, requests) = answering(&[(429, "1"), (503, "0"), (200, "0")]);
    let run = with_mirrors(url).run("build 22");
    for expected in ["again in 1.0 s", "again in 0.0 s", "has the checksum"] {
        assert!(run.stderr.contains(expected), "{}", run.stderr);
    }
    assert_eq!(requests.lock().unwrap().len(), 3);
    with_mirrors(answering(&[(429, "86400")]).0).fails(3, "build 22", "asks for 86400 seconds");
}

#[test]
fn a_file_that_debian_has_dropped_is_sought_in_the_snapshot_of_the_pins() {
    let (url, requests) = answering(&[(404, "0"), (200, "0")]);
    with_mirrors(format!("{url}/debian,{url}/archive/debian/@SNAPSHOTID@/")).fails(3, "build 22", "has the checksum");
    let pins = include_str!("../../recipes/build/debian-pins.txt");
    let time = pins.lines().find_map(|line| line.strip_prefix("all snapshot - ")).unwrap();
    let requests = requests.lock().unwrap();
    assert_eq!(requests[1].0, requests[0].0.replace("/debian/", &format!("/archive/debian/{time}/")));
}

#[test]
fn a_clone_is_tried_again_and_only_githubs_host_gets_the_read_token() {
    let [(github, asked), (other, asked_elsewhere)] =
        [(); 2].map(|()| answering(&[(429, "1"), (502, "0"), (404, "0")]));
    let sandbox = Sandbox::with_empty_store().env("GITHUB_SERVER_URL", &github).env("WARPWATCH_GIT_TOKEN", "s3cret");
    let repo = Miniature::inside(sandbox);
    for url in [github, other] {
        let run = repo.run(&format!("build main --repo {url}/llvm.git"));
        assert!(
            run.code == 3 && run.stderr.contains("again in 1.0 s") && !run.stderr.contains("s3cret"),
            "{}",
            run.stderr
        );
    }
    let tokens = |requests: Requests| Vec::from_iter(requests.lock().unwrap().iter().map(|(_, token)| token.clone()));
    assert_eq!(tokens(asked), vec![Some(format!("Basic {}", BASE64_STANDARD.encode("x-access-token:s3cret"))); 3]);
    assert_eq!(tokens(asked_elsewhere), [None, None, None]);
}

#[test]
fn a_password_in_a_url_reaches_its_server_and_no_message_or_state() {
    let (url, requests) = answering(&[(401, "0"), (404, "0")]);
    let (sandbox, url) = (Sandbox::with_empty_store(), url.replace("//", "//me:s3cret@"));
    let run = sandbox.run(&format!("--json build main --repo {url}/llvm.git"));
    assert!(run.code == 3 && !format!("{}{}", run.stderr, run.stdout).contains("s3cret"), "{}", run.stderr);
    assert_eq!(requests.lock().unwrap()[1].1, Some(format!("Basic {}", BASE64_STANDARD.encode("me:s3cret"))));

    let state = serde_json::json!({ "format": 1, "cases": {}, "once_good": [[url, "a/b", "nvptx64"]] });
    sandbox.write("work/watch.json", state.to_string());
    let repo = Miniature::inside(sandbox);
    repo.add_recipe();
    repo.script("clang", "echo sema-1");
    repo.json(0, "watch word -t ./clang --work work");
    let state = std::fs::read_to_string(repo.path("work/watch.json")).unwrap();
    assert!(state.contains("a/b") && !state.contains("s3cret"), "{state}");
}
