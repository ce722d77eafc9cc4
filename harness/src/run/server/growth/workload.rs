//! The workloads of the growth phase. A *workload* is one kind of request, or a whole session, that
//! is repeated.

use mcproof_wire::Transport;
use mcproof_wire::protocol::method::ListKind;
use serde_json::{Map, Value, json};

use super::unique_arguments::UniqueArguments;
use super::{GrowthOptions, SuccessfulCall};
use crate::run::server::arguments::{FileGuard, generate_prompt_argument};
use crate::run::server::connection::ConnectionManager;
use crate::run::server::context::CellContext;
use crate::run::server::exploration::{CallableTool, fetch_list};
use crate::transcript::{Label, get_array_items, iter_offered_lists};

/// The limit on the resources, and on the prompts, that get a workload.
const MAX_ITEM_WORKLOADS: usize = 8;
/// The limit on the argument sets that one workload cycles through.
const MAX_ARGUMENT_SETS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadKind {
    /// The liveness probe. If it leaks, every request does.
    Control,
    /// A list, a read or a prompt.
    Request,
    ValidCall,
    UniqueCall,
    InvalidCall,
    /// A handshake, one list request and the end of the session.
    Session,
    /// A session that also has one tool call.
    SessionWithCall,
}

impl WorkloadKind {
    pub fn is_session(self) -> bool {
        matches!(self, Self::Session | Self::SessionWithCall)
    }
}

#[derive(Clone, Debug)]
enum Params {
    Cycle(Vec<Value>),
    Unique(UniqueArguments),
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub kind: WorkloadKind,
    pub method: &'static str,
    /// The name of the tool or prompt, or the URI of the resource.
    pub item_name: Option<String>,
    /// The tool is not read-only, so it may use memory to store data.
    pub may_store_data: bool,
    params: Params,
}

impl Workload {
    fn new(kind: WorkloadKind, method: &'static str, params: Vec<Value>) -> Self {
        Self {
            kind,
            method,
            item_name: None,
            may_store_data: false,
            params: Params::Cycle(params),
        }
    }

    fn for_item(method: &'static str, item_name: &str, params: Value) -> Self {
        Self {
            item_name: Some(item_name.into()),
            ..Self::new(WorkloadKind::Request, method, vec![params])
        }
    }

    pub fn build_params(&self, iteration: u64, guard: &FileGuard) -> Value {
        match &self.params {
            Params::Cycle(params) => params[iteration as usize % params.len()].clone(),
            Params::Unique(unique) => {
                let arguments = unique.generate_arguments(iteration, guard);
                json!({"name": self.item_name, "arguments": arguments})
            }
        }
    }

    /// Returns the name of the tool, if the workload consists of calls of one tool.
    pub fn get_tool_name(&self) -> Option<&str> {
        let is_call = self.method == "tools/call";
        self.item_name.as_deref().filter(|_| is_call)
    }

    /// Returns what a finding about this workload is about.
    pub fn get_subject(&self) -> &str {
        match self.kind {
            WorkloadKind::Control => "every request",
            kind if kind.is_session() => "sessions",
            _ => self.item_name.as_deref().unwrap_or(self.method),
        }
    }

    /// Describes one iteration, as the object of "for each".
    pub fn describe_iteration(&self) -> String {
        match self.kind {
            WorkloadKind::Control | WorkloadKind::Request => format!("{} request", self.method),
            WorkloadKind::ValidCall => "call".into(),
            WorkloadKind::UniqueCall => "call with new arguments".into(),
            WorkloadKind::InvalidCall => "call with invalid arguments".into(),
            WorkloadKind::Session => "session that has ended".into(),
            WorkloadKind::SessionWithCall => "session that has called a tool and ended".into(),
        }
    }
}

