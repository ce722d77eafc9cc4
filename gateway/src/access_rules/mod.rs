//! The `allow`, `deny`, `allowPrompts` and `allowResources` rules of one server's entry.
//!
//! [`crate::policy`] applies these rules to a request. [`crate::omcp`] decides whether the server
//! may be used at all.

mod uri;

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet};

use self::uri::UriPatterns;

/// The maximum total size of one list of patterns, which is enough for several thousand tool names.
/// Compiling a pattern takes hundreds of times its size in memory.
const MAX_PATTERN_LIST_BYTES: usize = 256 * 1024;

/// What a caller does with a [`Subject`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Sees it in a list or a notification. This is never audited.
    View,
    /// Calls a tool, gets a prompt or reads a resource.
    Use,
    Subscribe,
    Complete,
}

/// The item that a request is about, by the name or URI that it has at its server.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    Tool(&'a str),
    Prompt(&'a str),
    Resource(&'a str),
    /// A resource that `tool` declares as the UI resource of its App.
    AppUiResource {
        uri: &'a str,
        tool: &'a str,
    },
    /// A URI template, and the values that a completion request has for its variables.
    Template {
        template: &'a str,
        values: &'a [String],
    },
}

impl<'a> Subject<'a> {
    /// Returns the name, URI or URI template.
    pub fn as_str(self) -> &'a str {
        match self {
            Self::Tool(name) | Self::Prompt(name) => name,
            Self::Resource(uri) | Self::AppUiResource { uri, .. } => uri,
            Self::Template { template, .. } => template,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("its {keys} is over the limit of {} KiB", MAX_PATTERN_LIST_BYTES >> 10)]
    TooLong { keys: &'static str },
    #[error(transparent)]
    Syntax(#[from] globset::Error),
}

/// The glob lists of one entry, as configured.
#[derive(Clone, Copy)]
pub struct Patterns<'a> {
    pub allow: Option<&'a [String]>,
    pub deny: &'a [String],
    pub allow_prompts: Option<&'a [String]>,
    pub allow_resources: Option<&'a [String]>,
}

/// The compiled rules of one entry. A list that is `None` restricts nothing.
#[derive(Debug)]
pub struct Policy {
    allow: Option<GlobSet>,
    deny: Option<GlobSet>,
    /// The patterns of `deny`, as they were written.
    deny_patterns: Vec<String>,
    /// The tool names in the entry's `attestation.tools`. They are exact names, not globs.
    admitted_tools: Option<BTreeSet<String>>,
    allowed_prompts: Option<GlobSet>,
    allowed_resources: Option<UriPatterns>,
}

impl Policy {
    pub fn new(patterns: Patterns<'_>) -> Result<Self, PatternError> {
        let allow = patterns.allow;
        let deny = (!patterns.deny.is_empty()).then_some(patterns.deny);
        let prompts = get_effective_patterns(patterns.allow_prompts, allow.is_some());
        let resources = get_effective_patterns(patterns.allow_resources, allow.is_some());

        check_size(allow, "`allow` or `deny`")?;
        check_size(deny, "`allow` or `deny`")?;
        check_size(prompts, "`allowPrompts`")?;
        check_size(resources, "`allowResources`")?;

        Ok(Self {
            allow: allow.map(compile_globs).transpose()?,
            deny: deny.map(compile_globs).transpose()?,
            deny_patterns: patterns.deny.to_vec(),
            admitted_tools: None,
            allowed_prompts: prompts.map(compile_globs).transpose()?,
            allowed_resources: resources.map(UriPatterns::new).transpose()?,
        })
    }

    /// Restricts the tools to `tools`, the exact names in the entry's `attestation.tools`.
    pub fn set_admitted_tools(&mut self, tools: BTreeSet<String>) {
        self.admitted_tools = Some(tools);
    }

    /// Returns whether the entry exposes `subject` to any caller. For a request, use
    /// [`crate::policy::authorize`].
    pub fn permits(&self, subject: Subject<'_>) -> bool {
        match subject {
            Subject::Tool(name) => self.permits_tool(name),
            Subject::Prompt(name) => self
                .allowed_prompts
                .as_ref()
                .is_none_or(|prompts| prompts.is_match(name)),
            Subject::Resource(uri) => self.permits_resource(uri),
            Subject::AppUiResource { uri, tool } => {
                self.permits_tool(tool) || self.permits_resource(uri)
            }
            Subject::Template { template, values } => {
                let may_traverse = self.restricts_resources()
                    && values.iter().any(|value| uri::may_traverse(value));
                self.permits_resource(template) && !may_traverse
            }
        }
    }

    fn permits_tool(&self, tool: &str) -> bool {
        self.allow.as_ref().is_none_or(|allow| allow.is_match(tool))
            && self
                .admitted_tools
                .as_ref()
                .is_none_or(|admitted| admitted.contains(tool))
            && !self.deny.as_ref().is_some_and(|deny| deny.is_match(tool))
    }

    fn permits_resource(&self, uri: &str) -> bool {
        self.allowed_resources
            .as_ref()
            .is_none_or(|resources| resources.is_match(uri))
    }

    /// Returns the first `deny` pattern that matches none of `tool_names`. Such a pattern is
    /// probably a typo.
    pub fn find_unused_deny_pattern<'a>(
        &self,
        tool_names: impl Iterator<Item = &'a str>,
    ) -> Option<&str> {
        let deny = self.deny.as_ref()?;
        let used_indexes: BTreeSet<_> = tool_names.flat_map(|name| deny.matches(name)).collect();
        let unused_index =
            (0..self.deny_patterns.len()).find(|index| !used_indexes.contains(index))?;
        Some(&self.deny_patterns[unused_index])
    }

    pub fn restricts_tools(&self) -> bool {
        self.allow.is_some() || self.deny.is_some() || self.admitted_tools.is_some()
    }

    pub fn restricts_prompts(&self) -> bool {
        self.allowed_prompts.is_some()
    }

    pub fn restricts_resources(&self) -> bool {
        self.allowed_resources.is_some()
    }

    pub fn is_restrictive(&self) -> bool {
        self.restricts_tools() || self.restricts_prompts() || self.restricts_resources()
    }
}

/// Returns the allowlist of prompts or resources, or `None` to allow all. In an entry with `allow`,
/// the default is empty.
fn get_effective_patterns(
    configured: Option<&[String]>,
    has_tool_allowlist: bool,
) -> Option<&[String]> {
    match configured {
        Some(patterns)
            if patterns
                .iter()
                .any(|pattern| pattern == "*" || pattern == "**") =>
        {
            None
        }
        Some(patterns) => Some(patterns),
        None if has_tool_allowlist => Some(&[]),
        None => None,
    }
}

fn check_size(patterns: Option<&[String]>, keys: &'static str) -> Result<(), PatternError> {
    let byte_count: usize = patterns
        .into_iter()
        .flatten()
        .map(|pattern| pattern.len() + 1)
        .sum();
    if byte_count > MAX_PATTERN_LIST_BYTES {
        return Err(PatternError::TooLong { keys });
    }
    Ok(())
}

fn compile_globs(
    patterns: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<GlobSet, globset::Error> {
    let globs = patterns.into_iter().map(|pattern| {
        GlobBuilder::new(pattern.as_ref())
            .backslash_escape(true)
            .build()
    });
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn create_policy(entry: Value) -> Policy {
        let get_list =
            |key: &str| serde_json::from_value::<Option<Vec<String>>>(entry[key].clone()).unwrap();
        Policy::new(Patterns {
            allow: get_list("allow").as_deref(),
            deny: &get_list("deny").unwrap_or_default(),
            allow_prompts: get_list("allowPrompts").as_deref(),
            allow_resources: get_list("allowResources").as_deref(),
        })
        .unwrap()
    }

    #[test]
    fn deny_overrides_allow_and_an_empty_allow_list_allows_nothing() {
        let policy = create_policy(json!({"allow": ["read_*"], "deny": ["*_secret"]}));
        let permitted = ["read_file", "read_secret", "write_file"]
            .map(|tool| policy.permits(Subject::Tool(tool)));
        assert_eq!(permitted, [true, false, false]);
        assert!(!create_policy(json!({"allow": []})).permits(Subject::Tool("read_file")));
        assert!(create_policy(json!({})).permits(Subject::Tool("read_file")));
    }

    #[test]
    fn allow_makes_the_other_allowlists_default_to_empty() {
        let subjects = [
            Subject::Tool("a"),
            Subject::Prompt("a"),
            Subject::Resource("x://a/../b"),
        ];
        let cases = [
            (json!({"deny": ["b"]}), [true, true, true]),
            (json!({"allow": ["*"]}), [true, false, false]),
            (
                json!({"allow": [], "allowPrompts": ["a"]}),
                [false, true, false],
            ),
            (
                json!({"allow": [], "allowResources": ["*"]}),
                [false, false, true],
            ),
            (json!({"allowResources": []}), [true, true, false]),
            (json!({"allowPrompts": []}), [true, false, true]),
        ];
        for (entry, expected) in cases {
            let policy = create_policy(entry.clone());
            assert_eq!(
                subjects.map(|subject| policy.permits(subject)),
                expected,
                "{entry}"
            );
        }
    }
}
