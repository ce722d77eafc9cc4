//! Verifies attestation documents, as omcp's Attested Tool-Server Admission (ATSA) 1.0 specifies.
//!
//! The result depends only on the document, the trust root and the context.

use std::cmp::Ordering;
use std::time::SystemTime;

use serde_json::Value;
use url::{Origin, Url};

use super::trust_root::TrustRoot;
use crate::config::mode::{CompatibilityMode, FeatureDisabledError};

pub(super) const FEATURE_NAME: &str = "attested tool-server admission";
const SIGNED_FIELDS: [&str; 9] = [
    "v",
    "id",
    "publisher",
    "version",
    "clearance",
    "capabilities",
    "signerKeyId",
    "netAllowedHosts",
    "verification",
];

/// Why a server or tool is not admitted. The numbers are defined by ATSA, and are not JSON-RPC
/// error codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DenialReason {
    UnsupportedVersion = 0,
    NotMcpServer = 1,
    Unsigned = 2,
    SignerNotTrusted = 3,
    SignerExpired = 4,
    SignerNotApproved = 5,
    BadSignature = 6,
    BelowRequired = 7,
    HostNotBound = 8,
    ToolNotAdmitted = 9,
}

impl DenialReason {
    fn get_code_and_explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::UnsupportedVersion => (
                "unsupported_version",
                "its attestation does not have major version 1",
            ),
            Self::NotMcpServer => ("not_mcp_server", "it has no attestation as an MCP server"),
            Self::Unsigned => ("unsigned", "its attestation is not signed"),
            Self::SignerNotTrusted => ("signer_not_trusted", "its signer is not in the trust root"),
            Self::SignerExpired => ("signer_expired", "its signer's key has expired"),
            Self::SignerNotApproved => (
                "signer_not_approved",
                "its signer may not grant that clearance",
            ),
            Self::BadSignature => (
                "bad_signature",
                "its signature does not match its attestation",
            ),
            Self::BelowRequired => (
                "below_required",
                "its clearance is below `requiredClearance`",
            ),
            Self::HostNotBound => ("host_not_bound", "its attestation is for other origins"),
            Self::ToolNotAdmitted => ("tool_not_admitted", "the tool is not on its allowlist"),
        }
    }

    pub fn as_str(self) -> &'static str {
        self.get_code_and_explanation().0
    }

    pub(super) fn get_explanation(self) -> &'static str {
        self.get_code_and_explanation().1
    }
}

/// The clearance (trust level) that a valid document grants, and its signer. Only
/// [`verify_attestation`] can create one.
#[derive(Clone, Debug, PartialEq)]
pub struct Clearance {
    level: String,
    signer: String,
}

impl Clearance {
    pub fn level(&self) -> &str {
        &self.level
    }

    pub fn signer(&self) -> &str {
        &self.signer
    }
}

/// The values that a document is checked against, in addition to the trust root.
pub struct VerificationContext<'a> {
    /// The server's URL, or `None` for a stdio server.
    pub origin: Option<&'a str>,
    pub required_clearance: &'a str,
    pub now: SystemTime,
}

/// Returns the clearance of `document`, or the first rule that it violates. Pass `null` for a
/// missing document.
///
/// The outer error means that `mode` turns admission off, so nothing was checked.
pub fn verify_attestation(
    trust_root: &TrustRoot,
    mode: CompatibilityMode,
    document: &Value,
    context: &VerificationContext,
) -> Result<Result<Clearance, DenialReason>, FeatureDisabledError> {
    match mode {
        CompatibilityMode::Plain => Err(FeatureDisabledError(FEATURE_NAME)),
        CompatibilityMode::Extended => Ok(verify_document(trust_root, document, context)),
    }
}

