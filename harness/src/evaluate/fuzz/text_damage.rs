//! Heuristics for text that a server has damaged: wrongly decoded characters, and the default
//! string forms of missing values and of objects.

use std::sync::LazyLock;

use regex::{Match, Regex};

use super::checks::{CORRUPTED_TEXT, PLACEHOLDER_TEXT};
use super::model::{AnsweredCall, Defect, TextLocation};
use super::signatures::compile_pattern;
use super::tool_traits::ToolTraits;

/// The text on each side of a match that a finding quotes.
const CONTEXT_BYTES: usize = 60;
/// The limit on the matches of one pattern that are examined in one text.
const MAX_MATCHES: usize = 64;
/// A longer text may be a document that mentions a placeholder.
const MAX_MESSAGE_BYTES: usize = 8000;
/// The characters of Windows-1252 for the bytes from 0x80 to 0x9F.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

/// The bytes of one UTF-8 character, decoded as Latin-1 or Windows-1252.
static MOJIBAKE: LazyLock<Regex> = LazyLock::new(|| {
    let tail = format!(r"[\u{{80}}-\u{{bf}}{WINDOWS_1252}]");
    compile_pattern(&format!("[Â-ß]{tail}|[à-ï]{tail}{{2}}|[ð-ô]{tail}{{3}}"))
});
/// The default string forms of objects in JavaScript, Python, Go, Java and .NET.
static OBJECT_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"\[object (Object|Promise|Map|Set|Response)\]",
        r"<(coroutine|generator) object ",
        r" object at 0x",
        r"%![a-z]\(",
        r"\[Ljava\.lang\.",
        r"System\.(Collections\.Generic\.\w+`\d|Threading\.Tasks\.Task`\d)",
    ];
    compile_pattern(&patterns.join("|"))
});
/// A missing or non-finite value, in a position where prose would not have the word.
static VALUE_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(undefined|NaN|Invalid Date)";
    let patterns = [
        format!(r#"(?m:(^|[:,|-] |["=/$€£#(]){word}($|[%°"/,.!)&]| [(|-]| undefined))"#),
        format!(r"(: |[$€£]){word}\b"),
    ];
    compile_pattern(&patterns.join("|"))
});
static PLACEHOLDER_WORD: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern("undefined|NaN|Invalid Date"));
/// Source code, a diff, or documentation of code.
static SOURCE_CODE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"(?m)```|=>|===|[;)] ?\{?;$|\) \{$|^(@@|import|export|const|def) |`undefined`")
});

/// Finds characters that were lost or wrongly decoded in `text`.
pub fn find_corruption(traits: &ToolTraits, call: &AnsweredCall<'_>, text: &str) -> Option<Defect> {
    if traits.decodes_bytes {
        return None;
    }
    if text.is_ascii() {
        return find_question_marks(call, text);
    }
    let report = |key: &str, offset: usize, found: &str| {
        let observed = format!("{key} in {:?}", quote_context(text, offset, found));
        let defect = Defect::new(&CORRUPTED_TEXT, key, "intact text", &observed);
        defect.forbid_text(&TextLocation::Content, found)
    };

    // The content of a binary file has replacement characters in any server.
    if let Some(offset) = text.find('\u{fffd}')
        && !text.contains('\0')
        && !call.input.has_sent("\u{fffd}")
    {
        return Some(report("a replacement character", offset, "\u{fffd}"));
    }

    let mut candidates = MOJIBAKE.find_iter(text).take(MAX_MATCHES);
    let found = candidates.find(|found| is_mojibake(call, found.as_str()))?;
    Some(report(
        "UTF-8 read as Latin-1",
        found.start(),
        found.as_str(),
    ))
}

fn is_mojibake(call: &AnsweredCall<'_>, candidate: &str) -> bool {
    let encode = |character: char| match WINDOWS_1252.chars().position(|c| c == character) {
        Some(index) => 0x80 + index as u8,
        None => character as u8,
    };
    let Ok(original) = String::from_utf8(candidate.chars().map(encode).collect()) else {
        return false;
    };

    // Other candidates occur in correct text, such as `ß“` in German.
    let is_typical = ["Ã", "â€", "ðŸ"].iter().any(|s| candidate.starts_with(s));
    (is_typical || call.input.get_text().contains(&original)) && !call.input.has_sent(candidate)
}

/// Finds an argument that `text` repeats with `?` in place of each non-ASCII character.
fn find_question_marks(call: &AnsweredCall<'_>, text: &str) -> Option<Defect> {
    if !text.contains('?') {
        return None;
    }
    let lines = call.input.get_text().lines();
    let mut candidates = lines.filter(|line| !line.is_ascii()).take(MAX_MATCHES);

    candidates.find_map(|line| {
        let replaced = line.replace(|character: char| !character.is_ascii(), "?");
        // A short text such as `a?` occurs by chance.
        let is_found = replaced.len() >= 4 && text.contains(&replaced);
        if !is_found || call.input.has_sent(&replaced) {
            return None;
        }
        let defect = Defect::new(&CORRUPTED_TEXT, "question marks", line, &replaced);
        Some(defect.forbid_text(&TextLocation::Content, &replaced))
    })
}

/// Finds text such as `undefined` or `[object Object]` in place of a value.
pub fn find_placeholder(
    traits: &ToolTraits,
    call: &AnsweredCall<'_>,
    text: &str,
) -> Option<Defect> {
    if traits.takes_code {
        return None;
    }
    let (found, key) = match OBJECT_PLACEHOLDER.find(text) {
        Some(found) => (found, found.as_str()),
        None => {
            let found = find_value_placeholder(call, text)?;
            (found, PLACEHOLDER_WORD.find(found.as_str())?.as_str())
        }
    };

    let is_json = text.starts_with(['{', '[']);
    let is_document = text.len() > MAX_MESSAGE_BYTES && !is_json || SOURCE_CODE.is_match(text);
    let is_overflow = key != "undefined" && call.input.has_extreme_number();
    if is_document || is_overflow || call.input.has_sent(key) {
        return None;
    }

    let observed = format!("{:?}", quote_context(text, found.start(), found.as_str()));
    let expected = format!("a value in place of `{}`", key.trim());
    let defect = Defect::new(&PLACEHOLDER_TEXT, key, expected, &observed);
    Some(defect.forbid_text(&TextLocation::Content, key))
}

fn find_value_placeholder<'t>(call: &AnsweredCall<'_>, text: &'t str) -> Option<Match<'t>> {
    // Validators name the type `undefined` in their messages.
    if !call.has_succeeded() {
        return None;
    }
    VALUE_PLACEHOLDER.find(text)
}

/// Returns `found`, which is at `offset` in `text`, with the text around it.
fn quote_context<'t>(text: &'t str, offset: usize, found: &str) -> &'t str {
    let start = text.floor_char_boundary(offset.saturating_sub(CONTEXT_BYTES));
    let end = text.floor_char_boundary(offset + found.len() + CONTEXT_BYTES);

    // A cut inside a word could leave a part of a secret, which redaction would not recognize.
    let start = text[..start].rfind(char::is_whitespace).unwrap_or(0);
    let tail_length = text[end..].find(char::is_whitespace);
    text[start..tail_length.map_or(text.len(), |length| end + length)].trim()
}
