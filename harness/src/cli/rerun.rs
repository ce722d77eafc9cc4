//! Renders the target's arguments for a rerun command, which a report shows to reproduce one
//! failure. It names environment variables in place of values, so that a credential in an unknown
//! format cannot leak into the report.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use mcproof_wire::support::redact::Redactor;
use regex::Regex;

use crate::secrets::stored::{TextKind, find_secrets};

/// The minimum length of a variable's value for it to be matched with an argument. A shorter value,
/// such as `1` or `true`, may belong to an unrelated variable.
const MIN_MATCHED_VALUE_BYTES: usize = 6;
/// Variables whose value changes between two commands of one shell.
const VOLATILE_VARIABLES: [&str; 2] = ["_", "OLDPWD"];

/// A header value that has only `${NAME}` references, after an optional scheme or between cookie
/// names.
static ONLY_REFERENCES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[A-Za-z]+ )?(?:(?:[A-Za-z0-9_-]+=)?\$\{(?:env:)?[A-Za-z0-9_]+\}[;,: ]*)+$")
        .expect("the pattern is valid")
});

/// Returns `argument` as one shell word. An argument with a NUL byte cannot be quoted, and becomes
/// empty.
pub fn quote_for_shell(argument: &str) -> String {
    shlex::try_quote(argument).map_or_else(|_| "''".into(), String::from)
}

/// Returns `arguments` as a shell command line, with nothing redacted.
pub fn join_for_shell(arguments: &[String]) -> String {
    arguments
        .iter()
        .map(|argument| quote_for_shell(argument))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Returns the names and values of the variables that the shell exported, sorted by name.
fn list_exported_variables() -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) else {
            continue;
        };
        let is_usable =
            name == to_identifier(&name) && !VOLATILE_VARIABLES.contains(&name.as_str());
        if is_usable && value.len() >= MIN_MATCHED_VALUE_BYTES {
            variables.push((name, value));
        }
    }
    variables.sort();
    variables
}

fn find_variable_with_value(value: &str) -> Option<String> {
    list_exported_variables()
        .into_iter()
        .find(|(_, exported)| exported == value)
        .map(|(name, _)| name)
}

