//! Parses YAML within size limits, and turns the parser's errors into messages for users.

use mcproof_wire::support::text::truncate_middle;
use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::error::LoadError;
use super::location::{SourceLocation, split_lines};
use super::suggestion::find_similar_name;

const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 1_000_000;
/// The limit for each of aliases, anchors and merge keys.
const MAX_ALIASES: usize = 10_000;
/// The total number of nodes that aliases may expand to. The end of a list or a map counts as one
/// node.
const MAX_ALIASED_NODES: usize = 100_000;
/// The limit on the total size of all scalars. It exceeds the maximum file size, so only aliases
/// can reach it.
const MAX_TEXT_BYTES: usize = 32 << 20;
/// The parser often reports an error after its cause, so this many lines on each side are searched
/// for a likely cause.
const NEARBY_LINE_COUNT: usize = 2;
const NO_BREAK_SPACE: char = '\u{a0}';

/// A parser error, reworded where the parser's message names options that a user cannot set.
#[derive(Debug, thiserror::Error)]
enum YamlError {
    #[error("`{key}` appears twice in one map; keep one")]
    DuplicateKey { key: String },
    #[error("the aliases expand past the limit of {MAX_ALIASED_NODES} nodes")]
    TooManyAliasedNodes,
    #[error("the aliases expand past the limit of {} MiB", MAX_TEXT_BYTES >> 20)]
    AliasedTextTooLarge,
    #[error("the file is nested past the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("the file is over the limit of {MAX_NODES} nodes; split it, or write a table as CSV")]
    TooManyNodes,
    #[error("the file is over the limit of {MAX_ALIASES} aliases, anchors or merge keys; split it")]
    TooManyAliases,
    /// A syntax or type error, with the message of the parser or of the type that was being
    /// deserialized.
    #[error("{message}")]
    Parser { message: String },
}

impl From<&Error> for YamlError {
    fn from(error: &Error) -> Self {
        match error.original_error() {
            Error::DuplicateMappingKey { key, .. } => Self::DuplicateKey {
                key: truncate_middle(key.as_deref().unwrap_or("a key")),
            },
            Error::AliasReplayLimitExceeded { .. } => Self::TooManyAliasedNodes,
            Error::Budget {
                breach: BudgetBreach::Depth { .. },
                ..
            } => Self::TooDeep,
            Error::Budget {
                breach: BudgetBreach::Nodes { .. } | BudgetBreach::Events { .. },
                ..
            } => Self::TooManyNodes,
            Error::Budget {
                breach: BudgetBreach::ScalarBytes { .. },
                ..
            } => Self::AliasedTextTooLarge,
            Error::Budget {
                breach:
                    BudgetBreach::Aliases { .. }
                    | BudgetBreach::Anchors { .. }
                    | BudgetBreach::MergeKeys { .. },
                ..
            } => Self::TooManyAliases,
            other => Self::Parser {
                message: truncate_middle(&UserMessageFormatter.format_message(other)),
            },
        }
    }
}

/// Parses `text`, the content of the file `name`. An error has the line and the column.
pub fn parse_yaml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, LoadError> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_NODES },
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_events: 3 * MAX_NODES,
            max_aliases: MAX_ALIASES,
            max_anchors: MAX_ALIASES,
            max_merge_keys: MAX_ALIASES,
            max_total_scalar_bytes: MAX_TEXT_BYTES,
            // The ratio limit would reject one anchor that a hundred tests share.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| convert_error(name, text, &error))
}

fn convert_error(name: &str, text: &str, error: &Error) -> LoadError {
    let cause = YamlError::from(error);
    let Some(position) = error.location() else {
        return LoadError::in_file(name, cause);
    };

    let line = position.line() as usize;
    let first_nearby_index = line.saturating_sub(NEARBY_LINE_COUNT + 1);
    let nearby_lines: Vec<_> = split_lines(text)
        .skip(first_nearby_index)
        .take(2 * NEARBY_LINE_COUNT + 1)
        .collect();
    let help = suggest_fix(error.original_error(), &cause.to_string(), &nearby_lines);

    let location = SourceLocation::from_line(name, text, line, Some(position.column() as usize));
    LoadError::Invalid {
        location: Box::new(location),
        cause: cause.into(),
        help,
    }
}

/// Returns advice for a common cause of `error`. Syntax errors have no variants, so they are
/// recognized by `message`.
fn suggest_fix(error: &Error, message: &str, nearby_lines: &[&str]) -> Option<String> {
    let has_variable = nearby_lines.iter().any(|line| line.contains("${"));
    let has_no_break_space = nearby_lines.iter().any(|line| {
        line.starts_with(NO_BREAK_SPACE) || line.contains(&format!(":{NO_BREAK_SPACE}"))
    });

    let help = match error {
        Error::SerdeUnknownField { field, .. } if field == "failures" => {
            "this is a baseline; keep it outside the test directory, and pass it with --baseline"
        }
        Error::SerdeUnknownField {
            field: name,
            expected,
            ..
        }
        | Error::SerdeUnknownVariant {
            variant: name,
            expected,
            ..
        } => {
            let similar_name = find_similar_name(name, expected.iter().copied())?;
            return Some(format!("did you mean `{similar_name}`?"));
        }
        Error::MultipleDocuments { .. } => "write one document, with no `---` inside it",
        _ if message.contains("expected sequence start") => "write a list, as in [one, two]",
        _ if message.contains("unit variant, expected") => {
            "this word needs a value, as in {word: value}"
        }
        _ if message.contains("unexpected value for unit enum variant") => {
            "this key takes no value; write the word alone, without {...}"
        }
        _ if message.contains("end of mapping after enum variant") => {
            "this map takes exactly one key"
        }
        _ if message.contains("invalid u64") => {
            "write a whole number, with no sign, unit or quotes"
        }
        _ if message.contains("unknown escape character") => {
            "put text that has a backslash in single quotes"
        }
        _ if message.contains("unexpected character: `@") => "text that starts with @ needs quotes",
        _ if message.contains("while parsing a flow") && has_variable => {
            "inside {...} or [...], a variable needs quotes: \"${name}\""
        }
        _ if has_no_break_space => {
            "there is a no-break space on or near this line, as in text copied from a web page; \
             type a plain space"
        }
        _ => return None,
    };
    Some(help.into())
}
