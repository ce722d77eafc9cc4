//! The options of a benchmark.

use std::time::Duration;

use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{RawObject, Revision};

pub struct BenchSettings {
    pub endpoint: Endpoint,
    /// `None` selects the newest revision that the server accepts.
    pub revision: Option<Revision>,
    /// The name and arguments of the tool to call. If this is `None`, `tools/list` is measured.
    pub call: Option<(String, RawObject)>,
    /// The capabilities that the client declares.
    pub capabilities: RawObject,
    /// The number of requests in flight.
    pub concurrency: u32,
    pub warmup: Duration,
    pub run_length: RunLength,
    /// The timeout for each response.
    pub timeout: Duration,
}

#[derive(Clone, Copy)]
pub enum RunLength {
    Time(Duration),
    Requests(u64),
}
