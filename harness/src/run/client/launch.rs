//! Builds the client's command line and environment for one invocation.

use std::path::PathBuf;

use mcproof_wire::Transport;
use mcproof_wire::process::CommandSpec;
use tempfile::TempDir;

use super::invocation_plan::InvocationPlan;
use super::target::{ClientRunError, ClientTarget};
use crate::mock_server::{self, MockTransport};
use crate::temporary::create_temporary_directory;

pub struct ClientCommand {
    pub spec: CommandSpec,
    /// Contains the `{config}` file, and must outlive the client process.
    _config_directory: Option<TempDir>,
}

pub fn build_command(
    target: &ClientTarget,
    plan: &InvocationPlan<'_>,
    transport: &MockTransport,
) -> Result<ClientCommand, ClientRunError> {
    let mut arguments = vec![target.launch.program.clone()];
    arguments.extend(target.launch.args.iter().cloned());
    let has_placeholder = |placeholder: &str| {
        arguments
            .iter()
            .any(|argument| argument.contains(placeholder))
    };

    let mut config_directory = None;
    let mut config_path = PathBuf::new();
    if has_placeholder("{config}") {
        let directory = config_directory.insert(create_temporary_directory()?);
        config_path = mock_server::write_config(directory.path(), [("mcproof", transport)])?;
    } else if !has_placeholder("{server}") && !has_placeholder("{url}") {
        let default_placeholder = if target.transport == Transport::Stdio {
            "{server}"
        } else {
            "{url}"
        };
        arguments.push(default_placeholder.into());
    }

    let mut spec = target.launch.clone();
    spec.args = transport.expand_placeholders(&arguments, &config_path);
    spec.program = spec.args.remove(0);
    spec.env.extend([
        ("MCP_CONFORMANCE_SCENARIO".into(), plan.scenario_name.into()),
        (
            "MCP_CONFORMANCE_PROTOCOL_VERSION".into(),
            plan.revision.to_string(),
        ),
        (
            "MCP_CONFORMANCE_CONTEXT".into(),
            plan.build_context().to_string(),
        ),
    ]);
    Ok(ClientCommand {
        spec,
        _config_directory: config_directory,
    })
}
