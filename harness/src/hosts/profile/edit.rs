//! The changes that a rule can make to a tool's definition.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::condition::Condition;
use super::regular_expression::RegularExpression;
use crate::load::check_definition::Pattern;

/// A change to a tool's definition, at each location where a rule's condition holds.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    rename_all_fields = "kebab-case"
)]
pub enum Edit {
    /// Removes the matched member.
    Remove,
    /// Replaces the matched value.
    Replace(Value),
    /// Sets these members in the matched schema. A member whose value is `null` is removed.
    Merge(Map<String, Value>),
    /// Replaces the matched keyword with these members. In them, `${value}` stands for the
    /// keyword's value, and `${first}` for the first item of that value.
    Rewrite(Map<String, Value>),
    /// Replaces the matched value with the member at this JSON pointer in the definition.
    CopyFrom(String),
    /// Removes `"null"` from the matched list of two types, and sets `nullable` beside it.
    NullableType,
    /// Keeps this many characters of the matched string.
    Truncate(usize),
    /// Appends this text to the matched string.
    Append(String),
    /// Converts each string and key in the matched value to Unicode's NFKC form, and removes the
    /// matches of this regular expression.
    NormalizeText(RegularExpression),
    /// Keeps the items of the matched list that match this pattern.
    RetainItems(Pattern),
    /// Removes each name that is not in `properties` from the matched schema's `required`.
    RemoveUndeclared,
    /// Moves these keywords of the matched schema to the end of its `description`, in this order
    /// and in the form `{minimum: 1, maximum: 9}`.
    MoveToDescription(Vec<String>),
    /// Copies the properties of the branches of the matched `allOf`, `anyOf` or `oneOf` into the
    /// schema that has the keyword.
    MergeBranches(BranchMerge),
    /// Inserts `text` before the tool's description. In it, `{server}` and `{tool}` stand for their
    /// names, and `{groups}` for the parameters of each branch of the matched keyword, in the form
    /// `(a, b) or (c)`.
    PrefixDescription {
        text: String,
        /// Replaces `text` if no branch has a parameter.
        without_groups: Option<String>,
    },
    /// Applies each step to the result of the previous one.
    Steps(Vec<EditStep>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct EditStep {
    /// Selects the locations to edit. The default is the locations of the rule's condition.
    pub when: Option<Condition>,
    pub edit: Edit,
}

/// How a host merges branches. By default, a schema's own property takes precedence over that of a
/// branch, and differing schemas of one property in alternatives become an `anyOf`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct BranchMerge {
    /// A branch with a local `$ref` stands for the reference's target.
    pub follow_references: bool,
    /// The property of an `allOf` branch replaces an earlier one of the same name.
    pub overwrite: bool,
    /// A name that every alternative requires becomes required.
    pub require_common: bool,
    /// Differing `const` and `enum` values of one type become one `enum`.
    pub join_enums: bool,
    /// A property's schema becomes `{}` if an alternative omits it and allows additional ones.
    pub widen_omitted: bool,
}
