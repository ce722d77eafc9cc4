//! The authorization code grant: selecting a client, and receiving the browser's redirect on
//! loopback.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::{Request, Response, StatusCode};
use rmcp::transport::auth::{AuthorizationRequest, AuthorizationSession};
use tokio::net::TcpListener;
use url::Url;

use super::error::{OAuthError, sanitize_message};
use super::issuer::Issuer;
use super::store::{Grant, Registration, TokenRecord};
use crate::http::listener::serve_boxed;
use crate::http::response::ResponseBody;
use crate::support::redact::register_global_secret;

const CALLBACK_PATH: &str = "/callback";
const ACCEPTED_PAGE: &str =
    "mcproof received the response. Close this page, and see the terminal for the result.\n";
const REJECTED_PAGE: &str = "This is not the login that mcproof is waiting for.\n";

/// Shows the URL of the login page to the user.
pub type UrlCallback<'a> = Box<dyn FnOnce(&Url) + Send + 'a>;

type Query = HashMap<String, String>;

/// Sends the user to the login page of `issuer`, waits up to `timeout` for the redirect, and
/// redeems its code.
pub async fn authorize_in_browser(
    mut issuer: Issuer<'_>,
    record: &TokenRecord,
    timeout: Duration,
    show_url: UrlCallback<'_>,
) -> Result<Grant, OAuthError> {
    // The specification requires checking for PKCE support. rmcp skips the check if the metadata
    // lists no methods.
    let mut challenge_methods = issuer
        .metadata
        .code_challenge_methods_supported
        .iter()
        .flatten();
    if !challenge_methods.any(|method| method == "S256") {
        return Err(OAuthError::MissingPkce);
    }
    let endpoint =
        Url::parse(&issuer.metadata.authorization_endpoint).map_err(OAuthError::InvalidUrl)?;
    issuer
        .context
        .http_adapter
        .check_login_page(&endpoint)
        .await?;

    // An issuer may delete a registered client, and reports that only to the browser. So a
    // registration is reused only while its grant still has a refresh token.
    let previous_grant = record
        .grants
        .get(&issuer.name)
        .filter(|grant| grant.refresh_token.is_some());
    let (listener, port) =
        bind_callback_listener(issuer.context.settings.redirect_port, previous_grant).await?;

    let mut request = AuthorizationRequest::new(format!("http://127.0.0.1:{port}{CALLBACK_PATH}"));
    request.scopes = issuer.select_scopes(record).await;
    let mut grant = select_client(&mut issuer, &mut request, previous_grant, port).await?;
    grant.scopes.clone_from(&request.scopes);

    let requires_iss = issuer.supports_feature("authorization_response_iss_parameter_supported");
    let session = AuthorizationSession::new(issuer.manager, request.with_initial_scope_selection())
        .await
        .map_err(|(_, error)| OAuthError::from_library_error(error))?;
    let login_page = Url::parse(&session.auth_url).map_err(OAuthError::InvalidUrl)?;
    let state = parse_query(login_page.query())
        .remove("state")
        .unwrap_or_default();

    show_url(&login_page);
    let callback_query = tokio::time::timeout(timeout, wait_for_callback(listener, state.clone()))
        .await
        .map_err(|_| OAuthError::BrowserTimeout { timeout })?;
    let code = extract_code(&callback_query, &issuer.name, requires_iss)?;
    register_global_secret(code);

    let tokens = session
        .handle_callback_with_issuer(code, &state, callback_query.get("iss").map(String::as_str))
        .await
        .map_err(OAuthError::from_library_error)?;
    grant.apply_token_response(&tokens)?;
    Ok(grant)
}

/// Returns the authorization code in `callback_query`, after checking that it came from
/// `issuer_name`.
fn extract_code<'a>(
    callback_query: &'a Query,
    issuer_name: &str,
    requires_iss: bool,
) -> Result<&'a str, OAuthError> {
    // rmcp checks `iss` only if there is a code, but an error from another issuer must not be shown
    // either.
    let is_issuer_valid = match callback_query.get("iss") {
        Some(response_issuer) => response_issuer == issuer_name,
        None => !requires_iss,
    };
    if !is_issuer_valid {
        return Err(OAuthError::ResponseIssuerMismatch {
            issuer: sanitize_message(issuer_name),
        });
    }

    let Some(code) = callback_query.get("code") else {
        let parts: Vec<_> = ["error", "error_description"]
            .iter()
            .filter_map(|key| callback_query.get(*key).cloned())
            .collect();
        return Err(OAuthError::LoginRefused {
            reason: sanitize_message(&parts.join(": ")),
        });
    };
    Ok(code)
}

