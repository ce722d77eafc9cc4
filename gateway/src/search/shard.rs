//! The catalogue of tools, which has one immutable shard for each server.
//!
//! A query uses a snapshot of the shards, so it holds no lock and never sees a partial replacement.
//! Within a query, a tool is identified by its index in the snapshot, counted across shards.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use mcproof_wire::lock;

use super::lexical::Postings;
use super::tool::Tool;

/// One server's tools and their indexes. Each index is built when it is first needed.
///
/// `Embeddings` is the type of the semantic index, which depends on the `embeddings` feature.
pub struct Shard<Embeddings> {
    pub server: String,
    pub tools: Vec<Tool>,
    postings: OnceLock<Postings>,
    #[cfg_attr(
        not(feature = "embeddings"),
        expect(dead_code, reason = "only the semantic ranker reads it")
    )]
    pub embeddings: OnceLock<Embeddings>,
}

impl<Embeddings> Shard<Embeddings> {
    pub fn get_postings(&self) -> &Postings {
        self.postings
            .get_or_init(|| Postings::build(&self.server, &self.tools))
    }
}

#[derive(Clone, Copy)]
pub struct ToolName<'a> {
    pub server: &'a str,
    pub name: &'a str,
}

pub struct Catalogue<Embeddings> {
    shards_by_server: Mutex<BTreeMap<String, Arc<Shard<Embeddings>>>>,
}

impl<Embeddings> Catalogue<Embeddings> {
    pub fn new() -> Self {
        Self {
            shards_by_server: Mutex::default(),
        }
    }

    pub fn replace_server(&self, server: &str, mut tools: Vec<Tool>) {
        // A call cannot distinguish two tools with the same name, so only the first is indexed.
        let mut seen_names = HashSet::new();
        tools.retain(|tool| seen_names.insert(tool.name.clone()));

        let mut shards = lock(&self.shards_by_server);
        if tools.is_empty() {
            shards.remove(server);
        } else if shards.get(server).is_none_or(|shard| shard.tools != tools) {
            let shard = Shard {
                server: server.to_owned(),
                tools,
                postings: OnceLock::new(),
                embeddings: OnceLock::new(),
            };
            shards.insert(server.to_owned(), Arc::new(shard));
        }
    }

    pub fn get_snapshot(&self) -> Vec<Arc<Shard<Embeddings>>> {
        lock(&self.shards_by_server).values().cloned().collect()
    }
}

/// Returns the name of each tool in the snapshot `shards`, in index order.
pub fn list_tool_names<Embeddings>(shards: &[Arc<Shard<Embeddings>>]) -> Vec<ToolName<'_>> {
    shards
        .iter()
        .flat_map(|shard| {
            shard.tools.iter().map(|tool| ToolName {
                server: &shard.server,
                name: &tool.name,
            })
        })
        .collect()
}
