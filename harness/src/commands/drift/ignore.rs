//! The patterns of `drift --ignore`, which select changes by the subject and path that the report
//! prints.

use std::str::FromStr;

use regex::Regex;

use crate::report::Change;

/// A glob in which only `*` and `?` are special. Printed paths and URI templates contain brackets
/// and braces.
#[derive(Clone, Debug)]
pub struct IgnorePattern {
    glob: String,
    /// Matches a subject, or a subject and path, exactly.
    exact_regex: Regex,
    /// Matches the paths nested under an exact match. `None` if the glob names no path.
    nested_path_regex: Option<Regex>,
}

impl FromStr for IgnorePattern {
    type Err = regex::Error;

    fn from_str(glob: &str) -> Result<Self, Self::Err> {
        let translate = |character: char| match character {
            '*' => ".*".to_owned(),
            '?' => ".".to_owned(),
            literal => regex::escape(&literal.to_string()),
        };
        let expression: String = glob.chars().map(translate).collect();

        let exact = Regex::new(&format!("(?s)^{expression}$"))?;
        let has_path = glob.contains(": ");
        let nested = if has_path {
            Some(Regex::new(&format!(r"(?s)^{expression}[.\[]"))?)
        } else {
            None
        };
        Ok(Self {
            glob: glob.into(),
            exact_regex: exact,
            nested_path_regex: nested,
        })
    }
}

impl IgnorePattern {
    fn matches(&self, change: &Change) -> bool {
        if self.exact_regex.is_match(&change.subject) {
            return true;
        }
        if change.path.is_empty() {
            return false;
        }

        let location = format!("{}: {}", change.subject, change.path);
        self.exact_regex.is_match(&location)
            || self
                .nested_path_regex
                .as_ref()
                .is_some_and(|nested| nested.is_match(&location))
    }
}

/// Removes the changes that match any of `patterns`. Returns a note for each pattern, with its
/// match count.
pub fn remove_ignored_changes(
    changes: &mut Vec<Change>,
    patterns: &[IgnorePattern],
) -> Vec<String> {
    let describe = |pattern: &IgnorePattern| {
        let glob = &pattern.glob;
        match changes
            .iter()
            .filter(|change| pattern.matches(change))
            .count()
        {
            0 => format!("--ignore '{glob}' matched no change."),
            1 => format!("--ignore '{glob}' ignored 1 change."),
            match_count => format!("--ignore '{glob}' ignored {match_count} changes."),
        }
    };
    let notes = patterns.iter().map(describe).collect();

    changes.retain(|change| !patterns.iter().any(|pattern| pattern.matches(change)));
    notes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Severity;

    #[test]
    fn a_pattern_matches_a_subject_a_path_or_a_parent_path() {
        for (glob, subject, path, expected) in [
            ("tool search", "tool search", "description", true),
            ("tool search", "tool search.v2", "description", false),
            ("tool s*", "tool search", "", true),
            ("*: description", "prompt review", "description", true),
            (
                "*description",
                "prompt review",
                "arguments.code.description",
                true,
            ),
            ("*: description", "prompt review", "", false),
            (
                "tool ?: inputSchema.filters",
                "tool a",
                "inputSchema.filters[].limit",
                true,
            ),
            (
                "tool a: inputSchema.filters[].limit",
                "tool a",
                "inputSchema.filters[].limit",
                true,
            ),
            (
                "tool a: inputSchema.filter",
                "tool a",
                "inputSchema.filters",
                false,
            ),
            (
                "template file:///{path}",
                "template file:///{path}",
                "",
                true,
            ),
        ] {
            let change = Change {
                severity: Severity::Risky,
                subject: subject.into(),
                path: path.into(),
                reason: String::new(),
                revisions: Vec::new(),
            };
            assert_eq!(
                glob.parse::<IgnorePattern>().unwrap().matches(&change),
                expected,
                "{glob} on {change}"
            );
        }
    }
}
