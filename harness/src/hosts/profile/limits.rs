//! The size limits of a user's profile. They are tested before any pattern is compiled, because
//! compiling a regular expression can take 10 MiB, and each rule is applied to each subschema.

use mcproof_wire::support::pattern::join_path;
use serde_json::Value;

const MAX_NODES: usize = 20_000;
const MAX_STRING_BYTES: usize = 4096;
const MAX_REGULAR_EXPRESSIONS: usize = 64;
/// The keys whose value is a regular expression.
const REGULAR_EXPRESSION_KEYS: [&str; 4] = ["$regex", "regex", "name-not-matching", "pattern"];

#[derive(Debug, thiserror::Error)]
pub enum ExceededLimit {
    #[error("the profile is over the limit of {MAX_NODES} nodes")]
    Nodes,
    #[error("this string is over the limit of {MAX_STRING_BYTES} bytes")]
    StringBytes,
    #[error("the profile is over the limit of {MAX_REGULAR_EXPRESSIONS} regular expressions")]
    RegularExpressions,
}

/// The first node at which a document exceeds a limit.
#[derive(Debug)]
pub struct OversizedNode {
    pub yaml_path: String,
    pub limit: ExceededLimit,
}

pub fn check_limits(document: &Value) -> Result<(), OversizedNode> {
    SizeCounter::default().add_node("", document)
}

#[derive(Default)]
struct SizeCounter {
    node_count: usize,
    regular_expression_count: usize,
}

impl SizeCounter {
    /// Counts `value` and its descendants. `key` is its key in a map, or its `[index]` in a list.
    fn add_node(&mut self, key: &str, value: &Value) -> Result<(), OversizedNode> {
        if let Some(limit) = self.count_node(key, value) {
            let yaml_path = key.into();
            return Err(OversizedNode { yaml_path, limit });
        }

        let outcome = match value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .try_for_each(|(index, item)| self.add_node(&format!("[{index}]"), item)),
            Value::Object(members) => members
                .iter()
                .try_for_each(|(key, member)| self.add_node(key, member)),
            _ => Ok(()),
        };
        outcome.map_err(|node| OversizedNode {
            yaml_path: join_path(key, &node.yaml_path),
            ..node
        })
    }

    fn count_node(&mut self, key: &str, value: &Value) -> Option<ExceededLimit> {
        self.node_count += 1;
        if value.is_string() && REGULAR_EXPRESSION_KEYS.contains(&key) {
            self.regular_expression_count += 1;
        }

        let longest_string_bytes = value.as_str().map_or(0, str::len).max(key.len());
        if self.node_count > MAX_NODES {
            Some(ExceededLimit::Nodes)
        } else if longest_string_bytes > MAX_STRING_BYTES {
            Some(ExceededLimit::StringBytes)
        } else if self.regular_expression_count > MAX_REGULAR_EXPRESSIONS {
            Some(ExceededLimit::RegularExpressions)
        } else {
            None
        }
    }
}
