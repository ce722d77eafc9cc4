//! Subscribes to change notifications and unsubscribes again, in either era.

use serde_json::json;

use super::inventory::ServerInventory;
use crate::load::steps::WaitMode;
use crate::run::server::connection::{ConnectionManager, fetch_response};
use crate::transcript::Label;

/// Subscribes to changes, so that the following calls can show how the server announces them.
pub async fn subscribe_to_changes(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
) {
    let uri = inventory.get_subscribable_uri();
    if !connection.cell.revision.is_modern() {
        if let Some(uri) = uri {
            fetch_response(
                connection,
                Label::Subscribe,
                "resources/subscribe",
                json!({"uri": uri}),
            )
            .await;
        }
        return;
    }

    // Changes to prompts are not requested, so that a check can verify that they are not sent.
    let mut filter = json!({"toolsListChanged": true, "resourcesListChanged": true});
    if let Some(uri) = uri {
        filter["resourceSubscriptions"] = json!([uri]);
    }

    let Ok(session) = connection.get_live_session().await else {
        return;
    };
    let label = if inventory.declares_change_notifications() {
        Label::Listen
    } else {
        Label::ListenWithoutServerCapability
    };
    let request = session.build_request(
        label,
        "subscriptions/listen",
        json!({"notifications": filter}),
    );
    session.send_and_wait(request, WaitMode::Message).await;
}

pub async fn unsubscribe_from_changes(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
) {
    let Ok(session) = connection.get_live_session().await else {
        return;
    };
    let transcript = &session.transcript;
    let find_latest = |method: &str| {
        transcript
            .exchanges
            .iter()
            .rposition(|exchange| exchange.method() == method)
    };

    if let Some(subscription) = find_latest("subscriptions/listen")
        && transcript.exchanges[subscription]
            .response_indexes
            .is_empty()
    {
        session.cancel_request(subscription);
        session.probe_liveness(session.timeout).await;
    } else if find_latest("resources/subscribe")
        .is_some_and(|subscription| transcript.get_result(subscription).is_object())
    {
        let params = json!({"uri": inventory.get_subscribable_uri()});
        session
            .send_request(Label::Unsubscribe, "resources/unsubscribe", params)
            .await;
    }
}