/// Listens on `configured_port` if there is one. Otherwise prefers the port that `previous_grant`
/// was registered with.
async fn bind_callback_listener(
    configured_port: Option<u16>,
    previous_grant: Option<&Grant>,
) -> Result<(TcpListener, u16), OAuthError> {
    if let Some(port) = configured_port {
        return bind_port(port).await;
    }

    if let Some(registration) = previous_grant.and_then(|grant| grant.registration.as_ref())
        && let Ok(bound) = bind_port(registration.port).await
    {
        return Ok(bound);
    }
    bind_port(0).await
}

/// Returns the listener and its actual port, which the system chooses if `port` is 0.
async fn bind_port(port: u16) -> Result<(TcpListener, u16), OAuthError> {
    let build_error = |cause| OAuthError::CallbackListener { port, cause };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .map_err(build_error)?;
    let actual_port = listener.local_addr().map_err(build_error)?.port();
    Ok((listener, actual_port))
}

/// Sets the client of `request`, in the specification's order of preference, and returns a grant
/// without tokens for it.
async fn select_client(
    issuer: &mut Issuer<'_>,
    request: &mut AuthorizationRequest,
    previous_grant: Option<&Grant>,
    port: u16,
) -> Result<Grant, OAuthError> {
    let settings = &issuer.context.settings;
    let supports_metadata_documents =
        issuer.supports_feature("client_id_metadata_document_supported");
    let mut grant = Grant {
        resource: issuer.context.resource.to_string(),
        ..Grant::default()
    };

    if let Some(client_id) = &settings.client_id {
        grant.client_id.clone_from(&client_id.0);
    } else if let Some(document_url) = &settings.client_metadata_url
        && supports_metadata_documents
    {
        request.client_metadata_url = Some(document_url.0.clone());
        return Ok(Grant {
            client_id: document_url.0.clone(),
            ..grant
        });
    } else if let Some(previous_grant) = previous_grant
        && previous_grant
            .registration
            .as_ref()
            .is_some_and(|registration| registration.port == port)
    {
        grant.client_id.clone_from(&previous_grant.client_id);
        grant.registration.clone_from(&previous_grant.registration);
    } else if issuer.metadata.registration_endpoint.is_some() {
        let scopes: Vec<_> = request.scopes.iter().map(String::as_str).collect();
        let client = (issuer.manager)
            .register_client("mcproof", &request.redirect_uri, &scopes)
            .await
            .map_err(OAuthError::from_library_error)?;
        grant.client_id = client.client_id;
        grant.registration = Some(Registration {
            secret: client.client_secret,
            port,
        });
        grant.register_secrets();
    } else {
        return Err(OAuthError::RegistrationUnsupported {
            supports_metadata_documents,
        });
    }

    request.client_id = Some(grant.client_id.clone());
    request.client_secret = issuer.get_client_secret(&grant);
    Ok(grant)
}

/// Returns the query of the first callback request with `expected_state`. Other requests get
/// HTTP 400.
async fn wait_for_callback(listener: TcpListener, expected_state: String) -> Query {
    let (query_sender, mut query_receiver) = tokio::sync::mpsc::channel(1);
    let handle_request = move |request: Request<Bytes>| {
        let query = parse_query(request.uri().query());
        let is_expected =
            request.uri().path() == CALLBACK_PATH && query.get("state") == Some(&expected_state);
        let is_accepted = is_expected && query_sender.try_send(query).is_ok();

        let page = if is_accepted {
            ACCEPTED_PAGE
        } else {
            REJECTED_PAGE
        };
        let mut response = Response::new(ResponseBody::Complete(page.into()));
        *response.status_mut() = if is_accepted {
            StatusCode::OK
        } else {
            StatusCode::BAD_REQUEST
        };
        std::future::ready(response).boxed()
    };

    tokio::select! {
        () = serve_boxed(listener, |_| false, Arc::new(handle_request)) => Query::new(),
        query = query_receiver.recv() => query.unwrap_or_default(),
    }
}

fn parse_query(query: Option<&str>) -> Query {
    url::form_urlencoded::parse(query.unwrap_or_default().as_bytes())
        .into_owned()
        .collect()
}
