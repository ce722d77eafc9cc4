//! Signs and verifies the gateway's `requestState`, and escapes a server's state so that the two
//! cannot be confused.
//!
//! | State                                        | Meaning                                                     |
//! |----------------------------------------------|-------------------------------------------------------------|
//! | `mcproof1.CALL_ID.EXPIRY.REPLICA.SIGNATURE`  | A call that is suspended in the gateway                     |
//! | `mcproof1.server.STATE`                      | A server's state that itself starts with `mcproof1`         |
//! | `mcproof1.process.REPLICA.STATE`             | The state of a server that runs as a process of one replica |
//!
//! The signature also covers the principal and the request, so a state is valid only for a retry of
//! that request.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use mcproof_wire::jsonrpc::raw_json;
use mcproof_wire::transport::server::{Principal, ServiceCall};
use mcproof_wire::{RawJson, RawObject};
use sha2::Sha256;

const VERSION_PREFIX: &str = "mcproof1";
const ESCAPE_PREFIX: &str = "mcproof1.server.";
const PROCESS_PREFIX: &str = "mcproof1.process.";
const REPLICA_NAME_LENGTH: usize = 32;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestStateError {
    #[error("The requestState was not made for this request and caller")]
    InvalidSignature,
    #[error("The requestState has expired; send the request again without it")]
    Expired,
    #[error("The requestState names a call of another replica")]
    OtherReplica,
}

/// Returns whether `state` has the form of a suspended call's state. It may still be expired or
/// invalid.
pub fn is_gateway_state(state: &RawJson) -> bool {
    let Some(state) = state.as_str() else {
        return false;
    };
    state.starts_with(VERSION_PREFIX)
        && !state.starts_with(ESCAPE_PREFIX)
        && !state.starts_with(PROCESS_PREFIX)
}

/// Reverses [`RequestStateSigner::escape_server_state`]. Returns `None` if `state` is not escaped.
pub fn unescape_server_state(state: &RawJson) -> Option<RawJson> {
    let state = state.as_str()?;
    if let Some(server_state) = state.strip_prefix(ESCAPE_PREFIX) {
        return Some(RawJson::from_value(server_state));
    }
    let (_replica_name, server_state) = split_process_state(&state)?;
    Some(RawJson::from_value(server_state))
}

/// Returns the replica's name and the server's state.
fn split_process_state(state: &str) -> Option<(&str, &str)> {
    state
        .strip_prefix(PROCESS_PREFIX)?
        .split_once('.')
        .filter(|(name, _)| name.len() == REPLICA_NAME_LENGTH)
}

/// The replica that should handle a retry.
pub struct OwningReplica {
    pub name: String,
    /// True if the replica holds the suspended call. False if it only runs the server's process, in
    /// which case another replica may handle the retry after this one has stopped.
    pub is_required: bool,
}

/// The parts of a request that a state's signature covers.
pub struct RequestBinding<'a> {
    principal: &'a Principal,
    method: &'a str,
    params: &'a RawObject,
}

impl<'a> From<&'a ServiceCall> for RequestBinding<'a> {
    fn from(call: &'a ServiceCall) -> Self {
        Self {
            principal: call.peer.principal(),
            method: &call.method,
            params: &call.params,
        }
    }
}

impl RequestBinding<'_> {
    fn compute_digest(&self) -> String {
        let principal = RawJson::from_value(&self.principal.0).to_string();
        let params = ["name", "uri", "arguments"].map(|key| self.canonicalize_param(key));
        crate::digest::hash_parts([principal, self.method.into()].into_iter().chain(params))
    }

    /// Returns the member `key` in canonical form, because a client may serialize its retry with
    /// different spacing and member order. A missing member equals `{}`.
    fn canonicalize_param(&self, key: &str) -> String {
        let Some(json) = self.params.get(key).filter(|json| !json.is_null()) else {
            return "{}".into();
        };
        let Ok(mut value) = raw_json::parse_value(json.as_bytes()) else {
            return json.to_string();
        };
        value.sort_all_objects();
        value.to_string()
    }
}

/// The fields of a signed state.
struct StateClaims<'a> {
    call_id: u64,
    /// Measured from the Unix epoch.
    expires_at: Duration,
    replica_name: &'a str,
}

fn get_unix_time() -> Duration {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
}

pub struct RequestStateSigner {
    key: [u8; 32],
    /// Empty if this gateway is not a replica.
    replica_name: String,
    next_call_id: AtomicU64,
}

impl RequestStateSigner {
    /// Creates a signer for a gateway without replicas. Suspended calls end with the process, so
    /// the key is not stored.
    pub fn with_random_key() -> Self {
        let mut key = [0; 32];
        for half in key.chunks_mut(16) {
            half.copy_from_slice(uuid::Uuid::new_v4().as_bytes());
        }
        Self::with_shared_key(key, "")
    }

    pub fn with_shared_key(key: [u8; 32], replica_name: &str) -> Self {
        Self {
            key,
            replica_name: replica_name.into(),
            next_call_id: AtomicU64::new(0),
        }
    }

    /// Returns an id that no other call or script of this process has.
    pub fn allocate_call_id(&self) -> u64 {
        self.next_call_id.fetch_add(1, Ordering::Relaxed)
    }

