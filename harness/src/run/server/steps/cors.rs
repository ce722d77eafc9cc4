//! Finds a local origin from which the server lets a browser read its responses.

use http::Method;
use http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_REQUEST_METHOD, AUTHORIZATION, ORIGIN,
};
use serde_json::Value;

use crate::load::steps::WaitMode;
use crate::run::server::session::{OutgoingMessage, Session};
use crate::transcript::{Label, SkipReason};

/// The origins of the MCP Inspector and of common development servers.
const CANDIDATE_ORIGINS: [&str; 3] = [
    "http://localhost:6274",
    "http://localhost:3000",
    "http://localhost:5173",
];

/// Returns the first candidate origin that the server allows. The search runs once for a target.
pub async fn find_allowed_origin(
    session: &mut Session,
    label: Label,
) -> Result<String, SkipReason> {
    let target = session.target.clone();
    let origin = match &target {
        Some(target) => {
            let search = || search_origins(session, label);
            *target.cors_origin.get_or_try_init(search).await?
        }
        None => search_origins(session, label).await?,
    };
    origin.map(String::from).ok_or(SkipReason::not_applicable(
        "the server sends no CORS headers to a localhost origin",
    ))
}

async fn search_origins(
    session: &mut Session,
    label: Label,
) -> Result<Option<&'static str>, SkipReason> {
    // These preflights name no header, because some servers omit every CORS header if they refuse
    // one.
    for origin in CANDIDATE_ORIGINS {
        let mut preflight = OutgoingMessage::http(label.clone(), Method::OPTIONS, None);
        preflight.headers = vec![
            (AUTHORIZATION.to_string(), None),
            (
                ACCESS_CONTROL_REQUEST_METHOD.to_string(),
                Some("POST".into()),
            ),
        ];
        if is_origin_allowed(session, preflight, origin).await? {
            return Ok(Some(origin));
        }
    }

    // A server may allow the origin in its responses, and have no handler for the preflight.
    let [origin, ..] = CANDIDATE_ORIGINS;
    let request = session.build_request(label, session.probe_method, Value::Null);
    let is_allowed = is_origin_allowed(session, request, origin).await?;
    Ok(is_allowed.then_some(origin))
}

async fn is_origin_allowed(
    session: &mut Session,
    mut request: OutgoingMessage,
    origin: &str,
) -> Result<bool, SkipReason> {
    request
        .headers
        .push((ORIGIN.to_string(), Some(origin.into())));
    let wait_mode = if request.http.is_some() {
        WaitMode::HttpHeaders
    } else {
        WaitMode::Reply
    };
    let exchange = session.send_and_wait(request, wait_mode).await;

    let Some(response) = &session.transcript.exchanges[exchange].http else {
        return Err(SkipReason::blocked(
            "a request with an Origin header got no HTTP response",
        ));
    };
    let allowed_origin = response.headers.get(ACCESS_CONTROL_ALLOW_ORIGIN);
    Ok(allowed_origin.is_some_and(|allowed| allowed == "*" || allowed == origin))
}
