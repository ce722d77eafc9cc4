//! Compares the tokenizer and the encoder with golden vectors from the reference implementation.
//!
//! `generate.py` writes `vectors.json`.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::model::{MAX_TOKENS, Model, compute_sentence_vector};
use super::wordpiece::{Token, WordPiece};
use crate::search::options::{ModelSource, SearchOptions};

/// `vectors.json` rounds each component to five decimal places.
const TOLERANCE: f32 = 2e-5;

#[derive(Deserialize)]
struct GoldenVectors {
    cases: Vec<GoldenCase>,
}

#[derive(Deserialize)]
struct GoldenCase {
    name: String,
    text: String,
    pieces: Vec<String>,
    ids: Vec<Token>,
    /// The sentence vector. Only some cases have one, to keep the file small.
    embedding: Option<Vec<f32>>,
}

fn read_cases() -> Vec<GoldenCase> {
    serde_json::from_str::<GoldenVectors>(include_str!("vectors.json"))
        .unwrap()
        .cases
}

/// The vocabulary here has only the pieces that the reference produced, so this test needs no
/// download.
#[test]
fn the_tokenizer_produces_the_reference_pieces() {
    let cases = read_cases();
    let pieces: BTreeSet<&str> = cases
        .iter()
        .flat_map(|case| &case.pieces)
        .map(String::as_str)
        .collect();
    let vocabulary = Vec::from_iter(pieces);
    let tokenizer = WordPiece::new(&vocabulary.join("\n")).unwrap();

    for case in &cases {
        let tokens = tokenizer.encode(&case.text, MAX_TOKENS);
        let actual_pieces: Vec<_> = tokens.into_iter().map(|token| vocabulary[token]).collect();
        assert_eq!(actual_pieces, case.pieces, "{}", case.name);
    }
}

#[test]
#[ignore = "needs the embedding model, and downloads it (91 MB)"]
fn the_pinned_model_produces_the_reference_ids_and_embeddings() {
    let cache_directory = tempfile::tempdir().unwrap();
    let options = SearchOptions {
        model: ModelSource::from_env(),
        cache_dir: cache_directory.path().into(),
    };
    let model = Model::load(&options).unwrap();

    let mut embedding_count = 0;
    for case in read_cases() {
        let tokens = model.tokenizer.encode(&case.text, MAX_TOKENS);
        assert_eq!(tokens, case.ids, "{}", case.name);

        let Some(expected_vector) = case.embedding else {
            continue;
        };
        let actual_vector = compute_sentence_vector(&model.encoder.encode(&[&tokens])[0]);
        assert_eq!(actual_vector.len(), expected_vector.len());
        for (actual, expected) in actual_vector.iter().zip(expected_vector) {
            assert!(
                (actual - expected).abs() < TOLERANCE,
                "{}: {actual}, expected {expected}",
                case.name
            );
        }
        embedding_count += 1;
    }
    assert!(embedding_count > 0);
}
