//! Renders a report as annotations, which are workflow commands that GitHub Actions reads from a
//! step's output.

use std::sync::LazyLock;

use mcproof_wire::support::text::truncate;
use regex::Regex;

use super::change_text::format_changes;
use super::failure_text::format_details;
use crate::hash::compute_sha256;
use crate::report::model::{Exit, ResultStatus};
use crate::report::sanitized_report::SanitizedReport;
use crate::report::summary::failure_groups::{FailureGroup, count_distinct_checks, group_failures};
use crate::report::summary::overview::{describe_interruption, describe_missing_tool_success};

/// The number of annotations of each kind that GitHub shows for a step.
const MAX_ANNOTATIONS: usize = 10;
/// GitHub truncates a message at 4,096 characters.
const MAX_MESSAGE_BYTES: usize = 4000;
const MAX_TITLE_BYTES: usize = 250;

/// Matches `file:line:column` at the start of the subject of a finding in a user's test.
static SOURCE_LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.+?):([0-9]+):([0-9]+)(?:: |$)").expect("the pattern is valid")
});

/// Converts the path of a test file to a path from the root of the repository.
type PathResolver<'a> = &'a dyn Fn(&str) -> String;

struct Annotation {
    /// The properties that point at a line of a file, each followed by a comma. Empty if there is
    /// no such line.
    location: String,
    title: String,
    message: String,
}

impl Annotation {
    fn new(title: &str, message: String) -> Self {
        Self {
            location: String::new(),
            title: title.into(),
            message,
        }
    }

    fn from_failure(group: &FailureGroup<'_>, resolve_path: PathResolver<'_>) -> Self {
        let result = group.result;
        let origin = group
            .sdk
            .map_or_default(|sdk| format!(", inherited from {sdk},"));
        Self {
            location: format_location(group, resolve_path).unwrap_or_default(),
            title: format!(
                "{} ({}){origin} on {}",
                result.check, result.level, result.target
            ),
            message: format!("{}\n{}", group.failure.title, format_details(group)),
        }
    }

    /// `kind` is `error`, `warning` or `notice`.
    fn format_command(&self, kind: &str) -> String {
        let title = escape_property(&truncate(&self.title, MAX_TITLE_BYTES));
        let message = escape_data(&truncate(&self.message, MAX_MESSAGE_BYTES));
        format!("::{kind} {}title={title}::{message}\n", self.location)
    }
}

/// `resolve_path` converts the path of a test file to a path from the root of the repository.
pub fn render(report: &SanitizedReport, resolve_path: &dyn Fn(&str) -> String) -> String {
    let failure_groups = group_failures(report);
    let format_kind = |kind: &str, mut annotations: Vec<Annotation>, status: ResultStatus| {
        let groups: Vec<_> = failure_groups
            .iter()
            .filter(|group| group.get_status() == status)
            .collect();
        let total_count = annotations.len() + groups.len();
        let shown_groups = groups.into_iter().take(MAX_ANNOTATIONS);
        annotations.extend(shown_groups.map(|group| Annotation::from_failure(group, resolve_path)));

        // The last annotation that GitHub shows counts the omitted ones.
        if total_count > MAX_ANNOTATIONS {
            annotations.truncate(MAX_ANNOTATIONS - 1);
            let omitted_count = total_count - annotations.len();
            annotations.push(Annotation::new(
                "mcproof",
                format!("{omitted_count} more are in the reports."),
            ));
        }
        annotations
            .iter()
            .map(|annotation| annotation.format_command(kind))
            .collect::<String>()
    };

    let errors = format_kind("error", collect_run_errors(report), ResultStatus::Failed);
    let warnings = format_kind(
        "warning",
        collect_run_warnings(report),
        ResultStatus::Warned,
    );
    let notices = format_kind("notice", Vec::new(), ResultStatus::Inherited);
    [errors, warnings, notices].concat()
}

/// Wraps `text` in markers that stop the runner from executing any workflow command that a server
/// put in it. The marker is the hash of `text`, so `text` cannot contain it.
pub fn disable_workflow_commands(text: &str) -> String {
    let token = compute_sha256(text);
    format!(
        "::stop-commands::{token}\n{}\n::{token}::\n",
        text.trim_end()
    )
}

/// Returns the errors that concern the whole run, and not one check.
fn collect_run_errors(report: &SanitizedReport) -> Vec<Annotation> {
    let mut errors = Vec::new();
    if report.get_exit_code() == Exit::Inconclusive {
        let reason = match &report.startup {
            Some(error) => format!("{error}\n{}\n{}", error.kind.get_fix(), error.stderr),
            None => report.explain_inconclusive().unwrap_or_default().into(),
        };
        errors.push(Annotation::new("Inconclusive", reason));
    }
    if let Some(message) = describe_interruption(report) {
        errors.push(Annotation::new("Interrupted", message));
    }
    if !report.stale.is_empty() {
        errors.push(Annotation::new(
            "Stale baseline entries",
            report.stale.join("\n"),
        ));
    }
    errors
}

/// Returns the warnings that concern the whole run, and not one check.
fn collect_run_warnings(report: &SanitizedReport) -> Vec<Annotation> {
    let mut warnings = Vec::new();
    if let Some(changes) = format_changes(report, None) {
        warnings.push(Annotation::new("Changes", changes));
    }
    let blocked_count = count_distinct_checks(report).blocked;
    if blocked_count > 0 && report.startup.is_none() {
        warnings.push(Annotation::new(
            "Not checked",
            format!("{blocked_count} blocked. The reports give the causes."),
        ));
    }
    if let Some(tool_warning) = describe_missing_tool_success(report) {
        warnings.push(Annotation::new("Tool results are unchecked", tool_warning));
    }
    warnings
}

fn format_location(group: &FailureGroup<'_>, resolve_path: PathResolver<'_>) -> Option<String> {
    // Only a user's test has no rule. The subjects of other checks are names that the server chose,
    // and must not be interpreted as paths.
    if !group.failure.rule.is_empty() {
        return None;
    }
    let subject = group.findings.first()?.subject.as_deref()?;
    let (_, [path, line, column]) = SOURCE_LOCATION.captures(subject)?.extract();
    Some(format!(
        "file={},line={line},col={column},",
        escape_property(&resolve_path(path))
    ))
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
