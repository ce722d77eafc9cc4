//! Collects the outcomes of a benchmark's requests, and formats the resulting measurement as JSON
//! or text.

use std::fmt::{self, Display};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use indexmap::IndexMap;
use mcproof_wire::support::text::truncate;
use mcproof_wire::{RawJson, Revision, Transport};
use serde::Serialize;

use super::responses::{Outcome, TimedResponse};
use super::settings::BenchSettings;

/// The number of distinct error messages that are counted separately.
const MAX_CAUSES: usize = 10;
const MAX_CAUSE_BYTES: usize = 300;

pub(super) struct ResultCollector {
    /// The latencies of the successful requests in nanoseconds, to three significant digits.
    latencies: Histogram<u64>,
    /// The number of failed requests for each error message.
    error_counts: IndexMap<String, u64>,
}

impl Default for ResultCollector {
    fn default() -> Self {
        Self {
            latencies: Histogram::new(3).expect("three digits are allowed"),
            error_counts: IndexMap::new(),
        }
    }
}

/// Returns why `result` counts as an error, if it does.
fn describe_failed_result(result: &RawJson) -> Option<String> {
    // A substring search is cheaper than parsing each result.
    let text = result.as_text();
    if !text.contains("\"isError\"") && !text.contains("\"input_required\"") {
        return None;
    }

    let members = result.to_object()?;
    if members.get_str("resultType").as_deref() == Some("input_required") {
        return Some("the tool asks for input".into());
    }
    let is_error = members.get("isError")?.parse_as().ok() == Some(true);
    let get_first_text = || {
        members
            .get("content")?
            .to_array()?
            .first()?
            .get("text")?
            .parse_as::<String>()
            .ok()
    };
    is_error.then(|| format!("the tool failed: {}", get_first_text().unwrap_or_default()))
}

impl ResultCollector {
    pub fn record_outcome(&mut self, sent_at: Instant, outcome: Outcome) {
        match outcome {
            Ok(TimedResponse {
                received_at,
                reply: Ok(result),
            }) => match describe_failed_result(&result) {
                Some(cause) => self.count_error(cause),
                None => self.record_latency(received_at - sent_at),
            },
            Ok(TimedResponse {
                reply: Err(error), ..
            }) => {
                self.count_error(format!(
                    "error {}: {}",
                    error.code().unwrap_or_default(),
                    error.message()
                ));
            }
            Err(error) => self.count_error(error.to_string()),
        }
    }

    fn record_latency(&mut self, latency: Duration) {
        self.latencies
            .record(latency.as_nanos() as u64)
            .expect("the histogram grows as needed");
    }

    fn count_error(&mut self, cause: String) {
        let is_counted_separately =
            self.error_counts.len() < MAX_CAUSES || self.error_counts.contains_key(&cause);
        let key = if is_counted_separately {
            cause
        } else {
            "other errors".into()
        };
        *self.error_counts.entry(key).or_default() += 1;
    }

    /// `first_list` is the time until the first page of tools, and `elapsed` is the duration of the
    /// measurement.
    pub fn into_measurement(
        self,
        settings: &BenchSettings,
        revision: Revision,
        first_list: Duration,
        elapsed: Duration,
    ) -> Measurement {
        let success_count = self.latencies.len();
        let error_count = self.error_counts.values().sum();
        let get_microseconds = |quantile| self.latencies.value_at_quantile(quantile) as f64 / 1e3;

        Measurement {
            format: 1,
            target: String::new(),
            revision,
            transport: settings.endpoint.get_transport(),
            tool: settings.call.as_ref().map(|(tool, _)| tool.clone()),
            concurrency: settings.concurrency,
            first_list_ms: first_list.as_secs_f64() * 1e3,
            seconds: elapsed.as_secs_f64(),
            requests: success_count + error_count,
            errors: error_count,
            per_second: success_count as f64 / elapsed.as_secs_f64(),
            latency_us: (success_count > 0).then(|| Latency {
                p50: get_microseconds(0.5),
                p90: get_microseconds(0.9),
                p99: get_microseconds(0.99),
                p999: get_microseconds(0.999),
                max: get_microseconds(1.0),
            }),
            causes: self.error_counts,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Latency {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    format: u32,
    pub target: String,
    pub revision: Revision,
    pub transport: Transport,
    pub tool: Option<String>,
    pub concurrency: u32,
    /// The time from starting the process, or from first connecting, until the first page of tools.
    pub first_list_ms: f64,
    pub seconds: f64,
    pub requests: u64,
    pub errors: u64,
    /// The throughput. Like the latencies, it counts only successful requests.
    pub per_second: f64,
    pub latency_us: Option<Latency>,
    pub causes: IndexMap<String, u64>,
}

impl Measurement {
    /// Sets the target's name, and applies `sanitize_text` to that name and to each error message.
    pub fn sanitize(mut self, target: &str, sanitize_text: impl Fn(&str) -> String) -> Self {
        self.target = sanitize_text(target);
        for (cause, count) in std::mem::take(&mut self.causes) {
            let sanitized_cause = truncate(&sanitize_text(&cause), MAX_CAUSE_BYTES).into_owned();
            *self.causes.entry(sanitized_cause).or_default() += count;
        }
        self
    }
}

fn format_microseconds(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{microseconds:.0} us"),
        ..1e6 => format!("{:.2} ms", microseconds / 1e3),
        _ => format!("{:.2} s", microseconds / 1e6),
    }
}

impl Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = self
            .tool
            .as_ref()
            .map_or("tools/list".into(), |tool| format!("tools/call {tool}"));
        writeln!(f, "{} ({}, {})", self.target, self.transport, self.revision)?;
        writeln!(f, "  request     {request}, {} in flight", self.concurrency)?;
        writeln!(
            f,
            "  first list  {}",
            format_microseconds(self.first_list_ms * 1e3)
        )?;
        writeln!(
            f,
            "  throughput  {:.0} a second ({} requests in {:.2} s)",
            self.per_second, self.requests, self.seconds
        )?;
        if let Some(Latency {
            p50,
            p90,
            p99,
            p999,
            max,
        }) = self.latency_us
        {
            let [p50, p90, p99, p999, max] = [p50, p90, p99, p999, max].map(format_microseconds);
            writeln!(
                f,
                "  latency     p50 {p50}, p90 {p90}, p99 {p99}, p99.9 {p999}, max {max}"
            )?;
        }

        writeln!(f, "  errors      {}", self.errors)?;
        for (cause, count) in &self.causes {
            writeln!(f, "{count:>12}  {cause}")?;
        }
        Ok(())
    }
}