/// Fetches the server's lists, and returns the workloads that are safe to repeat.
pub async fn create_workloads(
    connection: &mut ConnectionManager<'_>,
    handshake_result: &Value,
    tools: &[CallableTool],
    options: &GrowthOptions<'_>,
) -> Vec<Workload> {
    let cell = connection.cell;
    let control_method = if cell.revision.is_modern() {
        "server/discover"
    } else {
        "ping"
    };
    let build_plain_workload = |kind, method| Workload::new(kind, method, vec![Value::Null]);

    let mut workloads = vec![build_plain_workload(WorkloadKind::Control, control_method)];
    workloads.extend(create_tool_workloads(cell, tools, options));

    let mut session_method = control_method;
    for list in iter_offered_lists(handshake_result) {
        let Some(result) = fetch_list(connection, Label::List, list, Value::Null).await else {
            continue;
        };
        workloads.push(build_plain_workload(WorkloadKind::Request, list.method));

        let items = result.items.iter().take(MAX_ITEM_WORKLOADS);
        if list == ListKind::TOOLS {
            session_method = list.method;
        } else if list == ListKind::RESOURCES {
            workloads.extend(items.filter_map(|resource| create_read_workload(resource)));
        } else if list == ListKind::PROMPTS {
            workloads.extend(items.filter_map(|prompt| create_prompt_workload(cell, prompt)));
        }
    }

    let has_sessions = cell.run.transport != Transport::Stdio && !cell.revision.is_modern();
    if has_sessions {
        workloads.push(build_plain_workload(WorkloadKind::Session, session_method));
        workloads.extend(create_session_with_call_workload(cell, &workloads));
    }
    workloads
}

fn create_tool_workloads(
    cell: &CellContext<'_>,
    tools: &[CallableTool],
    options: &GrowthOptions<'_>,
) -> Vec<Workload> {
    let generator = cell.create_argument_generator();
    let mut workloads = Vec::new();

    for tool in tools {
        if !tool.is_repeatable || tool.requires_task() || !(options.is_tool_selected)(&tool.name) {
            continue;
        }

        let is_same_tool = |call: &&SuccessfulCall| call.tool_name == tool.name;
        let successful_calls = options.successful_calls.iter().filter(is_same_tool);
        let mut valid_arguments: Vec<Value> = successful_calls
            .map(|call| call.arguments.clone())
            .take(MAX_ARGUMENT_SETS)
            .collect();
        valid_arguments.extend(tool.arguments.clone());
        let Some(base_arguments) = valid_arguments.first() else {
            continue;
        };

        let build_cycle = |argument_sets: &[Value]| {
            let build_params = |arguments| json!({"name": tool.name, "arguments": arguments});
            Params::Cycle(argument_sets.iter().map(build_params).collect())
        };
        let mut add_workload = |kind, params| {
            workloads.push(Workload {
                kind,
                method: "tools/call",
                item_name: Some(tool.name.clone()),
                may_store_data: tool.descriptor["annotations"]["readOnlyHint"] != true,
                params,
            });
        };
        add_workload(WorkloadKind::ValidCall, build_cycle(&valid_arguments));

        let unique =
            UniqueArguments::new(&generator, &tool.descriptor, base_arguments, options.seed);
        if let Some(unique) = unique {
            add_workload(WorkloadKind::UniqueCall, Params::Unique(unique));
        }

        let probes = tool.generate_probes(cell, base_arguments).into_iter();
        let invalid_arguments: Vec<Value> = probes
            .filter(|probe| {
                matches!(
                    probe.label,
                    Label::CallWithMissingArgument | Label::CallWithWrongType
                )
            })
            .map(|probe| probe.arguments)
            .take(MAX_ARGUMENT_SETS)
            .collect();
        if !invalid_arguments.is_empty() {
            add_workload(WorkloadKind::InvalidCall, build_cycle(&invalid_arguments));
        }
    }
    workloads
}

fn create_read_workload(resource: &Value) -> Option<Workload> {
    let uri = resource["uri"].as_str()?;
    Some(Workload::for_item(
        "resources/read",
        uri,
        json!({"uri": uri}),
    ))
}

fn create_prompt_workload(cell: &CellContext<'_>, prompt: &Value) -> Option<Workload> {
    let name = prompt["name"].as_str()?;
    let arguments: Map<String, Value> = get_array_items(&prompt["arguments"])
        .iter()
        .filter(|argument| argument["required"] == true)
        .filter_map(|argument| generate_prompt_argument(argument, &cell.file_guard))
        .collect();

    let params = json!({"name": name, "arguments": arguments});
    Some(Workload::for_item("prompts/get", name, params))
}

/// Returns sessions that each call one of the tools in `workloads`. A server may allocate a
/// session's resources only at its first call.
fn create_session_with_call_workload(
    cell: &CellContext<'_>,
    workloads: &[Workload],
) -> Option<Workload> {
    let params: Vec<Value> = workloads
        .iter()
        .filter(|workload| workload.kind == WorkloadKind::ValidCall && !workload.may_store_data)
        .map(|workload| workload.build_params(0, &cell.file_guard))
        .collect();
    let kind = WorkloadKind::SessionWithCall;
    (!params.is_empty()).then(|| Workload::new(kind, "tools/call", params))
}
