//! The data of a report. The serialized form of these types is the JSON report, which is a stored
//! format.

mod cell;
mod change;
mod check_result;
mod counts;
mod exit_code;
mod fuzz;
mod host;
mod host_live;
mod report;
mod shard;
mod status;

pub use self::cell::{CellSummary, Provenance};
pub use self::change::{Change, Severity};
pub use self::check_result::{CheckResult, Failure, Origin};
pub use self::counts::{Counts, StatusCount, format_counts};
pub use self::exit_code::Exit;
pub use self::fuzz::{FuzzSummary, FuzzedKeyword, FuzzedParameter, FuzzedTool};
pub use self::host::{
    HostReport, HostResult, HostTool, Location, MatchedRule, RuleFinding, TargetCost,
};
pub use self::host_live::{LiveComparison, LiveRun, LiveSubject};
pub use self::report::{CellResults, EVALUATED_BEFORE_INTERRUPT, PartialSelection, Report};
pub use self::shard::{ListLengths, Shard};
pub use self::status::ResultStatus;
