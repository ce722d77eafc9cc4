//! Keeps the fuzz loop from exhausting the machine through a tool that leaks.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::process_tree::ProcessTree;
use super::resource::{Resource, Usage};
use crate::run::server::connection::ConnectionManager;

/// How often the usage is read while it is far from the limits.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(25);
/// A tool is stopped when this many of its calls have raised the peak of a resource that is high.
const MAX_PEAK_COUNT: u32 = 8;

/// Returns the growth above which the usage is read after each call. It allows for the growth
/// phase on a server that cannot be restarted.
fn get_high_growth(resource: Resource) -> u64 {
    match resource {
        Resource::Memory => resource.get_growth_limit(),
        _ => resource.get_growth_limit() / 4,
    }
}

pub struct UsageGuard {
    tree: ProcessTree,
    baseline: Usage,
    peak_growth: Usage,
    next_sample_time: Instant,
    /// The number of calls of each tool that have raised a peak.
    peak_counts: HashMap<String, u32>,
}

impl UsageGuard {
    /// Returns `None` if the server's usage cannot be read.
    pub fn new(connection: &mut ConnectionManager<'_>) -> Option<Self> {
        let mut tree = ProcessTree::from_connection(connection).ok()?;
        Some(Self {
            baseline: tree.read_usage().ok()?,
            tree,
            peak_growth: Usage::default(),
            next_sample_time: Instant::now(),
            peak_counts: HashMap::new(),
        })
    }

    /// Call it after each call. Returns whether the tool must get no more calls.
    pub fn record_call(&mut self, tool_name: &str) -> bool {
        if Instant::now() < self.next_sample_time {
            return false;
        }
        let usage = self.tree.read_usage().unwrap_or(self.baseline);
        let growth = usage.compute_increase(self.baseline);

        let mut is_high = false;
        let mut has_raised_peak = false;
        for resource in Resource::ALL {
            if growth[resource] >= get_high_growth(resource) {
                is_high = true;
                has_raised_peak |= growth[resource] > self.peak_growth[resource];
                self.peak_growth[resource] = self.peak_growth[resource].max(growth[resource]);
            }
        }
        if !is_high {
            self.next_sample_time = Instant::now() + SAMPLE_INTERVAL;
        }
        if !has_raised_peak {
            return false;
        }

        let peak_count = self.peak_counts.entry(tool_name.into()).or_default();
        *peak_count += 1;
        *peak_count >= MAX_PEAK_COUNT
    }
}
