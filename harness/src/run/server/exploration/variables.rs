//! Derives variables from the inventory, so that the same steps work on any server.
//! `docs/scenarios.md` lists them.

use mcproof_wire::protocol::headers::{self, HeaderAnnotations, ParamHeader};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{RawJson, Revision};
use serde_json::{Map, Value, json};

use super::inventory::ServerInventory;
use super::resources_and_prompts::list_template_variables;
use super::tool_calls::{ToolCallResult, build_call_params};
use super::tool_selection::CallableTool;
use crate::run::server::arguments::ArgumentStyle;
use crate::run::server::context::CellContext;
use crate::run::server::session::NONEXISTENT_NAME_PREFIX;
use crate::run::server::variables::Variables;
use crate::transcript::{MIN_LONG_CALL_DURATION, SkipReason, get_array_items};

const SAFE_HINT_ADVICE: &str = "`safe: true` in a --hints file marks a tool that may be called";

/// The variables that depend on each list. If the list fails, the checks that use them are blocked.
const LIST_VARIABLES: [(ListKind, &[&str]); 3] = [
    (
        ListKind::TOOLS,
        &[
            "tool",
            "recased-tool",
            "plain-tool",
            "argumentless-tool",
            "long-tool",
            "slow-tool",
            "progress-tool",
            "long-progress-tool",
            "logging-tool",
            "header-tool",
            "task-tool",
            "task-only-tool",
        ],
    ),
    (
        ListKind::PROMPTS,
        &["prompt", "argumentless-prompt", "completable"],
    ),
    (ListKind::RESOURCES, &["resource"]),
];

pub fn create_variables(inventory: &ServerInventory, cell: &CellContext<'_>) -> Variables {
    let mut variables = Variables::default();
    add_server_variables(&mut variables, inventory, cell.revision);
    add_tool_variables(&mut variables, inventory, cell);
    add_overlap_tool_variables(&mut variables, inventory);
    add_task_tool_variables(&mut variables, inventory);
    add_prompt_variables(&mut variables, inventory);
    add_resource_variables(&mut variables, inventory);
    add_name_header_variables(&mut variables);

    for (list, names) in LIST_VARIABLES {
        if inventory.has_capability(list.capability) && !inventory.has_list(list) {
            for name in names {
                variables
                    .set_skip_reason(name, SkipReason::blocked(format!("{} failed", list.method)));
            }
        }
    }
    variables
}

/// Adds the variables from `calls`, which the client that accepts input requests has made.
pub fn add_input_variables(variables: &mut Variables, calls: &[ToolCallResult]) {
    let call = calls
        .iter()
        .find(|call| call.is_repeatable && call.has_requested_input && call.has_succeeded);
    let params = call.map(|call| build_call_params(&call.name, &call.arguments));
    variables.set_or_skip(
        "asking-tool",
        params,
        &format!("no read-only tool asks for input; {SAFE_HINT_ADVICE}"),
    );
}

fn add_server_variables(
    variables: &mut Variables,
    inventory: &ServerInventory,
    revision: Revision,
) {
    variables.set("revision", json!(revision));
    variables.set("missing", json!(format!("{NONEXISTENT_NAME_PREFIX}-name")));

    let list_method = inventory
        .iter_working_lists()
        .next()
        .map(|list| list.method.into());
    variables.set_or_skip("list", list_method, "the server has no list that works");

    let mut list_methods = Map::new();
    for list in inventory.iter_working_lists() {
        let name = list.method.rsplit('/').nth(1).unwrap_or_default();
        list_methods.insert(name.into(), list.method.into());
    }
    variables.set("lists", list_methods.into());

    let versions = get_array_items(&inventory.handshake_result["supportedVersions"])
        .iter()
        .filter_map(Value::as_str);
    let known_revisions = versions
        .clone()
        .filter_map(|version| version.parse::<Revision>().ok());
    let newest_legacy = known_revisions
        .filter(|revision| !revision.is_modern())
        .max();
    variables.set_or_skip(
        "listed-legacy",
        newest_legacy.map(|revision| json!(revision)),
        "the server lists no revision with a handshake",
    );
    variables.set_condition(
        "no-listed-legacy",
        newest_legacy.is_none(),
        "the server also supports a revision with a handshake",
    );

    let is_unknown_stateless = |version: &&str| {
        version.parse::<Revision>().is_err() && *version > Revision::NEWEST_LEGACY.as_str()
    };
    let stateless_version = versions
        .clone()
        .find(is_unknown_stateless)
        .unwrap_or(revision.as_str());
    variables.set("listed-stateless", stateless_version.into());

    variables.set_condition(
        "no-tasks",
        !inventory.has_capability("tasks.requests.tools.call"),
        "the server offers tasks",
    );
    variables.set_condition(
        "listens",
        inventory.declares_change_notifications(),
        "the server declares no change notifications",
    );
}

