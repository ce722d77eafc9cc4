//! An authorization server on loopback, and a mock MCP server that it protects, on the same origin.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, LOCATION, WWW_AUTHENTICATE};
use http::{Request, Response, StatusCode};
use mcproof_wire::http::response::{ResponseBody, build_empty_response, build_json_response};
use mcproof_wire::lock;
use mcproof_wire::transport::server::http::{HttpServer, HttpServerOptions};
use mcproof_wire::transport::server::serve_connections;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{LEGACY, MockServer};

pub const SECRET: &str = "machine-secret";

type Form = HashMap<String, String>;

#[derive(Default)]
pub struct ProviderState {
    pub origin: String,
    /// The authorization server's metadata, which a test may edit.
    pub metadata: Value,
    /// If set, the resource names this authorization server instead of its own.
    pub other_issuer: Option<String>,
    /// The only valid access token.
    pub access_token: Option<String>,
    /// The only valid refresh token. Each use replaces it.
    pub refresh_token: Option<String>,
    /// The `expires_in` of each new token, in seconds.
    pub lifetime: Option<u64>,
    /// A scope that `tools/call` requires.
    pub call_scope: Option<&'static str>,
    /// Whether `call_scope` counts as missing even after a login has requested it.
    pub is_call_scope_withheld: bool,
    /// If not empty, only these methods need a token.
    pub protected_methods: Vec<&'static str>,
    /// If set, the login page redirects with this error query instead of a code.
    pub denial_query: Option<&'static str>,
    pub registration_count: usize,
    pub login_requests: Vec<Form>,
    /// The `grant_type` of each request for a token.
    pub grant_types: Vec<String>,
    /// The `Authorization` header of each request to the MCP server.
    pub authorization_headers: Vec<String>,
    scope: String,
}

pub struct OAuthProvider {
    pub url: String,
    state: Arc<Mutex<ProviderState>>,
}

impl OAuthProvider {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let metadata = json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "code_challenge_methods_supported": ["S256"],
        });
        let url = format!("{origin}/mcp");
        let state = Arc::new(Mutex::new(ProviderState {
            origin,
            metadata,
            ..ProviderState::default()
        }));
        let service = MockServer::start(LEGACY).await.service;
        // The mock never responds to `prompts/get`, and `check` would wait 12 timeouts for it.
        lock(&service.capabilities)
            .as_object_mut()
            .unwrap()
            .remove("prompts");
        let server = Arc::new(HttpServer::new(service, HttpServerOptions::default()));
        let handler_state = state.clone();
        tokio::spawn(serve_connections(
            listener,
            move |request: Request<Bytes>| {
                let response = lock(&handler_state).handle_request(&request);
                let server = server.clone();
                async move {
                    match response {
                        Some(response) => response,
                        None => server.handle_streamable_request(request).await,
                    }
                }
            },
        ));
        Self { url, state }
    }

    pub fn lock_state(&self) -> MutexGuard<'_, ProviderState> {
        lock(&self.state)
    }

    pub fn build_servers(&self, auth: Value) -> Value {
        json!({"m": {"url": self.url, "transport": "streamableHttp", "auth": auth}})
    }
}

fn build_json_reply(status: StatusCode, body: Value) -> Response<ResponseBody> {
    build_json_response(status, body.to_string().into())
}

fn build_header_response(
    status: StatusCode,
    name: http::HeaderName,
    value: String,
) -> Response<ResponseBody> {
    let mut response = build_empty_response(status);
    response.headers_mut().insert(name, value.parse().unwrap());
    response
}

