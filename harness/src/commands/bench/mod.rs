//! `mcproof bench`: keeps a fixed number of requests in flight to a server or gateway, and times
//! each one.
//!
//! The load generator runs on one thread and does little work per request, because it shares the
//! machine with the target.

mod client;
mod error;
mod report;
mod responses;
mod settings;
mod socket;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use mcproof_wire::{RawJson, RawObject};
use tokio::time::timeout;

use self::client::{BenchClient, PreparedRequest};
pub use self::error::BenchError;
use self::error::RequestError;
pub use self::report::Measurement;
use self::report::ResultCollector;
use self::responses::Outcome;
pub use self::settings::{BenchSettings, RunLength};
use self::socket::DirectConnection;
use crate::run::server::STARTUP_TIMEOUT_FACTOR;

pub async fn run_benchmark(settings: &BenchSettings) -> Result<Measurement, BenchError> {
    let started_at = Instant::now();
    let mut client = BenchClient::open(&settings.endpoint, settings.capabilities.to_json())?;
    let measurement = measure_target(&mut client, settings, started_at).await;
    let stderr = client.close().await;

    match measurement {
        Err(error) if !stderr.is_empty() => Err(BenchError::WithStderr {
            error: Box::new(error),
            stderr,
        }),
        measurement => measurement,
    }
}

async fn measure_target(
    client: &mut BenchClient,
    settings: &BenchSettings,
    started_at: Instant,
) -> Result<Measurement, BenchError> {
    let startup_timeout = settings.timeout * STARTUP_TIMEOUT_FACTOR;
    let prepared = timeout(startup_timeout, prepare_target(client, settings)).await;
    let (request, listed_at) =
        prepared.unwrap_or(Err(BenchError::StartupTimeout(startup_timeout)))?;

    let mut connections: Vec<_> = (0..settings.concurrency)
        .map(|_| DirectConnection::for_target(client))
        .collect();
    let generator = LoadGenerator {
        client,
        request: &request,
        timeout: settings.timeout,
    };
    generator
        .send_requests(&mut connections, RunLength::Time(settings.warmup))
        .await;

    let (results, elapsed) = generator
        .send_requests(&mut connections, settings.run_length)
        .await;
    Ok(results.into_measurement(
        settings,
        client.get_revision(),
        listed_at - started_at,
        elapsed,
    ))
}

/// Performs the handshake and lists the tools. Returns the request to measure, and when the first
/// page of tools arrived.
async fn prepare_target(
    client: &mut BenchClient,
    settings: &BenchSettings,
) -> Result<(PreparedRequest, Instant), BenchError> {
    client
        .perform_handshake(settings.revision, settings.timeout)
        .await?;
    let list_request = client.prepare_request("tools/list", RawObject::default(), &[]);
    let response = client.send_request(&list_request).await?;
    let first_page = response.reply.map_err(|error| BenchError::Refused {
        method: "tools/list",
        message: error.message().to_string(),
    })?;

    let Some((tool_name, arguments)) = &settings.call else {
        return Ok((list_request, response.received_at));
    };
    let param_headers = client.find_param_headers(tool_name, first_page).await?;
    let params = RawObject::default()
        .with("name", RawJson::from_value(tool_name))
        .with("arguments", arguments.clone());
    Ok((
        client.prepare_request("tools/call", params, &param_headers),
        response.received_at,
    ))
}

struct LoadGenerator<'a> {
    client: &'a BenchClient,
    request: &'a PreparedRequest,
    timeout: Duration,
}

impl LoadGenerator<'_> {
    /// Runs one worker for each element of `connections`. A worker sends its next request when it
    /// has the previous response. Returns the results and the total duration.
    async fn send_requests(
        &self,
        connections: &mut [Option<DirectConnection>],
        run_length: RunLength,
    ) -> (ResultCollector, Duration) {
        let results = RefCell::new(ResultCollector::default());
        let sent_count = Cell::new(0);
        let started_at = Instant::now();

        let run_worker = async |connection: &mut Option<DirectConnection>| {
            loop {
                let sent_at = Instant::now();
                let is_finished = match run_length {
                    RunLength::Time(duration) => sent_at - started_at >= duration,
                    RunLength::Requests(count) => sent_count.get() >= count,
                };
                if is_finished {
                    break;
                }

                sent_count.set(sent_count.get() + 1);
                let outcome = timeout(self.timeout, self.send_request(connection)).await;
                results.borrow_mut().record_outcome(
                    sent_at,
                    outcome.unwrap_or(Err(RequestError::Timeout(self.timeout))),
                );
                if self.client.has_ended() {
                    break;
                }
            }
        };
        join_all(connections.iter_mut().map(run_worker)).await;
        (results.into_inner(), started_at.elapsed())
    }

    /// Sends the request on the worker's direct connection if it has one, and otherwise through the
    /// shared client.
    async fn send_request(&self, connection: &mut Option<DirectConnection>) -> Outcome {
        match connection {
            Some(connection) => connection.send_request(self.client, self.request).await,
            None => self.client.send_request(self.request).await,
        }
    }
}
