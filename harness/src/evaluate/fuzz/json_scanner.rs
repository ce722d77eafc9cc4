//! Finds what a JSON parser hides: duplicate keys, unpaired surrogates, and the digits of large
//! integers. The text may be truncated or invalid.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::signatures::compile_pattern;

/// 2^53 has this many digits.
const MIN_LARGE_DIGITS: usize = 16;
/// The scan ends at this nesting depth.
const MAX_DEPTH: usize = 256;

/// An escaped surrogate pair, an unpaired surrogate, or an escaped backslash.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pair = r"ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}";
    let pattern = format!(r"(?i-u)\\(?:{pair}|(ud[89a-f][0-9a-f]{{2}})|\\)");
    compile_pattern(&pattern)
});

/// An integer of at least [`MIN_LARGE_DIGITS`] digits.
#[derive(Debug, PartialEq, Eq)]
pub struct LargeInteger<'t> {
    /// The key of the nearest member that holds the integer.
    pub key: &'t str,
    pub literal: &'t str,
}

#[derive(Debug, Default)]
pub struct JsonScan<'t> {
    /// The first key that occurs twice in one object, with its escapes.
    pub duplicate_key: Option<&'t str>,
    pub large_integers: Vec<LargeInteger<'t>>,
}

/// An array or object that has not been closed yet.
#[derive(Default)]
struct Container<'t> {
    keys: HashSet<&'t str>,
    current_key: &'t str,
}

pub fn scan_json(text: &str) -> JsonScan<'_> {
    let bytes = text.as_bytes();
    let mut scan = JsonScan::default();
    let mut parents = Vec::new();
    let mut container = Container::default();
    let mut last_string = "";

    let mut index = 0;
    while index < bytes.len() && parents.len() < MAX_DEPTH {
        let start = index;
        index += 1;
        match bytes[start] {
            b'"' => {
                let Some(end) = find_string_end(bytes, index) else {
                    break;
                };
                last_string = &text[index..end];
                index = end + 1;
            }
            b':' => {
                container.current_key = last_string;
                if !container.keys.insert(last_string) {
                    scan.duplicate_key.get_or_insert(last_string);
                }
            }
            b'{' | b'[' => {
                let child = Container {
                    keys: HashSet::new(),
                    current_key: container.current_key,
                };
                parents.push(std::mem::replace(&mut container, child));
            }
            b'}' | b']' => container = parents.pop().unwrap_or_default(),
            b'-' | b'0'..=b'9' => {
                while let Some(b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-') = bytes.get(index) {
                    index += 1;
                }
                let literal = &text[start..index];
                let digits = literal.trim_start_matches('-');
                if digits.len() >= MIN_LARGE_DIGITS && digits.bytes().all(|b| b.is_ascii_digit()) {
                    let key = container.current_key;
                    scan.large_integers.push(LargeInteger { key, literal });
                }
            }
            _ => {}
        }
    }
    scan
}

/// Returns the index of the quote that ends the string whose content starts at `index`.
fn find_string_end(bytes: &[u8], mut index: usize) -> Option<usize> {
    loop {
        match bytes.get(index)? {
            b'"' => return Some(index),
            b'\\' => index += 2,
            _ => index += 1,
        }
    }
}

/// Returns the first escape in `text` that is half of a surrogate pair.
pub fn find_unpaired_surrogate(text: &str) -> Option<&str> {
    let mut escapes = ESCAPE.captures_iter(text);
    let found = escapes.find(|escape| escape.get(1).is_some())?.get_match();

    // A truncated text may end inside a pair.
    let remainder = &text[found.end()..];
    remainder.contains('"').then_some(found.as_str())
}
