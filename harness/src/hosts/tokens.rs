//! Counts tokens in OpenAI's `o200k_base` encoding. For other vendors' models, the count is an
//! estimate.
//!
//! The encoding splits a text into pieces, such as words, and encodes each piece separately.
//! `tiktoken_rs` splits with a backtracking engine, which panics on a very long piece. This module
//! splits in linear time, and passes only pieces of bounded length to the library.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

pub const ENCODING_NAME: &str = "o200k_base";

/// A longer piece is encoded in parts of this size, which can add one token for each part.
const MAX_PIECE_BYTES: usize = 1024;
/// The number of cached pieces at which the cache is cleared.
const MAX_CACHED_PIECES: usize = 1 << 16;
/// The one alternative of the encoding's pattern that needs lookahead. [`find_piece_length`]
/// implements it.
const LOOKAHEAD_ALTERNATIVE: &str = r"|\s+(?!\S)";

static FIRST_PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = tiktoken_rs::O200K_BASE_PAT_STR.replace(LOOKAHEAD_ALTERNATIVE, "");
    Regex::new(&format!("^(?:{pattern})")).expect("the pattern has no other lookahead")
});

/// Counts the tokens of one text. The first call in a process loads the vocabulary.
pub fn count_tokens(text: &str) -> usize {
    TokenCounter::default().count_tokens(text)
}

/// Counts the tokens of many texts, and encodes each distinct piece once.
#[derive(Default)]
pub struct TokenCounter {
    counts_by_piece: HashMap<Box<str>, usize>,
}

impl TokenCounter {
    pub fn count_tokens(&mut self, text: &str) -> usize {
        let mut token_count = 0;
        let mut remainder = text;
        while !remainder.is_empty() {
            let (piece, rest) = remainder.split_at(find_piece_length(remainder));
            token_count += self.count_piece_tokens(piece);
            remainder = rest;
        }
        token_count
    }

    fn count_piece_tokens(&mut self, piece: &str) -> usize {
        let mut token_count = 0;
        let mut remainder = piece;
        while !remainder.is_empty() {
            let (part, rest) = remainder.split_at(remainder.floor_char_boundary(MAX_PIECE_BYTES));
            token_count += self.count_part_tokens(part);
            remainder = rest;
        }
        token_count
    }

    fn count_part_tokens(&mut self, part: &str) -> usize {
        if let Some(token_count) = self.counts_by_piece.get(part) {
            return *token_count;
        }
        if self.counts_by_piece.len() >= MAX_CACHED_PIECES {
            self.counts_by_piece.clear();
        }

        let encoding = tiktoken_rs::o200k_base_singleton();
        let token_count = encoding.encode_ordinary(part).len();
        self.counts_by_piece.insert(part.into(), token_count);
        token_count
    }
}

/// Returns the length in bytes of the first piece of `text`, which must not be empty.
fn find_piece_length(text: &str) -> usize {
    let length = FIRST_PIECE
        .find(text)
        .map_or(text.len(), |piece| piece.end());
    let piece = &text[..length];

    // The last of several spaces belongs to the piece that follows them.
    let is_spaces = piece.trim_start().is_empty() && !piece.ends_with(['\r', '\n']);
    let last_character_index = piece.floor_char_boundary(length - 1);
    if is_spaces && length < text.len() && last_character_index > 0 {
        last_character_index
    } else {
        length
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn count_equals_that_of_the_library(
            text in r#"( |  |\t|\n|\r\n|\u{a0}|the|The|HTTP|'s|'LL|[0-9]{1,5}|[{}":,/_.]|日本|é|\u{301}|🙂|\PC){0,40}"#
        ) {
            let expected = tiktoken_rs::o200k_base_singleton().encode_ordinary(&text).len();
            prop_assert_eq!(count_tokens(&text), expected);
        }
    }

    #[test]
    fn a_run_of_over_a_million_characters_is_counted() {
        for character in ["a", "A", " ", "\n", "-", "é"] {
            let part = character.repeat(MAX_PIECE_BYTES / character.len());
            let part_count = 1100 * character.len();
            assert_eq!(
                count_tokens(&part.repeat(part_count)),
                count_tokens(&part) * part_count,
                "{character:?}"
            );
        }
    }

    #[test]
    fn a_special_token_is_ordinary_text() {
        assert!(count_tokens("<|endoftext|>") > 1);
    }
}
