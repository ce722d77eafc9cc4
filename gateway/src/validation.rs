//! Validates a tool's parameters against its schema, in a child process.
//!
//! A short schema from a server can take unbounded time, memory or stack to evaluate, and only a
//! process can be killed.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use mcproof_wire::RawJson;
use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::lines::{Line, LineReader, push_line};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use crate::subprocess::CurrentExecutable;

/// The hidden subcommand of `mcproof gateway` that runs [`run_worker`].
pub const SUBCOMMAND: &str = "schema-worker";

const WORKER_TIMEOUT: Duration = Duration::from_secs(5);
/// Enforced only on Linux.
const MAX_WORKER_MEMORY_BYTES: u64 = 192 << 20;
const MAX_CONCURRENT_WORKERS: usize = 2;
/// How many violations are reported.
const MAX_VIOLATIONS: usize = 10;

pub struct SchemaValidator {
    executable: CurrentExecutable,
    permits: Semaphore,
}

impl SchemaValidator {
    pub fn new() -> Self {
        Self {
            executable: CurrentExecutable::locate(),
            permits: Semaphore::new(MAX_CONCURRENT_WORKERS),
        }
    }

    /// Returns a message for each violation of `schema`, or for why it could not be applied. Empty
    /// if `parameters` is valid.
    pub async fn validate(&self, schema: &RawJson, parameters: &RawJson) -> Vec<String> {
        let _permit = self.permits.acquire().await;
        match tokio::time::timeout(WORKER_TIMEOUT, self.validate_in_worker(schema, parameters))
            .await
        {
            Ok(Ok(Some(violations))) => violations,
            Ok(Err(error)) => vec![format!("its schema could not be applied: {error}")],
            Ok(Ok(None)) | Err(_) => vec![format!(
                "its schema could not be applied within {} s and {} MiB",
                WORKER_TIMEOUT.as_secs(),
                MAX_WORKER_MEMORY_BYTES >> 20
            )],
        }
    }

    /// Returns `None` if the worker exited without a result. Dropping the future kills the worker.
    async fn validate_in_worker(
        &self,
        schema: &RawJson,
        parameters: &RawJson,
    ) -> io::Result<Option<Vec<String>>> {
        let (_child, mut stdin, stdout) = self.executable.spawn_worker(SUBCOMMAND)?;
        let mut input = Vec::new();
        push_line(&mut input, schema.as_bytes());
        push_line(&mut input, parameters.as_bytes());
        // If the worker has exited, the read below detects it.
        let _ = stdin.write_all(&input).await;

        match LineReader::new(stdout).next_line().await? {
            Some(Line::Complete(line)) => Ok(serde_json::from_slice(&line).ok()),
            _ => Ok(None),
        }
    }
}

/// Runs the child process: reads a schema and parameters from two lines, and writes the violations
/// as one line.
pub fn run_worker() -> io::Result<()> {
    #[cfg(unix)]
    {
        crate::subprocess::exit_with_parent();
        mcproof_wire::process::set_memory_limit(MAX_WORKER_MEMORY_BYTES);
    }

    let mut lines = io::stdin().lock().lines();
    let mut read_value = || serde_json::from_str::<Value>(&lines.next()?.ok()?).ok();
    let schema = read_value();
    let parameters = read_value();

    let violations = match (schema, parameters) {
        (Some(schema), Some(parameters)) => list_violations(&schema, &parameters),
        _ => vec!["its schema or the parameters are nested too deeply to check".into()],
    };
    writeln!(io::stdout(), "{}", RawJson::from_value(&violations))
}

fn list_violations(schema: &Value, parameters: &Value) -> Vec<String> {
    let validator = match jsonschema::validator_for(schema) {
        Ok(validator) => validator,
        Err(error) => {
            return vec![format!(
                "its schema cannot be used: {}",
                truncate(&error.to_string(), 300)
            )];
        }
    };
    let errors = validator.iter_errors(parameters).take(MAX_VIOLATIONS);
    errors
        .map(|error| {
            format!(
                "parameters{}: {}",
                error.instance_path(),
                truncate(&error.to_string(), 300)
            )
        })
        .collect()
}
