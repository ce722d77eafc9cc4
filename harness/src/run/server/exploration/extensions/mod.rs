//! Explores the Apps, Tasks and Skills extensions. A server that has none of them receives no
//! request.

mod apps;
mod skills;
mod tasks;

use mcproof_wire::protocol::extension::{SKILLS, TASKS};
use mcproof_wire::protocol::method::ListKind;

use super::inventory::ServerInventory;
use super::pagination::fetch_list_items;
use super::tool_calls::store_param_headers;
use super::tool_selection::select_tools;
use crate::run::server::connection::ConnectionManager;
use crate::run::server::variables::Variables;
use crate::transcript::Label;
use crate::transcript::extensions::get_app_uri;

/// Explores each extension that the server has and that a planned check covers, and adds its
/// variables to `variables`.
pub async fn explore_extensions(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
    variables: &mut Variables,
) {
    let cell = connection.cell;
    let is_planned =
        |suite_prefix: &str| {
            cell.run.plan.checks.iter().any(|planned| {
                planned.should_run && planned.entry.check.id.starts_with(suite_prefix)
            })
        };
    let is_declared = |extension_id: &str| {
        cell.revision.is_modern() && inventory.has_capability(&format!("extensions.{extension_id}"))
    };
    let explores_apps = is_planned("ext-apps/") && apps::has_apps(inventory);
    let explores_tasks = is_planned("ext-tasks/") && is_declared(TASKS);

    // A server may offer other tools to a client that declares the extensions.
    let mut listed_tools = Vec::new();
    if (explores_apps || explores_tasks) && inventory.has_list(ListKind::TOOLS) {
        let label = if explores_apps {
            Label::AppList
        } else {
            Label::TaskList
        };
        listed_tools = fetch_list_items(connection, label, ListKind::TOOLS).await;
        store_param_headers(connection, &listed_tools);
    }
    if explores_apps {
        apps::read_ui_resources(connection, inventory, &listed_tools).await;
    }

    let mut tools = select_tools(cell, &listed_tools, &inventory.collect_read_only_names());
    // A tool that `--call-tool` names is not repeatable, and gets its one call from another client.
    tools.retain(|tool| tool.is_repeatable && !tool.requires_task());
    tools.retain(|tool| explores_tasks || get_app_uri(&tool.descriptor).is_some());
    tools.retain(|tool| {
        cell.run
            .call_policy
            .find_valid_call_limit(&tool.name)
            .is_none()
    });
    tasks::explore_tasks(connection, &tools, variables).await;

    if is_planned("ext-skills/") && is_declared(SKILLS) {
        skills::explore_skills(connection, &inventory.handshake_result, variables).await;
    }
}