fn to_identifier(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

/// Returns the first of `base_name`, `base_name_2`, `base_name_3`... that is neither set nor in
/// `used_names`.
fn choose_unset_name(base_name: &str, used_names: &[&String]) -> String {
    let mut name = base_name.to_owned();
    let mut number = 1;
    while std::env::var_os(&name).is_some() || used_names.contains(&&name) {
        number += 1;
        name = format!("{base_name}_{number}");
    }
    name
}

/// Returns the shell word that repeats the value of `--env NAME[=VALUE]`.
pub fn render_variable(setting: &str) -> String {
    let Some((name, value)) = setting
        .split_once('=')
        .filter(|(_, value)| !value.is_empty())
    else {
        return quote_for_shell(setting);
    };

    let exported_value = std::env::var_os(name);
    if exported_value
        .as_ref()
        .is_some_and(|exported| exported == value)
    {
        return quote_for_shell(name);
    }
    if let Some(source) = find_variable_with_value(value) {
        return format!("{}=\"${source}\"", quote_for_shell(name));
    }
    if exported_value.is_none() {
        return quote_for_shell(name);
    }

    // `--env NAME` would silently pass the shell's own value, which differs.
    format!(
        "{}=\"${{{}?}}\"",
        quote_for_shell(name),
        choose_unset_name(&to_identifier(name), &[])
    )
}

/// Returns `NAME: VALUE` with a `${VARIABLE}` reference in place of the value. The result is not
/// quoted.
pub fn render_header(header: &str) -> String {
    let (name, value) = header.split_once(':').unwrap_or((header, ""));
    let name = name.trim();
    let value = value.trim();
    if value.is_empty() || ONLY_REFERENCES.is_match(value) {
        return header.into();
    }

    let base_name = to_identifier(&name.to_uppercase());
    if std::env::var(&base_name).is_ok_and(|exported| exported == value) {
        return format!("{name}: ${{{base_name}}}");
    }
    if let Some(source) = find_variable_with_value(value) {
        return format!("{name}: ${{{source}}}");
    }
    if let Some((scheme, credential)) = value.split_once(' ')
        && scheme.bytes().all(|byte| byte.is_ascii_alphabetic())
        && let Some(source) = find_variable_with_value(credential)
    {
        return format!("{name}: {scheme} ${{{source}}}");
    }
    format!("{name}: ${{{}}}", choose_unset_name(&base_name, &[]))
}

/// Returns the shell words that repeat `arguments`. Each secret becomes the exported variable that
/// holds it. If there is none, it becomes `"${PLACEHOLDER_NAME?}"`, which stops the shell until the
/// user has set that variable.
pub fn render_arguments(arguments: &[String], placeholder_name: &str) -> Vec<String> {
    // A short password is found only after its flag, so the arguments are searched as one line.
    let line = arguments.join(" ");
    let mut secrets = Redactor::default();
    secrets.add_arguments(arguments);
    secrets.add_environment(|value| line.contains(value));
    let secret_ranges = find_secrets(&line, TextKind::Data, &secrets);

    let mut renderer = ArgumentRenderer {
        variables: list_exported_variables(),
        placeholder_name,
        placeholders: HashMap::new(),
    };
    let mut rendered_arguments = Vec::new();
    let mut start = 0;
    for argument in arguments {
        let end = start + argument.len();
        let overlapping = secret_ranges
            .iter()
            .filter(|range| range.start < end && start < range.end);
        let ranges =
            overlapping.map(|range| range.start.saturating_sub(start)..range.end.min(end) - start);
        rendered_arguments.push(renderer.render_argument(argument, ranges));
        start = end + 1;
    }
    rendered_arguments
}

struct ArgumentRenderer<'a> {
    variables: Vec<(String, String)>,
    placeholder_name: &'a str,
    /// The placeholder variable for each secret which no exported variable holds.
    placeholders: HashMap<String, String>,
}

impl ArgumentRenderer<'_> {
    fn render_argument(
        &mut self,
        argument: &str,
        secret_ranges: impl Iterator<Item = Range<usize>>,
    ) -> String {
        let mut rendered = String::new();
        let mut position = 0;
        for range in secret_ranges {
            if range.end <= position {
                continue;
            }

            let rest = &argument[position..];
            let secret_range = range.start.saturating_sub(position)..range.end - position;
            let (replaced, expansion) = match self.find_covering_variable(rest, &secret_range) {
                Some((range, name)) => (range, format!("\"${name}\"")),
                None => (
                    secret_range.clone(),
                    format!("\"${{{}?}}\"", self.get_placeholder(&rest[secret_range])),
                ),
            };
            if replaced.start > 0 {
                rendered += &quote_for_shell(&rest[..replaced.start]);
            }
            rendered += &expansion;
            position += replaced.end;
        }

        if position < argument.len() || argument.is_empty() {
            rendered += &quote_for_shell(&argument[position..]);
        }
        rendered
    }

    /// Returns the range and name of the variable with the longest value that occurs in `text`
    /// around `secret_range`.
    fn find_covering_variable(
        &self,
        text: &str,
        secret_range: &Range<usize>,
    ) -> Option<(Range<usize>, &str)> {
        let occurrences = self.variables.iter().flat_map(|(name, value)| {
            text.match_indices(value.as_str())
                .map(|(start, _)| (start..start + value.len(), name.as_str()))
        });
        occurrences
            .filter(|(range, _)| range.start <= secret_range.start && secret_range.end <= range.end)
            .max_by_key(|(range, _)| range.len())
    }

    fn get_placeholder(&mut self, secret: &str) -> String {
        let used_names: Vec<_> = self.placeholders.values().collect();
        let new_name = choose_unset_name(self.placeholder_name, &used_names);
        self.placeholders
            .entry(secret.into())
            .or_insert(new_name)
            .clone()
    }
}
