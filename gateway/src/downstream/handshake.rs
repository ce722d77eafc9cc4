//! What a server reports about itself in `initialize` or `server/discover`.

use std::sync::Arc;

use mcproof_wire::protocol::extension::{self, SKILLS};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{RawJson, RawObject, Revision};

#[derive(Debug)]
pub struct HandshakeResult {
    pub revision: Revision,
    pub instructions: Option<String>,
    capabilities: RawObject,
}

impl HandshakeResult {
    pub(super) fn new(revision: Revision, result: &RawJson) -> Arc<Self> {
        let result = result.to_object().unwrap_or_default();
        Arc::new(Self {
            revision,
            instructions: result.get_str("instructions").map(String::from),
            capabilities: result.get_object("capabilities").unwrap_or_default(),
        })
    }

    pub fn has_capability(&self, capability: &str) -> bool {
        // The oldest revision has no `completions` capability. There, prompts and resources imply
        // it.
        if capability == "completions" && !self.revision.get_features().completions_capability {
            return self.has_capability("prompts") || self.has_capability("resources");
        }
        self.capabilities
            .get(capability)
            .is_some_and(|value| !value.is_null())
    }

    pub fn has_list(&self, kind: ListKind) -> bool {
        let has_skills = || {
            self.revision.is_modern()
                && extension::is_declared(&self.capabilities.to_json(), SKILLS)
        };
        self.has_capability(kind.capability) && (kind != ListKind::SKILLS || has_skills())
    }

    /// Returns whether `flag`, such as `listChanged`, is true in `capability`.
    pub fn has_capability_flag(&self, capability: &str, flag: &str) -> bool {
        self.capabilities
            .get(capability)
            .and_then(|value| value.get(flag)?.parse_as().ok())
            == Some(true)
    }
}
