//! The data that several output formats derive from a report: failure groups, the grid and the
//! status of the run.

pub mod failure_groups;
pub mod first_fix;
pub mod fuzz_coverage;
pub mod grid;
pub mod host_causes;
pub mod host_grid;
pub mod overview;
pub mod run_summary;
pub mod unchecked_groups;
