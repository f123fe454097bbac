//! The numbers of a GPU function's code, and a limit on one of them.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::base::patterns;

patterns! {
    LIMIT = r"^\s*(\w+)\s*([<>])(=?)\s*(?:(\d{1,9})|good(?:\s*([+-])\s*(\d{1,9})\s*(%?))?)\s*$";
}

/// The one whose loss costs a kernel most comes first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Metric {
    Spills,
    Scratch,
    Occupancy,
    Vgprs,
    Registers,
    Sgprs,
    Instructions,
}

pub type Metrics = BTreeMap<Metric, u64>;

impl Metric {
    /// By how much it got worse, which is negative for a gain.
    pub fn loss(self, before: u64, after: u64) -> i64 {
        let growth = after.wrapping_sub(before).cast_signed();
        if self == Self::Occupancy { -growth } else { growth }
    }
}

/// Such as `vgprs > 64`, or `instructions > good + 5%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Limit {
    pub metric: Metric,
    is_a_ceiling: bool,
    /// Whether the bound itself is bad.
    is_inclusive: bool,
    bound: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Bound {
    Fixed(i64),
    OverGood(i64),
    PercentOverGood(i64),
}

/// The number that decided a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub metric: Metric,
    pub function: String,
    pub value: u64,
}

impl std::fmt::Display for Measured {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {}: {}", self.metric, self.function, self.value)
    }
}

impl Limit {
    pub fn needs_a_good_end(self) -> bool {
        !matches!(self.bound, Bound::Fixed(_))
    }

    /// Whether any function is past the limit, with the one that is furthest past, or else has the worst number.
    /// `None` if there is none to compare.
    pub fn judge(self, values: &BTreeMap<String, u64>, good: &BTreeMap<String, u64>) -> Option<(bool, Measured)> {
        let sign = if self.is_a_ceiling { 1 } else { -1 };
        let standing = |function: &String, value: u64| {
            let excess = sign * (100 * i128::from(value) - self.in_hundredths(good.get(function))?);
            let is_past = excess > 0 || (excess == 0 && self.is_inclusive);
            Some((is_past.then_some(excess), sign * i128::from(value)))
        };
        let standings = values.iter().filter_map(|(name, &value)| Some((standing(name, value)?, name, value)));
        let ((excess, _), function, value) = standings.max()?;
        Some((excess.is_some(), Measured { metric: self.metric, function: function.clone(), value }))
    }

    fn in_hundredths(self, good: Option<&u64>) -> Option<i128> {
        let good = good.map(|&value| i128::from(value));
        Some(match self.bound {
            Bound::Fixed(number) => 100 * i128::from(number),
            Bound::OverGood(more) => 100 * (good? + i128::from(more)),
            Bound::PercentOverGood(more) => good? * (100 + i128::from(more)),
        })
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some(found) = LIMIT.captures(text) else {
            return Err("write a limit as 'vgprs > 64', 'occupancy < good' or 'instructions > good + 5%'".into());
        };
        let known = || Vec::from_iter(Metric::VARIANTS.iter().map(Metric::to_string)).join(", ");
        let metric = found[1].parse().map_err(|_| format!("the metrics are {}", known()))?;
        let part = |group| found.get(group).map_or("", |part| part.as_str());
        let more = [part(5), part(6)].concat().parse().unwrap_or(0);
        let bound = match (part(4).parse(), part(7)) {
            (Ok(number), _) => Bound::Fixed(number),
            (_, "%") => Bound::PercentOverGood(more),
            _ => Bound::OverGood(more),
        };
        Ok(Self { metric, is_a_ceiling: part(2) == ">", is_inclusive: part(3) == "=", bound })
    }
}

#[test]
fn each_function_is_held_to_its_own_bound() {
    let numbers = |small, large| BTreeMap::from([("small".to_owned(), small), ("large".to_owned(), large)]);
    for (limit, expected) in [
        ("vgprs > 64", (false, 64)),
        ("VGPRs>=64", (true, 64)),
        ("occupancy < 11", (false, 11)),
        ("occupancy <= 11", (true, 11)),
        ("vgprs > good", (true, 11)),
        ("vgprs > good + 1", (false, 64)),
        ("vgprs > good + 10%", (false, 64)),
        ("vgprs > good+9 %", (true, 11)),
        ("vgprs < good - 5", (true, 64)),
    ] {
        let (is_bad, measured) = limit.parse::<Limit>().unwrap().judge(&numbers(11, 64), &numbers(10, 70)).unwrap();
        assert_eq!((is_bad, measured.value), expected, "{limit}");
    }
    assert!("vgprs > good".parse::<Limit>().unwrap().judge(&numbers(1, 1), &BTreeMap::new()).is_none());
    assert!(["vgprs", "vgprs > -1", "lds > 1", "vgprs > 5%"].iter().all(|text| text.parse::<Limit>().is_err()));
}
