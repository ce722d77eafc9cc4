//! A property test: in any interleaving of calls, cancellations and input requests, each caller
//! gets the same results through the gateway as on a direct connection.

use std::collections::{BTreeMap, HashMap};

use mcproof_wire::transport::client::{Endpoint, RemoteServer};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

const CASE_COUNT: usize = 12;

/// An `Index` chooses among the caller's calls that the operation can apply to.
#[derive(Clone, Debug)]
enum Operation {
    Add,
    Hold {
        asks: bool,
    },
    Release(prop::sample::Index),
    Cancel(prop::sample::Index),
    /// Answers each request for input, until all released calls have their results.
    Drain,
}

fn generate_script(runner: &mut TestRunner, caller_count: usize) -> Vec<(usize, Operation)> {
    let operation = prop_oneof![
        2 => Just(Operation::Add),
        5 => prop::bool::weighted(0.7).prop_map(|asks| Operation::Hold { asks }),
        3 => any::<prop::sample::Index>().prop_map(Operation::Release),
        2 => any::<prop::sample::Index>().prop_map(Operation::Cancel),
        1 => Just(Operation::Drain),
    ];
    prop::collection::vec((0..caller_count, operation), 30 * caller_count)
        .new_tree(runner)
        .unwrap()
        .current()
}

struct Host {
    label: String,
    client: TestClient,
    /// A stateless HTTP request cannot be cancelled after its `input_required` result, so such a
    /// host responds to all input requests before it cancels a call.
    drains_before_cancel: bool,
    /// The name and the params of each request that awaits its response, by id.
    requests: HashMap<u64, (String, Value)>,
    held_names: Vec<String>,
    /// The calls that are released and wait for input.
    names_awaiting_input: Vec<String>,
    requests_input_by_name: HashMap<String, bool>,
    results: BTreeMap<String, String>,
}

impl Host {
    fn new(index: usize, client: TestClient, drains_before_cancel: bool) -> Self {
        Self {
            label: format!("host{index}-"),
            client,
            drains_before_cancel,
            requests: HashMap::new(),
            held_names: Vec::new(),
            names_awaiting_input: Vec::new(),
            requests_input_by_name: HashMap::new(),
            results: BTreeMap::new(),
        }
    }

    fn send_call(&mut self, name: &str, params: Value) {
        let id = self.client.start_request("tools/call", params.clone());
        self.requests.insert(id, (name.into(), params));
    }

    /// Each operation waits only until the server has seen it, so responses and requests for input
    /// overlap later ones.
    async fn apply_operation(
        &mut self,
        step: usize,
        operation: &Operation,
        server: &StatefulServer,
    ) {
        let name = format!("{}{step}", self.label);
        match operation {
            Operation::Add => {
                self.send_call(&name, json!({"name": "add", "arguments": {"name": name}}));
                server.wait_for_event("added", &name).await;
            }
            Operation::Hold { asks } => {
                self.send_call(
                    &name,
                    json!({"name": "hold", "arguments": {"name": name, "asks": asks}}),
                );
                server.wait_for_event("held", &name).await;
                self.requests_input_by_name.insert(name.clone(), *asks);
                self.held_names.push(name);
            }
            Operation::Release(index) if !self.held_names.is_empty() => {
                self.release_call(index.index(self.held_names.len()), server)
                    .await;
            }
            Operation::Release(_) => {}
            Operation::Cancel(index) => self.cancel_call(index, server).await,
            Operation::Drain => self.drain_messages().await,
        }
    }

    async fn release_call(&mut self, index: usize, server: &StatefulServer) {
        let name = self.held_names.remove(index);
        server.release_call(&name);
        server.wait_for_event("added", &name).await;
        if self.requests_input_by_name[&name] {
            self.names_awaiting_input.push(name);
        }
    }

    async fn cancel_call(&mut self, index: &prop::sample::Index, server: &StatefulServer) {
        if self.drains_before_cancel {
            self.drain_messages().await;
        }
        let running_names = [&self.held_names[..], &self.names_awaiting_input].concat();
        if running_names.is_empty() {
            return;
        }

        let name = index.get(&running_names);
        self.held_names.retain(|other| other != name);
        self.names_awaiting_input.retain(|other| other != name);

        let (id, _) = self
            .requests
            .extract_if(|_, (other, _)| other == name)
            .next()
            .unwrap();
        self.client.cancel_request(id);
        server.wait_for_event("cancelled", name).await;
    }

    async fn drain_messages(&mut self) {
        while self
            .requests
            .values()
            .any(|(name, _)| !self.held_names.contains(name))
        {
            let received = self.client.next_message().await;
            if received["method"] == "elicitation/create" {
                self.client
                    .send_response(&received, self.build_input_response(&received));
            } else if let Some((name, params)) = received["id"]
                .as_u64()
                .and_then(|id| self.requests.remove(&id))
            {
                self.handle_response(name, params, &received);
            }
        }
        self.names_awaiting_input.clear();
        // This round trip ensures that the gateway has read the last retries before any later
        // cancellation.
        self.client.list_tools().await;
    }

