//! Short names for content.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// A name for the bytes.
pub fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..12])
}

/// A name for a value, by its JSON form.
pub fn of(value: &impl Serialize) -> String {
    of_bytes(&serde_json::to_vec(value).expect("keys are made of strings and lists"))
}
