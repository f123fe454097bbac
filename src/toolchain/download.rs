//! Fetches one file, with a checksum and a progress bar.

use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{Error, Result, bad_environment};
use crate::progress;

#[expect(deprecated, reason = "the other provider adds minutes of C to every first build")]
pub fn use_ring_for_tls() {
    // An error means that a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn download(url: &str, sha256: Option<&str>, to: &Path) -> Result<()> {
    use_ring_for_tls();
    let agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_recv_response(Some(Duration::from_secs(120)))
        .timeout_recv_body(Some(Duration::from_secs(3600)))
        .build()
        .new_agent();
    let failed = |cause: &dyn std::fmt::Display| Error::Environment(format!("cannot fetch {url}: {cause}"));
    let body = agent.get(url).call().map_err(|error| failed(&error))?.into_body();
    let bar = progress::download_bar(url.rsplit('/').next().unwrap_or(url), body.content_length());
    let mut reader = bar.wrap_read(body.into_reader());
    let mut file = fs_err::File::create(to)?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = reader.read(&mut buffer).map_err(|error| failed(&error))? {
        hasher.update(&buffer[..length]);
        file.write_all(&buffer[..length])?;
    }
    let actual = hex::encode(hasher.finalize());
    match sha256 {
        Some(expected) if expected != actual => bad_environment!("{url} has the checksum {actual}, not {expected}"),
        _ => Ok(()),
    }
}
