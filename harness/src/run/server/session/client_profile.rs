//! The kinds of client that the harness acts as: the capabilities of each, and its default
//! responses to a server.

use mcproof_wire::protocol::extension::{APP_MIME_TYPE, APPS, TASKS};
use mcproof_wire::protocol::method::get_input_capability;
use mcproof_wire::protocol::shape;
use mcproof_wire::{Revision, code};
use serde_json::{Map, Value, json};

use crate::run::server::arguments::{ArgumentStyle, FileGuard, ValueGenerator};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientProfile {
    NoCapabilities,
    /// Declares roots, sampling and form elicitation, and gives harmless responses.
    AcceptsInput,
    /// Like `AcceptsInput`, but submits the default values of a form, as a user would.
    AcceptsDefaults,
    /// Like `AcceptsInput`, and also declares Apps and, in a stateless revision, Tasks.
    WithExtensions,
    /// Declares every mode of sampling and elicitation, and declines the requests.
    DeclinesInput,
    /// Declares the capabilities for which a user's test has responses.
    Scripted {
        elicitation: bool,
        sampling: bool,
        roots: bool,
    },
}

impl ClientProfile {
    pub fn is_scripted(self) -> bool {
        matches!(self, Self::Scripted { .. })
    }

    pub fn build_capabilities(self, revision: Revision) -> Value {
        let (sampling, elicitation) = match self {
            Self::NoCapabilities => return json!({}),
            Self::AcceptsInput | Self::AcceptsDefaults | Self::WithExtensions => {
                (json!({}), json!({"form": {}}))
            }
            Self::DeclinesInput | Self::Scripted { .. } => (
                json!({"tools": {}, "context": {}}),
                json!({"form": {}, "url": {}}),
            ),
        };
        let candidates = [
            (
                "roots",
                if revision.is_modern() {
                    json!({})
                } else {
                    json!({"listChanged": true})
                },
            ),
            (
                "sampling",
                retain_defined_fields(sampling, "SamplingCapability", revision),
            ),
            (
                "elicitation",
                retain_defined_fields(elicitation, "ElicitationCapability", revision),
            ),
        ];

        let mut capabilities = Map::new();
        for (name, capability) in candidates {
            if self.can_answer(name) && shape::has_field("ClientCapabilities", name, revision) {
                capabilities.insert(name.into(), capability);
            }
        }

        if self == Self::WithExtensions {
            // Apps is declared under `extensions` in the legacy revisions too.
            let mut extensions = json!({APPS: {"mimeTypes": [APP_MIME_TYPE]}});
            if revision.is_modern() {
                extensions[TASKS] = json!({});
            }
            capabilities.insert("extensions".into(), extensions);
        }
        capabilities.into()
    }

    fn can_answer(self, capability: &str) -> bool {
        let Self::Scripted {
            elicitation,
            sampling,
            roots,
        } = self
        else {
            return true;
        };
        [
            ("elicitation", elicitation),
            ("sampling", sampling),
            ("roots", roots),
        ]
        .contains(&(capability, true))
    }

    /// Returns the JSON-RPC result for a request from the server, or the JSON-RPC error object.
    pub fn answer_request(
        self,
        revision: Revision,
        method: &str,
        params: &Value,
        guard: &FileGuard,
    ) -> Result<Value, Value> {
        if method == "ping" {
            return Ok(json!({}));
        }
        let is_declared = get_input_capability(method)
            .is_some_and(|name| self.build_capabilities(revision).get(name).is_some());
        if !is_declared {
            return Err(json!({"code": code::METHOD_NOT_FOUND, "message": "Method not found"}));
        }
        if self.is_scripted() {
            return Err(json!({"code": -1, "message": "The test has no answer"}));
        }

        let declines = self == Self::DeclinesInput;
        match method {
            // The list is empty, so that a server is never directed to the user's files.
            "roots/list" => Ok(json!({"roots": []})),
            "elicitation/create" if declines || params["mode"] == "url" => {
                Ok(json!({"action": "decline"}))
            }
            "elicitation/create" => Ok(json!({
                "action": "accept",
                "content": self.fill_form(&params["requestedSchema"], guard),
            })),
            _ if declines && !revision.is_modern() => {
                Err(json!({"code": -1, "message": "The user declined"}))
            }
            _ => Ok(build_sampling_result("Hello")),
        }
    }

    fn fill_form(self, schema: &Value, guard: &FileGuard) -> Value {
        let mut content =
            ValueGenerator::new(schema, ArgumentStyle::Required, guard).generate_arguments();
        if self == Self::AcceptsDefaults
            && let Some(fields) = schema["properties"].as_object()
        {
            for (name, field) in fields {
                if let Some(default) = field.get("default") {
                    content[name] = default.clone();
                }
            }
        }
        content
    }
}

pub(super) fn build_sampling_result(text: &str) -> Value {
    json!({
        "role": "assistant",
        "content": {"type": "text", "text": text},
        "model": "mcproof",
        "stopReason": "endTurn",
    })
}

/// Removes the members of `object` that the shape `shape_name` does not have in `revision`.
fn retain_defined_fields(mut object: Value, shape_name: &'static str, revision: Revision) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|name, _| shape::has_field(shape_name, name, revision));
    }
    object
}
