//! Replaces `semantic` in a build without the `embeddings` feature. Ranking is then always lexical.

use std::sync::Arc;
use std::time::Duration;

use super::options::SearchOptions;
use super::ranking::Ranking;
use super::shard::{Catalogue, Shard};

/// This build never embeds tools, so the type has no values.
pub enum EmbeddedTools {}

#[derive(Debug, thiserror::Error)]
#[error("this build has no `embeddings` feature")]
pub struct EmbeddingsUnavailable;

pub struct SemanticRanker;

impl SemanticRanker {
    pub fn new(_options: SearchOptions, _catalogue: Arc<Catalogue<EmbeddedTools>>) -> Self {
        Self
    }

    pub fn notify_catalogue_changed(&self) {}

    pub fn wait_until_embedded(&self, _timeout: Duration) {}

    pub fn get_ranking(&self, _shards: &[Arc<Shard<EmbeddedTools>>]) -> Ranking {
        Ranking::Lexical {
            reason: EmbeddingsUnavailable.to_string(),
        }
    }

    pub fn rank_tools(
        &self,
        _shards: &[Arc<Shard<EmbeddedTools>>],
        _query: &str,
        _bm25_scores: &[f32],
    ) -> Result<Vec<usize>, EmbeddingsUnavailable> {
        Err(EmbeddingsUnavailable)
    }
}