/// A valid call that succeeded without input, and its tool.
struct WorkingCall<'a> {
    call: &'a ToolCallResult,
    tool: &'a CallableTool,
}

impl WorkingCall<'_> {
    fn to_params(&self) -> Value {
        build_call_params(&self.call.name, &self.call.arguments)
    }

    /// Returns the parameters, with the call's duration as `ms`.
    fn to_timed_params(&self) -> Value {
        let mut params = self.to_params();
        params["ms"] = json!(self.call.elapsed.unwrap_or_default().as_millis() as u64);
        params
    }

    fn is_long(&self) -> bool {
        self.call.elapsed >= Some(MIN_LONG_CALL_DURATION)
    }
}

/// Returns the working calls, with the short ones first.
fn list_working_calls(inventory: &ServerInventory) -> Vec<WorkingCall<'_>> {
    let mut working_calls = Vec::new();
    for call in inventory
        .calls
        .iter()
        .filter(|call| call.has_succeeded && !call.has_requested_input)
    {
        if let Some(tool) = inventory.tools.iter().find(|tool| tool.name == call.name) {
            working_calls.push(WorkingCall { call, tool });
        }
    }
    working_calls.sort_by_key(WorkingCall::is_long);
    working_calls
}

fn add_tool_variables(
    variables: &mut Variables,
    inventory: &ServerInventory,
    cell: &CellContext<'_>,
) {
    let calls = list_working_calls(inventory);
    let no_result_explanation = format!("no read-only tool gave a result; {SAFE_HINT_ADVICE}");
    variables.set_or_skip(
        "tool",
        calls.first().map(WorkingCall::to_params),
        &no_result_explanation,
    );

    let recased = calls
        .iter()
        .find_map(|working| build_recased_call(working.call, inventory));
    variables.set_or_skip("recased-tool", recased, &no_result_explanation);

    let plain = calls
        .iter()
        .find(|working| working.tool.get_task_support() == "forbidden");
    variables.set_or_skip(
        "plain-tool",
        plain.map(WorkingCall::to_params),
        &no_result_explanation,
    );

    let argumentless = calls
        .iter()
        .find(|working| working.call.arguments == json!({}));
    variables.set_or_skip(
        "argumentless-tool",
        argumentless.map(WorkingCall::to_params),
        "no read-only tool works with no arguments",
    );

    let shortest_long_call = calls
        .iter()
        .filter(|working| working.is_long())
        .min_by_key(|working| working.call.elapsed);
    let long_call_params = shortest_long_call.map(WorkingCall::to_timed_params);
    let explanation = "no read-only tool runs for over 200 ms and under the timeout; `arguments` \
                       in a --hints file can make one";
    variables.set_or_skip("long-tool", long_call_params, explanation);

    let header_call = calls
        .iter()
        .find_map(|working| build_header_call(working, cell));
    let explanation =
        format!("no read-only tool has an x-mcp-header parameter; {SAFE_HINT_ADVICE}");
    variables.set_or_skip("header-tool", header_call, &explanation);
}

