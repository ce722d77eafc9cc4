//! The definition of a check, and its YAML form. `docs/scenarios.md` describes the keys.

use mcproof_wire::protocol::shape;
use mcproof_wire::support::pattern;
use serde::Deserialize;

pub use super::applicability::Applicability;
pub use super::connection_kind::ConnectionKind;
pub use super::pattern::Pattern;
use super::steps::client::MockServerScript;
pub use super::steps::{BuiltinAction, InputResponses, Step, StepKind, WaitMode};
use super::steps::{RawStep, StepError};
pub use super::timeout::Timeout;
use super::user_tests::TestCase;
use crate::transcript::{AssertionScope, Label};

/// A check runs `steps`, evaluates the traffic of the whole cell with `watch`, `shape` or `rule`, or
/// reports what `hosts` lose.
#[derive(Debug, Default)]
pub struct CheckDefinition {
    pub id: String,
    pub title: String,
    /// How to fix a failure.
    pub fix: String,
    pub applies: Applicability,
    /// The ids of the checks that this check depends on. If one of them fails, this check is
    /// blocked.
    pub dependency_ids: Vec<String>,
    /// The names of the faults that, when injected into the fixture, must make this check fail.
    pub caught_by: Vec<String>,

    pub connection: ConnectionKind,
    pub steps: Vec<Step>,
    pub traffic_assertion: Option<TrafficAssertion>,
    /// The keys of the violations of message schemas (`protocol::shape`) that this check reports.
    pub shape_violation_keys: Vec<String>,
    /// The name of a rule that `evaluate` implements.
    pub rule: Option<String>,
    pub host_check: Option<HostCheck>,
    /// In a client check: the script of the mock server.
    pub mock_server_script: Option<MockServerScript>,
    /// The reason to report if the check finds nothing to evaluate.
    pub not_applicable_reason: Option<String>,
    /// Evaluate the handshake even if the server declined the revision.
    pub even_if_declined: bool,
    /// Set if the check is a user's test, or one table row of a test.
    pub case: Option<TestCase>,
}

/// A check as written, before its steps are validated. [`CheckDefinition`] documents the keys.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RawCheck {
    pub id: String,
    title: String,
    fix: String,
    pub applies: Applicability,
    needs: Vec<String>,
    caught_by: Vec<String>,
    connection: ConnectionKind,
    steps: Vec<RawStep>,
    pub watch: Option<TrafficAssertion>,
    shape: Vec<String>,
    rule: Option<String>,
    hosts: Option<HostCheck>,
    serve: Option<MockServerScript>,
    otherwise: Option<String>,
    even_if_declined: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("{error}")]
    InvalidStep { index: usize, error: StepError },
    #[error("{0}")]
    InvalidScript(super::steps::client::ClientScriptError),
    #[error("a check needs an `id`, and one of `steps`, `watch`, `shape` and `rule`")]
    MissingIdOrKind,
    #[error("`answers`, `await`, `within` and `snapshot` are for `mcproof test`")]
    TestOnlyKey,
    #[error("a step with `client` needs `connection: several` or `connection: several-last`")]
    UnexpectedClient,
    #[error("no step has an `expect`, so the check could never fail")]
    NoAssertion,
    #[error("a watch needs one of `expect` and `forbid`")]
    NotExactlyOnePattern,
    #[error("no shape has the key `{key}`")]
    UnknownShapeKey { key: String },
}

impl CheckError {
    /// Returns the path of the invalid value inside the check. It is empty if the check as a whole
    /// is invalid.
    pub fn get_path(&self) -> String {
        match self {
            Self::InvalidStep { index, error } => {
                pattern::join_path(&format!("steps[{index}]"), error.get_path())
            }
            _ => String::new(),
        }
    }
}

impl TryFrom<RawCheck> for CheckDefinition {
    type Error = CheckError;

    fn try_from(raw: RawCheck) -> Result<Self, CheckError> {
        let mut steps = Vec::new();
        for (index, raw_step) in raw.steps.into_iter().enumerate() {
            let step = Step::try_from(raw_step)
                .map_err(|error| CheckError::InvalidStep { index, error })?;
            steps.push(Step { index, ..step });
        }

        let check = Self {
            id: raw.id,
            title: raw.title,
            fix: raw.fix,
            applies: raw.applies,
            dependency_ids: raw.needs,
            caught_by: raw.caught_by,
            connection: raw.connection,
            steps,
            traffic_assertion: raw.watch,
            shape_violation_keys: raw.shape,
            rule: raw.rule,
            host_check: raw.hosts,
            mock_server_script: raw.serve,
            not_applicable_reason: raw.otherwise,
            even_if_declined: raw.even_if_declined,
            case: None,
        };
        check.validate()?;
        Ok(check)
    }
}

