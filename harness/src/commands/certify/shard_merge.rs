//! `mcproof report`: merges saved runs. The shards of a matrix are merged into the report of an
//! unsharded run.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::PARTIAL_MATRIX_SCOPE;
use super::fingerprints::Fingerprints;
use super::shard::ShardSpec;
use crate::report::{MergeError, SanitizedReport, Shard};

#[derive(Debug, thiserror::Error)]
pub enum ShardMergeError {
    #[error("{shard}, which is not a valid shard number")]
    InvalidNumber { shard: ShardFile },
    #[error(
        "{shard} from mcproof {version}, but {other_file} is from {other_version}; run all shards \
         with one version"
    )]
    DifferentVersion {
        shard: ShardFile,
        version: String,
        other_file: String,
        other_version: String,
    },
    #[error("{shard}, but {other_file} is one of {other_count}; run all shards with one N")]
    DifferentCount {
        shard: ShardFile,
        other_file: String,
        other_count: usize,
    },
    #[error(
        "{shard} of another matrix than {other_file}; run all shards on the same files, with the \
         same flags"
    )]
    DifferentMatrix {
        shard: ShardFile,
        other_file: String,
    },
    #[error("{shard}, and so is {other_file}; name each shard once")]
    DuplicateShard {
        shard: ShardFile,
        other_file: String,
    },
    #[error("{} missing; name the report.json of every shard", describe_shards(indexes, *count))]
    MissingShards { indexes: Vec<usize>, count: usize },
    #[error("cannot read {file}")]
    UnreadableShard { file: String, source: MergeError },
    #[error(
        "the shards do not hold each of the {job_count} jobs once; run them again with one build \
         of mcproof"
    )]
    IncompleteJobs { job_count: usize },
    #[error("the fingerprints that the shards expect cannot be read")]
    InvalidFingerprints(#[source] serde_json::Error),
    #[error(transparent)]
    Join(#[from] MergeError),
}

/// Identifies a saved shard in an error.
#[derive(Debug)]
pub struct ShardFile {
    file: String,
    index: usize,
    count: usize,
}

impl std::fmt::Display for ShardFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "{} is shard {}/{}",
            self.file, self.index, self.count
        )
    }
}

/// Returns text such as "shard 2/3 is" or "shards 1/3, 2/3 are".
fn describe_shards(indexes: &[usize], count: usize) -> String {
    let numbers: Vec<_> = indexes
        .iter()
        .map(|index| format!("{index}/{count}"))
        .collect();
    match numbers.as_slice() {
        [number] => format!("shard {number} is"),
        _ => format!("shards {} are", numbers.join(", ")),
    }
}

/// Merges `runs`, each of which has the name of its file. Any shards among them must form one
/// complete set.
pub fn merge_runs(
    runs: Vec<(String, SanitizedReport)>,
) -> Result<SanitizedReport, ShardMergeError> {
    let (shard_runs, mut other_runs): (Vec<_>, Vec<_>) =
        runs.into_iter().partition(|(_, run)| run.shard.is_some());
    let shards: Vec<_> = shard_runs
        .iter()
        .filter_map(|(file, run)| Some((file.as_str(), run.shard.as_ref()?)))
        .collect();

    if let Some((_, first_shard)) = shards.first() {
        validate_shard_set(&shards)?;
        let first_shard = Shard::clone(first_shard);
        other_runs.insert(
            0,
            (
                "the sharded run".into(),
                merge_shards(shard_runs, &first_shard)?,
            ),
        );
    }
    Ok(SanitizedReport::join_runs(other_runs)?)
}

fn is_same_set(first: &Shard, second: &Shard) -> bool {
    first.version == second.version
        && first.count == second.count
        && first.matrix_hash == second.matrix_hash
}

fn validate_shard_set(shards: &[(&str, &Shard)]) -> Result<(), ShardMergeError> {
    // The reference is a shard of the largest set, so that an error names the outlier whatever the
    // argument order.
    let count_set_members = |shard: &Shard| {
        shards
            .iter()
            .filter(|(_, other)| is_same_set(shard, other))
            .count()
    };
    let reference = shards
        .iter()
        .min_by_key(|(_, shard)| Reverse(count_set_members(shard)));
    let Some(&(reference_file, reference)) = reference else {
        return Ok(());
    };

    let mut files_by_index = HashMap::new();
    for &(file, current) in shards {
        let shard = ShardFile {
            file: file.into(),
            index: current.index,
            count: current.count,
        };
        let other_file = reference_file.to_owned();

        if ShardSpec::new(current.index, current.count).is_err() {
            return Err(ShardMergeError::InvalidNumber { shard });
        }
        if current.version != reference.version {
            let version = current.version.clone();
            let other_version = reference.version.clone();
            return Err(ShardMergeError::DifferentVersion {
                shard,
                version,
                other_file,
                other_version,
            });
        }
        if current.count != reference.count {
            return Err(ShardMergeError::DifferentCount {
                shard,
                other_file,
                other_count: reference.count,
            });
        }
        if current.matrix_hash != reference.matrix_hash {
            return Err(ShardMergeError::DifferentMatrix { shard, other_file });
        }
        if let Some(duplicate_file) = files_by_index.insert(current.index, file) {
            return Err(ShardMergeError::DuplicateShard {
                shard,
                other_file: duplicate_file.into(),
            });
        }
    }

    let indexes: Vec<_> = (1..=reference.count)
        .filter(|index| !files_by_index.contains_key(index))
        .collect();
    if !indexes.is_empty() {
        return Err(ShardMergeError::MissingShards {
            indexes,
            count: reference.count,
        });
    }
    Ok(())
}

/// Puts the jobs of `shard_runs` back in matrix order. `set` is any one of the shards.
fn merge_shards(
    shard_runs: Vec<(String, SanitizedReport)>,
    set: &Shard,
) -> Result<SanitizedReport, ShardMergeError> {
    let mut jobs = Vec::new();
    for (file, run) in shard_runs {
        jobs.extend(
            run.into_job_reports()
                .map_err(|source| ShardMergeError::UnreadableShard { file, source })?,
        );
    }

    jobs.sort_by_key(|(index, _)| *index);
    if !jobs
        .iter()
        .map(|(index, _)| *index)
        .eq(0..set.total_job_count)
    {
        return Err(ShardMergeError::IncompleteJobs {
            job_count: set.total_job_count,
        });
    }
    let mut report: SanitizedReport = jobs.into_iter().map(|(_, report)| report).collect();

    // A shard compares only its own cells, so only this comparison can find an expected cell that
    // did not run.
    if let Some(fingerprints_text) = &set.expected_fingerprints
        && !report.interrupted
    {
        let expected =
            Fingerprints::parse(fingerprints_text).map_err(ShardMergeError::InvalidFingerprints)?;
        expected.compare(&mut report, set.covers_whole_matrix);
    }
    if !set.covers_whole_matrix {
        report.mark_partial(PARTIAL_MATRIX_SCOPE);
    }
    Ok(report)
}
