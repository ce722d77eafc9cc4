//! What a report records about a run of `mcproof fuzz`, apart from its results.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct FuzzSummary {
    pub seed: u64,
    /// The number of generated calls. Replays are not counted.
    #[serde(rename = "cases")]
    pub case_count: u64,
    /// The time of those calls.
    pub duration_ms: u64,
    /// A hash of the tool and the arguments of every case, in order.
    pub case_hash: String,
    #[serde(rename = "learned_values")]
    pub learned_value_count: usize,
    /// The path of the file with the reproducers, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_file: Option<String>,
    /// The tools that were allowed and selected.
    pub tools: Vec<FuzzedTool>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct FuzzedTool {
    pub name: String,
    pub valid_cases: u64,
    pub invalid_cases: u64,
    /// The valid cases that returned a result without `isError`.
    pub successful_cases: u64,
    /// Why the tool's calls ended before the run did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    pub parameters: Vec<FuzzedParameter>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct FuzzedParameter {
    /// The path of the parameter, such as `filter.tags[]`.
    pub name: String,
    pub valid_cases: u64,
    pub invalid_cases: u64,
    pub successful_cases: u64,
    pub keywords: Vec<FuzzedKeyword>,
}

/// A keyword of a parameter's schema, and whether any case satisfied or violated it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct FuzzedKeyword {
    pub keyword: String,
    #[serde(rename = "satisfied")]
    pub is_satisfied: bool,
    #[serde(rename = "violated")]
    pub is_violated: bool,
}

impl FuzzSummary {
    /// Returns why the run shows nothing about the tools' results, if that is so.
    pub fn explain_inconclusive(&self) -> Option<&'static str> {
        if self.case_count == 0 {
            Some("no tool could be called")
        } else if self.tools.iter().all(|tool| tool.successful_cases == 0) {
            Some("no valid call succeeded")
        } else {
            None
        }
    }
}
