//! The tests that users write, which `docs/test.md` describes. Their steps are those of
//! [`super::steps`].
//!
//! [`load_tests`] finds the files, [`parse_tests`] flattens the groups of one file to a list of
//! [`UserTest`], and [`table::Table::load`] reads a test's table when the test is selected.

mod discovery;
mod error;
mod lint;
mod parser;
pub mod table;

use std::path::PathBuf;
use std::sync::Arc;

use mcproof_wire::support::redact::Redactor;
use serde_json::Value;

pub use self::discovery::load_tests;
pub use self::lint::{TEMP_DIRECTORY_VARIABLE, TestInputs};
pub use self::parser::parse_tests;
use self::table::{Table, TableSource};
use super::applicability::Applicability;
use super::connection_kind::ConnectionKind;
use super::snapshots::SnapshotFile;
use super::source_map::SourceMap;
use super::steps::{InputResponses, Step};

/// The most memory that a file may take after its groups, variables or rows have been expanded.
pub const MAX_EXPANDED_BYTES: usize = 128 << 20;

/// What the tests of one file share.
#[derive(Debug)]
pub struct TestFile {
    pub source: SourceMap,
    pub directory: PathBuf,
    /// The value of `${folder}`.
    pub absolute_directory: String,
    pub snapshots: SnapshotFile,
}

/// A test, including everything that it inherits from its groups.
#[derive(Clone, Debug)]
pub struct UserTest {
    pub file: Arc<TestFile>,
    /// The path of the test in its file, such as `tests[2]`.
    pub yaml_path: String,
    pub id: String,
    /// The test's name in the snapshot file. Unlike `id`, it does not depend on the paths on the
    /// command line.
    pub snapshot_key: String,
    pub title: String,
    pub fix: String,
    pub tags: Vec<String>,
    pub skip_reason: Option<String>,
    pub applies: Applicability,
    pub connection: ConnectionKind,
    /// In the order of evaluation, so a variable may use the earlier ones.
    pub variables: Vec<VariableDefinition>,
    /// The `answers` of each enclosing group and then of the test, each with the YAML path of that
    /// group or test.
    pub answers: Vec<(String, InputResponses)>,
    /// The setup steps, the test's steps and the cleanup steps, in this order.
    pub steps: Vec<Step>,
    /// The index in `steps` of the first cleanup step.
    pub cleanup_start: usize,
    pub table_source: Option<TableSource>,
    pub inputs: Arc<TestInputs>,
}

/// One entry of a `variables` map.
#[derive(Clone, Debug)]
pub struct VariableDefinition {
    /// The YAML path of the `variables` map.
    pub yaml_path: String,
    pub name: String,
    pub value: Value,
}

/// The unit that gets one result: a test, or one table row of a test.
#[derive(Clone, Debug)]
pub struct TestCase {
    pub test: Arc<UserTest>,
    /// The test's table and the index of this case's row.
    pub row: Option<(Arc<Table>, usize)>,
    pub compares_snapshots: bool,
    /// The secrets to redact from an outcome before it is stored or compared.
    pub secrets: Arc<Redactor>,
}

impl UserTest {
    /// Returns the subject of a finding: the location of `yaml_path`, followed by `outcome_path`
    /// unless it is empty.
    pub fn format_subject(&self, yaml_path: &str, outcome_path: &str) -> String {
        let location = self.file.source.format_location(yaml_path);
        if outcome_path.is_empty() {
            location
        } else {
            format!("{location}: {outcome_path}")
        }
    }
}

impl TestCase {
    /// Returns `test_name/row_name`, or `test_name` if the test has no table.
    pub fn append_row_name(&self, test_name: &str) -> String {
        match &self.row {
            Some((table, row_index)) => format!("{test_name}/{}", table.rows[*row_index].name),
            None => test_name.into(),
        }
    }

    /// Returns the key of a snapshot in the snapshot file. `snapshot_name` is empty for an unnamed
    /// snapshot.
    pub fn get_snapshot_key(&self, snapshot_name: &str) -> String {
        let case_key = self.append_row_name(&self.test.snapshot_key);
        format!("{case_key}#{snapshot_name}")
            .trim_end_matches('#')
            .into()
    }
}
