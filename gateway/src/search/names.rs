//! Matches a query against tool names: an exact name ranks first, and a mistyped name gets
//! suggestions.

use super::analyzer::truncate_chars;
use super::ranking::sort_matches_by_score;
use super::shard::ToolName;

/// The lowest similarity, from 0 to 1, at which a name is suggested.
const MIN_SIMILARITY: f32 = 0.5;
/// The number of characters of a name that are compared. Edit distance takes quadratic time.
const MAX_COMPARED_CHARS: usize = 128;
/// The minimum length for a substring match. A shorter name is a substring of too many others.
const MIN_SUBSTRING_BYTES: usize = 3;
/// The weight of the server name's similarity. It is low, so that it only orders tools with about
/// equally similar names.
const SERVER_WEIGHT: f32 = 0.25;

/// How a query equals a tool's name, from the best match to the worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum NameMatch {
    /// `server:name`.
    Qualified,
    /// `name`.
    Unqualified,
    /// Either form, with the name in another letter case.
    CaseInsensitive,
    None,
}

/// Moves the tools that `query` names to the front of `order`, and adds those that `order` lacks.
pub fn promote_exact_matches(
    tools: &[ToolName<'_>],
    query: &str,
    mut order: Vec<usize>,
) -> Vec<usize> {
    let matches: Vec<_> = tools
        .iter()
        .map(|tool| classify_match(tool, query))
        .collect();

    let mut is_ranked = vec![false; tools.len()];
    for &index in &order {
        is_ranked[index] = true;
    }
    order.extend(
        (0..tools.len()).filter(|&index| matches[index] != NameMatch::None && !is_ranked[index]),
    );

    order.sort_by_key(|&index| &matches[index]);
    order
}

fn classify_match(tool: &ToolName<'_>, query: &str) -> NameMatch {
    let unqualified_query = query
        .strip_prefix(tool.server)
        .and_then(|rest| rest.strip_prefix(':'));
    let equals_ignoring_case = |name: &str| name.eq_ignore_ascii_case(tool.name);

    if unqualified_query == Some(tool.name) {
        NameMatch::Qualified
    } else if query == tool.name {
        NameMatch::Unqualified
    } else if unqualified_query.is_some_and(equals_ignoring_case) || equals_ignoring_case(query) {
        NameMatch::CaseInsensitive
    } else {
        NameMatch::None
    }
}

/// Returns the indexes of the tools whose names resemble `mistyped`, most similar first.
pub fn rank_by_name_similarity(tools: &[ToolName<'_>], mistyped: &str) -> Vec<usize> {
    let (server, name) = mistyped.split_once(':').unwrap_or(("", mistyped));
    let typed_text = normalize_name(mistyped);
    let typed_server = normalize_name(server);
    let typed_name = normalize_name(name);

    let score_tool = |tool: &ToolName<'_>| {
        let server = normalize_name(tool.server);
        let name = normalize_name(tool.name);

        // This matches a wrong separator, as in `server.tool` or `server__tool`.
        let suffix_score = typed_text
            .strip_prefix(&server)
            .map_or(0.0, |suffix| compute_similarity(suffix, &name));
        let name_score = compute_similarity(&typed_name, &name).max(suffix_score);
        let server_score = if suffix_score > 0.0 {
            1.0
        } else {
            compute_similarity(&typed_server, &server)
        };
        if name_score < MIN_SIMILARITY {
            0.0
        } else {
            name_score + SERVER_WEIGHT * server_score
        }
    };
    let scores: Vec<f32> = tools.iter().map(score_tool).collect();
    sort_matches_by_score(&scores)
}

/// Removes letter case and separators, so that `readFile` equals `read_file`.
fn normalize_name(name: &str) -> String {
    let characters = truncate_chars(name, MAX_COMPARED_CHARS).chars();
    characters
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Returns a similarity from 0 to 1. If one name contains the other, it is at least
/// [`MIN_SIMILARITY`].
fn compute_similarity(typed: &str, actual: &str) -> f32 {
    let max_length = typed.chars().count().max(actual.chars().count()).max(1);
    let similarity = 1.0 - strsim::osa_distance(typed, actual) as f32 / max_length as f32;

    let is_substring = typed.len().min(actual.len()) >= MIN_SUBSTRING_BYTES
        && (actual.contains(typed) || typed.contains(actual));
    if is_substring {
        MIN_SIMILARITY + (1.0 - MIN_SIMILARITY) * similarity
    } else {
        similarity
    }
}
