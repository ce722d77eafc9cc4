//! The `find` tool: keeps the search index up to date with the servers' tool lists, and searches
//! it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::text::truncate;
use mcproof_wire::{RawObject, lock};

use super::error::{MetaToolError, UsageError};
use super::find_query::FindQuery;
use super::find_result::{build_find_result, find_server_list};
use crate::cache::{Freshness, ListItem};
use crate::registry::row::Row;
use crate::registry::search::suggest_servers;
use crate::request_context::RequestContext;
use crate::route::server_lists::{DiskCacheUse, ServerList, fetch_list, fetch_lists};
use crate::route::server_set::ServerSet;
use crate::search::{SearchIndex, SearchOptions, SearchResults, Tool};
use crate::shared_task::run_blocking;
use crate::translate::result::VersionedResponse;

const MAX_SIMILAR_NAMES: usize = 3;
/// The length to which an unknown tool name is truncated, both for the search and in the error
/// message.
const MAX_NAME_BYTES: usize = 200;
/// The length to which a tool's description is truncated before it is ranked against the registry's
/// servers.
const MAX_DESCRIPTION_BYTES: usize = 2_000;

pub struct ToolFinder {
    servers: Arc<ServerSet>,
    index: SearchIndex,
    /// The digest of each server's list in `index`, by server name. The lock is held during a whole
    /// search, because different callers can have different lists.
    indexed_digests: Mutex<HashMap<String, String>>,
    /// How long a search waits for the embedding model to load. `gateway serve` leaves it at zero,
    /// because a later search will use the model.
    model_timeout: Mutex<Duration>,
    /// The directory of the registry snapshot.
    registry_directory: PathBuf,
}

impl ToolFinder {
    pub fn new(
        servers: Arc<ServerSet>,
        options: SearchOptions,
        registry_directory: PathBuf,
    ) -> Self {
        Self {
            servers,
            index: SearchIndex::new(options),
            indexed_digests: Mutex::default(),
            model_timeout: Mutex::default(),
            registry_directory,
        }
    }

    pub fn set_model_timeout(&self, timeout: Duration) {
        *lock(&self.model_timeout) = timeout;
    }

    pub(super) async fn find_tools(
        self: &Arc<Self>,
        arguments: &RawObject,
        caller: &RequestContext,
    ) -> Result<VersionedResponse, MetaToolError> {
        let query = FindQuery::parse(arguments)?;
        let mut tool_lists =
            fetch_lists(&self.servers, ListKind::TOOLS, Freshness::Fresh, caller).await;

        // Search again until the results depend on no list from the disk cache. Each iteration
        // replaces at least one such list or records its error, so the loop ends.
        let results = loop {
            let results = self.search_tools(&query, &tool_lists).await;
            let confirmed_count = self
                .refetch_cached_lists(&query, &results, &mut tool_lists, caller)
                .await;
            if confirmed_count == 0 {
                break results;
            }
        };

        let registry_servers = self
            .suggest_registry_servers(&query, &results, &tool_lists)
            .await;
        Ok(VersionedResponse::from_gateway(build_find_result(
            &query,
            &results,
            &tool_lists,
            &registry_servers,
        )))
    }

    /// Builds the error for `run` with an unknown `qualified_name`.
    pub(super) async fn explain_unknown_tool(
        self: &Arc<Self>,
        qualified_name: &str,
        caller: &RequestContext,
    ) -> UsageError {
        if let Some((server_name, _)) = qualified_name.split_once(':')
            && self.servers.is_disabled(server_name)
        {
            return UsageError::ServerDisabled(server_name.into());
        }

        let tool_lists = if self.servers.split_qualified_name(qualified_name).is_some() {
            // The named server's list has just been fetched. A typo in the tool name should not
            // start other servers.
            self.servers
                .iter()
                .map(|server| ServerList::from_cache(server, ListKind::TOOLS, caller))
                .collect()
        } else {
            fetch_lists(&self.servers, ListKind::TOOLS, Freshness::Confirmed, caller).await
        };

        let name = truncate(qualified_name, MAX_NAME_BYTES).into_owned();
        self.query_index(&tool_lists, move |index| {
            let similar_names = index.find_similar_names(&name, MAX_SIMILAR_NAMES);
            UsageError::UnknownTool {
                name,
                similar_names: similar_names.iter().map(ToString::to_string).collect(),
            }
        })
        .await
    }

