//! The search index behind `find`. It does not depend on the rest of the gateway.
//!
//! Start at [`SearchIndex`]. BM25 ranking is available immediately. The first query also starts a
//! sentence-embedding model on a background thread. When the model has embedded every tool, both
//! scores are combined.

mod analyzer;
mod lexical;
mod names;
mod options;
mod ranking;
#[cfg(feature = "embeddings")]
mod semantic;
#[cfg(not(feature = "embeddings"))]
#[path = "no_semantic.rs"]
mod semantic;
mod shard;
#[cfg(test)]
mod tests;
mod tool;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::analyzer::{extract_terms, truncate_chars};
pub(crate) use self::lexical::compute_idf;
pub use self::options::{ModelSource, SearchOptions};
pub use self::ranking::Ranking;
use self::ranking::sort_matches_by_score;
use self::semantic::{EmbeddedTools, SemanticRanker};
use self::shard::{Catalogue, Shard, ToolName, list_tool_names};
pub use self::tool::Tool;

/// The length to which a query is truncated, to bound its cost.
const MAX_QUERY_CHARS: usize = 2_000;

/// A searchable set of tools, grouped by server. Share it behind an `Arc`.
pub struct SearchIndex {
    catalogue: Arc<Catalogue<EmbeddedTools>>,
    semantic: SemanticRanker,
}

/// One page of results.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchResults {
    /// Best first.
    pub hits: Vec<Hit>,
    /// The number of hits on all pages. In hybrid ranking every tool is a hit. In lexical ranking,
    /// a hit is a tool that shares a term with the query.
    pub total: usize,
    pub ranking: Ranking,
}

/// A tool that was found. It displays as `server:name`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hit {
    pub server: String,
    pub name: String,
}

impl SearchIndex {
    /// Creates an empty index. It opens no file and starts no thread until the first query.
    pub fn new(options: SearchOptions) -> Self {
        let catalogue = Arc::new(Catalogue::new());
        Self {
            semantic: SemanticRanker::new(options, catalogue.clone()),
            catalogue,
        }
    }

    /// Replaces the tools of `server`. This is cheap: indexing is deferred until a query, and
    /// unchanged tools keep their index.
    pub fn replace_server(&self, server: &str, tools: Vec<Tool>) {
        self.catalogue.replace_server(server, tools);
        self.semantic.notify_catalogue_changed();
    }

    /// Ranks the tools for `query`, and returns up to `limit` of them after skipping `offset`.
    ///
    /// A blank query lists every tool, by server name and then in the server's order, and does not
    /// start the model. This never waits for the model, but it uses the CPU for milliseconds, so
    /// call it through `spawn_blocking`.
    pub fn search(&self, query: &str, offset: usize, limit: usize) -> SearchResults {
        let shards = self.catalogue.get_snapshot();
        let tool_names = list_tool_names(&shards);
        let query = truncate_chars(query.trim(), MAX_QUERY_CHARS);

        let (order, ranking) = if query.is_empty() {
            (
                (0..tool_names.len()).collect(),
                self.semantic.get_ranking(&shards),
            )
        } else {
            let (order, ranking) = self.rank_tools(&shards, query);
            (
                names::promote_exact_matches(&tool_names, query, order),
                ranking,
            )
        };

        let hits = order
            .iter()
            .skip(offset)
            .take(limit)
            .map(|&index| Hit::from(tool_names[index]))
            .collect();
        SearchResults {
            hits,
            total: order.len(),
            ranking,
        }
    }

    /// Returns the indexes of the tools that match `query`, best first, and the kind of ranking
    /// that was used.
    fn rank_tools(
        &self,
        shards: &[Arc<Shard<EmbeddedTools>>],
        query: &str,
    ) -> (Vec<usize>, Ranking) {
        let postings: Vec<_> = shards.iter().map(|shard| shard.get_postings()).collect();
        let bm25_scores = lexical::compute_scores(&postings, query);

        match self.semantic.rank_tools(shards, query, &bm25_scores) {
            Ok(order) => (order, Ranking::Hybrid),
            Err(reason) => (
                sort_matches_by_score(&bm25_scores),
                Ranking::Lexical {
                    reason: reason.to_string(),
                },
            ),
        }
    }

    /// Returns up to `limit` tools whose names resemble a mistyped `name` or `server:name`, most
    /// similar first.
    pub fn find_similar_names(&self, mistyped: &str, limit: usize) -> Vec<Hit> {
        let shards = self.catalogue.get_snapshot();
        let tool_names = list_tool_names(&shards);
        let order = names::rank_by_name_similarity(&tool_names, mistyped);
        order
            .into_iter()
            .take(limit)
            .map(|index| Hit::from(tool_names[index]))
            .collect()
    }

    /// Starts the model, and blocks until every tool is embedded, the model fails or `timeout`
    /// elapses. Use it in a command that makes only one query.
    pub fn wait_for_model(&self, timeout: Duration) -> Ranking {
        self.semantic.wait_until_embedded(timeout);
        self.semantic.get_ranking(&self.catalogue.get_snapshot())
    }
}

impl From<ToolName<'_>> for Hit {
    fn from(tool: ToolName<'_>) -> Self {
        Self {
            server: tool.server.to_owned(),
            name: tool.name.to_owned(),
        }
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.server, self.name)
    }
}