impl CheckDefinition {
    /// Returns whether the check applies to traffic that the exploration did not send, such as that
    /// of a user's test.
    pub fn evaluates_any_traffic(&self) -> bool {
        self.steps.is_empty()
            && self
                .traffic_assertion
                .iter()
                .all(|assertion| assertion.labels.is_empty())
    }

    pub fn is_host_check(&self) -> bool {
        self.host_check.is_some()
    }

    /// Returns whether `mcproof hosts` reports the check. Such a check needs only the handshake,
    /// the lists and the results of valid calls.
    pub fn is_in_host_suite(&self) -> bool {
        self.is_host_check() || self.id.starts_with("host/")
    }

    /// Returns the ids of the checks whose traffic this check evaluates.
    pub fn iter_traffic_source_check_ids(&self) -> impl Iterator<Item = &String> {
        self.traffic_assertion
            .iter()
            .flat_map(|assertion| &assertion.labels)
            .filter_map(Label::get_check_id)
    }

    /// Checks the rules that involve more than one key.
    fn validate(&self) -> Result<(), CheckError> {
        if let Some(script) = &self.mock_server_script {
            script
                .validate(self.connection == ConnectionKind::Dedicated)
                .map_err(CheckError::InvalidScript)?;
        }

        let has_steps = !self.steps.is_empty() || self.mock_server_script.is_some();
        let kinds = [
            has_steps,
            self.traffic_assertion.is_some(),
            !self.shape_violation_keys.is_empty(),
            self.rule.is_some(),
            self.is_host_check(),
        ];
        let kind_count = kinds.into_iter().filter(|is_present| *is_present).count();
        if self.id.is_empty() || kind_count != 1 {
            return Err(CheckError::MissingIdOrKind);
        }

        if self.steps.iter().any(has_test_only_key) {
            return Err(CheckError::TestOnlyKey);
        }
        let names_client = self.steps.iter().any(|step| step.client.is_some());
        if names_client && !self.connection.has_several_clients() {
            return Err(CheckError::UnexpectedClient);
        }
        if !self.steps.is_empty() && !self.steps.iter().any(Step::has_assertion) {
            return Err(CheckError::NoAssertion);
        }
        if self
            .traffic_assertion
            .as_ref()
            .is_some_and(|assertion| assertion.expect.is_some() == assertion.forbid.is_some())
        {
            return Err(CheckError::NotExactlyOnePattern);
        }
        if let Some(key) = self
            .shape_violation_keys
            .iter()
            .find(|key| *key != "*" && !shape::is_violation_key(key))
        {
            return Err(CheckError::UnknownShapeKey { key: key.clone() });
        }
        Ok(())
    }
}

fn has_test_only_key(step: &Step) -> bool {
    step.input_responses.iter().next().is_some()
        || step.kind.is_await()
        || step.max_response_time.is_some()
        || step.snapshot.is_some()
}

/// The `hosts` key of a check that reports the losses of one cause in `scenarios/hosts/causes/`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HostCheck {
    #[serde(rename = "about")]
    pub input: HostCheckInput,
    /// The checks that can report the same defect. If one of them does, the hosts are added to its
    /// finding, and this check has none.
    #[serde(rename = "overlaps")]
    pub overlapping_ids: Vec<String>,
}

/// What a run must have observed for a host check to pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostCheckInput {
    #[default]
    Tools,
    Results,
    Startup,
    Discovery,
    Handshake,
}

/// An assertion about every recorded item of one kind.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TrafficAssertion {
    #[serde(rename = "each")]
    pub scope: AssertionScope,
    /// If this is not empty, only exchanges with one of these labels are evaluated.
    #[serde(rename = "of")]
    pub labels: Vec<Label>,
    /// A dotted path into each item. `*` selects every element.
    #[serde(rename = "at")]
    pub path: Option<String>,
    #[serde(rename = "where")]
    pub filter: Option<Pattern>,
    pub expect: Option<Pattern>,
    pub forbid: Option<Pattern>,
    /// An exchange without a response fails the check. By default such an exchange is ignored.
    #[serde(rename = "must-answer")]
    pub requires_response: bool,
}
