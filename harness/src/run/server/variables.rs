//! The `${variables}` of a check or test: the value of each, or the reason why it has none.

use std::collections::HashMap;

use http::header::AUTHORIZATION;
use mcproof_wire::Transport;
use mcproof_wire::protocol::headers;
use serde_json::{Map, Value, json};
use url::Url;

use super::session::{InputResponseQueue, Session};
use crate::load::check_definition::{CheckDefinition, InputResponses};
use crate::load::user_tests::table::remove_blanks;
use crate::template;
use crate::transcript::SkipReason;

#[derive(Clone, Default)]
pub struct Variables {
    values: Map<String, Value>,
    /// For each variable that has no value on this server: why a check that uses it is skipped.
    skip_reasons: HashMap<&'static str, SkipReason>,
}

impl Variables {
    pub fn set(&mut self, name: &str, value: Value) {
        self.values.insert(name.into(), value);
    }

    /// Sets the variable `name`. If `value` is `None`, checks that use it do not apply, for the
    /// reason in `explanation`.
    pub fn set_or_skip(&mut self, name: &'static str, value: Option<Value>, explanation: &str) {
        match value {
            Some(value) => self.set(name, value),
            None => self.set_skip_reason(name, SkipReason::not_applicable(explanation)),
        }
    }

    /// Sets the variable `name` to `true` if `condition` is true. Otherwise checks that require it
    /// do not apply.
    pub fn set_condition(&mut self, name: &'static str, condition: bool, explanation: &str) {
        self.set_or_skip(name, condition.then_some(Value::Bool(true)), explanation);
    }

    pub fn set_skip_reason(&mut self, name: &'static str, reason: SkipReason) {
        self.skip_reasons.insert(name, reason);
    }

    /// Sets the variables that depend on the connection.
    pub fn add_session(&mut self, session: &Session) {
        self.set("probe", session.probe_method.into());
        self.set("params", session.add_request_meta(json!({})));
        self.set("initialize", session.build_initialize_params());

        let Some(url) = session.sender.get_url() else {
            return;
        };
        self.set("resource-pattern", build_resource_pattern(url).into());

        let session_id = session.sender.get_header(&headers::SESSION_ID);
        let is_sse = session.transport == Transport::Sse;
        self.set_condition(
            "stateful",
            is_sse || session_id.is_some(),
            "the server uses no sessions",
        );

        let session_value = session_id.map(|id| json!({"unknown": build_unknown_session_id(&id)}));
        self.set_or_skip("session", session_value, "the server uses no sessions");

        let has_credential = session.sender.get_header(&AUTHORIZATION).is_some();
        self.set_condition(
            "authorized",
            has_credential,
            "no Authorization header was given",
        );
    }

    /// Returns the value at a dotted `path`, such as `tool.name`. A numeric segment can index an
    /// array.
    pub fn get(&self, path: &str) -> Result<&Value, SkipReason> {
        let mut segments = path.split('.');
        let name = segments.next().unwrap_or_default();
        if let Some(variable) = self.values.get(name)
            && let Some(value) = segments.try_fold(variable, get_member)
        {
            return Ok(value);
        }

        let skip_reason = self.skip_reasons.get(name).cloned();
        Err(skip_reason
            .unwrap_or_else(|| SkipReason::blocked(format!("`${{{path}}}` has no value"))))
    }

    /// Returns why `check` cannot run, as far as that is known before it connects.
    pub fn find_skip_reason(&self, check: &CheckDefinition) -> Option<SkipReason> {
        let mut unset_names = check
            .applies
            .variables
            .iter()
            .filter(|name| !self.values.contains_key(*name));
        unset_names.find_map(|name| self.skip_reasons.get(name.as_str()).cloned())
    }

    pub fn substitute_text(&self, template: &str) -> Result<String, SkipReason> {
        template::substitute_text(template, &|path| self.get(path))
    }

    pub fn substitute_json(&self, template: &Value) -> Result<Value, SkipReason> {
        template::substitute_json(template, &|path| self.get(path))
    }

    /// Substitutes the variables in `responses`, and replaces the responses in `queue` for those
    /// capabilities.
    pub fn queue_responses(
        &self,
        responses: &InputResponses,
        queue: &mut InputResponseQueue,
    ) -> Result<(), SkipReason> {
        for (capability, template) in responses.iter() {
            queue.set_responses(capability, remove_blanks(self.substitute_json(template)?));
        }
        Ok(())
    }
}

fn get_member<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    value
        .get(key)
        .or_else(|| value.get(key.parse::<usize>().ok()?))
}

/// Changes the last characters of `session_id`. The length and alphabet stay the same, so that the
/// id passes any format validation.
fn build_unknown_session_id(session_id: &str) -> String {
    let (prefix, suffix) =
        session_id.split_at(session_id.floor_char_boundary(session_id.len().saturating_sub(8)));
    let altered_suffix = suffix.chars().map(|character| match character {
        '0' => '1',
        _ if character.is_ascii_alphanumeric() => '0',
        _ => character,
    });
    prefix.chars().chain(altered_suffix).collect()
}

/// Returns a regular expression for the URLs whose path is that of `endpoint`, or a parent of it.
fn build_resource_pattern(endpoint: &Url) -> String {
    let mut path_pattern = String::new();
    for segment in endpoint
        .path()
        .rsplit('/')
        .filter(|segment| !segment.is_empty())
    {
        path_pattern = format!("(/{}{path_pattern})?", regex::escape(segment));
    }
    format!("^https?://[^/]+{path_pattern}/?(\\?.*)?$")
}
