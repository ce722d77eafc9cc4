//! Ordinary text that often breaks programs: punctuation, multi-byte characters and unusual lengths.

use std::sync::LazyLock;

use super::constraints::Constraints;
use crate::run::server::arguments::random::Random;

/// Characters of 2, 3 and 4 bytes, and a letter with a combining mark.
const WIDE_UNITS: [&str; 4] = ["é", "世", "😀", "e\u{301}"];
/// Text of each length up to this many bytes is generated.
const MAX_SWEEP_BYTES: usize = 520;
/// The limit on a string that is padded to a schema's length limit.
pub const MAX_PADDED_LENGTH: usize = 100_000;

/// Text as people write it. The most productive values come first.
const PHRASES: &[&str] = &[
    "",
    "full-text",
    "O'Brien",
    " ",
    "café",
    "two words",
    "say \"hello\"",
    "100%",
    "日本語のテキスト",
    "first line\nsecond line",
    "C++",
    "notes (draft",
    "🙂",
    "123",
    "null",
    "a",
    "what?",
    "[draft] plan",
    "and/or",
    "back\\slash",
    "status:open",
    "{name}",
    "*",
    "red|green",
    "R&D",
    "5\" nail",
    "v1.2",
    "a, b, c",
    "{\"a\": 1}",
    "[1, 2]",
    "true",
    "0",
    "-1",
    "1.5",
    "007",
    "1e3",
    "NaN",
    "Infinity",
    "None",
    "undefined",
    "9007199254740993",
    "constructor",
    " padded ",
    "tab\tseparated",
    "line one\r\nline two\r\n",
    "\n",
    "one\n\ntwo",
    "UPPER CASE",
    "snake_case",
    "#42",
    "@name",
    "$5",
    "50% discount",
    "a%20b",
    "1 < 2",
    "a=b",
    "first; second",
    "item [1",
    "done :)",
    "closing }",
    "cats AND",
    "NOT",
    "wait...",
    "Hello, world!",
    "x^2",
    "-",
    "ends with \\",
    "it’s “quoted” — really…",
    "İstanbul Straße",
    "e\u{301}",
    "Привет, мир",
    "مرحبا بالعالم",
    "한국어",
    "👨‍👩‍👧 🇵🇹",
    "𠮷野家",
    "²",
    "１２３",
    "no\u{a0}break",
    "zero\u{200b}width",
    "\u{feff}marked",
    "line\u{2028}separator",
    "next\u{85}line",
];
const WORDS: [&str; 10] = [
    "example", "test", "the", "note", "report", "data", "Alice", "open", "e", "2025",
];
const SEPARATORS: [&str; 10] = [" ", " ", " ", "", "-", ", ", "\n", "_", ": ", "  "];

/// The text that the systematic pass sends to every free-text parameter.
pub static COMMON_TEXTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut texts: Vec<String> = PHRASES.iter().map(|phrase| phrase.to_string()).collect();

    // No byte offset is a character boundary in both alignments of a run, from either end.
    let mut runs = Vec::new();
    for byte_count in [600, 60, 12, 150, 5000] {
        for unit in &WIDE_UNITS[..3] {
            runs.push(build_run(unit, 0, byte_count));
            runs.push(build_run(unit, 1, byte_count + 2));
        }
    }
    for (index, run) in runs.into_iter().enumerate() {
        texts.insert(2 * index + 3, run);
    }

    texts.extend([
        build_run(WIDE_UNITS[3], 1, 600),
        format!("{}!", "a".repeat(40)),
        "x".repeat(256),
        "word ".repeat(220),
        "line\n".repeat(1000),
        "x".repeat(10_000),
        "long text ".repeat(7000),
        build_run(WIDE_UNITS[1], 1, 70_000),
    ]);
    texts
});

/// Returns `byte_count` bytes: `offset` ASCII letters, copies of `unit`, and ASCII padding.
fn build_run(unit: &str, offset: usize, byte_count: usize) -> String {
    let mut text = "a".repeat(offset.min(byte_count));
    text.push_str(&unit.repeat((byte_count - text.len()) / unit.len()));
    text.push_str(&"z".repeat(byte_count - text.len()));
    text
}

/// Returns the text at `index` of a sequence that has every byte length up to the limit, in ASCII
/// and with each wide character at each alignment.
pub fn build_sweep_text(index: usize) -> String {
    let byte_count = index % MAX_SWEEP_BYTES + 1;
    // The unit changes with each length, and after each cycle through the lengths.
    let form = index / MAX_SWEEP_BYTES + byte_count;
    let unit = WIDE_UNITS.get(form % 5).unwrap_or(&"x");
    build_run(unit, form / 5 % 4, byte_count)
}

pub fn generate_random_text(random: &mut Random) -> String {
    if random.is_one_in(4) {
        // One wide character in ASCII text, at any offset.
        let unit = WIDE_UNITS[random.pick_index(WIDE_UNITS.len())];
        let prefix = "a".repeat(random.pick_index(MAX_SWEEP_BYTES));
        return format!("{prefix}{unit}{}", " z".repeat(random.pick_index(20)));
    }

    let max_words = if random.is_one_in(8) { 60 } else { 3 };
    let mut text = pick_fragment(random).to_owned();
    for _ in 0..random.pick_index(max_words) {
        text.push_str(SEPARATORS[random.pick_index(SEPARATORS.len())]);
        text.push_str(pick_fragment(random));
    }
    text
}

/// Returns `text` in another case, shortened, padded, or with a phrase added.
pub fn mutate_text(text: &str, random: &mut Random) -> String {
    match random.pick_index(6) {
        0 => text.to_uppercase(),
        1 => text.to_lowercase(),
        2 => text[..text.floor_char_boundary(random.pick_index(text.len()) + 1)].into(),
        3 => format!(" {text} "),
        4 => format!("{text}{}", pick_fragment(random)),
        _ => format!("{} {text}", pick_fragment(random)),
    }
}

fn pick_fragment(random: &mut Random) -> &'static str {
    let fragments = if random.is_one_in(2) { PHRASES } else { &WORDS };
    fragments[random.pick_index(fragments.len())]
}

/// Truncates or pads `text` to the length limits of `constraints`.
pub fn fit_length(text: &str, constraints: &Constraints) -> String {
    let min_length = constraints.get_min_length().min(MAX_PADDED_LENGTH);
    let max_length = constraints.get_max_length();
    let end = if text.len() > max_length {
        let mut offsets = text.char_indices().map(|(offset, _)| offset);
        offsets.nth(max_length).unwrap_or(text.len())
    } else {
        text.len()
    };

    let padding = min_length.saturating_sub(text[..end].chars().count());
    [&text[..end], &"x".repeat(padding)].concat()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_byte_offset_splits_a_character_of_some_common_text() {
        for offset in 1..4096 {
            let is_split = |text: &String| text.len() > offset && !text.is_char_boundary(offset);
            assert!(COMMON_TEXTS.iter().any(is_split), "{offset}");
        }
    }

    #[test]
    fn one_cycle_of_the_sweep_has_each_length() {
        let lengths = (0..MAX_SWEEP_BYTES).map(|index| build_sweep_text(index).len());
        assert_eq!(
            lengths.collect::<HashSet<_>>(),
            (1..=MAX_SWEEP_BYTES).collect()
        );
    }
}
