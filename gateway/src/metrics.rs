//! The gateway's metrics, and their Prometheus text format.

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

/// The metrics of one downstream server. A clone shares its values.
#[derive(Clone, Debug)]
pub struct ServerMetrics {
    pub call_durations: Histogram,
    pub failures: Counter,
    pub cache_hits: Counter,
    pub connection_attempts: Counter,
    pub open_connections: Gauge,
}

impl Default for ServerMetrics {
    fn default() -> Self {
        Self {
            call_durations: Histogram::new(exponential_buckets(0.000_25, 4.0, 10)),
            failures: Counter::default(),
            cache_hits: Counter::default(),
            connection_attempts: Counter::default(),
            open_connections: Gauge::default(),
        }
    }
}

/// The metrics for one request to `/metrics`.
#[derive(Debug)]
pub struct MetricsSnapshot {
    pub in_flight_count: usize,
    pub servers: Vec<(String, ServerMetrics)>,
}

type MetricGetter = fn(&ServerMetrics) -> &dyn EncodeMetric;

/// The name, the help text and the getter of each metric that has a `server` label.
const SERVER_METRIC_FAMILIES: [(&str, &str, MetricGetter); 5] = [
    (
        "call_duration_seconds",
        "Requests relayed to a server.",
        |server| &server.call_durations,
    ),
    (
        "call_failures",
        "Relayed requests that the server did not answer.",
        |server| &server.failures,
    ),
    (
        "cache_hits",
        "Reads answered from the response cache.",
        |server| &server.cache_hits,
    ),
    ("connects", "Attempts to connect to a server.", |server| {
        &server.connection_attempts
    }),
    (
        "connections",
        "Open processes or sessions of a server.",
        |server| &server.open_connections,
    ),
];

impl Collector for MetricsSnapshot {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> std::fmt::Result {
        let in_flight = ConstGauge::new(self.in_flight_count as i64);
        let help = "Requests that are being answered.";
        in_flight.encode(encoder.encode_descriptor(
            "requests_in_flight",
            help,
            None,
            in_flight.metric_type(),
        )?)?;

        for (name, help, get_metric) in SERVER_METRIC_FAMILIES {
            let mut family = encoder.encode_descriptor(
                name,
                help,
                None,
                get_metric(&ServerMetrics::default()).metric_type(),
            )?;
            for (server, metrics) in &self.servers {
                let label = server.replace('\\', "\\\\").replace('"', "\\\"");
                get_metric(metrics).encode(family.encode_family(&[("server", label)])?)?;
            }
        }
        Ok(())
    }
}

impl MetricsSnapshot {
    pub fn render(self) -> String {
        let mut registry = Registry::with_prefix("mcproof_gateway");
        registry.register_collector(Box::new(self));
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }
}
