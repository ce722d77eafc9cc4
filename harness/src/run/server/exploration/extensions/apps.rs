//! Explores the Apps extension: finds the UI resources that the server's lists name, and reads
//! them. None is rendered.

use std::rc::Rc;

use indexmap::IndexSet;
use mcproof_wire::protocol::extension::{APP_MIME_TYPE, APPS};
use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;

use crate::run::server::connection::ConnectionManager;
use crate::run::server::exploration::inventory::ServerInventory;
use crate::run::server::exploration::pagination::fetch_list_items;
use crate::run::server::exploration::resources_and_prompts::read_uris;
use crate::transcript::Label;
use crate::transcript::extensions::get_app_uri;

/// Tests the MIME type and not the URI, because other conventions use the `ui://` scheme too.
fn is_ui_resource(resource: &Value) -> bool {
    resource["mimeType"] == APP_MIME_TYPE
}

/// Returns whether the server declares Apps, or lists a tool or resource that uses it. Most servers
/// use it undeclared.
pub fn has_apps(inventory: &ServerInventory) -> bool {
    inventory.handshake_result["capabilities"]["extensions"][APPS].is_object()
        || inventory
            .get_list(ListKind::TOOLS)
            .iter()
            .any(|tool| get_app_uri(tool).is_some())
        || inventory
            .get_list(ListKind::RESOURCES)
            .iter()
            .any(|resource| is_ui_resource(resource))
}

pub async fn read_ui_resources(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
    listed_tools: &[Rc<Value>],
) {
    let mut ui_resources = Vec::new();
    if inventory.has_list(ListKind::RESOURCES) {
        ui_resources = fetch_list_items(connection, Label::AppList, ListKind::RESOURCES).await;
        ui_resources.retain(|resource| is_ui_resource(resource));
    }

    let tool_uris = listed_tools.iter().filter_map(|tool| get_app_uri(tool));
    let resource_uris = ui_resources.iter().map(|resource| &resource["uri"]);
    // A check reports any other scheme. Reading such a URI could make the server send a request to
    // a real host.
    let uris: IndexSet<_> = tool_uris
        .chain(resource_uris)
        .filter_map(Value::as_str)
        .filter(|uri| uri.starts_with("ui://"))
        .collect();
    read_uris(
        connection,
        Label::AppRead,
        "UI resources of apps",
        &Vec::from_iter(uris),
    )
    .await;
}
