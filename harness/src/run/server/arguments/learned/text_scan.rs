//! Finds labelled values, identifiers, words and lists of choices in plain text.

use std::sync::LazyLock;

use regex::Regex;

const MAX_CHOICES: usize = 256;
const MAX_CHOICE_WORDS: usize = 3;
const MIN_WORD_BYTES: usize = 3;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Matches the phrase that introduces a list of choices or examples, and the rest of its sentence.
static CHOICE_LIST: LazyLock<Regex> = LazyLock::new(|| {
    let introduction = r"one of|e\.g\.|such as|for example|did you mean|must be|either|(?:valid|available|allowed|supported|known|possible|expected|options|choices|examples?)\b[ a-z_]{0,30}(?::| are\b)";
    let pattern = format!(r"(?i-u:\b(?:{introduction}))[:,]?\s*((?:[^.\n]|\.\S|\n\s*[-*] )+)");
    Regex::new(&pattern).expect("the pattern is valid")
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s(\[,:=|])["'`]([^"'`\n]{1,64})["'`]"#).expect("the pattern is valid")
});

/// A piece of a line.
#[derive(Debug, PartialEq, Eq)]
pub enum Fragment<'a> {
    /// `label: value` or `label=value`.
    Labelled {
        label: &'a str,
        value: &'a str,
    },
    /// The start of a line or a table cell, or a token with a digit.
    Identifier(&'a str),
    Word(&'a str),
}

/// Returns the quoted strings of `text`, and the items after phrases such as "one of" and "e.g.".
pub fn list_choices(text: &str) -> Vec<&str> {
    let quoted = QUOTED
        .captures_iter(text)
        .filter_map(|captures| Some(captures.get(1)?.as_str()));
    let listed = CHOICE_LIST
        .captures_iter(text)
        .filter_map(|captures| Some(captures.get(1)?.as_str()))
        .flat_map(|list| list.split([',', '|', ';', '\n', ')']))
        .flat_map(|item| item.split(" or "))
        .flat_map(|item| item.split(" and "))
        .map(trim_markup)
        .filter(|item| !item.is_empty() && item.split(' ').count() <= MAX_CHOICE_WORDS);
    quoted.chain(listed).take(MAX_CHOICES).collect()
}

pub fn scan_line(line: &str) -> Vec<Fragment<'_>> {
    let mut fragments = Vec::new();
    let is_table_row = line.contains(['|', '\t']);

    for (index, cell) in line.split([',', ';', '|', '\t', '(', ')']).enumerate() {
        let labelled = cell.split_once(": ").or_else(|| cell.split_once('='));
        if let Some((label, value)) = labelled {
            fragments.push(Fragment::Labelled {
                label: trim_markup(label),
                value: trim_markup(value),
            });
        }

        let head = labelled.map_or(cell, |(label, _)| label);
        let head = trim_markup(head.split(" - ").next().unwrap_or_default());
        let is_list_item = index == 0 || is_table_row || labelled.is_none();
        if is_list_item && !head.is_empty() && head.split(' ').count() <= MAX_CHOICE_WORDS {
            fragments.push(Fragment::Identifier(head));
        }
    }

    for token in line.split([' ', '\t', ',', '|', '=', '"']) {
        let token = token.trim_matches(|character: char| !character.is_alphanumeric());
        if token.contains(|character: char| character.is_ascii_digit()) || token.contains("://") {
            fragments.push(Fragment::Identifier(token));
        } else if token.len() >= MIN_WORD_BYTES {
            fragments.push(Fragment::Word(token));
        }
    }
    fragments
}

/// Removes bullets, item numbers, brackets, emphasis and quotes from the ends of `text`.
fn trim_markup(text: &str) -> &str {
    let text = match text.trim_start().split_once(". ") {
        Some((number, rest)) if number.parse::<u32>().is_ok() => rest,
        _ => text,
    };
    text.trim_matches(|character: char| {
        character.is_whitespace()
            || QUOTES.contains(&character)
            || "-*•#[]{}(:?".contains(character)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_are_found_in_error_messages_and_descriptions() {
        for (text, expected) in [
            (
                "Unknown unit. Valid units: km, mi or ft.",
                vec!["km", "mi", "ft"],
            ),
            (
                "Available tables:\n- users\n- orders",
                vec!["users", "orders"],
            ),
            ("The user's zone (e.g. Asia/Tokyo)", vec!["Asia/Tokyo"]),
            ("Sort by 'name' or `date`", vec!["name", "date"]),
            ("The record wasn't found, and it's gone", vec![]),
        ] {
            assert_eq!(list_choices(text), expected, "{text}");
        }
    }

    #[test]
    fn a_line_gives_labelled_values_identifiers_and_words() {
        let fragments = scan_line("1. **Weekly report** (id: n-17) by Ana");
        for expected in [
            Fragment::Identifier("Weekly report"),
            Fragment::Labelled {
                label: "id",
                value: "n-17",
            },
            Fragment::Word("Ana"),
        ] {
            assert!(
                fragments.contains(&expected),
                "{expected:?} in {fragments:?}"
            );
        }
    }
}
