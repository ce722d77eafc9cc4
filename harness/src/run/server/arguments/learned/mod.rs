//! Learns ids, names and words from a server's responses, so that they can become arguments.
//!
//! `extraction` finds the values in a response, `text_scan` finds them in plain text, `names`
//! compares their names with those of parameters, and `store` keeps them.

mod extraction;
mod names;
mod store;
mod text_scan;

pub use self::extraction::{Extraction, ValueKind};
pub use self::names::{Affinity, Name};
pub use self::store::{LearnedValue, LearnedValues, ValueOrigin, compute_hash};
pub use self::text_scan::list_choices;
