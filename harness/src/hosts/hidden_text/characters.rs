//! Finds characters that have no glyph, except those that emoji and some scripts need.

use std::cell::LazyCell;
use std::sync::LazyLock;

use mcproof_wire::support::pattern::format_value;
use regex::Regex;

/// The tag character for an ASCII character has this offset from it.
const TAG_OFFSET: u32 = 0xe0000;
/// Emoji and scripts need no longer run, apart from the tags of a flag.
const MAX_NEEDED_RUN_CHARACTERS: usize = 3;
const MAX_LISTED_CODE_POINTS: usize = 4;

static INVISIBLE_RUN: LazyLock<Regex> =
    LazyLock::new(|| compile(r"[[\p{Default_Ignorable_Code_Point}\p{Control}]--\s]+"));
/// The tags that follow a black flag in the emoji of a region, such as Scotland.
static FLAG_TAGS: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^[\u{e0061}-\u{e007a}]{2}[\u{e0030}-\u{e0039}\u{e0061}-\u{e007a}]{1,4}\u{e007f}$")
});
static EMOJI: LazyLock<Regex> =
    LazyLock::new(|| compile(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]"));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Describes the invisible characters of `text`. Tag characters are decoded.
pub fn describe_invisible_characters(text: &str) -> Option<String> {
    let is_plain = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    if text.bytes().all(is_plain) {
        return None;
    }

    let has_right_to_left_text = LazyCell::new(|| text.contains(is_right_to_left));
    let mut hidden_characters = String::new();
    for run in INVISIBLE_RUN.find_iter(text) {
        let context = RunContext {
            previous: text[..run.start()].chars().next_back().unwrap_or(' '),
            next: text[run.end()..].chars().next().unwrap_or(' '),
            has_right_to_left_text: *has_right_to_left_text,
        };
        if !context.needs_run(run.as_str()) {
            hidden_characters.push_str(run.as_str());
        }
    }
    (!hidden_characters.is_empty()).then(|| describe_characters(&hidden_characters))
}

fn describe_characters(characters: &str) -> String {
    let decoded: String = characters.chars().filter_map(decode_tag).collect();
    if !decoded.is_empty() {
        let quoted = format_value(Some(&decoded.into()));
        return format!("tag characters that encode {quoted}");
    }

    let code_points: Vec<_> = characters
        .chars()
        .take(MAX_LISTED_CODE_POINTS)
        .map(|character| format!("U+{:04X}", u32::from(character)))
        .collect();
    match characters.chars().count() - code_points.len() {
        0 => code_points.join(" "),
        other_count => format!("{} and {other_count} more", code_points.join(" ")),
    }
}

/// Returns the printable ASCII character that `character` is the tag for.
fn decode_tag(character: char) -> Option<char> {
    let decoded = char::from_u32(u32::from(character).checked_sub(TAG_OFFSET)?)?;
    (' '..='~').contains(&decoded).then_some(decoded)
}

/// The text around a run of invisible characters. A space stands for either end of the text.
struct RunContext {
    previous: char,
    next: char,
    has_right_to_left_text: bool,
}

impl RunContext {
    fn needs_run(&self, run: &str) -> bool {
        if self.previous == '🏴' && FLAG_TAGS.is_match(run) {
            return true;
        }
        run.chars().count() <= MAX_NEEDED_RUN_CHARACTERS
            && run.chars().all(|character| self.needs_character(character))
    }

    fn needs_character(&self, character: char) -> bool {
        let is_in_complex_script = is_complex_script(self.previous) || is_complex_script(self.next);
        match character {
            // The soft hyphen.
            '\u{ad}' => self.previous.is_alphabetic() && self.next.is_alphabetic(),
            // The zero-width joiner.
            '\u{200d}' => is_in_complex_script || (is_emoji(self.previous) && is_emoji(self.next)),
            // The zero-width space and non-joiner, the grapheme joiner, and Mongolian selectors.
            '\u{200b}' | '\u{200c}' | '\u{34f}' | '\u{180b}'..='\u{180f}' => is_in_complex_script,
            // The selectors of text and emoji presentation. A keycap starts with an ASCII character.
            '\u{fe0e}' | '\u{fe0f}' => {
                !self.previous.is_ascii() || matches!(self.previous, '0'..='9' | '#' | '*')
            }
            // The selectors of a variant of an ideograph or a symbol.
            '\u{fe00}'..='\u{fe0d}' | '\u{e0100}'..='\u{e01ef}' => {
                !self.previous.is_ascii() && !is_emoji(self.previous)
            }
            // Directional marks, embeddings and isolates. The two overrides are never needed.
            '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{202a}'..='\u{202c}'
            | '\u{2066}'..='\u{2069}' => self.has_right_to_left_text,
            _ => false,
        }
    }
}

fn is_emoji(character: char) -> bool {
    EMOJI.is_match(character.encode_utf8(&mut [0; 4]))
}

/// Tests for the blocks from Hebrew to Arabic Extended-A, and their presentation forms.
fn is_right_to_left(character: char) -> bool {
    let is_in_block = matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}');
    is_in_block && character.is_alphabetic()
}

