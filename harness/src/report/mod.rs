//! A finished run as data, and its output formats.
//!
//! - `model/` has [`Report`], which is also the JSON format.
//! - `sanitize.rs` redacts secrets and escapes control characters, which produces a
//!   [`SanitizedReport`].
//! - `summary/` derives what the formats share: grouped failures, the compatibility grid and the
//!   status of the run.
//! - [`render`] has one module for each format. Each is a pure function of a [`SanitizedReport`].

mod baseline;
mod builtin_check;
mod host_builder;
mod json;
mod max_tokens;
mod merge;
mod model;
pub mod render;
mod sanitize;
mod sanitized_report;
mod summary;

pub(crate) use self::builtin_check::BuiltinCheck;
pub use self::json::{InvalidReportError, ReadReportError};
pub use self::max_tokens::build_max_tokens_result;
pub use self::merge::MergeError;
pub use self::model::{
    CellSummary, Change, CheckResult, Counts, Exit, Failure, FuzzSummary, FuzzedKeyword,
    FuzzedParameter, FuzzedTool, HostReport, HostResult, HostTool, ListLengths, LiveComparison,
    LiveRun, LiveSubject, Location, MatchedRule, Origin, PartialSelection, Provenance, Report,
    RuleFinding, Severity, Shard, TargetCost,
};
pub use self::sanitized_report::SanitizedReport;
pub use crate::evaluate::{Finding, Outcome, ToolCoverage};
pub use crate::transcript::Cause;
