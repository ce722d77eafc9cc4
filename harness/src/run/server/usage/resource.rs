//! The resources that the growth phase measures, and their thresholds and limits.

use std::ops::{Index, IndexMut};

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

/// Ordered so that the growth of a resource can explain the growth of those after it: each leaked
/// process also has threads, descriptors and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Processes,
    Threads,
    Descriptors,
    /// Resident and swapped memory that no file backs, in bytes.
    Memory,
}

impl Resource {
    pub const ALL: [Self; 4] = [
        Self::Processes,
        Self::Threads,
        Self::Descriptors,
        Self::Memory,
    ];

    /// Returns the growth at which the phase stops sending requests to a process tree.
    pub const fn get_growth_limit(self) -> u64 {
        match self {
            Self::Processes => 128,
            Self::Threads => 1024,
            Self::Descriptors => 900,
            Self::Memory => 1024 * MIB,
        }
    }

    /// Formats `amount` with its unit, such as `1.5 MiB` or `3 threads`.
    pub fn format_amount(self, amount: f64) -> String {
        let (singular, plural) = match self {
            Self::Processes => ("process", "processes"),
            Self::Threads => ("thread", "threads"),
            Self::Descriptors => ("descriptor", "descriptors"),
            Self::Memory if amount >= MIB as f64 => {
                return format!("{:.1} MiB", amount / MIB as f64);
            }
            Self::Memory => return format!("{:.0} KiB", amount / KIB as f64),
        };

        let precision = if amount < 0.95 { 100.0 } else { 10.0 };
        let rounded = (amount * precision).round() / precision;
        let unit = if rounded == 1.0 { singular } else { plural };
        format!("{rounded} {unit}")
    }
}

/// One amount for each resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage([u64; Resource::ALL.len()]);

impl Usage {
    /// Returns how much each amount exceeds that of `earlier`. A decrease counts as 0.
    pub fn compute_increase(self, earlier: Self) -> Self {
        Self(Resource::ALL.map(|resource| self[resource].saturating_sub(earlier[resource])))
    }
}

impl Index<Resource> for Usage {
    type Output = u64;

    fn index(&self, resource: Resource) -> &u64 {
        &self.0[resource as usize]
    }
}

impl IndexMut<Resource> for Usage {
    fn index_mut(&mut self, resource: Resource) -> &mut u64 {
        &mut self.0[resource as usize]
    }
}

/// The runtime of a process, ordered by how much its memory can grow without a leak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runtime {
    /// Reference counting frees most garbage at once.
    Python,
    /// Native code, or a collector that at most doubles the heap, as Go's does.
    Other,
    /// The young generation alone grows by about 100 MiB.
    JavaScript,
    /// The JVM and .NET size their heaps by the machine's memory, so resident memory is no evidence.
    JvmOrDotnet,
}

impl Runtime {
    /// Returns how far a healthy server's memory may grow above `baseline_bytes`, or `None` if there
    /// is no such bound.
    pub fn get_memory_allowance(self, baseline_bytes: u64) -> Option<u64> {
        let allowance = match self {
            Self::Python => 16 * MIB + baseline_bytes / 4,
            Self::Other => 16 * MIB + baseline_bytes,
            Self::JavaScript => 160 * MIB + 2 * baseline_bytes,
            Self::JvmOrDotnet => return None,
        };
        Some(allowance.min(Resource::Memory.get_growth_limit() / 2))
    }
}
