//! Fetches one file, with a checksum and a progress bar.

use std::io::ErrorKind::{ConnectionReset, UnexpectedEof};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use super::retry::Setback;
use super::{Error, Result, bad_environment, progress, retry};

#[expect(deprecated, reason = "the other provider adds minutes of C to every first build")]
pub fn use_ring_for_tls() {
    // An error means that a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn download(url: &str, sha256: Option<&str>, to: &Path) -> Result<()> {
    use_ring_for_tls();
    let agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_recv_response(Some(Duration::from_secs(120)))
        .timeout_recv_body(Some(Duration::from_secs(3600)))
        .build()
        .new_agent();
    let actual = retry::with_backoff(|| attempt(&agent, url, to))?;
    match sha256 {
        Some(expected) if expected != actual => bad_environment!("{url} has the checksum {actual}, not {expected}"),
        _ => Ok(()),
    }
}

/// Gives the checksum. A host that cannot be reached at all is not tried again, so that being offline shows at once.
fn attempt(agent: &ureq::Agent, url: &str, to: &Path) -> Result<Result<String, Setback>> {
    let failed = |cause: &dyn std::fmt::Display| format!("cannot fetch {url}: {cause}");
    let response = match agent.get(url).call() {
        Ok(response) => response,
        Err(ureq::Error::Io(error)) if matches!(error.kind(), ConnectionReset | UnexpectedEof) => {
            return Ok(Err(failed(&error).into()));
        }
        Err(error @ ureq::Error::Timeout(ureq::Timeout::RecvResponse)) => return Ok(Err(failed(&error).into())),
        Err(error) => return Err(Error::Environment(failed(&error))),
    };
    let (status, cause) = (response.status().as_u16(), failed(&response.status()));
    let retry_after = response.headers().get("retry-after").and_then(|value| value.to_str().ok()).map(Into::into);
    match status {
        200..300 => {}
        408 | 429 | 500.. => return Ok(Err(Setback { cause, is_throttled: status == 429, retry_after })),
        _ => return Err(Error::Environment(cause)),
    }
    let body = response.into_body();
    let bar = progress::download_bar(url.rsplit('/').next().unwrap_or(url), body.content_length());
    let (mut reader, mut file) = (bar.wrap_read(body.into_reader()), fs_err::File::create(to)?);
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(Ok(hex::encode(hasher.finalize()))),
            Ok(length) => file.write_all(&buffer[..length]).map(|()| hasher.update(&buffer[..length]))?,
            Err(error) => return Ok(Err(failed(&error).into())),
        }
    }
}
