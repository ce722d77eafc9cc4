//! Tests of forwarding a stateless client's call, with paused time.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, Revision, RpcError};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Forwarder, RoutedRequest};
use crate::downstream::Connection;
use crate::downstream::test_support::*;
use crate::input::request_state::RequestStateSigner;
use crate::request_context::RequestContext;

const SECOND: Duration = Duration::from_secs(1);

/// A forwarder, and a connected server. The gateway's requests have the ids 1, 2 and so on.
struct RelayFixture {
    forwarder: Forwarder,
    server: UnresponsiveServer,
    connection: Arc<Connection>,
}

impl RelayFixture {
    fn new(server_revision: Revision) -> Self {
        let forwarder = Forwarder::new(
            INPUT_TIMEOUT,
            Arc::new(RequestStateSigner::with_random_key()),
        );
        let server = UnresponsiveServer::new(json!({"callTimeoutMs": 60_000}));
        let connection = server.connect("a", server_revision);
        Self {
            forwarder,
            server,
            connection,
        }
    }

    /// Forwards `call`, has the server send `server_messages` a second apart, and returns the
    /// client's reply.
    async fn forward_call(
        &self,
        call: &ServiceCall,
        server_messages: &[Value],
    ) -> Result<Value, RpcError> {
        let caller = RequestContext::new(call, false);
        let request = RoutedRequest {
            call,
            caller: &caller,
            server: &self.server.server,
            params: call.params.clone(),
            tool: None,
        };
        let send_messages = async {
            for message in server_messages {
                sleep(SECOND).await;
                receive_message(&self.connection, message.clone());
            }
        };

        let (response, ()) = join(self.forwarder.forward_request(request), send_messages).await;
        Ok(response?.into_reply(call, false)?.parse_as().unwrap())
    }

    /// Has a legacy server request input during `call`. Returns the retry that provides it.
    async fn suspend_call(&self, call: &ServiceCall) -> ServiceCall {
        let interim_result = self
            .forward_call(call, &[build_elicitation_request()])
            .await
            .unwrap();
        assert_eq!(
            interim_result["inputRequests"]["input-1"]["params"]["message"],
            "Name?"
        );

        let responses = json!({"input-1": {"action": "decline"}});
        create_call(
            "a",
            json!({
                "name": "t",
                "requestState": interim_result["requestState"],
                "inputResponses": responses,
            }),
        )
    }
}

fn create_first_call() -> ServiceCall {
    create_call("a", json!({"name": "t"}))
}

fn build_text_response(id: u64, text: &str) -> Value {
    json!({"id": id, "result": {"content": [{"type": "text", "text": text}]}})
}

#[tokio::test(start_paused = true)]
async fn unanswered_call_is_cancelled_at_the_call_timeout() {
    let fixture = RelayFixture::new(Revision::NEWEST_LEGACY);
    let started_at = Instant::now();

    let error = fixture
        .forward_call(&create_first_call(), &[])
        .await
        .unwrap_err();
    assert!(
        error
            .message()
            .contains("no response within 1m. The request may have run"),
        "{}",
        error.message()
    );
    assert_eq!(started_at.elapsed(), 60 * SECOND);
    assert_eq!(count_pending_requests(&fixture.connection), 0);
}

#[tokio::test(start_paused = true)]
async fn retry_resumes_the_suspended_call_even_after_the_call_timeout() {
    let fixture = RelayFixture::new(Revision::NEWEST_LEGACY);
    let retry = fixture.suspend_call(&create_first_call()).await;
    sleep(INPUT_TIMEOUT - 2 * SECOND).await;

    // The response has the id of the first request, so the call was not sent again.
    let result = fixture
        .forward_call(&retry, &[build_text_response(1, "done")])
        .await
        .unwrap();
    assert_eq!(result["content"][0]["text"], "done");
    assert_eq!(count_server_requests(&fixture.connection), 0);
}

#[tokio::test(start_paused = true)]
async fn suspended_call_is_cancelled_at_the_input_timeout() {
    let fixture = RelayFixture::new(Revision::NEWEST_LEGACY);
    let retry = fixture.suspend_call(&create_first_call()).await;

    sleep(INPUT_TIMEOUT - SECOND).await;
    assert_eq!(count_pending_requests(&fixture.connection), 1);
    sleep(2 * SECOND).await;
    assert_eq!(count_pending_requests(&fixture.connection), 0);
    assert_eq!(count_server_requests(&fixture.connection), 0);

    let error = fixture.forward_call(&retry, &[]).await.unwrap_err();
    assert!(error.message().contains("has ended"), "{}", error.message());
}

#[tokio::test(start_paused = true)]
async fn cancellation_of_the_original_request_cancels_the_suspended_call() {
    let fixture = RelayFixture::new(Revision::NEWEST_LEGACY);
    let call = create_first_call();
    fixture.suspend_call(&call).await;

    fixture
        .forwarder
        .cancel_suspended_call(&call.peer, &RawJson::from_value("another id"));
    assert_eq!(count_pending_requests(&fixture.connection), 1);
    fixture
        .forwarder
        .cancel_suspended_call(&call.peer, &call.id);
    assert_eq!(count_pending_requests(&fixture.connection), 0);
}

#[tokio::test(start_paused = true)]
async fn gateway_answers_the_roots_request_of_a_stateless_server_itself() {
    let fixture = RelayFixture::new(Revision::NEWEST);
    let input_requests = json!({"roots": {"method": "roots/list"}});
    let interim_response = json!({
        "id": 1,
        "result": {"resultType": "input_required", "inputRequests": input_requests},
    });

    let result = fixture
        .forward_call(
            &create_first_call(),
            &[interim_response, build_text_response(2, "done")],
        )
        .await;
    assert_eq!(result.unwrap()["content"][0]["text"], "done");
}

#[tokio::test(start_paused = true)]
async fn task_of_a_stateless_server_is_polled_until_it_completes() {
    let fixture = RelayFixture::new(Revision::NEWEST);
    let server_messages = [
        json!({"id": 1, "result": {"resultType": "task", "taskId": "task", "status": "working"}}),
        json!({"id": 2, "result": {"taskId": "task", "status": "working", "pollIntervalMs": 500}}),
        json!({
            "id": 3,
            "result": {"taskId": "task", "status": "completed", "result": {"content": []}},
        }),
    ];

    let result = fixture
        .forward_call(&create_first_call(), &server_messages)
        .await
        .unwrap();
    assert_eq!(result["resultType"], "complete");
    assert_eq!(result["content"], json!([]));
}
