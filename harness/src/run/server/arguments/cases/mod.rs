//! Generates the fuzzer's cases: variations of one valid call of a tool.
//!
//! Start at [`CaseGenerator`]. Each module below uses only those in earlier rows.
//!
//! | Module | Owns |
//! |---|---|
//! | `case`, `topics`, `constraints` | A case; what a parameter means; what its schema allows |
//! | `text_values`, `topic_values`, `number_values` | The values that often break programs |
//! | `parameters` | The tree of a tool's parameters |
//! | `tool_model` | Editing arguments, and deciding whether they are valid, safe and expensive |
//! | `random_values`, `variations`, `learned_queue` | The random, systematic and learned values |
//! | `coverage`, `shrinker`, `generator` | Counting cases, simplifying one, and ordering them |

mod case;
mod constraints;
mod coverage;
mod generator;
mod learned_queue;
mod number_values;
mod parameters;
mod random_values;
mod shrinker;
#[cfg(test)]
mod tests;
mod text_values;
mod tool_model;
mod topic_values;
mod topics;
mod variations;

pub use self::case::{Case, LearnedArgument};
pub use self::coverage::{KeywordCoverage, ParameterCoverage};
pub use self::generator::CaseGenerator;