/// Adds the calls that the checks with several clients overlap.
fn add_overlap_tool_variables(variables: &mut Variables, inventory: &ServerInventory) {
    let mut calls = list_working_calls(inventory);
    calls.retain(|working| working.call.is_repeatable && working.call.has_content);
    calls.sort_by_key(|working| working.call.elapsed);

    // The shortest long call overlaps as reliably as a longer one.
    let slow_call = calls
        .iter()
        .find(|working| working.is_long())
        .or(calls.last());
    variables.set_or_skip(
        "slow-tool",
        slow_call.map(WorkingCall::to_timed_params),
        &format!("no read-only tool gave a result; {SAFE_HINT_ADVICE}"),
    );

    let find_params = |condition: fn(&WorkingCall<'_>) -> bool| {
        calls
            .iter()
            .find(|working| condition(working))
            .map(WorkingCall::to_params)
    };
    variables.set_or_skip(
        "progress-tool",
        find_params(|working| working.call.has_progress),
        "no read-only tool reported progress",
    );
    variables.set_or_skip(
        "long-progress-tool",
        find_params(|working| working.call.has_progress && working.is_long()),
        "no read-only tool reported progress and ran for over 200 ms",
    );
    variables.set_or_skip(
        "logging-tool",
        find_params(|working| working.call.has_logs),
        "no read-only tool sent a log message",
    );
}

/// Returns the parameters of `call` with its tool name in another letter case. Returns `None` if
/// that name could match a second listed tool, which might not be read-only.
fn build_recased_call(call: &ToolCallResult, inventory: &ServerInventory) -> Option<Value> {
    let recased_name = [call.name.to_uppercase(), call.name.to_lowercase()]
        .into_iter()
        .find(|name| *name != call.name)?;
    let listed_names = inventory
        .get_list(ListKind::TOOLS)
        .iter()
        .filter_map(|tool| tool["name"].as_str());
    let match_count = listed_names
        .filter(|name| name.eq_ignore_ascii_case(&recased_name))
        .count();
    (match_count == 1).then(|| build_call_params(&recased_name, &call.arguments))
}

/// Returns the parameters of a call that has an `Mcp-Param-*` header, with that `header` and its
/// `encoded` value.
fn build_header_call(working: &WorkingCall<'_>, cell: &CellContext<'_>) -> Option<Value> {
    let name = &working.call.name;
    let schema = &working.tool.descriptor["inputSchema"];
    let param_headers = HeaderAnnotations::from_schema(schema).headers;
    let full_arguments =
        cell.create_argument_generator()
            .generate(name, schema, ArgumentStyle::Full);

    let mut candidates = std::iter::once(&working.call.arguments).chain(&full_arguments);
    candidates.find_map(|arguments| {
        add_header_members(build_call_params(name, arguments), &param_headers)
    })
}

fn add_header_members(mut params: Value, param_headers: &[ParamHeader]) -> Option<Value> {
    let request_headers = headers::build_request_headers(
        "",
        &RawJson::from_value(&params).to_object()?,
        param_headers,
    );
    for ParamHeader { header, .. } in param_headers {
        if let Some(value) = request_headers.get(header).and_then(headers::decode_value) {
            params["header"] = header.as_str().into();
            params["encoded"] = headers::encode_base64(&value).into();
            return Some(params);
        }
    }
    None
}

fn add_task_tool_variables(variables: &mut Variables, inventory: &ServerInventory) {
    let find_call = |accepted_modes: &[&str]| {
        let mut tools = inventory
            .tools
            .iter()
            .filter(|tool| tool.is_repeatable && accepted_modes.contains(&tool.get_task_support()));
        tools.find_map(|tool| Some(build_call_params(&tool.name, tool.arguments.as_ref()?)))
    };
    let explanation = format!("no read-only tool runs as a task in this way; {SAFE_HINT_ADVICE}");
    variables.set_or_skip(
        "task-tool",
        find_call(&["optional", "required"]),
        &explanation,
    );
    variables.set_or_skip("task-only-tool", find_call(&["required"]), &explanation);
}

