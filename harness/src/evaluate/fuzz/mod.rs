//! The oracles of `mcproof fuzz`: a pure function from one tool call to the defects that it shows.
//!
//! Start at `oracle.rs`. `checks.rs` lists the checks, and each other module decides some of them.

mod accepted_input;
mod checks;
mod error_text;
mod input;
mod json_scanner;
mod model;
mod oracle;
mod output_schema;
mod portability;
mod result_size;
mod signatures;
#[cfg(test)]
mod tests;
mod text_damage;
mod tool_traits;
mod unanswered;

pub use self::checks::{FUZZ_CHECKS, FuzzCheck, SUPERSEDED_CHECKS};
pub use self::input::InputHistory;
pub use self::model::{CallOutcome, Defect, FuzzCall, InputViolation};
pub use self::oracle::ToolOracle;
