//! Semantic ranking, and the life cycle of its model.
//!
//! Nothing is loaded until the first query. Then one background thread loads the model, embeds each
//! shard (one server's tools) that has no embeddings, and exits.

mod bert;
mod cache;
mod embed;
mod error;
mod fetch;
mod linear;
mod model;
mod rank;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;
mod wordpiece;

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

pub use self::embed::EmbeddedTools;
use self::error::{EmbeddingsUnavailable, ModelError};
use self::model::Model;
use super::options::{ModelSource, SearchOptions};
use super::ranking::Ranking;

type Shard = super::shard::Shard<EmbeddedTools>;
type Catalogue = super::shard::Catalogue<EmbeddedTools>;

/// The delay after a failure before a query starts the worker again. The network may be available
/// by then.
const RETRY_DELAY: Duration = Duration::from_secs(300);

pub struct SemanticRanker {
    state: Arc<RankerState>,
}

/// The state that queries share with the worker thread.
struct RankerState {
    options: SearchOptions,
    catalogue: Arc<Catalogue>,
    model: OnceLock<Model>,
    worker: Mutex<WorkerState>,
    worker_stopped: Condvar,
}

enum WorkerState {
    Idle,
    Running,
    Failed {
        error: Arc<ModelError>,
        retry_at: Instant,
    },
}

impl SemanticRanker {
    pub fn new(options: SearchOptions, catalogue: Arc<Catalogue>) -> Self {
        let state = RankerState {
            options,
            catalogue,
            model: OnceLock::new(),
            worker: Mutex::new(WorkerState::Idle),
            worker_stopped: Condvar::new(),
        };
        Self {
            state: Arc::new(state),
        }
    }

    /// Starts to embed the new tools if the model is already loaded, so that they are ready for the
    /// next query.
    pub fn notify_catalogue_changed(&self) {
        if self.state.model.get().is_some() {
            self.start_worker();
        }
    }

    /// Starts the worker, and blocks until it stops or `timeout` elapses.
    pub fn wait_until_embedded(&self, timeout: Duration) {
        self.start_worker();

        let is_running = |worker: &mut WorkerState| matches!(worker, WorkerState::Running);
        drop(self.state.worker_stopped.wait_timeout_while(
            self.state.lock_worker(),
            timeout,
            is_running,
        ));
    }

    /// Returns the kind of ranking that a query over `shards` would get now.
    pub fn get_ranking(&self, shards: &[Arc<Shard>]) -> Ranking {
        match self.get_embeddings(shards) {
            Ok(_) => Ranking::Hybrid,
            Err(reason) => Ranking::Lexical {
                reason: reason.to_string(),
            },
        }
    }

    /// Returns the index of every tool, best first. Starts the worker if some tools are not
    /// embedded yet.
    pub fn rank_tools(
        &self,
        shards: &[Arc<Shard>],
        query: &str,
        bm25_scores: &[f32],
    ) -> Result<Vec<usize>, EmbeddingsUnavailable> {
        self.start_worker();
        let (model, embeddings) = self.get_embeddings(shards)?;
        Ok(rank::rank_tools(model, &embeddings, query, bm25_scores))
    }

    fn get_embeddings<'a>(
        &self,
        shards: &'a [Arc<Shard>],
    ) -> Result<(&Model, Vec<&'a EmbeddedTools>), EmbeddingsUnavailable> {
        let model = self.state.model.get();
        let embeddings: Option<Vec<_>> =
            shards.iter().map(|shard| shard.embeddings.get()).collect();
        if let (Some(model), Some(embeddings)) = (model, embeddings) {
            return Ok((model, embeddings));
        }

        Err(match &*self.state.lock_worker() {
            WorkerState::Failed { error, .. } => EmbeddingsUnavailable::Failed(error.clone()),
            _ if model.is_some() => EmbeddingsUnavailable::Embedding,
            WorkerState::Running => EmbeddingsUnavailable::Loading,
            WorkerState::Idle if self.state.options.model == ModelSource::Disabled => {
                EmbeddingsUnavailable::Disabled
            }
            WorkerState::Idle => EmbeddingsUnavailable::NotStarted,
        })
    }

    /// Starts the worker thread if a shard needs embedding and the worker is not running.
    fn start_worker(&self) {
        let mut worker = self.state.lock_worker();
        let may_start = match &*worker {
            WorkerState::Idle => self.state.options.model != ModelSource::Disabled,
            WorkerState::Running => false,
            WorkerState::Failed { retry_at, .. } => Instant::now() >= *retry_at,
        };
        if !may_start || self.state.find_unembedded_shard().is_none() {
            return;
        }

        let state = self.state.clone();
        *worker = match thread::Builder::new()
            .name("embeddings".to_owned())
            .spawn(move || state.run_worker())
        {
            Ok(_) => WorkerState::Running,
            Err(error) => WorkerState::from_error(ModelError::SpawnThread(error)),
        };
    }
}

impl RankerState {
    fn run_worker(&self) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.embed_all_shards()));
        if let Err(error) = outcome.unwrap_or(Err(ModelError::Panicked)) {
            *self.lock_worker() = WorkerState::from_error(error);
        }
        self.worker_stopped.notify_all();
    }

    fn embed_all_shards(&self) -> Result<(), ModelError> {
        let model = match self.model.get() {
            Some(model) => model,
            None => {
                let loaded_model = Model::load(&self.options)?;
                self.model.get_or_init(|| loaded_model)
            }
        };

        let cache_directory = self.options.cache_dir.join("embeddings");
        loop {
            // The lock is held from the search until the state is `Idle`, so that a new shard
            // cannot be missed.
            let mut worker = self.lock_worker();
            let Some(shard) = self.find_unembedded_shard() else {
                *worker = WorkerState::Idle;
                return Ok(());
            };
            drop(worker);

            shard.embeddings.get_or_init(|| {
                EmbeddedTools::build(model, &shard.server, &shard.tools, &cache_directory)
            });
        }
    }

    fn find_unembedded_shard(&self) -> Option<Arc<Shard>> {
        self.catalogue
            .get_snapshot()
            .into_iter()
            .find(|shard| shard.embeddings.get().is_none())
    }

    fn lock_worker(&self) -> MutexGuard<'_, WorkerState> {
        mcproof_wire::lock(&self.worker)
    }
}

impl WorkerState {
    fn from_error(error: ModelError) -> Self {
        Self::Failed {
            error: Arc::new(error),
            retry_at: Instant::now() + RETRY_DELAY,
        }
    }
}
