//! The rule that a tool which is marked read-only writes no file.

use std::collections::{HashMap, HashSet};

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::ExchangeRef;
use crate::transcript::file_changes::{WatchedCall, WriteTarget, WrittenFile};

pub const RULES: RuleTable = &[("read-only-writes-no-file", check_read_only_writes)];

fn check_read_only_writes(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let mut calls: Vec<(ExchangeRef<'_>, &WatchedCall)> = Vec::new();
    for transcript in &traffic.transcripts {
        calls.extend(transcript.watched_calls.iter().map(|call| {
            (
                ExchangeRef {
                    transcript,
                    index: call.exchange,
                },
                call,
            )
        }));
    }

    let files_by_call: Vec<_> = calls
        .iter()
        .map(|(_, call)| call.written_files.as_slice())
        .collect();
    for ((exchange, _), description) in calls.iter().zip(describe_output_files(&files_by_call)) {
        collector.require(
            exchange.get_location(),
            description.is_none(),
            "no file write, since readOnlyHint is true",
            || description.unwrap_or_default(),
        );
    }
}

/// For the files that each tool wrote, describes the first that is not the server's state.
pub fn describe_output_files(files_by_tool: &[&[WrittenFile]]) -> Vec<Option<String>> {
    let mut writer_counts: HashMap<&WriteTarget, usize> = HashMap::new();
    for files in files_by_tool {
        let targets: HashSet<_> = files.iter().map(|file| &file.target).collect();
        for target in targets {
            *writer_counts.entry(target).or_default() += 1;
        }
    }

    let tool_count = files_by_tool.len();
    let is_output = |file: &&WrittenFile| {
        !is_server_state(&file.target, writer_counts[&file.target], tool_count)
    };
    files_by_tool
        .iter()
        .map(|files| files.iter().find(is_output).map(describe_write))
        .collect()
}

/// Returns whether `target` is the server's state, such as a usage counter or a trace of each call,
/// and not one tool's output. That is assumed if several tools write the same file, or if several
/// tools, and more than half, create files.
fn is_server_state(target: &WriteTarget, writer_count: usize, tool_count: usize) -> bool {
    match target {
        WriteTarget::Argument => false,
        WriteTarget::File(_) => writer_count > 1,
        WriteTarget::NewFiles { .. } => writer_count > 1 && writer_count * 2 > tool_count,
    }
}

fn describe_write(file: &WrittenFile) -> String {
    let directory = if file.is_in_temp_directory {
        "the temporary directory that it was given"
    } else {
        "its working directory"
    };
    format!("the tool wrote `{}` in {directory}", file.path.display())
}
