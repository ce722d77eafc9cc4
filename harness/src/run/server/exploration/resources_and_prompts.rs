//! Reads resources, gets prompts and requests completions.

use iri_string::spec::UriSpec;
use iri_string::template::UriTemplateStr;
use iri_string::template::simple_context::SimpleContext;
use mcproof_wire::code;
use mcproof_wire::protocol::method::ListKind;
use serde_json::{Map, Value, json};
use url::Url;

use super::inventory::{ServerInventory, UsableItems};
use super::limits::{MAX_EXPLORED_ITEMS, TimeBudget, limit_items};
use super::tool_calls::build_call_params;
use crate::run::server::arguments::{
    FileGuard, MAX_INVALID_VARIANTS, generate_prompt_argument, generate_value_from_name,
};
use crate::run::server::connection::{ConnectionManager, fetch_response};
use crate::run::server::context::CellContext;
use crate::run::server::session::NONEXISTENT_NAME_PREFIX;
use crate::text::summarize_names;
use crate::transcript::{Label, get_array_items};

const MAX_TEMPLATES: usize = 50;
/// The limit on the completion requests for prompts, and on those for templates.
const MAX_COMPLETIONS: usize = 50;
const MAX_UNOFFERED_COMPLETIONS: usize = 2;
const MAX_READ_BYTES: usize = 32 * 1024 * 1024;

/// Limits the time and the total size of the reads of one kind of resource.
struct ReadBudget<'a> {
    cell: &'a CellContext<'a>,
    item_kind: &'static str,
    time_budget: TimeBudget<'a>,
    byte_count: usize,
}

impl<'a> ReadBudget<'a> {
    fn new(cell: &'a CellContext<'a>, item_kind: &'static str) -> Self {
        Self {
            cell,
            item_kind,
            time_budget: TimeBudget::new(cell, item_kind),
            byte_count: 0,
        }
    }

    /// Returns whether another read may start. If not, it records a note or a coverage gap.
    fn try_start_read(&self) -> bool {
        if self.byte_count > MAX_READ_BYTES {
            self.cell.add_note(format!(
                "Reading {} stopped after {} MiB.",
                self.item_kind,
                MAX_READ_BYTES >> 20
            ));
            return false;
        }
        self.time_budget.try_start_item()
    }

    fn count_bytes(&mut self, read_result: &Value) {
        for content in get_array_items(&read_result["contents"]) {
            let body = content.get("text").or(content.get("blob"));
            self.byte_count += body.and_then(Value::as_str).map_or(0, str::len);
        }
    }
}

/// Reads each of `uris`, within the limits. `item_kind` is a plural noun for the notes about those
/// limits.
pub async fn read_uris(
    connection: &mut ConnectionManager<'_>,
    label: Label,
    item_kind: &'static str,
    uris: &[&str],
) {
    let mut budget = ReadBudget::new(connection.cell, item_kind);
    for uri in limit_items(connection.cell, item_kind, uris, MAX_EXPLORED_ITEMS) {
        if !budget.try_start_read() {
            return;
        }
        let response = fetch_response(
            connection,
            label.clone(),
            "resources/read",
            json!({"uri": uri}),
        )
        .await;
        budget.count_bytes(&response["result"]);
    }
}

pub async fn explore_resources_and_prompts(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
) -> UsableItems {
    let mut usable_items = UsableItems::default();
    read_resources(connection, inventory, &mut usable_items).await;
    get_prompts(connection, inventory, &mut usable_items).await;
    request_completions(connection, inventory).await;
    usable_items
}

/// Returns the result of a request, or `null`. A request that needs a client capability is added to
/// `usable_items`.
async fn fetch_result(
    connection: &mut ConnectionManager<'_>,
    usable_items: &mut UsableItems,
    label: Label,
    method: &'static str,
    params: Value,
) -> Value {
    let mut response = fetch_response(connection, label, method, params.clone()).await;
    if response["error"]["code"] == code::MISSING_CAPABILITY {
        usable_items
            .requests_needing_capabilities
            .push((method, params));
    }
    response["result"].take()
}

async fn read_resources(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
    usable_items: &mut UsableItems,
) {
    let cell = connection.cell;
    let resources = limit_items(
        cell,
        "resources",
        inventory.get_list(ListKind::RESOURCES),
        MAX_EXPLORED_ITEMS,
    );
    let templates = limit_items(
        cell,
        "resource templates",
        inventory.get_list(ListKind::TEMPLATES),
        MAX_TEMPLATES,
    );

    let hinted_uris = cell.run.settings.hints.resources.iter().map(String::as_str);
    let listed_uris = resources
        .iter()
        .filter_map(|resource| resource["uri"].as_str());
    let direct_reads = hinted_uris
        .chain(listed_uris)
        .map(|uri| (Label::Read, uri.to_owned()));
    let uri_templates = templates
        .iter()
        .filter_map(|template| template["uriTemplate"].as_str());
    let template_reads =
        uri_templates.flat_map(|template| list_template_reads(template, &cell.file_guard));

    let mut budget = ReadBudget::new(cell, "resources");
    for (label, uri) in direct_reads.chain(template_reads) {
        if !budget.try_start_read() {
            return;
        }
        let should_exist = label != Label::ReadNonexistentResource;
        let result = fetch_result(
            connection,
            usable_items,
            label,
            "resources/read",
            json!({"uri": uri}),
        )
        .await;
        budget.count_bytes(&result);
        if should_exist && !get_array_items(&result["contents"]).is_empty() {
            usable_items.readable_uri.get_or_insert(uri);
        }
    }
}

