//! A word diff of two texts, in the notation of `git diff --word-diff`: `[-removed-]{+added+}`.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// The maximum size of a text that gets a word diff. Tokenizing a text takes many times its size in
/// memory.
const MAX_INPUT_BYTES: usize = 1 << 20;
/// After this timeout `similar` reports the remaining words as one replacement.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
/// How much unchanged text is shown on each side of an edit.
const CONTEXT_BYTES: usize = 40;
/// The maximum size of a removal or addition that is shown in full. The middle of a longer one is
/// omitted.
const MAX_EDIT_BYTES: usize = 2000;
/// No further edit is appended past this size. With the last edit, the output stays under a
/// report's limit of 8 KiB.
const MAX_OUTPUT_BYTES: usize = 3500;

/// A run of unchanged text, and the edit that follows it. The last hunk may have an empty edit.
#[derive(Default)]
struct Hunk {
    unchanged: String,
    removed: String,
    added: String,
}

impl Hunk {
    fn has_edit(&self) -> bool {
        !self.removed.is_empty() || !self.added.is_empty()
    }
}

/// Returns `None` if `old` or `new` is longer than [`MAX_INPUT_BYTES`].
pub fn render_word_diff(old: &str, new: &str) -> Option<String> {
    if old.len().max(new.len()) > MAX_INPUT_BYTES {
        return None;
    }

    let hunks = merge_adjacent_hunks(compute_hunks(old, new));
    let mut output = String::new();
    for (index, hunk) in hunks.iter().enumerate() {
        if output.len() > MAX_OUTPUT_BYTES && hunk.has_edit() {
            let omitted_count = hunks[index..].iter().filter(|hunk| hunk.has_edit()).count();
            output += &format!(" … (further edits not shown: {omitted_count})");
            break;
        }

        let head_bytes = if index == 0 { 0 } else { CONTEXT_BYTES };
        let tail_bytes = if hunk.has_edit() { CONTEXT_BYTES } else { 0 };
        output += &elide_context(&hunk.unchanged, head_bytes, tail_bytes);
        if !hunk.removed.is_empty() {
            output += &format!("[-{}-]", elide_edit(&hunk.removed));
        }
        if !hunk.added.is_empty() {
            output += &format!("{{+{}+}}", elide_edit(&hunk.added));
        }
    }

    Some(output)
}

fn compute_hunks(old: &str, new: &str) -> Vec<Hunk> {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_words(old, new);
    let mut hunks = Vec::new();
    let mut current = Hunk::default();

    for change in diff.iter_all_changes() {
        if change.tag() == ChangeTag::Equal && current.has_edit() {
            hunks.push(std::mem::take(&mut current));
        }
        match change.tag() {
            ChangeTag::Equal => current.unchanged += change.value(),
            ChangeTag::Delete => current.removed += change.value(),
            ChangeTag::Insert => current.added += change.value(),
        }
    }

    hunks.push(current);
    hunks
}

/// Joins edits that only whitespace separates, so that a rewritten phrase is one edit and not one
/// for each word.
fn merge_adjacent_hunks(hunks: Vec<Hunk>) -> Vec<Hunk> {
    let mut merged: Vec<Hunk> = Vec::new();
    for hunk in hunks {
        let is_adjacent = hunk.has_edit() && hunk.unchanged.trim().is_empty();
        match merged.last_mut() {
            Some(previous) if is_adjacent => {
                previous
                    .removed
                    .extend([hunk.unchanged.as_str(), &hunk.removed]);
                previous
                    .added
                    .extend([hunk.unchanged.as_str(), &hunk.added]);
            }
            _ => merged.push(hunk),
        }
    }
    merged
}

/// Keeps the whole words in the first `head_bytes` and the last `tail_bytes` of `text`.
fn elide_context(text: &str, head_bytes: usize, tail_bytes: usize) -> String {
    if text.len() <= head_bytes + tail_bytes + CONTEXT_BYTES / 2 {
        return text.into();
    }

    let head = &text[..text.floor_char_boundary(head_bytes)];
    let tail = &text[text.ceil_char_boundary(text.len() - tail_bytes)..];
    let head = head.rfind(' ').map_or(head, |index| &head[..=index]);
    let tail = tail.find(' ').map_or(tail, |index| &tail[index..]);
    format!("{head}…{tail}")
}

fn elide_edit(text: &str) -> String {
    if text.len() <= MAX_EDIT_BYTES {
        return text.into();
    }

    let head_end = text.floor_char_boundary(MAX_EDIT_BYTES / 2);
    let tail_start = text.ceil_char_boundary(text.len() - MAX_EDIT_BYTES / 2);
    format!(
        "{}…({} bytes not shown)…{}",
        &text[..head_end],
        tail_start - head_end,
        &text[tail_start..]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_removed_and_added_words() {
        for (old, new, expected) in [
            (
                "Reads a file",
                "Reads a document",
                "Reads a [-file-]{+document+}",
            ),
            (
                "Reads one small file now",
                "Reads two big files now",
                "Reads [-one small file-]{+two big files+} now",
            ),
            ("Reads", "Reads and uploads", "Reads{+ and uploads+}"),
            ("a b", "a\nb", "a[- -]{+\n+}b"),
        ] {
            assert_eq!(render_word_diff(old, new).unwrap(), expected);
        }
    }

    #[test]
    fn elides_unchanged_text_at_character_boundaries() {
        let padding = "文".repeat(5000);
        let diff = render_word_diff(
            &format!("{padding} a {padding}"),
            &format!("{padding} b {padding}"),
        )
        .unwrap();

        assert!(diff.starts_with('…') && diff.ends_with('…'), "{diff}");
        assert!(diff.contains(" [-a-]{+b+} ") && diff.len() < 120, "{diff}");
    }

    #[test]
    fn output_size_is_bounded_and_omissions_are_reported() {
        let generate = |suffix: &str| {
            (0..500)
                .map(|index| format!("same{index} {suffix} "))
                .collect::<String>()
        };
        let many_edits = render_word_diff(&generate("a"), &generate("b")).unwrap();
        assert!(
            many_edits.len() < 8192 && many_edits.contains("further edits not shown"),
            "{many_edits}"
        );

        let generate = |step: usize| {
            (0..60_000)
                .map(|index| format!("{} ", index * step % 9973))
                .collect::<String>()
        };
        let rewritten = render_word_diff(&generate(7), &generate(11)).unwrap();
        assert!(
            rewritten.len() < 8192 && rewritten.contains("not shown"),
            "{rewritten}"
        );

        assert_eq!(
            render_word_diff(&"a".repeat(MAX_INPUT_BYTES + 1), "b"),
            None
        );
    }
}
