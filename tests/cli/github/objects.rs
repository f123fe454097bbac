//! GitHub's Git database endpoints, on a real repository.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::schema::Operation;

pub fn git(repository: &Path, words: &[&str], input: &str) -> Option<String> {
    let index = repository.with_file_name("stand-in-index");
    let mut git = Command::new("git");
    git.current_dir(repository).args(words).env("GIT_INDEX_FILE", index).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

/// `None` is what GitHub refuses.
pub fn answer(repository: &Path, operation: &Operation, body: &Value) -> Option<(u16, Value)> {
    let run = |words: &[&str], input: &str| Some(git(repository, words, input)?.trim().to_owned());
    let commit = |hash: &str| {
        let shown = run(&["show", "--no-patch", "--format=%H %T %ce", hash], "")?;
        let [sha, tree, email] = Vec::from_iter(shown.split(' '))[..] else { unreachable!() };
        Some(json!({ "sha": sha, "tree": { "sha": tree }, "committer": { "email": email } }))
    };
    let reference =
        |name: &str| Some(json!({ "ref": name, "object": { "sha": run(&["rev-parse", "--verify", name], "")? } }));
    let named = || format!("refs/{}", operation.parameters["ref"]);
    Some(match operation.id {
        "git/get-ref" => (200, reference(&named())?),
        "git/get-commit" => (200, commit(&operation.parameters["commit_sha"])?),
        "git/get-blob" => {
            let content = git(repository, &["cat-file", "blob", &operation.parameters["file_sha"]], "")?;
            let lines: String = content.as_bytes().chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
            (200, json!({ "content": lines, "encoding": "base64" }))
        }
        "git/get-tree" => {
            let listed = run(&["ls-tree", "--format=%(objectname) %(path)", &operation.parameters["tree_sha"]], "")?;
            let entries = listed.lines().map(|line| json!({ "sha": line[..40], "path": line[41..] }));
            (200, json!({ "tree": Vec::from_iter(entries) }))
        }
        "git/create-blob" => {
            (201, json!({ "sha": run(&["hash-object", "-w", "--stdin"], body["content"].as_str()?)? }))
        }
        "git/create-tree" if body.to_string().len() > 2_500_000 => return None,
        "git/create-tree" => {
            run(&["read-tree", body["base_tree"].as_str().unwrap_or("--empty")], "")?;
            for entry in body["tree"].as_array()? {
                let (mode, blob) = match (entry["content"].as_str(), entry["sha"].as_str()) {
                    (Some(content), _) => (entry["mode"].as_str()?, run(&["hash-object", "-w", "--stdin"], content)?),
                    (None, Some(blob)) => (entry["mode"].as_str()?, blob.to_owned()),
                    (None, None) => ("0", "0".repeat(40)),
                };
                run(&["update-index", "--index-info"], &format!("{mode} {blob}\t{}\n", entry["path"].as_str()?))?;
            }
            (201, json!({ "sha": run(&["write-tree"], "")? }))
        }
        "git/create-commit" => {
            let [name, email] =
                ["name", "email"].map(|key| format!("user.{key}={}", body["committer"][key].as_str().unwrap()));
            let mut words = vec!["-c", &name, "-c", &email, "commit-tree", body["tree"].as_str()?];
            words.extend(body["parents"].as_array()?.iter().flat_map(|parent| ["-p", parent.as_str().unwrap()]));
            (201, commit(&run(&words, body["message"].as_str()?)?)?)
        }
        "git/create-ref" => {
            run(&["update-ref", body["ref"].as_str()?, body["sha"].as_str()?, ""], "")?;
            (201, reference(body["ref"].as_str()?)?)
        }
        "git/update-ref" => {
            reference(&named())?;
            run(&["update-ref", &named(), body["sha"].as_str()?], "")?;
            (200, reference(&named())?)
        }
        other => panic!("{other} is not served"),
    })
}
