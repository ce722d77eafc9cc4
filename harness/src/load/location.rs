//! A position in a file, and the excerpt that shows its line with a caret.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use mcproof_wire::support::redact::{REDACTION_MARKER, Redactor};
use mcproof_wire::support::text::{escape_control_characters, truncate};

/// How much of a line is kept on each side of the position. Secrets are searched for in all of the
/// kept text.
const MAX_KEPT_BYTES: usize = 4096;
/// How much of a line is shown on each side of the caret.
const MAX_SHOWN_BYTES: usize = 100;
/// More than the width of any excerpt, so that the renderer never truncates a line again.
const RENDER_WIDTH: usize = 4096;

/// A position in a file. It displays as `file:line:column`, or as `file:line` for a whole line.
#[derive(Clone)]
pub struct SourceLocation {
    pub file: String,
    /// Starts at 1.
    pub line: usize,
    /// Starts at 1, and counts characters. `None` refers to the whole line.
    pub column: Option<usize>,
    excerpt: Option<Excerpt>,
}

/// The unredacted text of a line, around a position.
#[derive(Clone)]
struct Excerpt {
    text: String,
    /// The byte offset of the position in `text`.
    offset: usize,
}

impl SourceLocation {
    /// Creates a location without an excerpt, so an error at it shows no source line.
    pub fn new(file: &str, line: usize, column: Option<usize>) -> Self {
        Self {
            file: file.into(),
            line,
            column,
            excerpt: None,
        }
    }

    /// Adds the source line from `text`, which is the content of the file.
    pub fn with_excerpt(self, text: &str) -> Self {
        let line_text = split_lines(text).nth(self.line.saturating_sub(1));
        let excerpt = line_text.map(|line_text| Excerpt::new(line_text, self.column.unwrap_or(1)));
        Self { excerpt, ..self }
    }

    /// Creates the location of `line` and `column` in `text`, which is the content of `file`.
    pub fn from_line(file: &str, text: &str, line: usize, column: Option<usize>) -> Self {
        Self::new(file, line, column).with_excerpt(text)
    }

    /// Creates the location of the byte at `offset` in `text`, which is the content of `file`.
    pub fn from_offset(file: &str, text: &str, offset: usize) -> Self {
        let preceding_text = &text[..text.floor_char_boundary(offset)];
        let line = preceding_text.matches('\n').count() + 1;
        let column = preceding_text
            .chars()
            .rev()
            .take_while(|character| *character != '\n')
            .count()
            + 1;
        Self::from_line(file, text, line, Some(column))
    }

    /// Returns `file:line:column: message`, followed by the source line with a caret under the
    /// position.
    ///
    /// Secrets that are assigned on the line are redacted in both parts, and control characters are
    /// escaped.
    pub(super) fn render_error(&self, message: &str) -> String {
        let Some(excerpt) = &self.excerpt else {
            return format!("{self}: {}", escape_control_characters(message));
        };

        let mut secrets = Redactor::default();
        secrets.add_setting("", &excerpt.text);
        let message = secrets.redact(message);
        let snippet = self.render_snippet(&excerpt.redact(&secrets));
        format!("{self}: {}\n{snippet}", escape_control_characters(&message))
    }

    fn render_snippet(&self, excerpt: &Excerpt) -> String {
        let (before, after) = excerpt.text.split_at(excerpt.offset);
        let before = truncate_start(&escape_control_characters(before), MAX_SHOWN_BYTES);
        let after = truncate(&escape_control_characters(after), MAX_SHOWN_BYTES).into_owned();

        let marked_bytes = match self.column {
            Some(_) => after.ceil_char_boundary(1),
            None => after.len(),
        };
        let marker = AnnotationKind::Primary.span(before.len()..before.len() + marked_bytes);
        let snippet = Snippet::source(before + &after)
            .line_start(self.line)
            .annotation(marker);
        Renderer::plain()
            .term_width(RENDER_WIDTH)
            .render(&[Group::with_level(Level::ERROR).element(snippet)])
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.column {
            Some(column) => write!(formatter, "{}:{}:{column}", self.file, self.line),
            None => write!(formatter, "{}:{}", self.file, self.line),
        }
    }
}

