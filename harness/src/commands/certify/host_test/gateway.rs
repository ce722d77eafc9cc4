//! Runs the gateway under a real host, in front of the fixture, and checks what the model receives.

use std::io;
use std::path::Path;

use mcproof_wire::process::CommandSpec;
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::transport::client::Endpoint;
use serde_json::{Value, json};

use crate::commands::certify::host_test_error::HostTestError;
use crate::commands::certify::working_directory::WorkingDirectory;
use crate::commands::hosts::live::{
    DEFAULT_SESSION_TIMEOUT, InstalledHost, LiveServer, PlannedCall, ServerRecording,
};
use crate::load::matrix::GatewayConfig;
use crate::report::{BuiltinCheck, CellSummary, CheckResult};

const HOST_KEEPS_TOOLS: BuiltinCheck = BuiltinCheck {
    id: "certify/host-keeps-gateway-tools",
    title: "A host gives the model every tool that the gateway lists",
    fix: "Run `mcproof hosts` on the gateway, and correct the definitions that it reports.",
};
const MODEL_GETS_RESULTS: BuiltinCheck = BuiltinCheck {
    id: "certify/host-delivers-gateway-results",
    title: "The model receives the result of each call through the gateway",
    fix: "Put the missing text in the part of the result that this host gives the model.",
};

/// Each is a call, and a text that the model must receive but that its arguments do not contain.
struct ExpectedCall {
    tool: &'static str,
    arguments: Value,
    expected_text: &'static str,
}

struct Exposure {
    mode: &'static str,
    calls: Vec<ExpectedCall>,
}

fn list_exposures() -> [Exposure; 2] {
    let call = |tool, arguments, expected_text| ExpectedCall {
        tool,
        arguments,
        expected_text,
    };
    let addends = json!({"a": 70000, "b": 4321});
    let script = "const { structuredContent } = await first.add({ a: 80000, b: 1 });
        return structuredContent.sum + 1233;";

    let meta_calls = vec![
        call("find", json!({"description": "forecast"}), "first:forecast"),
        call("find", json!({"description": "adds numbers"}), "addend"),
        call(
            "run",
            json!({"tool": "second:add", "parameters": addends}),
            "74321",
        ),
        call("run", json!({"tool": "first:forecsat"}), "first:forecast"),
        call("code", json!({"code": script}), "81234"),
        call("code", json!({"code": "console.log(9000 + 876)"}), "9876"),
        call(
            "code",
            json!({"code": "throw new Error(5000 + 432)"}),
            "5432",
        ),
    ];
    let direct_calls = vec![
        call("first__add", addends, "74321"),
        call("second__add", json!({"a": 60000, "b": 789}), "60789"),
    ];
    [
        Exposure {
            mode: "meta",
            calls: meta_calls,
        },
        Exposure {
            mode: "direct",
            calls: direct_calls,
        },
    ]
}

/// Runs one session, in which the host has one gateway for each exposure.
pub async fn test_gateway(
    host: &InstalledHost,
    executable: &Path,
    cell: &CellSummary,
) -> Result<Vec<CheckResult>, HostTestError> {
    let executable = executable.display().to_string();
    let exposures = list_exposures();

    let mut directories = Vec::new();
    let mut servers = Vec::new();
    for exposure in &exposures {
        let directory = create_gateway_directory(&executable)?;
        servers.push(build_server(&executable, exposure, &directory));
        directories.push(directory);
    }
    let session = host.run_session(&servers, DEFAULT_SESSION_TIMEOUT).await?;

    let mut list_problems = Vec::new();
    let mut call_problems = Vec::new();
    for (exposure, recording) in exposures.iter().zip(&session.servers) {
        list_problems.extend(find_list_problem(recording));
        let calls = exposure.calls.iter();
        call_problems.extend(calls.filter_map(|call| find_call_problem(call, recording)));
    }

    let build_result = |check: BuiltinCheck, expected: &str, problems: Vec<String>| {
        let mismatch = (!problems.is_empty()).then(|| (expected.into(), problems.join("; ")));
        check.build_result(cell, mismatch)
    };
    Ok(vec![
        build_result(HOST_KEEPS_TOOLS, "every tool", list_problems),
        build_result(MODEL_GETS_RESULTS, "every result", call_problems),
    ])
}

fn create_gateway_directory(executable: &str) -> io::Result<WorkingDirectory> {
    let gateway = GatewayConfig {
        names: vec!["first".into(), "second".into()],
        ..GatewayConfig::default()
    };
    let fixture = ServerEntry {
        command: Some(executable.into()),
        args: vec!["fixture".into()],
        ..ServerEntry::default()
    };
    WorkingDirectory::create_for_gateway(&gateway, &fixture)
}

fn build_server(executable: &str, exposure: &Exposure, directory: &WorkingDirectory) -> LiveServer {
    let args = vec![
        "gateway".into(),
        "serve".into(),
        "--no-model".into(),
        format!("--config={}", directory.get_config_path().display()),
        format!("--state-dir={}", directory.get_state_directory().display()),
        format!("--expose={}", exposure.mode),
    ];
    let calls = exposure.calls.iter().map(|call| PlannedCall {
        tool: call.tool.into(),
        arguments: call.arguments.clone(),
    });
    LiveServer {
        name: exposure.mode.into(),
        endpoint: Endpoint::Stdio(CommandSpec {
            program: executable.into(),
            args,
            ..CommandSpec::default()
        }),
        calls: calls.collect(),
    }
}

fn find_list_problem(recording: &ServerRecording) -> Option<String> {
    let mode = &recording.name;
    if recording.tools.is_empty() {
        return Some(format!("no tools with `--expose {mode}`"));
    }

    let dropped_tools = recording.tools.iter().filter(|tool| tool.shown.is_none());
    let names: Vec<_> = dropped_tools
        .map(|tool| tool.definition["name"].to_string())
        .collect();
    (!names.is_empty()).then(|| format!("with `--expose {mode}`, no {}", names.join(", ")))
}

fn find_call_problem(expected: &ExpectedCall, recording: &ServerRecording) -> Option<String> {
    let ExpectedCall {
        tool,
        arguments,
        expected_text,
    } = expected;
    let call = recording.calls.iter().find(|call| {
        recording.tools[call.tool_index].definition["name"] == *tool && call.arguments == *arguments
    });

    match call.and_then(|call| call.model_result.as_ref()) {
        Some(result) if result.to_string().contains(expected_text) => None,
        Some(result) => Some(format!(
            "`{tool}` with {arguments} gave no `{expected_text}` in {result}"
        )),
        None => Some(format!("`{tool}` with {arguments} gave no result")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_echo_of_the_arguments_cannot_pass_for_a_result() {
        for call in list_exposures().iter().flat_map(|exposure| &exposure.calls) {
            let arguments = call.arguments.to_string();
            assert!(!arguments.contains(call.expected_text), "{arguments}");
        }
    }
}
