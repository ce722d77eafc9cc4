//! One set of generated arguments, and what is known about it.

use serde_json::Value;

use crate::run::server::arguments::learned::ValueOrigin;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Case {
    pub arguments: Value,
    /// The one keyword that the arguments break, or `None` if they are valid.
    pub violation: Option<Violation>,
    /// A varied argument is a large count, size or duration, so a timeout does not show a hang.
    pub has_expensive_value: bool,
    /// The JSON pointers at which the arguments differ from those of the base call.
    pub varied: Vec<String>,
    pub learned: Vec<LearnedArgument>,
}

impl Case {
    pub fn is_valid(&self) -> bool {
        self.violation.is_none()
    }

    /// Returns the learned arguments that `arguments` has unchanged.
    pub(super) fn list_retained_learned(&self, arguments: &Value) -> Vec<LearnedArgument> {
        let is_retained = |learned: &&LearnedArgument| {
            arguments.pointer(&learned.pointer) == self.arguments.pointer(&learned.pointer)
        };
        self.learned.iter().filter(is_retained).cloned().collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// A JSON pointer to the invalid, missing or unexpected value in the arguments.
    pub pointer: String,
    /// The schema rejects the arguments, unless this is `format`, which is only an annotation.
    pub keyword: String,
}

/// An argument that came from an earlier response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LearnedArgument {
    /// A JSON pointer into the arguments.
    pub pointer: String,
    pub origin: ValueOrigin,
}
