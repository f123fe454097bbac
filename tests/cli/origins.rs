//! Where releases come from.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::limits::{add_escapes, assert_nothing_escaped};
use crate::miniature::host_sandbox;
use crate::sandbox::{CLOSED_PORT, Sandbox, each};

/// Serves on loopback. The answer to a path and the server's address is a length and a body.
pub fn serve(answer: impl Fn(&str, &str) -> (usize, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let own = url.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let (length, body) = answer(head[0].split(' ').nth(1).unwrap(), &own);
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    url
}

#[test]
fn a_download_that_is_cut_short_or_altered_leaves_nothing_in_the_store() {
    for (length, cause) in [(100, "cannot fetch"), (4, "has the checksum")] {
        let mirror = serve(move |_, _| (length, b"!<ar".to_vec()));
        let sandbox =
            Sandbox::with_empty_store().env("WARPWATCH_ORIGINS", "debian").env("WARPWATCH_DEBIAN_MIRRORS", mirror);
        sandbox.fails(3, "build 22", cause);
        assert_eq!(sandbox.json(0, "store list")["entries"], json!([]));
    }
}

#[test]
fn the_machines_compiler_is_used_when_its_version_matches() {
    let sandbox =
        host_sandbox().env("WARPWATCH_ORIGINS", "machine,debian").env("WARPWATCH_DEBIAN_MIRRORS", CLOSED_PORT);
    assert_eq!(sandbox.json(0, "build 22.1.8")["made"]["origin"], "machine");
    sandbox.fails(2, "build 22.0.9", "no origin has");
}

#[test]
fn debians_oldest_release_runs_from_the_store_and_needs_no_mirror_afterwards() {
    let sandbox = Sandbox::new().env("WARPWATCH_ORIGINS", "debian");
    let check = |sandbox: &Sandbox| {
        let mut checked = sandbox.json(0, "check cuda-builtin-address/read gpu-math-libcalls/static-lto-lld -t 13");
        // A crash prints addresses, which differ from run to run.
        checked["results"][1]["output"].take().as_str().expect("a failure keeps its output");
        checked
    };
    let fetched = check(&sandbox);
    assert_eq!(each(&fetched["results"], "verdict"), ["good", "bad"]);
    assert_eq!(check(&sandbox.env("WARPWATCH_DEBIAN_MIRRORS", CLOSED_PORT)), fetched);
}

#[test]
fn llvms_own_archives_are_found_through_github() {
    let mut archive = tar::Builder::new(liblzma::write::XzEncoder::new(Vec::new(), 0));
    let program = b"#!/bin/sh\necho clang version 24.1.2\n";
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o755);
    header.set_size(program.len() as u64);
    archive.append_data(&mut header, "LLVM-24.1.2-Linux-X64/bin/clang", &program[..]).unwrap();
    let sandbox = Sandbox::with_empty_store();
    add_escapes(&mut archive, "LLVM-24.1.2-Linux-X64/bin", &sandbox);
    let archive = archive.into_inner().unwrap().finish().unwrap();
    let github = serve(move |path, own| {
        let asset = |name: &str| {
            let digest = format!("sha256:{}", hex::encode(Sha256::digest(&archive)));
            json!({ "name": name, "browser_download_url": format!("{own}/{name}"), "digest": digest })
        };
        let assets = ["LLVM-24.1.2-macOS-ARM64.tar.xz", "LLVM-24.1.2-Linux-X64.tar.xz"].map(asset);
        let releases =
            json!([{ "tag_name": "llvmorg-24.1.3", "assets": [] }, { "tag_name": "llvmorg-24.1.2", "assets": assets }]);
        let body =
            if path == "/LLVM-24.1.2-Linux-X64.tar.xz" { archive.clone() } else { releases.to_string().into_bytes() };
        (body.len(), body)
    });
    let sandbox = sandbox.env("WARPWATCH_ORIGINS", "debian,llvm").env("GITHUB_API_URL", github);
    let built = sandbox.json(0, "build 24");
    assert_eq!((&built["version"], &built["made"]["origin"]), (&json!("24.1.2"), &json!("llvm")));
    assert_nothing_escaped(&sandbox);
}