fn add_prompt_variables(variables: &mut Variables, inventory: &ServerInventory) {
    let prompts = &inventory.usable_items.prompts;
    let first_prompt = prompts
        .first()
        .map(|(name, arguments)| build_call_params(name, arguments));
    variables.set_or_skip("prompt", first_prompt, "no prompt could be fetched");

    let has_no_required_argument = |name: &str| {
        let descriptor = inventory
            .get_list(ListKind::PROMPTS)
            .iter()
            .find(|prompt| prompt["name"] == name);
        descriptor.is_some_and(|prompt| {
            get_array_items(&prompt["arguments"])
                .iter()
                .all(|argument| argument["required"] != true)
        })
    };
    let argumentless = prompts
        .iter()
        .find(|(name, _)| has_no_required_argument(name));
    let argumentless = argumentless.map(|(name, _)| build_call_params(name, &json!({})));
    variables.set_or_skip(
        "argumentless-prompt",
        argumentless,
        "no prompt works with no arguments",
    );

    let mistyped = prompts.iter().find_map(|(name, arguments)| {
        let mut arguments = arguments.clone();
        let first_argument = arguments.as_object_mut()?.values_mut().next()?;
        *first_argument = json!({"mcproof": true});
        Some(build_call_params(name, &arguments))
    });
    variables.set_or_skip(
        "mistyped-prompt",
        mistyped,
        "no prompt with a required argument could be fetched",
    );

    variables.set_or_skip(
        "completable",
        find_completable_argument(inventory),
        "no prompt or template has an argument",
    );
}

fn iter_uri_templates(inventory: &ServerInventory) -> impl Iterator<Item = &str> {
    inventory
        .get_list(ListKind::TEMPLATES)
        .iter()
        .filter_map(|template| template["uriTemplate"].as_str())
}

fn find_completable_argument(inventory: &ServerInventory) -> Option<Value> {
    for prompt in inventory.get_list(ListKind::PROMPTS) {
        if let Some(argument) = prompt["arguments"][0]["name"].as_str() {
            return Some(json!({
                "ref": {"type": "ref/prompt", "name": prompt["name"]},
                "argument": argument,
            }));
        }
    }
    for template in iter_uri_templates(inventory) {
        if let Some(argument) = list_template_variables(template).first() {
            return Some(
                json!({"ref": {"type": "ref/resource", "uri": template}, "argument": argument}),
            );
        }
    }
    None
}

fn add_resource_variables(variables: &mut Variables, inventory: &ServerInventory) {
    let readable_uri = inventory.usable_items.readable_uri.as_deref();
    let explanation = "no resource could be read; `resources` in a --hints file names some";
    variables.set_or_skip(
        "resource",
        readable_uri.map(|uri| json!({"uri": uri})),
        explanation,
    );

    // Use the scheme of a readable resource for the nonexistent URI, unless it is HTTP or a
    // template could match it.
    let has_template_prefix =
        |prefix: &str| iter_uri_templates(inventory).any(|template| template.starts_with(prefix));
    let scheme = match readable_uri.and_then(|uri| uri.split_once(':')) {
        Some((scheme, _)) if !scheme.starts_with("http") && !has_template_prefix(scheme) => scheme,
        _ => "mcproof",
    };
    let matches_every_uri = has_template_prefix("{");
    let missing_uri = (!matches_every_uri)
        .then(|| format!("{scheme}:///{NONEXISTENT_NAME_PREFIX}-resource").into());
    variables.set_or_skip(
        "missing-uri",
        missing_uri,
        "a template of the server's matches every URI",
    );
}

/// Adds the variables `encoded` and `named`, for the tool call, prompt and resource read that set
/// the `Mcp-Name` header.
fn add_name_header_variables(variables: &mut Variables) {
    let mut encoded_names = Map::new();
    let mut first_request = None;
    for (variable, method, subject_key) in [
        ("tool", "tools/call", "name"),
        ("prompt", "prompts/get", "name"),
        ("resource", "resources/read", "uri"),
    ] {
        let Ok(params) = variables.get(variable) else {
            continue;
        };
        first_request.get_or_insert_with(|| json!({"method": method, "params": params}));
        if let Some(subject) = params[subject_key].as_str() {
            encoded_names.insert(variable.into(), headers::encode_base64(subject).into());
        }
    }
    variables.set("encoded", encoded_names.into());
    variables.set_or_skip(
        "named",
        first_request,
        "no tool, prompt or resource could be used",
    );
}
