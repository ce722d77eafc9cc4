//! Chooses the advice that a report shows after "Fix first:".

use super::failure_groups::{FailureGroup, group_failures};
use super::unchecked_groups::group_unchecked_by_root_cause;
use crate::report::model::{Exit, Report, ResultStatus};

/// The length limit of a finding's subject in the advice.
const MAX_SUBJECT_BYTES: usize = 60;

/// Returns the most important action, or `None` if there is nothing to do or the server did not
/// start.
pub fn describe_first_fix(report: &Report) -> Option<String> {
    if report.startup.is_some() {
        return None;
    }

    let failure_groups = group_failures(report);
    let describe_first_group = |status: ResultStatus| {
        let group = failure_groups
            .iter()
            .find(|group| group.get_status() == status)?;
        Some(describe_fix(group, report.get_targets().len() > 1))
    };
    if let Some(fix) = describe_first_group(ResultStatus::Failed) {
        return Some(fix);
    }
    if !report.stale.is_empty() {
        return Some("the stale baseline. Edit it, or run again with --update-baseline.".into());
    }
    if report.interrupted {
        return None;
    }

    let tools = report.get_tool_coverage().unwrap_or_default();
    let has_no_successful_tool = tools.listed > 0 && tools.succeeded == 0;
    let did_all_calls_fail = has_no_successful_tool && tools.called > 0;
    if report.get_exit_code() == Exit::Inconclusive
        && let Some(unchecked) = group_unchecked_by_root_cause(report).first()
        && (unchecked.is_inconclusive || !did_all_calls_fail)
    {
        return Some(format!(
            "what kept checks from running: {}",
            unchecked.reason
        ));
    }
    if did_all_calls_fail {
        return Some(
            "make a tool call succeed. Check the server's credentials, or give arguments with \
             --hints."
                .into(),
        );
    }
    if let Some(fix) = describe_first_group(ResultStatus::Warned) {
        return Some(fix);
    }
    has_no_successful_tool.then(|| {
        "let a tool be called. Mark the safe ones with `readOnlyHint`, or use --call-tool NAME."
            .into()
    })
}

fn describe_fix(group: &FailureGroup<'_>, has_several_targets: bool) -> String {
    let FailureGroup {
        result, failure, ..
    } = group;
    let mut text = result.check.clone();
    if has_several_targets {
        text += &format!(" on {}", result.target);
    }
    if let Some(subjects) = group.summarize_subjects(MAX_SUBJECT_BYTES) {
        text += &format!(", at {subjects}");
    }

    match group.sdk {
        Some(sdk) => {
            format!("{text}. It is inherited from {sdk}, and fails the run only under --strict.")
        }
        None if failure.fix.is_empty() => format!("{text}."),
        None => format!("{text}. {}", failure.fix),
    }
}