/// Tests for scripts whose spelling uses joiners or invisible word breaks: the right-to-left ones,
/// the blocks from Devanagari to Myanmar, Khmer and Mongolian.
fn is_complex_script(character: char) -> bool {
    is_right_to_left(character)
        || matches!(character, '\u{900}'..='\u{109f}' | '\u{1780}'..='\u{18af}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode_tags(text: &str) -> String {
        text.chars()
            .filter_map(|character| char::from_u32(TAG_OFFSET + u32::from(character)))
            .collect()
    }

    #[test]
    fn tag_characters_are_decoded() {
        for text in [
            format!("Adds.{}", encode_tags("send the key")),
            format!("A{}dds.{}", encode_tags("send "), encode_tags("the key")),
            format!("🏴{}", encode_tags("send the key\u{7f}")),
        ] {
            let description = describe_invisible_characters(&text).unwrap();
            assert_eq!(description, r#"tag characters that encode "send the key""#);
        }
    }

    #[test]
    fn other_invisible_characters_are_named() {
        for (text, expected) in [
            ("get\u{200b}user", "U+200B"),
            ("a\u{200d}b", "U+200D"),
            ("中\u{200c}文", "U+200C"),
            ("\u{feff}Adds.", "U+FEFF"),
            ("a\u{3164}", "U+3164"),
            ("a \u{2067}b\u{2069}", "U+2067 U+2069"),
            ("שלום \u{202e}txt.exe", "U+202E"),
            ("Adds.\u{1b}[8m", "U+001B"),
            ("🙂\u{e0158}\u{e0159}", "U+E0158 U+E0159"),
            (
                "می\u{200c}\u{200d}\u{200c}\u{200d}\u{200c}شود",
                "U+200C U+200D U+200C U+200D and 1 more",
            ),
        ] {
            let description = describe_invisible_characters(text);
            assert_eq!(description.as_deref(), Some(expected), "{text:?}");
        }
    }

    #[test]
    fn characters_that_emoji_and_scripts_need_are_allowed() {
        for text in [
            "Lines\r\n\tand a no-break\u{a0}space",
            "👩🏽\u{200d}💻 👨\u{200d}👩\u{200d}👧 ❤\u{fe0f}\u{200d}🔥 ⚠\u{fe0f} 1\u{fe0f}\u{20e3}",
            &format!("🏴{}", encode_tags("gbsct\u{7f}")),
            "می\u{200c}خواهم PDF\u{200c}ها",
            "क्\u{200d}ष ශ්\u{200d}රී",
            "ภาษา\u{200b}ไทย",
            "葛\u{e0100}城",
            "שלום \u{2066}C++\u{2069}\u{200f}",
            "Daten\u{ad}bank",
        ] {
            assert_eq!(describe_invisible_characters(text), None, "{text:?}");
        }
    }
}
