//! Packs the results of a report into the JSON that `templates/report.js` reads.
//!
//! Each distinct text is stored once and referred to by its index, and each record is an array.
//! That keeps the page small and its search fast. The script depends on the order of the fields in
//! each array.

use std::collections::HashMap;
use std::ptr;

use indexmap::IndexSet;
use serde::Serialize;

use crate::evaluate::Finding;
use crate::report::model::{CheckResult, Failure, Report, ResultStatus};
use crate::report::summary::failure_groups::{FailureGroup, SdkNames};

/// An index into [`ScriptData::texts`].
type TextIndex = usize;

#[derive(Serialize)]
struct ScriptData<'a> {
    texts: IndexSet<&'a str>,
    /// The slug and the label of each status.
    statuses: [(&'static str, &'static str); ResultStatus::ALL.len()],
    results: Vec<PackedResult>,
}

#[derive(Serialize)]
struct PackedResult(
    /// The target, revision, transport, check id, level and message.
    [TextIndex; 6],
    /// The index of the status in [`ScriptData::statuses`].
    usize,
    Option<PackedFailure>,
    /// The index of the result's failure group.
    Option<usize>,
);

#[derive(Serialize)]
struct PackedFailure(
    TextIndex, // title
    TextIndex, // rule
    TextIndex, // link
    TextIndex, // fix
    TextIndex, // rerun command
    Vec<PackedFinding>,
    TextIndex, // the SDK that the failure is inherited from
);

#[derive(Serialize)]
struct PackedFinding(
    TextIndex,      // subject
    TextIndex,      // path
    TextIndex,      // expected
    TextIndex,      // observed
    Vec<TextIndex>, // traffic
    bool,           // whether it is a known failure
    Vec<PackedRow>, // two messages side by side, starting with their headings
);

/// The left text, the right text, and whether the row is marked.
#[derive(Serialize)]
struct PackedRow(TextIndex, TextIndex, bool);

impl<'a> ScriptData<'a> {
    fn intern(&mut self, text: &'a str) -> TextIndex {
        self.texts.insert_full(text).0
    }

    fn add_result(
        &mut self,
        result: &'a CheckResult,
        sdk: Option<&'a str>,
        group_index: Option<usize>,
    ) {
        let columns = [
            &result.target,
            result.revision.as_str(),
            result.transport.as_str(),
            &result.check,
            result.level.as_str(),
            &result.message,
        ];
        let columns = columns.map(|text| self.intern(text));
        let failure = result
            .failure
            .as_deref()
            .map(|failure| self.pack_failure(failure, sdk));
        self.results.push(PackedResult(
            columns,
            ResultStatus::from_result(result) as usize,
            failure,
            group_index,
        ));
    }

    fn pack_failure(&mut self, failure: &'a Failure, sdk: Option<&'a str>) -> PackedFailure {
        PackedFailure(
            self.intern(&failure.title),
            self.intern(&failure.rule),
            self.intern(&failure.link),
            self.intern(&failure.fix),
            self.intern(&failure.rerun),
            failure
                .findings
                .iter()
                .map(|finding| self.pack_finding(finding))
                .collect(),
            self.intern(sdk.unwrap_or_default()),
        )
    }

    fn pack_finding(&mut self, finding: &'a Finding) -> PackedFinding {
        let mut rows = Vec::new();
        if let Some(side_by_side) = &finding.side_by_side {
            let [left_heading, right_heading] = &side_by_side.headings;
            rows.push(PackedRow(
                self.intern(left_heading),
                self.intern(right_heading),
                false,
            ));
            for row in &side_by_side.rows {
                rows.push(PackedRow(
                    self.intern(&row.left),
                    self.intern(&row.right),
                    row.is_marked,
                ));
            }
        }

        PackedFinding(
            self.intern(finding.subject.as_deref().unwrap_or_default()),
            self.intern(&finding.path),
            self.intern(&finding.expected),
            self.intern(&finding.observed),
            finding
                .traffic
                .iter()
                .map(|line| self.intern(line))
                .collect(),
            finding.is_known_failure,
            rows,
        )
    }
}

/// Returns JSON that is safe to embed in a `<script>` element.
pub fn serialize_script_data(report: &Report, failure_groups: &[FailureGroup<'_>]) -> String {
    let mut group_indexes = HashMap::new();
    for (group_index, group) in failure_groups.iter().enumerate() {
        for result in &group.cell_results {
            group_indexes.insert(ptr::from_ref(*result), group_index);
        }
    }

    let sdk_names = SdkNames::new(report);
    let mut data = ScriptData {
        texts: IndexSet::new(),
        statuses: ResultStatus::ALL.map(|status| (status.as_slug(), status.get_label(1))),
        results: Vec::new(),
    };
    for result in &report.results {
        data.add_result(
            result,
            sdk_names.get_originating_sdk(result),
            group_indexes.get(&ptr::from_ref(result)).copied(),
        );
    }

    // Without `<`, the JSON cannot close its element or open a comment.
    serde_json::to_string(&data)
        .expect("the data has no maps")
        .replace('<', "\\u003c")
}
