//! Hybrid ranking, in two passes.
//!
//! The first pass orders every tool by sentence similarity and BM25. A single vector for the whole
//! query can hide its most important word, so the second pass reranks the top tools token by token.
//! It does not run the encoder again. A *content token* is any token except special tokens,
//! punctuation and stop words.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::embed::EmbeddedTools;
use super::model::{Model, compute_sentence_vector, normalize_rows};
use super::wordpiece::Token;
use crate::search::lexical::compute_idf;
use crate::search::ranking::sort_indexes_by_score;

/// The maximum number of query tokens that are encoded, to bound the cost. BM25 still uses the rest
/// of a longer query.
const MAX_QUERY_TOKENS: usize = 36;
/// The number of top tools that the second pass reranks.
const RERANK_COUNT: usize = 50;

// These weights are relative to sentence similarity, which has weight 1.
const FIRST_PASS_BM25_WEIGHT: f32 = 0.25;
const SECOND_PASS_BM25_WEIGHT: f32 = 0.1;
const CLOSEST_TOKEN_WEIGHT: f32 = 1.0;
const COVERAGE_WEIGHT: f32 = 1.25;
/// The extra weight of BM25 if every token of the query is unknown, as happens with many non-Latin
/// scripts.
const UNKNOWN_TEXT_BM25_WEIGHT: f32 = 3.0;

struct Query {
    sentence_vector: Array1<f32>,
    /// One row for each token, from the encoder's output.
    contextual_vectors: Array2<f32>,
    /// One column for each content token, from the static embeddings.
    content_vectors: Array2<f32>,
    /// The inverse document frequency of each content token, scaled so that the sum is 1.
    idf_weights: Array1<f32>,
    /// The fraction of the tokens that are `[UNK]`.
    unknown_fraction: f32,
}

/// Returns the index of every tool, best first. `bm25_scores` has a score from 0 to 1 for each
/// tool. `shards` has the embeddings of each server's tools.
pub fn rank_tools(
    model: &Model,
    shards: &[&EmbeddedTools],
    query: &str,
    bm25_scores: &[f32],
) -> Vec<usize> {
    let query = Query::new(model, shards, query);
    let tools: Vec<_> = shards
        .iter()
        .flat_map(|shard| shard.vectors.rows().into_iter().zip(&shard.tokens))
        .collect();
    let similarities: Vec<f32> = tools
        .iter()
        .map(|(vector, _)| vector.dot(&query.sentence_vector))
        .collect();
    let compute_base_score = |index: usize, bm25_weight: f32| {
        similarities[index]
            + (bm25_weight + UNKNOWN_TEXT_BM25_WEIGHT * query.unknown_fraction) * bm25_scores[index]
    };

    let first_scores: Vec<f32> = (0..tools.len())
        .map(|index| compute_base_score(index, FIRST_PASS_BM25_WEIGHT))
        .collect();
    let first_order = sort_indexes_by_score(&first_scores);
    let (top_tools, other_tools) = first_order.split_at(first_order.len().min(RERANK_COUNT));

    let compute_second_score = |&index: &usize| {
        let (vector, tokens) = tools[index];
        compute_base_score(index, SECOND_PASS_BM25_WEIGHT)
            + CLOSEST_TOKEN_WEIGHT * query.score_closest_token(vector)
            + COVERAGE_WEIGHT * query.score_coverage(model, tokens)
    };
    let second_scores: Vec<f32> = top_tools.iter().map(compute_second_score).collect();

    let reranked_tools = sort_indexes_by_score(&second_scores)
        .into_iter()
        .map(|rank| top_tools[rank]);
    reranked_tools.chain(other_tools.iter().copied()).collect()
}

impl Query {
    fn new(model: &Model, shards: &[&EmbeddedTools], text: &str) -> Self {
        let tokens = model.tokenizer.encode_condensed(text, MAX_QUERY_TOKENS);
        let states = model.encoder.encode(&[&tokens]).remove(0);
        let text_token_indexes: Vec<usize> = (1..tokens.len() - 1).collect();
        let unknown_count = tokens
            .iter()
            .filter(|&&token| token == model.tokenizer.unknown)
            .count();

        let content_tokens = model.tokenizer.get_content_tokens(tokens);
        let tool_count = shards.iter().map(|shard| shard.tokens.len()).sum();
        let count_tools_with = |token| {
            shards
                .iter()
                .filter_map(|shard| shard.tools_with_token.get(token))
                .sum()
        };
        let idfs: Array1<f32> = content_tokens
            .iter()
            .map(|token| compute_idf(count_tools_with(token), tool_count))
            .collect();

        Self {
            sentence_vector: compute_sentence_vector(&states),
            contextual_vectors: normalize_rows(states.select(Axis(0), &text_token_indexes)),
            content_vectors: get_static_vectors(model, &content_tokens).reversed_axes(),
            idf_weights: &idfs / idfs.sum(),
            unknown_fraction: unknown_count as f32 / text_token_indexes.len().max(1) as f32,
        }
    }

    /// Returns the highest similarity between `tool_vector` and any single token of the query.
    fn score_closest_token(&self, tool_vector: ArrayView1<f32>) -> f32 {
        self.contextual_vectors
            .dot(&tool_vector)
            .fold(0.0, |best, &similarity| similarity.max(best))
    }

    /// Returns the IDF-weighted mean, over the query's content tokens, of the highest similarity to
    /// any of `tool_tokens`. This resembles BM25, but a related word counts as a partial match.
    fn score_coverage(&self, model: &Model, tool_tokens: &[Token]) -> f32 {
        let similarities = get_static_vectors(model, tool_tokens).dot(&self.content_vectors);
        let best_similarities =
            similarities.fold_axis(Axis(0), 0.0, |&best, &similarity| similarity.max(best));
        best_similarities.dot(&self.idf_weights)
    }
}

fn get_static_vectors(model: &Model, tokens: &[Token]) -> Array2<f32> {
    normalize_rows(model.encoder.token_vectors.select(Axis(0), tokens))
}
