//! The uncased BERT tokenizer, which converts text to indexes into the model's vocabulary.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::error::InvalidModel;
use crate::search::analyzer::is_stop_word;

pub type Token = usize;

/// The maximum length of a word. BERT treats a longer word as unknown.
const MAX_WORD_CHARS: usize = 100;

/// Accents and control characters.
static IGNORED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{Mn}\p{C}\x{fffd}--\t\n\r]").expect("the pattern is valid"));

/// Each punctuation mark and each Chinese character is a separate word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let separate =
        r"\p{P}[:punct:]\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2fa1f}";
    Regex::new(&format!(r"[{separate}]|[^\s{separate}]+")).expect("the pattern is valid")
});

pub struct WordPiece {
    tokens: HashMap<String, Token>,
    /// For each token, whether it is a content token: not a special token, a punctuation mark or a
    /// stop word.
    is_content: Vec<bool>,
    start: Token,
    end: Token,
    pub unknown: Token,
}

impl WordPiece {
    /// Parses `vocab.txt`, which has one piece on each line. A piece that continues a word starts
    /// with `##`.
    pub fn new(vocabulary: &str) -> Result<Self, InvalidModel> {
        let tokens: HashMap<String, Token> =
            vocabulary.lines().map(str::to_owned).zip(0..).collect();
        let find_special = |token: &'static str| {
            tokens
                .get(token)
                .copied()
                .ok_or(InvalidModel::MissingSpecialToken { token })
        };
        let is_content = |piece: &str| {
            !piece.starts_with('[') && piece.contains(char::is_alphanumeric) && !is_stop_word(piece)
        };

        Ok(Self {
            is_content: vocabulary.lines().map(is_content).collect(),
            start: find_special("[CLS]")?,
            end: find_special("[SEP]")?,
            unknown: find_special("[UNK]")?,
            tokens,
        })
    }

    pub fn get_vocabulary_size(&self) -> usize {
        self.is_content.len()
    }

    /// Returns at most `max_tokens` tokens, including `[CLS]` at the start and `[SEP]` at the end.
    pub fn encode(&self, text: &str, max_tokens: usize) -> Vec<Token> {
        let decomposed: String = text.chars().flat_map(char::to_lowercase).nfd().collect();
        let normalized = IGNORED.replace_all(&decomposed, "");
        let pieces = WORD
            .find_iter(&normalized)
            .flat_map(|word| self.split_word(word.as_str()).unwrap_or(vec![self.unknown]));

        let mut tokens = vec![self.start];
        tokens.extend(pieces.take(max_tokens.saturating_sub(2)));
        tokens.push(self.end);
        tokens
    }

    /// Like [`Self::encode`], but removes punctuation and stop words from a long text before it
    /// truncates the text.
    pub fn encode_condensed(&self, text: &str, max_tokens: usize) -> Vec<Token> {
        let mut tokens = self.encode(text, usize::MAX);
        if tokens.len() > max_tokens {
            tokens.retain(|&token| {
                self.is_content[token] || token == self.start || token == self.unknown
            });
            tokens.truncate(max_tokens - 1);
            tokens.push(self.end);
        }
        tokens
    }

    /// Returns the distinct content tokens among `tokens`, sorted.
    pub fn get_content_tokens(&self, tokens: impl IntoIterator<Item = Token>) -> Vec<Token> {
        let mut content: Vec<Token> = tokens
            .into_iter()
            .filter(|&token| self.is_content[token])
            .collect();
        content.sort_unstable();
        content.dedup();
        content
    }

    /// Splits `word` by repeatedly taking its longest prefix in the vocabulary. Returns `None` if
    /// there is no such prefix.
    fn split_word(&self, word: &str) -> Option<Vec<Token>> {
        if word.chars().count() > MAX_WORD_CHARS {
            return None;
        }

        let mut pieces = Vec::new();
        let mut rest = word;
        while !rest.is_empty() {
            let mut candidate = if pieces.is_empty() {
                rest.to_owned()
            } else {
                format!("##{rest}")
            };
            let mut length = rest.len();
            while !self.tokens.contains_key(&candidate) {
                length -= candidate.pop()?.len_utf8();
                if length == 0 {
                    return None;
                }
            }
            pieces.push(self.tokens[&candidate]);
            rest = &rest[length..];
        }
        Some(pieces)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: [&str; 12] = [
        "[UNK]", "[CLS]", "[SEP]", "the", "cafe", "un", "unread", "##able", "##a", "_", "!", "火",
    ];

    fn tokenize_text(text: &str, max_tokens: usize) -> String {
        let tokens = WordPiece::new(&PIECES.join("\n"))
            .unwrap()
            .encode(text, max_tokens);
        tokens
            .iter()
            .map(|&token| PIECES[token])
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn takes_the_longest_piece_first() {
        assert_eq!(
            tokenize_text("unreadable unable", 16),
            "[CLS] unread ##able un ##able [SEP]"
        );
    }

    #[test]
    fn drops_case_accents_and_control_characters() {
        assert_eq!(tokenize_text("The\tCA\u{0}FÉ", 16), "[CLS] the cafe [SEP]");
    }

    #[test]
    fn punctuation_and_chinese_characters_are_separate_words() {
        assert_eq!(
            tokenize_text("the_cafe火车!", 16),
            "[CLS] the _ cafe 火 [UNK] ! [SEP]"
        );
    }

    #[test]
    fn a_word_with_no_matching_pieces_is_one_unknown_token() {
        assert_eq!(
            tokenize_text(&format!("unreadx un{}", "a".repeat(200)), 16),
            "[CLS] [UNK] [UNK] [SEP]"
        );
    }

    #[test]
    fn a_long_text_keeps_its_end_marker() {
        assert_eq!(
            tokenize_text("the cafe the cafe", 4),
            "[CLS] the cafe [SEP]"
        );
    }

    #[test]
    fn condensed_encoding_drops_stop_words_only_over_the_limit() {
        let tokenizer = WordPiece::new(&PIECES.join("\n")).unwrap();
        let text = "the cafe! the unread xyz";
        assert_eq!(
            tokenizer.encode_condensed(text, 8),
            tokenizer.encode(text, 8)
        );
        assert_eq!(
            tokenizer.encode_condensed(text, 7),
            tokenizer.encode("cafe unread xyz", 7)
        );
        assert_eq!(
            tokenizer.encode_condensed(text, 3),
            tokenizer.encode("cafe", 3)
        );
    }

    #[test]
    fn content_tokens_exclude_markers_punctuation_and_stop_words() {
        let tokenizer = WordPiece::new(&PIECES.join("\n")).unwrap();
        assert_eq!(
            tokenizer.get_content_tokens(tokenizer.encode("the cafe! cafe xyz", 16)),
            [4]
        );
    }
}