    fn handle_response(&mut self, name: String, mut params: Value, response: &Value) {
        let Some(requests) = response["result"]["inputRequests"].as_object() else {
            self.results.insert(name, get_result_text(response).into());
            return;
        };
        params["requestState"] = response["result"]["requestState"].clone();
        params["inputResponses"] = requests
            .iter()
            .map(|(key, request)| (key, self.build_input_response(request)))
            .collect();
        self.send_call(&name, params);
    }

    fn build_input_response(&self, request: &Value) -> Value {
        let name = request["params"]["message"].as_str().unwrap();
        assert!(
            name.starts_with(&self.label),
            "{} was asked about {name}",
            self.label
        );
        json!({"action": "accept", "content": {"word": name}})
    }
}

/// Returns each host's results, by the name of the call.
async fn run_script(
    script: &[(usize, Operation)],
    mut hosts: Vec<Host>,
    server: &StatefulServer,
) -> Vec<BTreeMap<String, String>> {
    for (step, (index, operation)) in script.iter().enumerate() {
        hosts[*index].apply_operation(step, operation, server).await;
    }
    for host in &mut hosts {
        while !host.held_names.is_empty() {
            host.release_call(0, server).await;
        }
        host.drain_messages().await;
    }
    hosts.into_iter().map(|host| host.results).collect()
}

/// A stateless client cannot use a legacy server directly, so every host uses a legacy revision
/// here.
async fn run_directly(
    script: &[(usize, Operation)],
    drain_flags: &[bool],
) -> Vec<BTreeMap<String, String>> {
    let server = StatefulServer::start(&[]).await;
    let remote = RemoteServer::new(
        server.build_streamable_entry()["url"].as_str().unwrap(),
        Default::default(),
    )
    .unwrap();
    let endpoint = Endpoint::StreamableHttp(remote);
    let mut hosts = Vec::new();
    for (index, drains_before_cancel) in drain_flags.iter().enumerate() {
        let client = TestClient::connect(&endpoint, LEGACY, build_elicitation_capabilities()).await;
        hosts.push(Host::new(index, client, *drains_before_cancel));
    }
    run_script(script, hosts, &server).await
}

fn count_answered_calls(results: &[BTreeMap<String, String>]) -> usize {
    results
        .iter()
        .flat_map(BTreeMap::values)
        .filter(|result| result.contains("accept"))
        .count()
}

fn choose_entry(server: &StatefulServer, case: usize) -> Value {
    if case.is_multiple_of(3) {
        server.build_streamable_entry()
    } else {
        server.build_sse_entry()
    }
}

#[tokio::test]
async fn http_callers_of_both_eras_get_the_same_results_as_on_a_direct_connection() {
    let callers = [
        ("a", LEGACY),
        ("a", LEGACY),
        ("a", MODERN),
        ("b", MODERN),
        ("c", LEGACY),
    ];
    let mut runner = TestRunner::deterministic();
    let mut answered_count = 0;
    for case in 0..CASE_COUNT {
        let script = generate_script(&mut runner, callers.len());
        let server = StatefulServer::start(&[]).await;
        let fixture = configure_with_tokens(choose_entry(&server, case));
        let gateway = fixture.start_http().await;
        let mut hosts = Vec::new();
        for (index, (principal, revision)) in callers.into_iter().enumerate() {
            hosts.push(Host::new(
                index,
                connect_as(&gateway, principal, revision).await,
                revision.is_modern(),
            ));
        }

        let expected =
            run_directly(&script, &callers.map(|(_, revision)| revision.is_modern())).await;
        assert_eq!(
            run_script(&script, hosts, &server).await,
            expected,
            "case {case}"
        );
        answered_count += count_answered_calls(&expected);
    }
    assert!(answered_count > 2 * CASE_COUNT);
}

#[tokio::test]
async fn stdio_client_of_either_era_gets_the_same_results_as_on_a_direct_connection() {
    let mut runner = TestRunner::deterministic();
    let mut answered_count = 0;
    for case in 0..2 * CASE_COUNT {
        let script = generate_script(&mut runner, 1);
        let server = StatefulServer::start(&[]).await;
        let revision = if case.is_multiple_of(4) {
            LEGACY
        } else {
            MODERN
        };
        let fixture = GatewayFixture::with_servers(json!({"s": choose_entry(&server, case)}));
        let host = Host::new(
            0,
            fixture
                .connect_stdio("direct", revision, build_elicitation_capabilities())
                .await,
            false,
        );

        let expected = run_directly(&script, &[false]).await;
        assert_eq!(
            run_script(&script, vec![host], &server).await,
            expected,
            "case {case}"
        );
        answered_count += count_answered_calls(&expected);
    }
    assert!(answered_count > 2 * CASE_COUNT);
}
