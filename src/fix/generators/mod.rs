//! The ways to come by a patch. A new one is a file here and a row of [`ALL`].

mod backport;
mod bare;
pub mod carried;
pub mod revert;
pub mod series;

use super::{Judge, Problem, Verification};
use crate::base::Result;

/// It hands each candidate to the judge, whose answer may suggest another. It offers none for a lead that it cannot use.
type Generator = fn(&Problem, &Judge) -> Result<Vec<Verification>>;

pub const ALL: [Generator; 5] =
    [bare::generate, revert::generate, backport::generate, carried::generate, series::generate];
