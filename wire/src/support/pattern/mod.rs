//! Patterns over JSON, as checks, tests and faults use them.
//!
//! An object pattern matches if each member that it names matches. An array pattern matches item by
//! item. Any other value must be equal. Keys that start with `$` are the operators in
//! [`OPERATORS`].

mod compiled;
mod differences;
mod matching;
mod mismatch;
mod operators;
mod validation;

pub use self::differences::{find_differences, find_exact_differences};
pub use self::matching::{LazyObject, check_value, has_type, is_equal, matches, matches_optional};
pub use self::mismatch::{Mismatch, join_path};
pub use self::operators::{OPERATORS, describe_pattern};
pub use self::validation::{PatternError, find_error, validate};
pub use super::text::format_value;
