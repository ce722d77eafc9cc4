//! Shows the line of a JSON syntax error with a caret, without revealing a secret on that line.
//!
//! In a file with a syntax error, keys and values cannot be distinguished reliably. So the line is
//! rebuilt from fixed tokens: JSON punctuation, the keys in [`VISIBLE_KEYS`], and `***` for all
//! other text, whatever its length.

use std::collections::VecDeque;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// How many tokens are shown on each side of the error.
const CONTEXT_TOKEN_COUNT: usize = 24;
const PUNCTUATION: [&str; 6] = ["{", "}", "[", "]", ":", ","];
const VISIBLE_KEYS: [&str; 15] = [
    r#""args""#,
    r#""auth""#,
    r#""command""#,
    r#""cwd""#,
    r#""disabled""#,
    r#""enabled""#,
    r#""env""#,
    r#""format""#,
    r#""gateway""#,
    r#""headers""#,
    r#""mcpServers""#,
    r#""servers""#,
    r#""transport""#,
    r#""type""#,
    r#""url""#,
];

/// Renders the masked line of `text` that contains the byte at `error_offset`.
pub fn render_masked_line(text: &str, error_offset: usize) -> String {
    let error_offset = text.floor_char_boundary(error_offset);
    let line_start = text[..error_offset]
        .rfind('\n')
        .map_or(0, |index| index + 1);
    let line_number = text[..line_start].matches('\n').count() + 1;
    let line = text[line_start..].lines().next().unwrap_or_default();

    let mut tokens_before = VecDeque::new();
    let mut tokens_from_error = Vec::new();
    let mut offset = 0;
    while offset < line.len() && tokens_from_error.len() <= CONTEXT_TOKEN_COUNT {
        let (token, length) = mask_next_token(&line[offset..]);
        offset += length;
        if line_start + offset > error_offset {
            tokens_from_error.push(token);
            continue;
        }

        tokens_before.push_back(token);
        if tokens_before.len() > CONTEXT_TOKEN_COUNT {
            tokens_before.pop_front();
            tokens_before[0] = "...";
        }
    }
    if offset < line.len() {
        tokens_from_error.push("...");
    }

    let before_error = String::from_iter(tokens_before);
    let error_length = tokens_from_error.first().map_or(0, |token| token.len());
    let annotation =
        AnnotationKind::Primary.span(before_error.len()..before_error.len() + error_length);
    let masked_line = before_error + &tokens_from_error.concat();
    let snippet = Snippet::source(masked_line)
        .line_start(line_number)
        .annotation(annotation);
    Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
}

/// Returns the replacement for the token that the non-empty `text` starts with, and that token's
/// length in bytes.
fn mask_next_token(text: &str) -> (&'static str, usize) {
    if let Some(token) = PUNCTUATION
        .into_iter()
        .chain(VISIBLE_KEYS)
        .find(|token| text.starts_with(token))
    {
        return (token, token.len());
    }
    if text.starts_with(char::is_whitespace) {
        return (" ", text.len() - text.trim_start().len());
    }
    // A comment may contain anything, so it hides the rest of the line.
    if text.starts_with("//") || text.starts_with("/*") {
        return ("/* *** */", text.len());
    }

    if text.starts_with(['"', '\'']) {
        return match find_string_length(text) {
            Some(length) => (r#""***""#, length),
            None => (r#""***"#, text.len()),
        };
    }

    let length =
        text.find(|character: char| character.is_whitespace() || "{}[]:,\"".contains(character));
    ("***", length.unwrap_or(text.len()))
}

/// Returns the length of the quoted string that `text` starts with, or `None` if it has no closing
/// quote.
fn find_string_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut index = 1;
    while *bytes.get(index)? != bytes[0] {
        index += if bytes[index] == b'\\' { 2 } else { 1 };
    }
    Some(index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_marks_the_masked_token_at_the_offset() {
        let text = "{\n  \"env\": {\"KEY\": \"a\\\"é\" oops}\n}";
        let snippet = render_masked_line(text, text.find("oops").unwrap());

        let lines: Vec<_> = snippet.lines().collect();
        assert_eq!(lines[1], r#"2 |  "env": {"***": "***" ***}"#);
        assert_eq!(lines[2].find("^^^"), lines[1].rfind("***"));
    }

    #[test]
    fn no_offset_reveals_a_secret_however_it_is_quoted() {
        for text in [
            r#"{"url": "Qé9, "a": 1}"#,
            "{Qé9: 'Qé9'} // Qé9",
            r#""Qé9": Qé9:Qé9@x\"#,
            "[\n\n\"Qé9\\",
            "[\r\n",
        ] {
            for offset in 0..=text.len() + 1 {
                let snippet = render_masked_line(text, offset);
                assert!(!snippet.contains(['Q', 'é', '9']), "{snippet}");
            }
        }
    }

    #[test]
    fn a_long_line_is_shortened() {
        assert!(render_masked_line(&"[".repeat(100_000), 50_000).len() < 200);
    }
}
