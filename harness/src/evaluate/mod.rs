//! Computes a verdict for each check from the record of one cell. Everything here is a pure
//! function.
//!
//! Start at `evaluator.rs`, which has the loop over a plan's checks. [`server`], [`client`] and
//! [`proxy`] each implement its `Evaluator` trait for one kind of target.

mod affected_host;
mod canonical_json;
pub mod client;
mod contract;
mod evaluator;
mod finding_collector;
pub mod fuzz;
pub mod hosts;
mod invalid_argument;
mod observations;
pub mod proxy;
pub mod sdk_attribution;
pub mod server;
mod test_coverage;
mod tool_coverage;
mod traffic_assertions;
mod traffic_excerpt;
mod traffic_index;
mod traffic_refs;
mod user_tests;
mod verdict;

pub use self::affected_host::{AffectedHost, LossKind, describe_affected_hosts};
pub use self::canonical_json::to_canonical_json;
pub use self::contract::{ListCompleteness, ServerContract};
pub use self::observations::{Observation, collect_captured_secrets, collect_observations};
pub use self::test_coverage::TestCoverage;
pub use self::tool_coverage::{ToolCoverage, measure_tool_coverage};
pub use self::verdict::{Finding, Outcome, SideBySide, SideBySideRow, Verdict};
use crate::load::catalogue::Catalogue;

/// A check names a `rule` that is not implemented.
#[derive(Debug, thiserror::Error)]
#[error("in the check `{check_id}`: no rule is named `{rule_name}`")]
pub struct UnknownRuleError {
    check_id: String,
    rule_name: String,
}

/// Verifies that the `rule` of each check in `catalogue` is implemented.
pub fn validate_rule_names(catalogue: &Catalogue) -> Result<(), UnknownRuleError> {
    for (check_id, entry) in &catalogue.entries {
        let Some(rule_name) = entry.check.rule.as_deref() else {
            continue;
        };
        let is_server_rule = server::rules::find_rule(rule_name).is_some();
        let is_proxy_rule =
            check_id.starts_with("proxy-") && proxy::rules::is_known_rule(rule_name);
        if !is_server_rule && !is_proxy_rule {
            return Err(UnknownRuleError {
                check_id: check_id.clone(),
                rule_name: rule_name.into(),
            });
        }
    }
    Ok(())
}
