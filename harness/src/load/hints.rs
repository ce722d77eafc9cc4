//! The hints file, in which a server's author provides what discovery cannot find: valid arguments
//! and safe tools.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::Format;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hints {
    pub format: Format,
    /// Values by parameter name, for each tool that has such a parameter and whose schema accepts
    /// the value.
    #[serde(deserialize_with = "deserialize_section")]
    pub parameters: Map<String, Value>,
    #[serde(deserialize_with = "deserialize_section")]
    pub tools: IndexMap<String, ToolHint>,
    #[serde(deserialize_with = "deserialize_section")]
    pub prompts: IndexMap<String, PromptHint>,
    /// URIs to read in addition to the listed resources, such as instances of a template.
    #[serde(deserialize_with = "deserialize_section")]
    pub resources: Vec<String>,
}

/// Deserializes null as an empty section. YAML reads a section as null if all its entries are
/// commented out.
pub(super) fn deserialize_section<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolHint {
    /// Valid arguments, which replace the generated ones.
    pub arguments: Option<Map<String, Value>>,
    /// `true` allows calls as for a read-only tool. `false` forbids all calls.
    pub safe: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PromptHint {
    pub arguments: IndexMap<String, String>,
}
