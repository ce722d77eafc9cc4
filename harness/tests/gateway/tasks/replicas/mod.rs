//! HTTP gateways that share only a store and a key. Each has its own directory, as if on its own
//! machine.

mod balancer;
mod faults;
mod joining;
mod retries;

use mcproof_wire::lock;

use super::task_server::TaskServer;
use super::valkey::{PASSWORD, SEALING_KEY};
use super::*;

const INTERRUPTED_MESSAGE: &str = "The gateway stopped before the task ended";

struct Replica {
    gateway: HttpGateway,
    _fixture: GatewayFixture,
}

/// Creates a configuration whose gateway gets its store and its key from the environment.
fn configure_replica(url: &str, servers: &Value, settings: &Value) -> GatewayFixture {
    let mut fixture = GatewayFixture::with_settings(servers.clone(), settings.clone());
    fixture.env = vec![
        ("MCPROOF_STORE".into(), url.into()),
        ("MCPROOF_SEALING_KEY".into(), SEALING_KEY.into()),
    ];
    fixture
}

/// Returns settings with a lease that is long enough for a busy machine, and short enough for a
/// test to wait for.
fn build_short_lease_settings() -> Value {
    json!({"storeLeaseMs": 3000})
}

fn send_signal(name: &str, process: u32) {
    let status = std::process::Command::new("sh")
        .args(["-c", &format!("kill -{name} {process}")])
        .status();
    assert!(status.unwrap().success());
}

impl Replica {
    async fn start(fixture: GatewayFixture) -> Self {
        Self {
            gateway: fixture.start_http_with_exposure("meta").await,
            _fixture: fixture,
        }
    }

    async fn start_many<const N: usize>(
        valkey: &Valkey,
        servers: Value,
        settings: Value,
    ) -> [Self; N] {
        let starting = [(); N]
            .map(|()| Self::start(configure_replica(&valkey.build_url(), &servers, &settings)));
        futures_util::future::join_all(starting)
            .await
            .try_into()
            .ok()
            .unwrap()
    }

    async fn connect_with_tasks(&self) -> TestClient {
        self.gateway.connect(MODERN, declare_tasks()).await
    }

    /// Connects a client without the Tasks extension, which provides input by retrying.
    async fn connect_without_tasks(&self) -> TestClient {
        self.gateway
            .connect(MODERN, json!({"elicitation": {}}))
            .await
    }

    fn send_signal(&self, name: &str) {
        send_signal(name, self.gateway.child.id());
    }

    async fn wait_for_log(&self, text: &str, count: usize) {
        wait_until(text, async || {
            (self.gateway.child.get_stderr_tail().matches(text).count() >= count).then_some(())
        })
        .await;
    }
}

fn build_run_params(tool: &str, parameters: Value) -> Value {
    json!({"name": "run", "arguments": {"tool": tool, "parameters": parameters}})
}

/// Builds the retry of `request`, with `answer` as the response to each input request in `interim`.
fn build_retry(request: &Value, input_required: &Value, answer: &str) -> Value {
    let requests = input_required["result"]["inputRequests"]
        .as_object()
        .unwrap_or_else(|| panic!("{input_required}"));
    let mut retry = request.clone();
    retry["inputResponses"] = requests
        .keys()
        .map(|key| (key, build_accept_response(answer)))
        .collect();
    retry["requestState"] = input_required["result"]["requestState"].clone();
    retry
}
