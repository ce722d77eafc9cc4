//! Parses the YAML frontmatter of a `SKILL.md` into JSON.

use mcproof_wire::RawJson;
use mcproof_wire::support::text::truncate_middle;
use serde_json::Value;

const MAX_FRONTMATTER_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FrontmatterError {
    #[error("SKILL.md is not UTF-8 or UTF-16 text; save it as UTF-8")]
    InvalidEncoding,
    #[error("SKILL.md must begin with a line of `---`")]
    NotOpened,
    #[error("no line of `---` ends the frontmatter within {} KiB", MAX_FRONTMATTER_BYTES >> 10)]
    NotClosed,
    #[error("the frontmatter of SKILL.md is not valid YAML: {message}")]
    InvalidYaml { message: String },
}

pub fn parse(bytes: &[u8]) -> Result<RawJson, FrontmatterError> {
    let text = str::from_utf8(bytes).map_err(|_| FrontmatterError::InvalidEncoding)?;
    let yaml = extract_frontmatter(text.trim_start_matches('\u{feff}'))?;

    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: 32, max_aliases: 100, max_nodes: 20_000, max_total_scalar_bytes: 4 * MAX_FRONTMATTER_BYTES },
    };
    match serde_saphyr::from_str_with_options::<Value>(yaml, options) {
        Ok(frontmatter) => Ok(frontmatter.into()),
        Err(error) => {
            let message =
                truncate_middle(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter));
            Err(FrontmatterError::InvalidYaml { message })
        }
    }
}

/// Returns `text` up to the closing `---`. The opening `---` is kept, so that YAML errors have the
/// file's line numbers.
fn extract_frontmatter(text: &str) -> Result<&str, FrontmatterError> {
    let is_delimiter = |line: &str| line.trim_end() == "---";
    let mut lines = text.split_inclusive(['\n', '\r']);
    let first_line = lines
        .next()
        .filter(|line| is_delimiter(line))
        .ok_or(FrontmatterError::NotOpened)?;

    let mut length = first_line.len();
    for line in lines {
        if is_delimiter(line) {
            return Ok(&text[..length]);
        }
        length += line.len();
        if length > MAX_FRONTMATTER_BYTES {
            break;
        }
    }
    Err(FrontmatterError::NotClosed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn all_fields_are_kept_with_any_line_ending() {
        let text = "--- \nname: a\ndescription: |\n  One\n  ---\nshy: no\nmetadata: {v: '1.0', n: \
                    2}\n---\nBody\n---\n";
        let expected = json!({
            "name": "a",
            "description": "One\n---\n",
            "shy": "no",
            "metadata": {"v": "1.0", "n": 2},
        });
        for variant in [
            text.into(),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\u{feff}{text}"),
        ] {
            assert_eq!(
                parse(variant.as_bytes()),
                Ok(expected.clone().into()),
                "{variant:?}"
            );
        }
    }

    #[test]
    fn yaml_error_has_the_line_number_in_the_file() {
        let error = parse(b"---\nname: a\ndescription: Use when: asked\n---\n")
            .unwrap_err()
            .to_string();
        assert!(error.contains("line 3"), "{error}");
    }
}
