//! A loaded sentence-embedding model: its tokenizer and its encoder.

use std::fs;
use std::path::Path;

use ndarray::{Array1, Array2, Axis};
use sha2::{Digest, Sha256};

use super::bert::Bert;
use super::error::{InvalidModel, ModelError};
use super::fetch::{DEFAULT_TIMEOUTS, MINILM};
use super::wordpiece::WordPiece;
use crate::search::options::{ModelSource, SearchOptions};

/// The number of tokens to which a text is truncated.
pub const MAX_TOKENS: usize = 128;

pub struct Model {
    /// A hash of the model's files. It separates this model's cached embeddings from those of other
    /// models.
    pub id: [u8; 32],
    pub tokenizer: WordPiece,
    pub encoder: Bert,
}

impl Model {
    /// Loads the model that `options` selects. This may download it, so call it on the background
    /// thread.
    pub fn load(options: &SearchOptions) -> Result<Self, ModelError> {
        let cache_root = options.cache_dir.join("models");
        let directory = match &options.model {
            ModelSource::Hub { endpoint } => {
                MINILM.fetch(&cache_root, endpoint, DEFAULT_TIMEOUTS)?
            }
            ModelSource::Offline => MINILM
                .find_cached(&cache_root)
                .ok_or(ModelError::NotCached)?,
            ModelSource::Directory(directory) => directory.clone(),
            ModelSource::Disabled => return Err(ModelError::Disabled),
        };
        Self::read_directory(&directory).map_err(|cause| ModelError::Invalid { directory, cause })
    }

    pub fn read_directory(directory: &Path) -> Result<Self, InvalidModel> {
        let read_file = |file: &'static str| {
            fs::read(directory.join(file)).map_err(|cause| InvalidModel::Unreadable { file, cause })
        };
        let config = read_file("config.json")?;
        let vocabulary = read_file("vocab.txt")?;
        let weights = read_file("model.safetensors")?;

        let tokenizer =
            WordPiece::new(str::from_utf8(&vocabulary).map_err(InvalidModel::VocabularyEncoding)?)?;
        let encoder = Bert::load(
            &serde_json::from_slice(&config).map_err(InvalidModel::Config)?,
            &weights,
        )?;
        if tokenizer.get_vocabulary_size() > encoder.token_vectors.nrows() {
            return Err(InvalidModel::VocabularyTooLong);
        }
        if encoder.get_max_tokens() < MAX_TOKENS {
            return Err(InvalidModel::TooFewPositions {
                supported: encoder.get_max_tokens(),
                required: MAX_TOKENS,
            });
        }

        let id = Sha256::new()
            .chain_update(config)
            .chain_update(vocabulary)
            .chain_update(weights)
            .finalize()
            .into();
        Ok(Self {
            id,
            tokenizer,
            encoder,
        })
    }
}

/// Returns the embedding of a whole text: the mean of the token vectors in `states`, scaled to unit
/// length.
pub fn compute_sentence_vector(states: &Array2<f32>) -> Array1<f32> {
    normalize_vector(states.sum_axis(Axis(0)))
}

pub fn normalize_vector(vector: Array1<f32>) -> Array1<f32> {
    let length = vector.dot(&vector).sqrt();
    vector / length.max(f32::EPSILON)
}

pub fn normalize_rows(mut matrix: Array2<f32>) -> Array2<f32> {
    for mut row in matrix.rows_mut() {
        row /= row.dot(&row).sqrt().max(f32::EPSILON);
    }
    matrix
}
