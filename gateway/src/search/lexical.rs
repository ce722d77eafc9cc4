//! BM25 scoring over the fields of a tool. Each server has its own postings, and the statistics
//! cover all servers.

use std::collections::{BTreeSet, HashMap};

use super::analyzer::{StemCache, extract_terms, extract_terms_cached};
use super::tool::Tool;

/// BM25's `k1`, at its customary value.
const SATURATION: f32 = 1.2;
/// BM25's `b`, at its customary value.
const LENGTH_NORMALISATION: f32 = 0.75;

/// The weight of a term in the tool's name. A term in the server's name, the title or the
/// description has weight 1.
const NAME_WEIGHT: f32 = 2.0;
const PARAMETER_WEIGHT: f32 = 0.25;

/// The inverted index of one server's tools.
#[derive(Default)]
pub struct Postings {
    by_term: HashMap<String, Vec<Posting>>,
    /// The weighted number of terms in each tool.
    tool_lengths: Vec<f32>,
}

/// The occurrences of one term in one tool.
struct Posting {
    tool_index: usize,
    weighted_count: f32,
}

impl Postings {
    pub fn build(server: &str, tools: &[Tool]) -> Self {
        let mut postings = Self::default();
        let mut stems = StemCache::default();

        for (tool_index, tool) in tools.iter().enumerate() {
            let weighted_fields = [
                (server, 1.0),
                (tool.name.as_str(), NAME_WEIGHT),
                (tool.title.as_str(), 1.0),
                (tool.description.as_str(), 1.0),
                (tool.parameters.as_str(), PARAMETER_WEIGHT),
            ];

            let mut tool_length = 0.0;
            for (text, weight) in weighted_fields {
                for term in extract_terms_cached(text, &mut stems) {
                    tool_length += weight;
                    postings.add_occurrence(term, tool_index, weight);
                }
            }
            postings.tool_lengths.push(tool_length);
        }
        postings
    }

    fn add_occurrence(&mut self, term: String, tool_index: usize, weight: f32) {
        let postings = self.by_term.entry(term).or_default();
        match postings.last_mut() {
            Some(last) if last.tool_index == tool_index => last.weighted_count += weight,
            _ => postings.push(Posting {
                tool_index,
                weighted_count: weight,
            }),
        }
    }
}

/// Returns the score of every tool in `indexes`, scaled so that the highest is 1. A tool that
/// shares no term with `query` scores 0.
pub fn compute_scores(indexes: &[&Postings], query: &str) -> Vec<f32> {
    let tool_lengths: Vec<f32> = indexes
        .iter()
        .flat_map(|index| &index.tool_lengths)
        .copied()
        .collect();
    let mean_length = tool_lengths.iter().sum::<f32>() / tool_lengths.len() as f32;

    let mut scores = vec![0.0; tool_lengths.len()];
    for term in BTreeSet::from_iter(extract_terms(query)) {
        let postings = collect_postings(indexes, &term);
        let idf = compute_idf(postings.len(), tool_lengths.len());
        for Posting {
            tool_index,
            weighted_count,
        } in postings
        {
            let length_factor = 1.0 - LENGTH_NORMALISATION
                + LENGTH_NORMALISATION * tool_lengths[tool_index] / mean_length;
            scores[tool_index] +=
                idf * weighted_count / (weighted_count + SATURATION * length_factor);
        }
    }

    let highest_score = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores
        .into_iter()
        .map(|score| score / highest_score)
        .collect()
}

/// Returns the postings of `term`, with the tools numbered consecutively across `indexes`.
fn collect_postings(indexes: &[&Postings], term: &str) -> Vec<Posting> {
    let mut postings = Vec::new();
    let mut first_tool_index = 0;
    for index in indexes {
        for posting in index.by_term.get(term).into_iter().flatten() {
            postings.push(Posting {
                tool_index: first_tool_index + posting.tool_index,
                ..*posting
            });
        }
        first_tool_index += index.tool_lengths.len();
    }
    postings
}

/// Returns the inverse document frequency of a term that occurs in `match_count` of
/// `document_count` documents. The result is always positive.
pub fn compute_idf(match_count: usize, document_count: usize) -> f32 {
    (((document_count - match_count) as f32 + 0.5) / (match_count as f32 + 0.5)).ln_1p()
}
