//! Records which server returned each URI in a result, so that a later read of an unlisted URI goes
//! to that server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mcproof_wire::lock;
use memchr::memmem;
use serde::Deserialize;

use crate::digest;
use crate::downstream::Server;
use crate::request_context::RequestContext;
use crate::translate::result::{Payload, VersionedResponse};

/// The maximum number of links in each of the two [`Generations`].
const GENERATION_SIZE: usize = 8192;
const MAX_LINKS_PER_RESULT: usize = 1000;
const MAX_URI_BYTES: usize = 4096;

/// A bounded map of the most recent links. When `current` is full, it replaces `previous`.
#[derive(Default)]
struct Generations {
    current: HashMap<String, Arc<Server>>,
    previous: HashMap<String, Arc<Server>>,
}

/// The server that most recently returned each URI to each caller.
#[derive(Default)]
pub struct ResourceLinks(Mutex<Generations>);

impl ResourceLinks {
    pub fn record_links(
        &self,
        response: &VersionedResponse,
        server: &Arc<Server>,
        caller: &RequestContext,
    ) {
        if !has_resources(server) {
            return;
        }
        let literals: Vec<_> = match &response.outcome {
            Ok(Payload::Raw(result)) => find_uri_literals(result.as_bytes())
                .take(MAX_LINKS_PER_RESULT)
                .collect(),
            Ok(Payload::Members(members)) => {
                let literals = members
                    .iter()
                    .flat_map(|(_, value)| find_uri_literals(value.as_bytes()));
                literals.take(MAX_LINKS_PER_RESULT).collect()
            }
            Err(_) => return,
        };

        for uri in literals.into_iter().filter_map(parse_leading_string) {
            let mut generations = lock(&self.0);
            if generations.current.len() >= GENERATION_SIZE {
                generations.previous = std::mem::take(&mut generations.current);
            }
            generations
                .current
                .insert(compute_key(&uri, caller), server.clone());
        }
    }

    pub fn get_server(&self, uri: &str, caller: &RequestContext) -> Option<Arc<Server>> {
        let key = compute_key(uri, caller);
        let generations = lock(&self.0);
        generations
            .current
            .get(&key)
            .or_else(|| generations.previous.get(&key))
            .cloned()
    }
}

/// Returns whether the last handshake of `server` declared the `resources` capability.
pub fn has_resources(server: &Server) -> bool {
    server
        .get_last_handshake()
        .is_some_and(|handshake| handshake.has_capability("resources"))
}

/// Computes the map key. Stateless requests have no session, so all those of one principal share
/// their links.
fn compute_key(uri: &str, caller: &RequestContext) -> String {
    let principal = caller.peer.principal().0.as_deref().unwrap_or_default();
    let session_id = if caller.is_modern() {
        String::new()
    } else {
        caller.peer.id().to_string()
    };
    digest::hash_parts([principal, &session_id, uri])
}

/// Returns each suffix of `json` that starts at the value of a `uri` member or at a `ui:` string.
/// This avoids parsing, because it runs for every call and few results have a link.
fn find_uri_literals(json: &[u8]) -> impl Iterator<Item = &[u8]> {
    memmem::find_iter(json, br#""u"#).filter_map(move |start| {
        let (before, rest) = json.split_at(start);
        let is_escaped_quote = before.ends_with(b"\\");
        if is_escaped_quote {
            return None;
        }
        match rest.strip_prefix(br#""uri""#) {
            Some(after_key) => after_key.trim_ascii_start().strip_prefix(b":"),
            None => rest.starts_with(br#""ui:"#).then_some(rest),
        }
    })
}

fn parse_leading_string(json: &[u8]) -> Option<String> {
    let bounded = &json[..json.len().min(MAX_URI_BYTES)];
    String::deserialize(&mut serde_json::Deserializer::from_slice(bounded)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_and_ui_resource_uris_are_found_in_any_json_encoding() {
        let result = br#"{"user": "a", "uri" : "x:1", "page": "ui:\/\/b", "text": "{\"uri\": \"ui://c\"}", "uri": 5}"#;
        let uris: Vec<_> = find_uri_literals(result)
            .filter_map(parse_leading_string)
            .collect();
        assert_eq!(uris, ["x:1", "ui://b"]);
    }
}
