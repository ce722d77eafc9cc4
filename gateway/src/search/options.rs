//! The user's search options: the source of the model, and the cache directory.

use std::env;
use std::path::PathBuf;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchOptions {
    pub model: ModelSource,
    /// Contains `models/` and `embeddings/`. It is created on first use, and gateways and profiles
    /// may share it.
    pub cache_dir: PathBuf,
}

/// Where the sentence-embedding model comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ModelSource {
    /// The default model at its pinned revision, downloaded once from this Hugging Face endpoint.
    Hub { endpoint: String },
    /// The pinned model, but only if it is already in the cache.
    Offline,
    /// A directory with the `config.json`, `vocab.txt` and `model.safetensors` of an uncased BERT
    /// model.
    Directory(PathBuf),
    /// No model: ranking stays lexical.
    Disabled,
}

impl ModelSource {
    /// Selects the pinned model. `HF_ENDPOINT` and `HF_HUB_OFFLINE` have the same effect as in
    /// Hugging Face's clients.
    pub fn from_env() -> Self {
        Self::from_variables(
            env::var("HF_ENDPOINT").ok().as_deref(),
            env::var("HF_HUB_OFFLINE").ok().as_deref(),
        )
    }

    fn from_variables(endpoint: Option<&str>, offline: Option<&str>) -> Self {
        if offline.is_some_and(|value| {
            ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str())
        }) {
            return Self::Offline;
        }
        Self::Hub {
            endpoint: endpoint
                .filter(|url| !url.is_empty())
                .unwrap_or(DEFAULT_ENDPOINT)
                .to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn environment_variables_select_the_endpoint_or_offline_mode() {
        let hub = |endpoint: &str| ModelSource::Hub {
            endpoint: endpoint.to_owned(),
        };
        assert_eq!(
            ModelSource::from_variables(None, None),
            hub(DEFAULT_ENDPOINT)
        );
        assert_eq!(
            ModelSource::from_variables(Some(""), Some("0")),
            hub(DEFAULT_ENDPOINT)
        );
        assert_eq!(
            ModelSource::from_variables(Some("https://mirror.test"), None),
            hub("https://mirror.test")
        );
        assert_eq!(
            ModelSource::from_variables(Some("https://mirror.test"), Some("TRUE")),
            ModelSource::Offline
        );
    }
}
