//! The metadata that the report of one shard needs in order to be merged with the other shards.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Shard {
    /// From 1 to `count`.
    pub index: usize,
    pub count: usize,
    /// The version of mcproof that ran the shard.
    pub version: String,
    /// The SHA-256 of the jobs of all shards, and of the expected fingerprints.
    #[serde(rename = "matrix")]
    pub matrix_hash: String,
    /// The number of jobs in all shards together.
    #[serde(rename = "all_jobs")]
    pub total_job_count: usize,
    /// Whether the shards together run every job of the matrix.
    #[serde(rename = "is_whole")]
    pub covers_whole_matrix: bool,
    /// For each job of this shard, in the order of the report: its index among all jobs, and how
    /// many entries it added to each list of the report.
    pub jobs: Vec<(usize, ListLengths)>,
    /// The text of the expected fingerprints, so that a merge needs no checkout of the repository.
    #[serde(rename = "record")]
    pub expected_fingerprints: Option<String>,
}

/// The lengths of a report's `cells`, `results`, `stale`, `notes`, `changes` and `partial`, in that
/// order.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct ListLengths(pub(in crate::report) [usize; 6]);
