//! Embeds the tools of one server, and reuses the vectors that are already in the cache.

use std::collections::HashMap;
use std::path::Path;

use ndarray::{Array1, Array2};
use sha2::{Digest, Sha256};

use super::cache::{CacheKey, VectorCache};
use super::model::{MAX_TOKENS, Model, compute_sentence_vector, normalize_vector};
use super::wordpiece::Token;
use crate::search::analyzer::split_words;
use crate::search::tool::Tool;

/// The weight of a tool's name, where its description has weight 1. The two are embedded
/// separately, so that a long description does not outweigh the name.
const NAME_WEIGHT: f32 = 0.4;
/// The number of tools in one forward pass. A batch shares the cost of reading the weights.
const BATCH_SIZE: usize = 8;

/// The semantic index of one server's tools.
pub struct EmbeddedTools {
    /// One row of unit length for each tool.
    pub vectors: Array2<f32>,
    /// The distinct content tokens of each tool: all but special tokens, punctuation and stop
    /// words.
    pub tokens: Vec<Vec<Token>>,
    /// For each content token, the number of tools that have it.
    pub tools_with_token: HashMap<Token, usize>,
}

/// The encoder's input for one tool, and the cache key of the result.
struct ToolTokens {
    name: Vec<Token>,
    description: Vec<Token>,
    key: CacheKey,
}

impl EmbeddedTools {
    pub fn build(model: &Model, server: &str, tools: &[Tool], cache_directory: &Path) -> Self {
        let tools: Vec<_> = tools
            .iter()
            .map(|tool| ToolTokens::new(model, tool))
            .collect();
        let mut cache = VectorCache::open(
            cache_directory,
            &model.id,
            server,
            model.encoder.get_hidden_size(),
        );
        fill_cache(model, &tools, &mut cache);

        let mut vectors = Array2::zeros((tools.len(), model.encoder.get_hidden_size()));
        for (mut row, tool) in vectors.rows_mut().into_iter().zip(&tools) {
            row.assign(
                cache
                    .get(&tool.key)
                    .expect("every missing vector was just inserted"),
            );
        }

        // The server's name is not embedded, but it is among the tokens, because a query may
        // mention it.
        let server_tokens = model
            .tokenizer
            .encode(&split_words(server).join(" "), MAX_TOKENS);
        let get_content_tokens = |tool: &ToolTokens| {
            model
                .tokenizer
                .get_content_tokens([&server_tokens[..], &tool.name, &tool.description].concat())
        };
        let tokens: Vec<_> = tools.iter().map(get_content_tokens).collect();

        let mut tools_with_token = HashMap::new();
        for &token in tokens.iter().flatten() {
            *tools_with_token.entry(token).or_default() += 1;
        }
        Self {
            vectors,
            tokens,
            tools_with_token,
        }
    }
}

/// Embeds the `tools` that `cache` lacks, and saves the cache if there were any.
fn fill_cache(model: &Model, tools: &[ToolTokens], cache: &mut VectorCache) {
    let missing_tools: Vec<_> = tools
        .iter()
        .filter(|tool| cache.get(&tool.key).is_none())
        .collect();
    if missing_tools.is_empty() {
        return;
    }

    for batch in missing_tools.chunks(BATCH_SIZE) {
        for (tool, vector) in batch.iter().zip(embed_tools(model, batch)) {
            cache.insert(tool.key, vector);
        }
    }

    // If the cache cannot be written, the next start only has to embed these tools again.
    let keys: Vec<_> = tools.iter().map(|tool| tool.key).collect();
    let _ = cache.save(&keys);
}

impl ToolTokens {
    fn new(model: &Model, tool: &Tool) -> Self {
        let mut name = split_words(&tool.name).join(" ");
        if !name.eq_ignore_ascii_case(&tool.title) {
            name = format!("{name} {}", tool.title);
        }
        let description = if tool.description.is_empty() {
            &name
        } else {
            &tool.description
        };
        let [name, description] =
            [&name, description].map(|text| model.tokenizer.encode(text, MAX_TOKENS));

        // The key covers every input of the vector. The `[CLS]` and `[SEP]` tokens delimit the two
        // texts.
        let mut key = Sha256::new()
            .chain_update(model.id)
            .chain_update(NAME_WEIGHT.to_le_bytes());
        for &token in name.iter().chain(&description) {
            key.update((token as u64).to_le_bytes());
        }
        Self {
            name,
            description,
            key: key.finalize().into(),
        }
    }
}

fn embed_tools(model: &Model, tools: &[&ToolTokens]) -> Vec<Array1<f32>> {
    let texts: Vec<&[Token]> = tools
        .iter()
        .flat_map(|tool| [&tool.name[..], &tool.description])
        .collect();
    let states = model.encoder.encode(&texts);
    let combine_vectors = |[name, description]: &[_; 2]| {
        normalize_vector(
            compute_sentence_vector(name) * NAME_WEIGHT + compute_sentence_vector(description),
        )
    };
    states.as_chunks().0.iter().map(combine_vectors).collect()
}
