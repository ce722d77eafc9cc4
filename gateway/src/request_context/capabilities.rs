//! The client capabilities that the gateway relays, in one form for all revisions.

use mcproof_wire::protocol::extension::{APP_MIME_TYPE, APPS};
use mcproof_wire::protocol::shape;
use mcproof_wire::{RawJson, RawObject, Revision};
use serde_json::{Value, json};

/// The kinds of input that a client supports, and whether it supports Apps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClientCapabilities {
    form_elicitation: bool,
    url_elicitation: bool,
    sampling: bool,
    sampling_tools: bool,
    sampling_context: bool,
    roots: bool,
    roots_list_changed: bool,
    apps: bool,
}

impl ClientCapabilities {
    /// Returns the capabilities of a session that serves all clients. They exclude roots, because a
    /// server keeps its roots, and would apply one client's to the next.
    pub fn for_shared_session() -> Self {
        Self {
            form_elicitation: true,
            url_elicitation: true,
            sampling: true,
            apps: true,
            ..Self::default()
        }
    }

    /// Returns the capabilities with which the gateway fetches a list for hosts that support Apps.
    pub fn only_apps() -> Self {
        Self {
            apps: true,
            ..Self::default()
        }
    }

    /// Parses `capabilities`. Ignores those that `revision` does not define.
    pub fn parse(capabilities: &RawJson, revision: Revision) -> Self {
        if *capabilities == RawJson::EMPTY_OBJECT {
            return Self::default();
        }

        let capabilities = capabilities.to_object().unwrap_or_default();
        let get_capability = |name| {
            let capability = capabilities.get_object(name)?;
            shape::has_field("ClientCapabilities", name, revision).then_some(capability)
        };
        let has_feature = |capability: &Option<RawObject>, shape_name: &str, feature: &str| {
            capability
                .as_ref()
                .is_some_and(|capability| capability.get(feature).is_some_and(RawJson::is_object))
                && shape::has_field(shape_name, feature, revision)
        };
        let elicitation = get_capability("elicitation");
        let sampling = get_capability("sampling");
        let roots = get_capability("roots");

        let url = has_feature(&elicitation, "ElicitationCapability", "url");
        let list_changed = roots
            .as_ref()
            .and_then(|roots| roots.get("listChanged")?.parse_as().ok());
        // Apps predates the `extensions` capability, but clients of every revision declare it
        // there.
        let extensions = capabilities.get_object("extensions");
        let app_mime_types = extensions
            .and_then(|extensions| extensions.get_object(APPS)?.get("mimeTypes")?.to_array());

        Self {
            // `"elicitation": {}` means forms only.
            form_elicitation: elicitation.is_some()
                && (!url || has_feature(&elicitation, "ElicitationCapability", "form")),
            url_elicitation: url,
            sampling: sampling.is_some(),
            sampling_tools: has_feature(&sampling, "SamplingCapability", "tools"),
            sampling_context: has_feature(&sampling, "SamplingCapability", "context"),
            roots: roots.is_some(),
            // For a stateless client, the gateway sends the change notification that makes a server
            // request roots again.
            roots_list_changed: roots.is_some()
                && (revision.is_modern() || list_changed == Some(true)),
            apps: app_mime_types
                .iter()
                .flatten()
                .any(|mime_type| mime_type.is_string(APP_MIME_TYPE)),
        }
    }

    pub fn with_form_elicitation(self) -> Self {
        Self {
            form_elicitation: true,
            ..self
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            form_elicitation: self.form_elicitation || other.form_elicitation,
            url_elicitation: self.url_elicitation || other.url_elicitation,
            sampling: self.sampling || other.sampling,
            sampling_tools: self.sampling_tools || other.sampling_tools,
            sampling_context: self.sampling_context || other.sampling_context,
            roots: self.roots || other.roots,
            roots_list_changed: self.roots_list_changed || other.roots_list_changed,
            apps: self.apps || other.apps,
        }
    }

    /// Sets `roots` to `roots_override`, if that is given. Roots from the gateway's configuration
    /// never change.
    pub fn override_roots(self, roots_override: Option<bool>) -> Self {
        roots_override.map_or(self, |roots| Self {
            roots,
            roots_list_changed: false,
            ..self
        })
    }

    pub fn supports_apps(self) -> bool {
        self.apps
    }

    pub fn has_roots(self) -> bool {
        self.roots
    }

    pub fn supports_url_elicitation(self) -> bool {
        self.url_elicitation
    }

    pub fn to_json(self, revision: Revision) -> RawJson {
        if self == Self::default() {
            return RawJson::EMPTY_OBJECT;
        }

        let build_features = |features: [(&str, bool); 2]| -> Value {
            let supported_features = features
                .into_iter()
                .filter(|(_, is_supported)| *is_supported);
            supported_features
                .map(|(name, _)| (name, json!({})))
                .collect()
        };
        let mut capabilities = json!({});
        if self.form_elicitation || self.url_elicitation {
            // Support for forms only is written as `{}`, which servers of every revision
            // understand.
            capabilities["elicitation"] = build_features([
                ("form", self.form_elicitation && self.url_elicitation),
                ("url", self.url_elicitation),
            ]);
        }
        if self.sampling {
            capabilities["sampling"] = build_features([
                ("tools", self.sampling_tools),
                ("context", self.sampling_context),
            ]);
        }
        if self.roots {
            let notifies_changes = self.roots_list_changed && !revision.is_modern();
            capabilities["roots"] = if notifies_changes {
                json!({"listChanged": true})
            } else {
                json!({})
            };
        }
        if self.apps {
            capabilities["extensions"][APPS] = json!({"mimeTypes": [APP_MIME_TYPE]});
        }
        capabilities.into()
    }

    /// Returns the capabilities that the client lacks for the input request with this `method` and
    /// `params`.
    pub fn find_missing(self, method: &str, params: &RawObject) -> Option<Value> {
        let (is_supported, required) = match method {
            "elicitation/create" if params.get_str("mode").as_deref() == Some("url") => {
                (self.url_elicitation, json!({"elicitation": {"url": {}}}))
            }
            "elicitation/create" => (self.form_elicitation, json!({"elicitation": {}})),
            "sampling/createMessage" if params.get("tools").is_some() => {
                (self.sampling_tools, json!({"sampling": {"tools": {}}}))
            }
            "sampling/createMessage" => (self.sampling, json!({"sampling": {}})),
            _ => (self.roots && method == "roots/list", json!({"roots": {}})),
        };
        (!is_supported).then_some(required)
    }
}
