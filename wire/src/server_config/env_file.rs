//! `envFile`: variables in a `.env` file. As in VS Code, a value is one line, and `$` has no
//! meaning in it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"(?:"(?<double>(?:\\.|[^"\\])*)"|'(?<single>[^']*)'|`(?<backtick>[^`]*)`|(?<bare>[^#]*?))"#;
    Regex::new(&format!(
        r"^(?:export\s+)?(?<name>[\w.-]+)\s*[=:]\s*{value}\s*(?:#.*)?$"
    ))
    .expect("a valid pattern")
});

/// No message quotes a line of the file, which may contain a secret.
#[derive(Debug, thiserror::Error)]
pub enum EnvFileError {
    /// The cause names the file.
    #[error("its `envFile`: {0}")]
    Unreadable(io::Error),
    #[error("its `envFile` {}: line {line_number} is not NAME=VALUE", path.display())]
    InvalidLine { path: PathBuf, line_number: usize },
}

/// Returns the variables of the file, in order.
pub fn read_variables(path: &Path) -> Result<Vec<(String, String)>, EnvFileError> {
    let text = crate::support::text::read_text(path).map_err(EnvFileError::Unreadable)?;

    let mut variables = Vec::new();
    for (index, line) in text.lines().map(str::trim).enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }

        let variable = parse_assignment(line).ok_or_else(|| EnvFileError::InvalidLine {
            path: path.into(),
            line_number: index + 1,
        })?;
        variables.push(variable);
    }

    Ok(variables)
}

fn parse_assignment(line: &str) -> Option<(String, String)> {
    let captures = ASSIGNMENT.captures(line)?;
    let value = match captures.name("double") {
        Some(quoted) => quoted.as_str().replace("\\n", "\n").replace("\\r", "\r"),
        None => ["single", "backtick", "bare"]
            .iter()
            .find_map(|group| captures.name(group))?
            .as_str()
            .to_owned(),
    };

    Some((captures["name"].to_owned(), value))
}

#[cfg(test)]
mod tests {
    use super::parse_assignment;

    #[test]
    fn quotes_and_comments_are_removed_and_dollar_signs_are_not_expanded() {
        let cases = [
            ("KEY=a$b c", "a$b c"),
            ("export KEY = plain # comment", "plain"),
            (r#"KEY="a#b\nc" # comment"#, "a#b\nc"),
            (r"KEY='a\n'", r"a\n"),
            ("KEY: x=y", "x=y"),
            ("KEY=", ""),
        ];
        for (line, expected) in cases {
            assert_eq!(
                parse_assignment(line),
                Some(("KEY".into(), expected.into())),
                "{line}"
            );
        }
        assert_eq!(parse_assignment("no separator"), None);
    }
}
