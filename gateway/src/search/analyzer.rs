//! Turns text into search terms: it splits identifiers, drops stop words and stems the rest.

use rust_stemmers::{Algorithm, Stemmer};

/// Sorted, for binary search.
const STOP_WORDS: &[&str] = &[
    "a", "about", "all", "also", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but",
    "by", "can", "could", "did", "do", "does", "for", "from", "had", "has", "have", "he", "her",
    "his", "how", "i", "if", "in", "into", "is", "it", "its", "just", "me", "my", "of", "on", "or",
    "our", "please", "s", "she", "should", "so", "some", "t", "than", "that", "the", "their",
    "them", "then", "there", "these", "they", "this", "those", "to", "us", "was", "we", "were",
    "what", "when", "where", "which", "who", "why", "will", "with", "would", "you", "your",
];

pub fn is_stop_word(lowercase: &str) -> bool {
    STOP_WORDS.binary_search(&lowercase).is_ok()
}

/// Returns the first `max_chars` characters of `text`.
pub fn truncate_chars(text: &str, max_chars: usize) -> &str {
    text.char_indices()
        .nth(max_chars)
        .map_or(text, |(end, _)| &text[..end])
}

/// Splits text and identifiers into words. `parseHTTPHeader_v2` becomes `parse`, `HTTP`, `Header`
/// and `v2`.
#[cfg(any(feature = "embeddings", test))]
pub fn split_words(text: &str) -> Vec<&str> {
    split_alphanumeric_runs(text).flat_map(split_run).collect()
}

/// Maps each word to its stem, or to `None` for a stop word. Most words occur in many tools, so
/// this saves time.
pub type StemCache<'a> = std::collections::HashMap<&'a str, Option<String>>;

/// Returns the terms of `text` that BM25 matches.
pub fn extract_terms(text: &str) -> Vec<String> {
    extract_terms_cached(text, &mut StemCache::default())
}

/// Like [`extract_terms`], but reuses and extends the cache `stems`.
pub fn extract_terms_cached<'a>(text: &'a str, stems: &mut StemCache<'a>) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut stem = |word: &'a str| {
        let term = stems.entry(word).or_insert_with(|| {
            let word = word.to_lowercase();
            (!is_stop_word(&word)).then(|| stemmer.stem(&word).into_owned())
        });
        term.clone()
    };

    let mut terms = Vec::new();
    for run in split_alphanumeric_runs(text) {
        let words = split_run(run);
        // `GitHub` must match `github` as well as `git hub`.
        if words.len() > 1 && run.is_ascii() {
            terms.extend(stem(run));
        }
        for word in words {
            if word.starts_with(is_unspaced) {
                terms.extend(extract_unigrams_and_bigrams(word));
            } else {
                terms.extend(stem(word));
            }
        }
    }
    terms
}

fn split_alphanumeric_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|run| !run.is_empty())
}

/// Splits a run of letters and digits where the case or the script changes.
fn split_run(run: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    for (previous, (offset, current)) in run.chars().zip(run.char_indices().skip(1)) {
        let rest = &run[offset + current.len_utf8()..];
        // A lone `s` is the plural of an acronym, as in `URLs`.
        let ends_acronym = rest.starts_with(char::is_lowercase) && rest != "s";
        let starts_word = current.is_uppercase() && (!previous.is_uppercase() || ends_acronym);
        if starts_word || is_unspaced(previous) != is_unspaced(current) {
            words.push(&run[start..offset]);
            start = offset;
        }
    }
    words.push(&run[start..]);
    words
}

/// Returns whether `character` is kana or Chinese. These scripts have no spaces between words.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

fn extract_unigrams_and_bigrams(word: &str) -> impl Iterator<Item = String> {
    let pairs = word
        .chars()
        .zip(word.chars().skip(1))
        .map(|(first, second)| String::from_iter([first, second]));
    word.chars().map(String::from).chain(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stop_words_are_in_order() {
        assert!(STOP_WORDS.is_sorted());
    }

    #[test]
    fn splits_every_style_of_identifier() {
        assert_eq!(
            split_words("parseHTTPHeader_v2"),
            ["parse", "HTTP", "Header", "v2"]
        );
        assert_eq!(
            split_words("list-URLs.s3Bucket"),
            ["list", "URLs", "s3", "Bucket"]
        );
        assert_eq!(split_words("从bing返回"), ["从", "bing", "返回"]);
    }

    #[test]
    fn terms_are_stemmed_and_skip_stop_words() {
        assert_eq!(
            extract_terms("Searching the GitHub issues"),
            ["search", "github", "git", "hub", "issu"]
        );
    }

    #[test]
    fn unspaced_scripts_give_characters_and_pairs() {
        assert_eq!(extract_terms("火车票"), ["火", "车", "票", "火车", "车票"]);
    }
}