    async fn search_tools(
        self: &Arc<Self>,
        query: &FindQuery,
        tool_lists: &[ServerList],
    ) -> SearchResults {
        let text = query.text.clone();
        let offset = query.get_offset();
        let limit = query.limit;
        let model_timeout = *lock(&self.model_timeout);

        self.query_index(tool_lists, move |index| {
            if !model_timeout.is_zero() && !text.is_empty() {
                index.wait_for_model(model_timeout);
            }
            index.search(&text, offset, limit)
        })
        .await
    }

    /// Fetches from their servers the disk-cached lists that `results` depend on, and returns how
    /// many there were.
    ///
    /// A cached list is sufficient for ranking, but not for returning a schema or for reporting
    /// that no tool matches.
    async fn refetch_cached_lists(
        &self,
        query: &FindQuery,
        results: &SearchResults,
        tool_lists: &mut [ServerList],
        caller: &RequestContext,
    ) -> usize {
        let needs_confirmation = |tool_list: &ServerList| {
            let has_hit = || {
                results
                    .hits
                    .iter()
                    .any(|hit| hit.server == tool_list.server.name)
            };
            let affects_result = results.total == 0 || (query.includes_schemas() && has_hit());
            tool_list.is_from_disk() && tool_list.error.is_none() && affects_result
        };
        let confirm = async |tool_list: &mut ServerList| {
            let server = &tool_list.server;
            *tool_list = fetch_list(
                &self.servers,
                server,
                ListKind::TOOLS,
                Freshness::Fresh,
                DiskCacheUse::Fallback,
                caller,
            )
            .await;
        };

        let confirmations: Vec<_> = tool_lists
            .iter_mut()
            .filter(|tool_list| needs_confirmation(tool_list))
            .map(confirm)
            .collect();
        join_all(confirmations).await.len()
    }

    /// Returns servers from the registry snapshot, if this is the first page and no installed tool
    /// matches well.
    async fn suggest_registry_servers(
        &self,
        query: &FindQuery,
        results: &SearchResults,
        tool_lists: &[ServerList],
    ) -> Vec<Row> {
        if query.page > 1 || query.text.is_empty() || !self.registry_directory.exists() {
            return Vec::new();
        }

        let mut installed_tools = Vec::new();
        for hit in &results.hits {
            let Some(tool) =
                find_server_list(tool_lists, &hit.server).and_then(|list| list.get(&hit.name))
            else {
                continue;
            };
            let description = tool
                .descriptor
                .get("description")
                .and_then(|text| text.parse_as::<String>().ok());
            installed_tools.push(format!(
                "{hit} {}",
                truncate(&description.unwrap_or_default(), MAX_DESCRIPTION_BYTES)
            ));
        }

        let directory = self.registry_directory.clone();
        let text = query.text.clone();
        tokio::task::spawn_blocking(move || suggest_servers(&directory, &text, &installed_tools))
            .await
            .unwrap_or_default()
    }

    /// Updates the index from `tool_lists`, and calls `query` with it. This takes milliseconds of
    /// CPU time, so it runs on a blocking thread, and does not delay other requests.
    async fn query_index<T: Send + 'static>(
        self: &Arc<Self>,
        tool_lists: &[ServerList],
        query: impl FnOnce(&SearchIndex) -> T + Send + 'static,
    ) -> T {
        let finder = self.clone();
        let tool_lists = tool_lists.to_vec();

        run_blocking(move || {
            let mut indexed_digests = lock(&finder.indexed_digests);
            for tool_list in &tool_lists {
                let server_name = &tool_list.server.name;
                if indexed_digests
                    .get(server_name)
                    .is_none_or(|digest| digest != tool_list.digest())
                {
                    finder.index.replace_server(
                        server_name,
                        tool_list
                            .model_visible_items()
                            .iter()
                            .map(to_search_tool)
                            .collect(),
                    );
                    indexed_digests.insert(server_name.clone(), tool_list.digest().into());
                }
            }
            query(&finder.index)
        })
        .await
    }
}

/// Converts `item` for the index. If its descriptor cannot be parsed, only its name is indexed.
fn to_search_tool(item: &Arc<ListItem>) -> Tool {
    let tool = item
        .descriptor
        .parse_as()
        .ok()
        .and_then(|descriptor| Tool::from_descriptor(&descriptor));
    tool.unwrap_or_else(|| Tool::new(&item.key, None, None, None))
}