impl ProviderState {
    /// Returns `None` for a request that the MCP server is to handle.
    fn handle_request(&mut self, request: &Request<Bytes>) -> Option<Response<ResponseBody>> {
        let parse_form = |bytes: &[u8]| {
            url::form_urlencoded::parse(bytes)
                .into_owned()
                .collect::<Form>()
        };
        let origin = self.origin.clone();
        Some(match request.uri().path() {
            "/mcp" => return self.authorize_mcp_request(request),
            "/resource" => {
                let issuer = self.other_issuer.as_ref().unwrap_or(&origin);
                build_json_reply(
                    StatusCode::OK,
                    json!({"resource": format!("{origin}/mcp"), "authorization_servers": [issuer]}),
                )
            }
            "/.well-known/oauth-authorization-server" => {
                build_json_reply(StatusCode::OK, self.metadata.clone())
            }
            "/register" => {
                self.registration_count += 1;
                build_json_reply(
                    StatusCode::CREATED,
                    json!({"client_id": "registered", "redirect_uris": []}),
                )
            }
            "/authorize" => {
                let parameters = parse_form(request.uri().query().unwrap().as_bytes());
                let outcome = self.denial_query.unwrap_or("code=the-code");
                let redirect_url = format!(
                    "{}?state={}&{outcome}",
                    parameters["redirect_uri"], parameters["state"]
                );
                self.login_requests.push(parameters);
                build_header_response(StatusCode::FOUND, LOCATION, redirect_url)
            }
            "/token" => self.handle_token_request(&parse_form(request.body())),
            _ => build_empty_response(StatusCode::NOT_FOUND),
        })
    }

    fn handle_token_request(&mut self, parameters: &Form) -> Response<ResponseBody> {
        self.grant_types.push(parameters["grant_type"].clone());
        let (is_valid, scope) = match parameters["grant_type"].as_str() {
            "authorization_code" => {
                let login = self.login_requests.last().unwrap();
                let code_challenge =
                    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&parameters["code_verifier"]));
                (
                    code_challenge == login["code_challenge"],
                    login["scope"].clone(),
                )
            }
            "refresh_token" => (
                self.refresh_token.as_ref() == parameters.get("refresh_token"),
                self.scope.clone(),
            ),
            _ => (
                parameters["client_secret"] == SECRET,
                parameters["scope"].clone(),
            ),
        };
        if !is_valid || parameters["resource"] != format!("{}/mcp", self.origin) {
            return build_json_reply(StatusCode::BAD_REQUEST, json!({"error": "invalid_grant"}));
        }

        let token_number = self.grant_types.len();
        self.access_token = Some(format!("access-token-{token_number}"));
        self.refresh_token = Some(format!("refresh-token-{token_number}"));
        self.scope = scope;

        let tokens = json!({
            "token_type": "Bearer",
            "access_token": self.access_token,
            "refresh_token": self.refresh_token,
            "expires_in": self.lifetime,
        });
        build_json_reply(StatusCode::OK, tokens)
    }

    fn authorize_mcp_request(
        &mut self,
        request: &Request<Bytes>,
    ) -> Option<Response<ResponseBody>> {
        let authorization = request
            .headers()
            .get(AUTHORIZATION)
            .map_or("", |value| value.to_str().unwrap());
        self.authorization_headers.push(authorization.into());
        let body = serde_json::from_slice::<Value>(request.body()).unwrap_or_default();
        let method = body["method"].as_str().unwrap_or_default();
        let build_challenge = |status, parameters: &str| {
            let value = format!(
                r#"Bearer resource_metadata="{}/resource", {parameters}"#,
                self.origin
            );
            Some(build_header_response(status, WWW_AUTHENTICATE, value))
        };

        if !self.protected_methods.is_empty() && !self.protected_methods.contains(&method) {
            return None;
        }

        let has_valid_token = self
            .access_token
            .as_ref()
            .is_some_and(|token| authorization == format!("Bearer {token}"));
        if !has_valid_token {
            return build_challenge(StatusCode::UNAUTHORIZED, r#"scope="read""#);
        }
        if let Some(scope) = self.call_scope
            && method == "tools/call"
            && (self.is_call_scope_withheld || !self.scope.contains(scope))
        {
            return build_challenge(
                StatusCode::FORBIDDEN,
                &format!(r#"error="insufficient_scope", scope="{scope}""#),
            );
        }

        // The tool `leak` echoes the token in an error, to test redaction.
        if body["params"]["name"] == "leak" {
            let error = json!({"code": -32603, "message": format!("I was shown {authorization}")});
            let body = json!({"jsonrpc": "2.0", "id": null, "error": error});
            return Some(build_json_reply(StatusCode::INTERNAL_SERVER_ERROR, body));
        }
        None
    }
}
