//! The `taskIds` filter of `subscriptions/listen`: sends each task's current status, and then every
//! change.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;
use mcproof_wire::protocol::extension::{self, TASKS};
use mcproof_wire::protocol::meta;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawObject, RpcError, lock};
use tokio::time::sleep;

use super::task_table::TaskTable;
use crate::task_command::TaskId;

const MAX_SUBSCRIBED_TASKS: usize = 1000;
/// How often the store is polled for a task that another gateway runs.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Returns the distinct `taskIds` of `call` that name tasks of its caller.
pub(super) async fn filter_subscribed_ids(
    table: &TaskTable,
    call: &ServiceCall,
    is_extension_declared: bool,
) -> Result<Vec<String>, RpcError> {
    let Some(task_ids) = call
        .params
        .get("notifications")
        .and_then(|filter| filter.get("taskIds"))
    else {
        return Ok(Vec::new());
    };
    let task_ids: Vec<String> = task_ids
        .parse_as()
        .map_err(|_| RpcError::invalid_params("`taskIds` must be an array of strings"))?;
    if !task_ids.is_empty() && !is_extension_declared {
        return Err(extension::build_undeclared_error(TASKS));
    }
    if task_ids.len() > MAX_SUBSCRIBED_TASKS {
        return Err(RpcError::invalid_params(format!(
            "A subscription may follow at most {MAX_SUBSCRIBED_TASKS} tasks"
        )));
    }

    let mut checked_ids = HashSet::new();
    let mut granted_ids = Vec::new();
    for id in &task_ids {
        let is_duplicate = !checked_ids.insert(id);
        if is_duplicate {
            continue;
        }
        match table.find_principal_task(id, call.peer.principal()).await {
            Ok(Some(_)) => granted_ids.push(id.clone()),
            Err(error) if error.is_outage() => return Err(error.report_read_failure()),
            Ok(None) | Err(_) => {}
        }
    }
    Ok(granted_ids)
}

/// Notifies the client of `call` until all `task_ids` have ended or expired.
pub(super) async fn notify_until_finished(
    table: &TaskTable,
    task_ids: &[String],
    call: &ServiceCall,
) {
    let task_ids = task_ids.iter().filter_map(|id| TaskId::parse(id));
    join_all(task_ids.map(|id| notify_task_changes(table, id, call))).await;
}

async fn notify_task_changes(table: &TaskTable, id: TaskId, call: &ServiceCall) {
    let mut local_changes = lock(&table.running)
        .get(&id)
        .map(|task| task.record.clone());
    let mut last_sent_record = None;
    loop {
        let record = match table.load_record(id.clone()).await {
            Ok(Some(record)) => record,
            Ok(None) => return,
            // The subscription continues after an outage.
            Err(_) => {
                sleep(POLL_INTERVAL).await;
                continue;
            }
        };

        if last_sent_record.as_ref() != Some(&record) {
            let metadata = RawObject::default().with(meta::SUBSCRIPTION_ID, call.id.clone());
            call.send_notification(
                "notifications/tasks",
                &record.to_details().with("_meta", metadata).into(),
            );
        }
        if record.state.is_final() {
            return;
        }
        last_sent_record = Some(record);

        match &mut local_changes {
            Some(changes) => {
                let has_executor_ended = changes.changed().await.is_err();
                if has_executor_ended {
                    local_changes = None;
                }
            }
            None => sleep(POLL_INTERVAL).await,
        }
    }
}