/// Returns the instances of `template` to read, with their labels: one with example values, and one
/// that should not exist.
fn list_template_reads(template: &str, guard: &FileGuard) -> Vec<(Label, String)> {
    let mut reads = Vec::new();
    if let Some(uri) = expand_template(template, |name| generate_value_from_name(name, guard))
        && !is_existing_file_uri(&uri, guard)
    {
        reads.push((Label::ReadTemplate, uri));
    }
    if let Some(uri) = expand_template(template, |_| NONEXISTENT_NAME_PREFIX.into()) {
        reads.push((Label::ReadNonexistentResource, uri));
    }

    // A generated HTTP URL could make the server send a request to a real host.
    reads.retain(|(_, uri)| !uri.starts_with("http"));
    reads
}

/// Checks the whole URI, because the literal part of a template can name a directory that `guard`
/// does not know.
fn is_existing_file_uri(uri: &str, guard: &FileGuard) -> bool {
    let Ok(url) = Url::parse(uri) else {
        return false;
    };
    url.scheme() == "file"
        && url
            .to_file_path()
            .is_ok_and(|path| guard.is_existing_file(&path.to_string_lossy()))
}

pub fn list_template_variables(template: &str) -> Vec<String> {
    UriTemplateStr::new(template).map_or_default(|template| {
        template
            .variables()
            .map(|name| name.as_str().into())
            .collect()
    })
}

fn expand_template(template: &str, get_value: impl Fn(&str) -> String) -> Option<String> {
    let mut context = SimpleContext::new();
    for name in list_template_variables(template) {
        let value = get_value(&name);
        context.insert(name, value);
    }
    let expanded = UriTemplateStr::new(template)
        .ok()?
        .expand::<UriSpec, _>(&context)
        .ok()?;
    Some(expanded.to_string())
}

async fn get_prompts(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
    usable_items: &mut UsableItems,
) {
    let cell = connection.cell;
    let budget = TimeBudget::new(cell, "prompts");
    let mut refused_names = Vec::new();

    for prompt in limit_items(
        cell,
        "prompts",
        inventory.get_list(ListKind::PROMPTS),
        MAX_EXPLORED_ITEMS,
    ) {
        let Some(name) = prompt["name"].as_str() else {
            continue;
        };
        if !budget.try_start_item() {
            break;
        }

        let descriptors = get_array_items(&prompt["arguments"]);
        let generate_argument = |descriptor| generate_prompt_argument(descriptor, &cell.file_guard);
        let required_descriptors = descriptors
            .iter()
            .filter(|descriptor| descriptor["required"] == true);
        let required_arguments: Map<_, _> =
            required_descriptors.filter_map(generate_argument).collect();
        let all_arguments: Map<_, _> = descriptors.iter().filter_map(generate_argument).collect();
        let arguments = match cell.run.settings.hints.prompts.get(name) {
            Some(hint) => json!(hint.arguments),
            None => required_arguments.clone().into(),
        };

        let result = fetch_result(
            connection,
            usable_items,
            Label::Prompt,
            "prompts/get",
            build_call_params(name, &arguments),
        )
        .await;
        if result.is_null() {
            refused_names.push(name);
        } else {
            usable_items
                .prompts
                .push((name.to_owned(), arguments.clone()));
        }

        if all_arguments != required_arguments {
            fetch_response(
                connection,
                Label::PromptWithAllArguments,
                "prompts/get",
                build_call_params(name, &all_arguments.into()),
            )
            .await;
        }
        for omitted_name in required_arguments.keys().take(MAX_INVALID_VARIANTS) {
            let mut incomplete_arguments = arguments.clone();
            if let Some(members) = incomplete_arguments.as_object_mut() {
                members.shift_remove(omitted_name);
            }
            fetch_response(
                connection,
                Label::PromptWithMissingArgument,
                "prompts/get",
                build_call_params(name, &incomplete_arguments),
            )
            .await;
        }
    }

    if !refused_names.is_empty() {
        cell.add_note(format!(
            "These prompts refused the generated arguments: {}. Give them `arguments` in the \
             hints to enable the checks of their messages.",
            summarize_names(&refused_names)
        ));
    }
}

async fn request_completions(connection: &mut ConnectionManager<'_>, inventory: &ServerInventory) {
    let is_declared = inventory.has_capability("completions");
    // In a revision that does not define the capability, only a request can show whether the server
    // supports completion.
    let may_be_supported = is_declared
        || !connection
            .cell
            .revision
            .get_features()
            .completions_capability;
    let label = if may_be_supported {
        Label::Complete
    } else {
        Label::CompleteWithoutServerCapability
    };
    let max_count = if may_be_supported {
        MAX_COMPLETIONS
    } else {
        MAX_UNOFFERED_COMPLETIONS
    };

    let prompt_arguments = inventory
        .get_list(ListKind::PROMPTS)
        .iter()
        .flat_map(|prompt| {
            let names = get_array_items(&prompt["arguments"])
                .iter()
                .filter_map(|argument| argument["name"].as_str());
            names.map(|name| {
                (
                    json!({"type": "ref/prompt", "name": prompt["name"]}),
                    name.to_owned(),
                )
            })
        });
    let template_arguments = inventory
        .get_list(ListKind::TEMPLATES)
        .iter()
        .flat_map(|template| {
            let names =
                list_template_variables(template["uriTemplate"].as_str().unwrap_or_default());
            names.into_iter().map(|name| {
                (
                    json!({"type": "ref/resource", "uri": template["uriTemplate"]}),
                    name,
                )
            })
        });

    for (reference, argument_name) in prompt_arguments
        .take(max_count)
        .chain(template_arguments.take(max_count))
    {
        let params = json!({"ref": reference, "argument": {"name": argument_name, "value": ""}});
        let response =
            fetch_response(connection, label.clone(), "completion/complete", params).await;
        if response["result"].is_null() && !is_declared {
            break;
        }
    }
}