/// Omits the excerpt, which may contain secrets.
impl fmt::Debug for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Excerpt {
    fn new(line_text: &str, column: usize) -> Self {
        let column_start = line_text.char_indices().nth(column.saturating_sub(1));
        let offset = column_start.map_or(line_text.len(), |(offset, _)| offset);

        let start = line_text.ceil_char_boundary(offset.saturating_sub(MAX_KEPT_BYTES));
        let end = line_text.floor_char_boundary(offset + MAX_KEPT_BYTES);
        Self {
            text: line_text[start..end].into(),
            offset: offset - start,
        }
    }

    /// Returns the excerpt without `secrets`. A position inside a secret moves to the start of its
    /// replacement.
    fn redact(&self, secrets: &Redactor) -> Self {
        let mut redacted = self.clone();
        for range in secrets.find_ranges(&self.text).into_iter().rev() {
            if redacted.offset >= range.end {
                redacted.offset = redacted.offset - range.len() + REDACTION_MARKER.len();
            } else {
                redacted.offset = redacted.offset.min(range.start);
            }
            redacted.text.replace_range(range, REDACTION_MARKER);
        }
        redacted
    }
}

/// Splits `text` into lines. A text without any line feed is split at carriage returns.
pub(super) fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    let line_break = if text.contains('\n') { '\n' } else { '\r' };
    text.split_terminator(line_break)
        .map(|line| line.trim_end_matches('\r'))
}

/// Returns the last `max_bytes` of `text`, after an ellipsis if anything was removed.
fn truncate_start(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!(
        "…{}",
        &text[text.ceil_char_boundary(text.len() - max_bytes)..]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(text: &str, line: usize, column: Option<usize>) -> String {
        SourceLocation::from_line("t.yaml", text, line, column).render_error("invalid")
    }

    /// Returns the part of the source line that starts above the first caret.
    fn get_marked_text(rendered: &str) -> String {
        let lines: Vec<_> = rendered.lines().collect();
        let caret_index = lines.iter().rposition(|line| line.contains('^')).unwrap();
        let caret_column = lines[caret_index].find('^').unwrap();
        lines[caret_index - 1].chars().skip(caret_column).collect()
    }

    #[test]
    fn an_error_shows_only_its_line_with_a_caret_under_its_column() {
        for line_break in ["\n", "\r\n", "\r"] {
            let rendered = render(
                &["first: 1", "é: {key: 2}", "last: 3"].join(line_break),
                2,
                Some(5),
            );

            assert!(rendered.starts_with("t.yaml:2:5: invalid\n"), "{rendered}");
            assert!(rendered.contains("2 | é: {key: 2}\n"), "{rendered}");
            assert!(
                !rendered.contains("first") && !rendered.contains("last"),
                "{rendered}"
            );
            assert_eq!(get_marked_text(&rendered), "key: 2}");
        }
    }

    #[test]
    fn a_location_without_a_column_marks_the_whole_line() {
        let rendered = render("a,b\n1,2,3\n", 2, None);
        assert!(
            rendered.starts_with("t.yaml:2: invalid\n") && rendered.contains("| ^^^^^"),
            "{rendered}"
        );
    }

    #[test]
    fn a_position_past_the_end_of_the_text_is_rendered() {
        assert_eq!(render("a: [\n", 2, Some(1)), "t.yaml:2:1: invalid");
        assert!(render("a: [", 1, Some(99)).contains("1 | a: ["));
        assert!(render("\n\n", 2, Some(1)).starts_with("t.yaml:2:1: invalid"));
    }

    #[test]
    fn a_long_line_is_truncated_around_the_caret() {
        let padding = "é ".repeat(100_000);
        let rendered = render(&format!("{padding}here {padding}"), 1, Some(200_001));

        assert!(rendered.len() < 500, "{rendered}");
        assert!(get_marked_text(&rendered).starts_with("here"), "{rendered}");
    }

    #[test]
    fn control_characters_are_escaped() {
        let rendered = render("a\u{1b}[2J\u{202e}: here", 1, Some(9));

        assert!(rendered.contains(r"a\u{1b}[2J\u{202e}: here"), "{rendered}");
        assert_eq!(get_marked_text(&rendered), "here");
    }

    #[test]
    fn a_secret_on_the_line_is_redacted_in_the_excerpt_and_the_message() {
        let text = "{password: Qz7w-made-up-value, here: 1}";
        let location = SourceLocation::from_offset("t.yaml", text, text.find("here").unwrap());
        let rendered = location.render_error("invalid value Qz7w-made-up-value");

        assert!(
            !rendered.contains("Qz7w") && !format!("{location:?}").contains("Qz7w"),
            "{rendered}"
        );
        assert_eq!(get_marked_text(&rendered), "here: 1}");
    }
}
