//! Detects whether a server is stateless or needs a handshake, from its response to
//! `server/discover`.

use crate::{RawJson, Reply, Revision, RpcError, code};

/// Whether a server is stateless ("modern") or needs the `initialize` handshake ("legacy").
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Era {
    /// The server supports the requested stateless revision.
    Modern,
    /// The server is stateless, but supports only these versions.
    OtherVersions(Vec<String>),
    /// The client must fall back to `initialize`.
    Legacy,
}

/// Classifies the `reply` to a `server/discover` request in the `requested` revision. `reply` is
/// `None` after a timeout, or after an HTTP error whose body is not JSON-RPC.
///
/// Legacy servers use many error codes, so anything other than a recognized stateless response
/// means [`Era::Legacy`].
pub fn detect_era(requested: Revision, reply: Option<&Reply>) -> Era {
    match reply {
        Some(Ok(result)) => classify_result(requested, result),
        Some(Err(error)) => classify_error(error),
        None => Era::Legacy,
    }
}

fn classify_result(requested: Revision, result: &RawJson) -> Era {
    let Some(supported_versions) = result.get("supportedVersions") else {
        // Some legacy servers respond to every unknown method with an empty result.
        return if result.get("resultType").is_some() {
            Era::Modern
        } else {
            Era::Legacy
        };
    };
    let Ok(versions) = supported_versions.parse_as::<Vec<String>>() else {
        return Era::Modern;
    };

    if versions.is_empty() || versions.iter().any(|version| version == requested.as_str()) {
        Era::Modern
    } else {
        Era::OtherVersions(versions)
    }
}

fn classify_error(error: &RpcError) -> Era {
    match error.code() {
        Some(code::UNSUPPORTED_VERSION) => {
            let supported = error.0.get("data").and_then(|data| data.get("supported"));
            Era::OtherVersions(
                supported
                    .and_then(|versions| versions.parse_as().ok())
                    .unwrap_or_default(),
            )
        }
        Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY) => Era::Modern,
        _ => Era::Legacy,
    }
}
