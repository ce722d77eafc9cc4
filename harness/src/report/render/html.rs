//! Renders a report as one self-contained HTML page.
//!
//! The template renders the summary and the grid. The page's script renders the results from
//! embedded JSON, in batches, so that a large report still opens quickly.

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcproof_wire::Revision;
use sha2::{Digest, Sha256};

use super::failure_text::format_details;
use super::hosts::{format_cost, format_live_runs};
use super::html_data::serialize_script_data;
use crate::report::model::{Change, Counts, ResultStatus};
use crate::report::sanitized_report::SanitizedReport;
use crate::report::summary::failure_groups::{FailureGroup, group_failures};
use crate::report::summary::fuzz_coverage::{COVERAGE_HEADINGS, build_coverage_rows};
use crate::report::summary::grid::{TargetGroup, build_grid};
use crate::report::summary::host_causes::group_by_cause;
use crate::report::summary::host_grid::{HostGrid, build_host_grids};
use crate::report::summary::run_summary::RunSummary;
use crate::report::summary::unchecked_groups::{UncheckedGroup, group_unchecked_by_root_cause};

/// The maximum number of changes on the page. The JSON report has all changes.
const MAX_CHANGES_SHOWN: usize = 2000;
const MAX_UNCHECKED_GROUPS_SHOWN: usize = 50;
/// With more notes than this, their section starts collapsed.
const MAX_UNCOLLAPSED_NOTES: usize = 3;
const MAX_FAILURES_WITHOUT_SCRIPT: usize = 100;
const MAX_HOST_GRIDS_SHOWN: usize = 50;
const MAX_TOOL_ROWS_SHOWN: usize = 200;
/// The limits of what is shown for one cause of host findings.
const MAX_MATCHES_SHOWN: usize = 20;
const MAX_LOCATIONS_SHOWN: usize = 10;
/// The width of the bar under the counts, in SVG units.
const BAR_WIDTH: usize = 1000;
/// Keeps a segment of the bar visible even if it stands for one result in a million.
const MIN_SEGMENT_WIDTH: usize = 6;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a SanitizedReport,
    /// The name of the only target, or the number of targets.
    subject: String,
    summary: RunSummary,
    bar: Vec<BarSegment>,
    target_groups: Vec<TargetGroup<'a>>,
    host_grids: Vec<HostGrid<'a>>,
    coverage_rows: Vec<[String; COVERAGE_HEADINGS.len()]>,
    changes: &'a [Change],
    failure_groups: Vec<FailureGroup<'a>>,
    unchecked_groups: Vec<UncheckedGroup<'a>>,
    /// If true, the grid precedes the findings.
    has_several_targets: bool,
    style: InlineAsset,
    script: InlineAsset,
    script_data: String,
}

/// The part of the bar that stands for the results with one status.
struct BarSegment {
    status: ResultStatus,
    start: usize,
    width: usize,
}

/// A style sheet or script, with the hash by which the page's content security policy allows it.
struct InlineAsset {
    text: String,
    hash: String,
}

impl InlineAsset {
    fn new(text: &str) -> Self {
        // A browser normalizes line endings before it computes the hash, and a checkout may have
        // CRLF.
        let text = text.replace("\r\n", "\n");
        Self {
            hash: BASE64_STANDARD.encode(Sha256::digest(&text)),
            text,
        }
    }
}

pub fn render(report: &SanitizedReport) -> String {
    let summary = RunSummary::new(report);
    let targets = report.get_targets();
    let failure_groups = group_failures(report);

    let page = Page {
        report,
        subject: if targets.len() == 1 {
            targets[0].into()
        } else {
            format!("{} targets", targets.len())
        },
        bar: build_bar(summary.counts),
        summary,
        target_groups: build_grid(report),
        host_grids: build_host_grids(report),
        coverage_rows: report.fuzz.as_ref().map_or_default(build_coverage_rows),
        changes: &report.changes[..report.changes.len().min(MAX_CHANGES_SHOWN)],
        script_data: serialize_script_data(report, &failure_groups),
        failure_groups,
        unchecked_groups: group_unchecked_by_root_cause(report),
        has_several_targets: targets.len() > 1,
        style: InlineAsset::new(include_str!("../../../templates/report.css")),
        script: InlineAsset::new(include_str!("../../../templates/report.js")),
    };
    page.render().expect("writing to memory cannot fail") + "\n"
}

fn build_bar(counts: Counts) -> Vec<BarSegment> {
    let status_counts = counts.list_applicable();
    let total_count: usize = status_counts
        .iter()
        .map(|status_count| status_count.count)
        .sum();
    let flexible_width = BAR_WIDTH - MIN_SEGMENT_WIDTH * status_counts.len();

    let mut segments = Vec::new();
    let mut start = 0;
    for status_count in status_counts {
        let width = MIN_SEGMENT_WIDTH + (flexible_width * status_count.count).div_ceil(total_count);
        segments.push(BarSegment {
            status: status_count.status,
            start,
            width,
        });
        start += width;
    }
    segments
}
