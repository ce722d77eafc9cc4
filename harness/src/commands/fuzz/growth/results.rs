//! Converts the record of the growth phase into one result for each resource.

use crate::evaluate::{Finding, Outcome};
use crate::load::requirements::Level;
use crate::report::{CellSummary, CheckResult, Failure};
use crate::run::server::{GrowthRecord, Leak, Resource};
use crate::transcript::Cause;

/// Memory growth of up to this multiple of a request's size may be stored arguments.
const MAX_STORED_ARGUMENTS_FACTOR: f64 = 4.0;

struct GrowthCheck {
    id: &'static str,
    title: &'static str,
    fix: &'static str,
}

const fn get_check(resource: Resource) -> GrowthCheck {
    match resource {
        Resource::Memory => GrowthCheck {
            id: "fuzz/memory-growth",
            title: "Repeated requests and sessions leak no memory",
            fix: "Give each cache and history a size limit, and remove listeners, timers and the \
                  state of a session when the request or the session ends.",
        },
        Resource::Descriptors => GrowthCheck {
            id: "fuzz/descriptor-growth",
            title: "Repeated requests and sessions leak no file descriptors",
            fix: "Close each file, socket and database connection, also on the error path, or \
                  share one client between requests.",
        },
        Resource::Threads => GrowthCheck {
            id: "fuzz/thread-growth",
            title: "Repeated requests and sessions leak no threads",
            fix: "Stop each thread, worker and executor when its work ends, or share one pool.",
        },
        Resource::Processes => GrowthCheck {
            id: "fuzz/process-growth",
            title: "Repeated requests and sessions leak no child processes",
            fix: "Terminate each child process when its request or session ends, and wait for it, \
                  so that no zombie remains.",
        },
    }
}

/// Returns the results of the growth phase. `build_rerun_command` gets the name of the tool that
/// leaks, or `None` if the leaks are not those of one tool.
pub fn build_growth_results(
    record: &GrowthRecord,
    cell: &CellSummary,
    build_rerun_command: &dyn Fn(Option<&str>) -> String,
) -> Vec<CheckResult> {
    let build_result = |resource| {
        let is_same_resource = |leak: &&Leak| leak.resource == resource;
        let leaks: Vec<&Leak> = record.leaks.iter().filter(is_same_resource).collect();
        if leaks.is_empty() {
            build_result_without_leak(record, cell, resource)
        } else {
            build_failed_result(&leaks, cell, build_rerun_command)
        }
    };
    Resource::ALL.into_iter().rev().map(build_result).collect()
}

fn build_result_without_leak(
    record: &GrowthRecord,
    cell: &CellSummary,
    resource: Resource,
) -> CheckResult {
    let id = get_check(resource).id;
    if let Some(leaked_resource) = record.explained_by.get(&resource) {
        let failed_id = get_check(*leaked_resource).id;
        let message = format!("it depends on {failed_id}, which failed");
        return CheckResult {
            cause: Some(Cause::Dependency),
            ..cell.build_result(id, Level::Must, Outcome::Blocked, message)
        };
    }
    if let Some(reason) = record.undecided_reasons.get(&resource) {
        return cell.build_result(id, Level::Must, Outcome::Blocked, reason.clone());
    }

    let iteration_count = record.iteration_count;
    let message = format!("no sustained growth in {iteration_count} requests and sessions");
    cell.build_result(id, Level::Must, Outcome::Passed, message)
}

/// `leaks` are of one resource, and there is at least one.
fn build_failed_result(
    leaks: &[&Leak],
    cell: &CellSummary,
    build_rerun_command: &dyn Fn(Option<&str>) -> String,
) -> CheckResult {
    let check = get_check(leaks[0].resource);
    let findings: Vec<Finding> = leaks.iter().map(|leak| build_finding(leak)).collect();
    let message = findings[0].to_string();
    let level = if leaks.iter().all(|leak| may_store_arguments(leak)) {
        Level::Should
    } else {
        Level::Must
    };
    let tool_name = match leaks {
        [leak] => leak.workload.get_tool_name(),
        _ => None,
    };

    let failure = Failure {
        title: check.title.into(),
        fix: check.fix.into(),
        rerun: build_rerun_command(tool_name),
        findings,
        ..Failure::default()
    };
    CheckResult {
        failure: Some(Box::new(failure)),
        ..cell.build_result(check.id, level, Outcome::Failed, message)
    }
}

/// Returns whether the growth may be only the arguments, which a tool can be meant to store.
fn may_store_arguments(leak: &Leak) -> bool {
    leak.resource == Resource::Memory
        && leak.workload.get_tool_name().is_some()
        && leak.trend.rate <= leak.request_bytes as f64 * MAX_STORED_ARGUMENTS_FACTOR
}

fn build_finding(leak: &Leak) -> Finding {
    let mut observed = format!(
        "{} more for each {} ({} in {} repetitions)",
        leak.resource.format_amount(leak.trend.rate),
        leak.workload.describe_iteration(),
        leak.resource.format_amount(leak.trend.growth as f64),
        leak.trend.iteration_count
    );
    if may_store_arguments(leak) {
        observed += ", which is about the size of the arguments";
    }

    Finding {
        subject: Some(leak.workload.get_subject().into()),
        expected: "usage that levels off".into(),
        observed,
        ..Finding::default()
    }
}
