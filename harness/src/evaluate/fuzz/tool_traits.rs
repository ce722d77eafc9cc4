//! What a tool's definition says about the languages that its arguments are written in. A tool that
//! runs the caller's SQL is right to report the caller's syntax error.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::Regex;
use serde_json::Value;

use super::signatures::compile_pattern;
use crate::schema::walk_schema;

const SQL_WORDS: &[&str] = &["sql", "statement", "statements", "cypher", "where", "ddl"];
const QUERY_WORDS: &[&str] = &["query", "queries", "filter", "condition", "expression"];
const CODE_WORDS: &[&str] = &[
    "script",
    "expression",
    "expr",
    "formula",
    "command",
    "cmd",
    "javascript",
    "python",
];
const EXECUTION_WORDS: &[&str] = &["eval", "evaluate", "exec", "execute", "run", "repl"];
const DIVISION_WORDS: &[&str] = &[
    "divide",
    "div",
    "division",
    "divisor",
    "denominator",
    "modulo",
    "calc",
    "calculate",
    "calculator",
];
const COLUMN_WORDS: &[&str] = &["column", "columns", "field", "fields"];
const REGEX_WORDS: &[&str] = &["regex", "regexp", "pattern", "grep"];
const DECODING_WORDS: &[&str] = &["decode", "base64", "hex", "bytes", "binary", "encoding"];

static SQL_DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"\b(SQL|SELECT|INSERT|WHERE|CREATE TABLE|Cypher|[a-z]*sql (query|statement))\b",
    )
});
static SYNTAX_DESCRIPTION: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"(?i)\b(syntax|operators)\b"));
static REGEX_DESCRIPTION: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"(?i)regex|regular expression"));

#[derive(Debug)]
pub struct ToolTraits {
    /// An argument is a statement of a database's language, or a part of one.
    pub takes_sql: bool,
    /// The description tells the caller that a search query has a syntax.
    pub documents_syntax: bool,
    pub takes_column: bool,
    /// An argument is a program, a command or an expression.
    pub takes_code: bool,
    pub takes_regex: bool,
    pub takes_json: bool,
    /// A parameter has the format `date` or `date-time`.
    pub has_date_format: bool,
    pub is_calculator: bool,
    /// The tool converts bytes that the caller chooses to text.
    pub decodes_bytes: bool,
}

impl ToolTraits {
    pub fn from_definition(tool: &Value) -> Self {
        let name = tool["name"].as_str().unwrap_or_default();
        let description = tool["description"].as_str().unwrap_or_default();

        let mut parameter_names = String::new();
        let mut parameter_descriptions = String::new();
        let mut has_date_format = false;
        walk_schema(&tool["inputSchema"], "", &mut |_, schema| {
            has_date_format |= matches!(schema["format"].as_str(), Some("date" | "date-time"));
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                parameter_names.extend([name, " "]);
                let description = property["description"].as_str().unwrap_or_default();
                parameter_descriptions.extend([description, "\n"]);
            }
        });

        let is_named = |words| contains_word(name, words);
        let has_parameter = |words| contains_word(&parameter_names, words);
        let is_described =
            |regex: &Regex| regex.is_match(description) || regex.is_match(&parameter_descriptions);

        let is_about_sql = is_named(SQL_WORDS)
            || is_described(&SQL_DESCRIPTION)
            || is_named(EXECUTION_WORDS) && is_named(QUERY_WORDS);
        let takes_sql = has_parameter(SQL_WORDS) || has_parameter(QUERY_WORDS) && is_about_sql;
        // A parameter called `code` is as often a country code or a product code.
        let runs_code = is_named(EXECUTION_WORDS) && has_parameter(&["code", "function"]);

        Self {
            takes_sql,
            documents_syntax: is_described(&SYNTAX_DESCRIPTION),
            takes_column: has_parameter(COLUMN_WORDS),
            takes_code: has_parameter(CODE_WORDS) || runs_code,
            takes_regex: has_parameter(REGEX_WORDS) || is_described(&REGEX_DESCRIPTION),
            takes_json: is_named(&["json"])
                || has_parameter(&["json"])
                || parameter_descriptions.contains("JSON"),
            has_date_format,
            is_calculator: is_named(DIVISION_WORDS) || has_parameter(DIVISION_WORDS),
            decodes_bytes: is_named(DECODING_WORDS) || has_parameter(DECODING_WORDS),
        }
    }
}

/// Returns whether an identifier in `names` has one of `words` as a part.
fn contains_word(names: &str, words: &[&str]) -> bool {
    let names = names.to_snake_case();
    names.split('_').any(|word| words.contains(&word))
}