/// Applies the rules in the order that ATSA specifies.
fn verify_document(
    trust_root: &TrustRoot,
    document: &Value,
    context: &VerificationContext,
) -> Result<Clearance, DenialReason> {
    let get_text = |field: &str| document[field].as_str().filter(|text| !text.is_empty());

    if !document.is_object() {
        return Err(DenialReason::NotMcpServer);
    }
    if !get_text("v").is_some_and(is_major_version_1) {
        return Err(DenialReason::UnsupportedVersion);
    }
    let capabilities = document["capabilities"].as_array();
    if !capabilities
        .into_iter()
        .flatten()
        .any(|capability| capability == "mcp-server")
    {
        return Err(DenialReason::NotMcpServer);
    }

    let key_id = get_text("signerKeyId").ok_or(DenialReason::Unsigned)?;
    let signature = get_text("signature").ok_or(DenialReason::Unsigned)?;
    let key = trust_root
        .find_key(key_id)
        .ok_or(DenialReason::SignerNotTrusted)?;
    if key.is_expired(context.now) {
        return Err(DenialReason::SignerExpired);
    }

    let level = get_text("clearance")
        .and_then(|name| trust_root.find_level(name))
        .filter(|level| key.approved_clearances.contains(&level.name))
        .ok_or(DenialReason::SignerNotApproved)?;
    if !key.is_valid_signature(&build_signed_text(document), signature) {
        return Err(DenialReason::BadSignature);
    }

    let required_level = trust_root.find_level(context.required_clearance);
    if !required_level.is_some_and(|required_level| level.rank >= required_level.rank) {
        return Err(DenialReason::BelowRequired);
    }
    if !is_origin_allowed(&document["netAllowedHosts"], context.origin) {
        return Err(DenialReason::HostNotBound);
    }

    Ok(Clearance {
        level: level.name.clone(),
        signer: key.id.clone(),
    })
}

fn is_major_version_1(version: &str) -> bool {
    let Some((major, minor)) = version.split_once('.') else {
        return false;
    };
    let is_minor_numeric = !minor.is_empty() && minor.bytes().all(|byte| byte.is_ascii_digit());
    major.trim_start_matches('0') == "1" && is_minor_numeric
}

/// Returns whether `allowed_hosts` is absent, is empty, or contains the origin of `server_url`.
fn is_origin_allowed(allowed_hosts: &Value, server_url: Option<&str>) -> bool {
    let hosts = match allowed_hosts {
        Value::Null => return true,
        Value::Array(hosts) if hosts.is_empty() => return true,
        Value::Array(hosts) => hosts,
        _ => return false,
    };

    let Some(server_origin) = server_url.and_then(parse_origin) else {
        return false;
    };
    hosts
        .iter()
        .filter_map(Value::as_str)
        .filter_map(parse_origin)
        .any(|origin| origin == server_origin)
}

fn parse_origin(url: &str) -> Option<Origin> {
    Some(Url::parse(url).ok()?.origin())
}

/// Builds the text that the signature covers. Unlike the canonical form of an audit record, it
/// sorts arrays and does not normalize strings.
fn build_signed_text(document: &Value) -> String {
    let signed_members = SIGNED_FIELDS
        .into_iter()
        .filter_map(|field| Some((field, document.get(field)?.clone())));
    to_sorted_json(&signed_members.collect())
}

fn to_sorted_json(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(to_sorted_json).collect();
            items.sort_by(|left, right| compare_utf16(left, right));
            format!("[{}]", items.join(","))
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by(|(left_key, _), (right_key, _)| compare_utf16(left_key, right_key));
            let members = members.iter().map(|(key, value)| {
                format!("{}:{}", Value::from(key.as_str()), to_sorted_json(value))
            });
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        scalar => scalar.to_string(),
    }
}

/// Compares by UTF-16 code units, as JavaScript does.
fn compare_utf16(left: &str, right: &str) -> Ordering {
    left.encode_utf16().cmp(right.encode_utf16())
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[test]
    fn signed_text_sorts_by_utf16_and_omits_unknown_fields() {
        let document = json!({
            "v": "1.0",
            "x": 1,
            "signature": "s",
            "id": null,
            "capabilities": ["\u{ff5e}", "😀", "\u{1f}"],
        });
        assert_eq!(
            build_signed_text(&document),
            "{\"capabilities\":[\"\\u001f\",\"😀\",\"\u{ff5e}\"],\"id\":null,\"v\":\"1.0\"}"
        );
    }

    #[test]
    fn allowed_hosts_exclude_stdio_servers_and_other_ports() {
        let hosts = json!(["nonsense", "https://Tools.example:443/path"]);
        let origins = [
            Some("https://tools.example/mcp"),
            Some("https://tools.example:8443"),
            Some("nonsense"),
            None,
        ];
        assert_eq!(
            origins.map(|origin| is_origin_allowed(&hosts, origin)),
            [true, false, false, false]
        );
    }

    #[test]
    fn verify_fails_in_compatibility_mode() {
        let root =
            TrustRoot::deserialize(json!({"scheme": {"name": "s", "levels": []}, "keys": []}))
                .unwrap();
        let context = VerificationContext {
            origin: None,
            required_clearance: "any",
            now: SystemTime::now(),
        };
        let error = verify_attestation(&root, CompatibilityMode::Plain, &Value::Null, &context)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(FEATURE_NAME) && error.contains("OMCP_COMPATIBILITY_MODE"),
            "{error}"
        );
    }
}
