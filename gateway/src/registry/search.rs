//! Searches the snapshot's index, and suggests registry servers for a query of `find`.

use std::collections::BTreeSet;
use std::path::Path;

use memchr::{memchr, memchr_iter, memmem};

use super::error::SnapshotError;
use super::index::{NAME_TERMS_END, find_index_line};
use super::row::{Row, is_registry_name};
use super::snapshot::Snapshot;
use crate::log;
use crate::search::{compute_idf, extract_terms, truncate_chars};

const MAX_QUERY_CHARS: usize = 2_000;
const MAX_QUERY_TERMS: usize = 32;
/// The weight of a term in a server's name, where other terms have weight 1.
const NAME_WEIGHT: f32 = 2.0;
const MAX_SUGGESTIONS: usize = 3;

/// How well one server matches a query.
#[derive(Clone, Copy, Default)]
struct Score {
    matched_term_count: usize,
    relevance: f32,
}

const EXACT_NAME_SCORE: Score = Score {
    matched_term_count: usize::MAX,
    relevance: f32::MAX,
};

fn extract_query_terms(query: &str) -> BTreeSet<String> {
    extract_terms(truncate_chars(query, MAX_QUERY_CHARS))
        .into_iter()
        .take(MAX_QUERY_TERMS)
        .collect()
}

/// Returns the latest version of each of the best `limit` servers, and the total number of matching
/// servers.
///
/// A server matches if it has at least `min_term_count` of the query's terms. A blank query matches
/// every server.
pub fn search_snapshot(
    snapshot: &Snapshot,
    query: &str,
    min_term_count: usize,
    limit: usize,
) -> Result<(Vec<Row>, usize), SnapshotError> {
    let index = snapshot.read_index()?;
    let query = query.trim();
    let line_offsets: Vec<_> = std::iter::once(0)
        .chain(memchr_iter(b'\n', &index).map(|end| end + 1))
        .collect();
    let scores = score_servers(&index, &line_offsets, query);

    let is_match =
        |&server: &usize| query.is_empty() || scores[server].matched_term_count >= min_term_count;
    let mut servers: Vec<_> = (0..scores.len()).filter(is_match).collect();
    let match_count = servers.len();

    let compare_relevance = |left: &usize, right: &usize| {
        scores[*right]
            .relevance
            .total_cmp(&scores[*left].relevance)
            .then(left.cmp(right))
    };
    if match_count > limit {
        servers.select_nth_unstable_by(limit, compare_relevance);
        servers.truncate(limit);
    }
    servers.sort_by(compare_relevance);

    let mut rows = Vec::new();
    for server in servers {
        if let Some(latest_version) = snapshot
            .iter_versions(&index[line_offsets[server]..])?
            .next()
        {
            rows.push(latest_version?.row);
        }
    }
    Ok((rows, match_count))
}

/// Returns a score for each line of `index`. `line_offsets` has the start of each line, and then
/// the end of the last.
fn score_servers(index: &[u8], line_offsets: &[usize], query: &str) -> Vec<Score> {
    let server_count = line_offsets.len() - 1;
    let complete_lines = &index[..line_offsets[server_count]];
    let mut scores = vec![Score::default(); server_count];

    for term in extract_query_terms(query) {
        let hit_offsets: Vec<_> = memmem::find_iter(complete_lines, &format!(" {term} ")).collect();
        let idf = compute_idf(hit_offsets.len().min(server_count), server_count);

        let mut server = 0;
        for offset in hit_offsets {
            while line_offsets[server + 1] <= offset {
                server += 1;
            }
            let is_in_name = memchr(NAME_TERMS_END, &index[line_offsets[server]..offset]).is_none();
            scores[server].matched_term_count += 1;
            scores[server].relevance += if is_in_name { idf * NAME_WEIGHT } else { idf };
        }
    }

    if is_registry_name(query)
        && let Some(offset) = find_index_line(index, query)
        && let Ok(server) = line_offsets[..server_count].binary_search(&offset)
    {
        scores[server] = EXACT_NAME_SCORE;
    }
    scores
}

/// Returns servers that have more than half of the query's terms, unless one of `local_texts`,
/// which describe the gateway's own tools, has that many.
///
/// An unreadable snapshot is logged once, and gives no suggestions.
pub fn suggest_servers(directory: &Path, query: &str, local_texts: &[String]) -> Vec<Row> {
    find_suggestions(directory, query, local_texts).unwrap_or_else(|error| {
        log::warn_once(format!("{error:#}"));
        Vec::new()
    })
}

fn find_suggestions(
    directory: &Path,
    query: &str,
    local_texts: &[String],
) -> Result<Vec<Row>, SnapshotError> {
    let Some(snapshot) = Snapshot::open(directory)? else {
        return Ok(Vec::new());
    };

    let query_terms = extract_query_terms(query);
    let min_term_count = query_terms.len() / 2 + 1;
    let is_match = |text: &String| {
        query_terms
            .intersection(&BTreeSet::from_iter(extract_terms(text)))
            .count()
            >= min_term_count
    };
    if query_terms.is_empty() || local_texts.iter().any(is_match) {
        return Ok(Vec::new());
    }

    let (rows, _) = search_snapshot(&snapshot, query, min_term_count, MAX_SUGGESTIONS)?;
    Ok(rows)
}
