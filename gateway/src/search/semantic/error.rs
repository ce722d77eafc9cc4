//! The reasons why ranking is lexical. Users see them in `find`, so each message includes its
//! causes.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use http::StatusCode;

#[derive(Debug, thiserror::Error)]
pub enum EmbeddingsUnavailable {
    #[error("the embedding model is turned off")]
    Disabled,
    #[error("the embedding model loads when there are tools and a query to rank")]
    NotStarted,
    #[error("the embedding model is still being fetched or loaded")]
    Loading,
    #[error("the tools are still being embedded")]
    Embedding,
    #[error("the embedding model is unavailable: {0}")]
    Failed(Arc<ModelError>),
}

/// Why the worker thread has no model.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("it is turned off")]
    Disabled,
    #[error("it is not cached, and fetching is off")]
    NotCached,
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("cannot load {}: {cause}", directory.display())]
    Invalid {
        directory: PathBuf,
        cause: InvalidModel,
    },
    #[error("cannot start its thread: {0}")]
    SpawnThread(io::Error),
    #[error("its thread panicked")]
    Panicked,
}

/// Why the files in a model directory cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InvalidModel {
    #[error("{file}: {cause}")]
    Unreadable {
        file: &'static str,
        cause: io::Error,
    },
    #[error("config.json: {0}")]
    Config(serde_json::Error),
    #[error("config.json is not a BERT model with GELU activation")]
    UnsupportedArchitecture,
    #[error("{head_count} attention heads do not divide the hidden size {hidden_size}")]
    InvalidHeadCount {
        head_count: usize,
        hidden_size: usize,
    },
    #[error("`intermediate_size` and `type_vocab_size` must not be zero")]
    ZeroSize,
    #[error("the model accepts only {supported} tokens, and {required} are required")]
    TooFewPositions { supported: usize, required: usize },
    #[error("vocab.txt: {0}")]
    VocabularyEncoding(std::str::Utf8Error),
    #[error("vocab.txt has no {token}")]
    MissingSpecialToken { token: &'static str },
    #[error("vocab.txt is too long for the weights")]
    VocabularyTooLong,
    #[error("model.safetensors: {0}")]
    Weights(safetensors::SafeTensorError),
    #[error("model.safetensors has no tensor {name}")]
    MissingTensor { name: String },
    #[error("the tensor {name} is not 32-bit floating point")]
    WrongTensorType { name: String },
    #[error("the tensor {name} has shape {actual:?}, not {expected:?}")]
    WrongTensorShape {
        name: String,
        actual: Vec<usize>,
        expected: Vec<usize>,
    },
    #[error("the tensor {name} is not a valid matrix: {cause}")]
    InvalidMatrix {
        name: String,
        cause: ndarray::ShapeError,
    },
}

/// Why the pinned model could not be put into the cache.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("cannot create {}: {cause}", directory.display())]
    CreateDirectory {
        directory: PathBuf,
        cause: io::Error,
    },
    #[error("cannot lock {}: {cause}", path.display())]
    Lock { path: PathBuf, cause: io::Error },
    #[error("another gateway is still fetching it")]
    LockTimeout,
    #[error("cannot start the download: {0}")]
    Runtime(io::Error),
    #[error("the address of the hub is not a URL: {0}")]
    InvalidEndpoint(url::ParseError),
    #[error("cannot fetch {file} of {repository}: {cause}")]
    Download {
        file: String,
        repository: String,
        cause: DownloadError,
    },
    #[error("cannot store {file}: {cause}")]
    Store { file: String, cause: io::Error },
}

/// Why the download of one file failed.
#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the download timed out")]
    Timeout,
    #[error("the server responded with {0}")]
    Status(StatusCode),
    #[error("the file is longer than the pinned {pinned_size} bytes")]
    TooLong { pinned_size: u64 },
    #[error("its SHA-256 is {actual}, not the pinned {pinned}")]
    WrongHash { actual: String, pinned: String },
}
