//! The arguments of the `find` tool.

use std::ops::RangeInclusive;

use mcproof_wire::RawObject;

use super::error::UsageError;
use super::values::{get_argument, get_flag, reject_unknown_arguments};

const MAX_LIMIT: usize = 1000;
const MAX_PAGE: usize = 1_000_000;
const DEFAULT_SEARCH_LIMIT: usize = 5;
/// The default `limit` if there is no `description`, so that all tools are listed.
const DEFAULT_LIST_LIMIT: usize = 50;

/// How much of each tool a result has. The `depth` argument is 0, 1 or 2.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Names,
    Descriptions,
    Descriptors,
}

pub struct FindQuery {
    pub text: String,
    pub limit: usize,
    /// The page number, starting at 1.
    pub page: usize,
    pub depth: Depth,
    pub includes_signatures: bool,
}

impl FindQuery {
    pub fn parse(arguments: &RawObject) -> Result<Self, UsageError> {
        reject_unknown_arguments(
            arguments,
            &["description", "limit", "page", "depth", "signatures"],
        )?;

        let text = match get_argument(arguments, "description") {
            Some(value) => value.as_str().ok_or(UsageError::WrongType {
                key: "description",
                expected: "a string",
            })?,
            None => "".into(),
        };
        let text = text.trim().to_owned();

        let default_limit = if text.is_empty() {
            DEFAULT_LIST_LIMIT
        } else {
            DEFAULT_SEARCH_LIMIT
        };
        let limit = get_integer(arguments, "limit", 1..=MAX_LIMIT)?.unwrap_or(default_limit);
        let includes_signatures = get_flag(arguments, "signatures")?;
        let page = get_integer(arguments, "page", 1..=MAX_PAGE)?.unwrap_or(1);
        let depth = match get_integer(arguments, "depth", 0..=2)? {
            Some(0) => Depth::Names,
            Some(1) => Depth::Descriptions,
            _ => Depth::Descriptors,
        };
        Ok(Self {
            text,
            limit,
            page,
            depth,
            includes_signatures,
        })
    }

    /// Returns the number of matches before this page.
    pub fn get_offset(&self) -> usize {
        (self.page - 1) * self.limit
    }

    pub fn includes_schemas(&self) -> bool {
        self.depth == Depth::Descriptors || self.includes_signatures
    }
}

/// Returns the integer argument `key`. A number such as `5.0` counts as an integer.
fn get_integer(
    arguments: &RawObject,
    key: &'static str,
    range: RangeInclusive<usize>,
) -> Result<Option<usize>, UsageError> {
    let Some(value) = get_argument(arguments, key) else {
        return Ok(None);
    };
    match value.parse_as::<f64>() {
        Ok(number)
            if number >= 0.0 && number.fract() == 0.0 && range.contains(&(number as usize)) =>
        {
            Ok(Some(number as usize))
        }
        _ => Err(UsageError::OutOfRange { key, range }),
    }
}