    /// Returns a server's `state` as the client should receive it, or `None` if it needs no prefix.
    ///
    /// Each replica runs its own process of a local server, and one process may reject the state of
    /// another.
    pub fn escape_server_state(&self, state: &RawJson, is_local_server: bool) -> Option<RawJson> {
        let state = state.as_str()?;
        let escaped_state = if is_local_server && !self.replica_name.is_empty() {
            format!("{PROCESS_PREFIX}{}.{state}", self.replica_name)
        } else if state.starts_with(VERSION_PREFIX) {
            format!("{ESCAPE_PREFIX}{state}")
        } else {
            return None;
        };
        Some(RawJson::from_value(&escaped_state))
    }

    /// Returns the replica that should handle `call`, if it is a retry for a replica other than
    /// this one.
    pub fn find_owning_replica(&self, call: &ServiceCall) -> Option<OwningReplica> {
        if !call.revision.is_modern() {
            return None;
        }
        let state = call.params.get_str("requestState")?;
        let (name, is_required) = match split_process_state(&state) {
            Some((name, _)) => (name, false),
            None => (
                self.verify_and_decode(&state, &call.into())
                    .ok()?
                    .replica_name,
                true,
            ),
        };
        (name != self.replica_name).then(|| OwningReplica {
            name: name.into(),
            is_required,
        })
    }

    fn compute_mac(&self, claims: &str, binding: &RequestBinding<'_>) -> Hmac<Sha256> {
        let mac =
            Hmac::<Sha256>::new_from_slice(&self.key).expect("HMAC accepts a key of any length");
        mac.chain_update(claims)
            .chain_update(binding.compute_digest())
    }

    pub fn sign(&self, call_id: u64, lifetime: Duration, binding: &RequestBinding<'_>) -> String {
        let expires_at = (get_unix_time() + lifetime).as_millis();
        let claims = format!(
            "{VERSION_PREFIX}.{call_id}.{expires_at}.{}",
            self.replica_name
        );
        let signature = BASE64_URL_SAFE_NO_PAD
            .encode(self.compute_mac(&claims, binding).finalize().into_bytes());
        format!("{claims}.{signature}")
    }

    /// Returns the call id in `state`, if this replica signed it for `binding` and it has not
    /// expired.
    pub fn verify(
        &self,
        state: &str,
        binding: &RequestBinding<'_>,
    ) -> Result<u64, RequestStateError> {
        let claims = self.verify_and_decode(state, binding)?;
        if claims.replica_name != self.replica_name {
            return Err(RequestStateError::OtherReplica);
        }
        Ok(claims.call_id)
    }

    fn verify_and_decode<'a>(
        &self,
        state: &'a str,
        binding: &RequestBinding<'_>,
    ) -> Result<StateClaims<'a>, RequestStateError> {
        let claims = self
            .decode_if_signed(state, binding)
            .ok_or(RequestStateError::InvalidSignature)?;
        if get_unix_time() >= claims.expires_at {
            return Err(RequestStateError::Expired);
        }
        Ok(claims)
    }

    fn decode_if_signed<'a>(
        &self,
        state: &'a str,
        binding: &RequestBinding<'_>,
    ) -> Option<StateClaims<'a>> {
        let (claims, signature) = state.rsplit_once('.')?;
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
        self.compute_mac(claims, binding)
            .verify_slice(&signature)
            .ok()?;

        let mut fields = claims
            .strip_prefix(VERSION_PREFIX)?
            .strip_prefix('.')?
            .splitn(3, '.');
        Some(StateClaims {
            call_id: fields.next()?.parse().ok()?,
            expires_at: Duration::from_millis(fields.next()?.parse().ok()?),
            replica_name: fields.next()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn parse_params(text: &'static str) -> RawObject {
        RawObject::parse(&text.into()).unwrap()
    }

    #[test]
    fn state_is_valid_only_for_its_request_principal_and_lifetime() {
        let signer = RequestStateSigner::with_random_key();
        let ann = Principal(Some("ann".into()));
        let bob = Principal(Some("bob".into()));
        let original = parse_params(r#"{"name":"pay","arguments":{"to":"x","sum":1}}"#);
        let reordered =
            parse_params(r#"{"arguments":{"sum": 1,"to":"x"},"name":"pay","inputResponses":{}}"#);
        let different = parse_params(r#"{"name":"pay","arguments":{"to":"x","sum":2}}"#);
        let bind = |principal, params| RequestBinding {
            principal,
            method: "tools/call",
            params,
        };
        let state = signer.sign(7, MINUTE, &bind(&ann, &original));

        assert_eq!(signer.verify(&state, &bind(&ann, &reordered)), Ok(7));
        assert!(signer.verify(&state, &bind(&ann, &different)).is_err());
        assert!(signer.verify(&state, &bind(&bob, &original)).is_err());
        assert!(
            signer
                .verify(&state.replace(".7.", ".8."), &bind(&ann, &original))
                .is_err()
        );
        assert!(
            RequestStateSigner::with_random_key()
                .verify(&state, &bind(&ann, &original))
                .is_err()
        );

        let expired_state = signer.sign(7, Duration::ZERO, &bind(&ann, &original));
        assert_eq!(
            signer.verify(&expired_state, &bind(&ann, &original)),
            Err(RequestStateError::Expired)
        );
    }
}
