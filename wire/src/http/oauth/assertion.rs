//! The client credentials grant with `private_key_jwt` (RFC 7523). rmcp's version would need a
//! second crypto library.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{ACCEPT, CONTENT_TYPE};
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use rmcp::transport::auth::OAuthTokenResponse;
use serde_json::{Value, json};

use super::error::{OAuthError, sanitize_message};
use super::http_adapter::HttpAdapter;
use super::store::{Grant, get_unix_seconds};
use crate::protocol::headers::JSON;
use crate::support::redact::register_global_secret;

const ASSERTION_LIFETIME_SECONDS: u64 = 300;

/// Requests a token for `grant` from `token_endpoint`, with an assertion that is signed with
/// `private_key_pem`.
pub async fn request_token(
    http_adapter: &HttpAdapter,
    issuer_name: &str,
    token_endpoint: &str,
    grant: &Grant,
    private_key_pem: &str,
) -> Result<OAuthTokenResponse, OAuthError> {
    let now = get_unix_seconds();
    let claims = json!({
        "iss": grant.client_id,
        "sub": grant.client_id,
        "aud": issuer_name,
        "iat": now,
        "exp": now + ASSERTION_LIFETIME_SECONDS,
        "jti": uuid::Uuid::new_v4().to_string(),
    });
    let assertion = sign_jwt(private_key_pem, &claims).ok_or(OAuthError::InvalidPrivateKey)?;
    register_global_secret(&assertion);

    let request = http::Request::post(token_endpoint)
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .header(ACCEPT, JSON)
        .body(encode_form(grant, &assertion).into_bytes())
        .map_err(OAuthError::from_library_error)?;
    let response = http_adapter.send(request).await?;

    if response.status().is_success()
        && let Ok(tokens) = serde_json::from_slice(response.body())
    {
        return Ok(tokens);
    }

    let body = serde_json::from_slice::<Value>(response.body()).unwrap_or_default();
    let error_code = sanitize_message(body["error"].as_str().unwrap_or("no token"));
    Err(OAuthError::TokenRequestFailed {
        status: response.status(),
        error_code,
    })
}

fn encode_form(grant: &Grant, assertion: &str) -> String {
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    form.append_pair("grant_type", "client_credentials")
        .append_pair(
            "client_assertion_type",
            "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        )
        .append_pair("client_assertion", assertion)
        .append_pair("resource", &grant.resource);
    if !grant.scopes.is_empty() {
        form.append_pair("scope", &grant.scopes.join(" "));
    }
    form.finish()
}

/// Signs `claims` with ES256 or RS256, depending on the key. Returns `None` if the key is neither
/// P-256 nor RSA.
fn sign_jwt(private_key_pem: &str, claims: &Value) -> Option<String> {
    let key_base64: String = private_key_pem
        .split("-----")
        .nth(2)?
        .split_whitespace()
        .collect();
    let key_der = BASE64_STANDARD.decode(key_base64).ok()?;
    let random = SystemRandom::new();

    if let Ok(key) = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key_der, &random) {
        let signing_input = encode_signing_input("ES256", claims);
        let signature = key.sign(&random, signing_input.as_bytes()).ok()?;
        return Some(format!(
            "{signing_input}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(signature)
        ));
    }

    let key = RsaKeyPair::from_pkcs8(&key_der).ok()?;
    let signing_input = encode_signing_input("RS256", claims);
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(
        &RSA_PKCS1_SHA256,
        &random,
        signing_input.as_bytes(),
        &mut signature,
    )
    .ok()?;
    Some(format!(
        "{signing_input}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(signature)
    ))
}

fn encode_signing_input(algorithm: &str, claims: &Value) -> String {
    let header = json!({"alg": algorithm, "typ": "JWT"});
    [&header, claims]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".")
}
