//! A resource's authorization server: its discovery, and the grants that need no user interaction.
//!
//! Discovery runs again for each grant, so a secret is sent only to the issuer that the resource
//! currently names.

use std::sync::Arc;

use indexmap::IndexSet;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, ClientCredentialsConfig,
    CredentialStore, InMemoryCredentialStore, OAuthClientConfig, OAuthTokenResponse,
    StoredCredentials, WWWAuthenticateParams,
};
use serde_json::json;
use url::Url;

use super::assertion;
use super::error::{OAuthError, sanitize_message};
use super::http_adapter::{HttpAdapter, require_tls};
use super::settings::OAuthSettings;
use super::store::{Grant, TokenRecord};

/// The client's settings and the MCP server's URL, which every request to an authorization server
/// needs.
pub struct ClientContext {
    /// The MCP server's URL, without credentials or query.
    pub resource: Url,
    pub settings: OAuthSettings,
    pub http_adapter: Arc<HttpAdapter>,
}

pub struct Issuer<'a> {
    pub context: &'a ClientContext,
    pub name: String,
    pub metadata: AuthorizationMetadata,
    pub manager: AuthorizationManager,
}

impl<'a> Issuer<'a> {
    /// Fetches the metadata of the resource and of its authorization server.
    pub async fn discover(
        context: &'a ClientContext,
        record: &TokenRecord,
    ) -> Result<Self, OAuthError> {
        require_tls(&context.resource)?;

        let mut manager = AuthorizationManager::new_with_oauth_http_client(
            context.resource.clone(),
            context.http_adapter.clone(),
        )
        .await
        .map_err(OAuthError::from_library_error)?;
        if let Some(issuer) = &context.settings.issuer {
            manager
                .set_expected_issuer(&issuer.0)
                .map_err(OAuthError::from_library_error)?;
            // The `iss` response parameter prevents mix-up attacks, which are impossible with only
            // one accepted issuer. An issuer that declares support for `iss` must still send it.
            manager.set_allow_missing_response_issuer(true);
        }

        let resolution = manager
            .resolve_metadata_from_challenge(record.challenge.as_deref())
            .await
            .map_err(OAuthError::from_library_error)?;
        let metadata = resolution.metadata;
        let name = match &metadata.issuer {
            Some(name) if resolution.source.is_discovered() => name.clone(),
            _ => return Err(OAuthError::MissingMetadata),
        };

        if let Some(stored_issuer) = &record.issuer
            && *stored_issuer != name
            && context.settings.client_id.is_some()
        {
            return Err(OAuthError::ClientOfOtherIssuer {
                stored_issuer: sanitize_message(stored_issuer),
                current_issuer: sanitize_message(&name),
            });
        }

        manager.set_metadata(metadata.clone());
        Ok(Self {
            context,
            name,
            metadata,
            manager,
        })
    }

    /// Returns whether the boolean field `feature` is true in the issuer's metadata.
    pub fn supports_feature(&self, feature: &str) -> bool {
        self.metadata
            .additional_fields
            .get(feature)
            .is_some_and(|value| *value == true)
    }

    /// Returns the scopes of the previous grant, followed by the configured scopes and those of a
    /// step-up challenge. If none are configured, the scopes that the server suggests are used.
    pub async fn select_scopes(&self, record: &TokenRecord) -> Vec<String> {
        let settings = &self.context.settings;
        let challenge_header = record.challenge.as_deref().unwrap_or_default();
        let challenge = WWWAuthenticateParams::parse(challenge_header, &self.context.resource);

        let mut scopes = settings.scopes.clone();
        if scopes.is_empty() {
            scopes = self.manager.select_initial_scopes(&[]).await;
            // Client credentials get no refresh token.
            scopes.retain(|scope| settings.needs_browser() || scope != "offline_access");
        } else if challenge.is_insufficient_scope() {
            scopes.extend(
                challenge
                    .scope
                    .unwrap_or_default()
                    .split_whitespace()
                    .map(String::from),
            );
        }

        let previous_scopes = record
            .grants
            .get(&self.name)
            .map_or_default(|grant| grant.scopes.clone());
        let unique_scopes: IndexSet<_> = previous_scopes.into_iter().chain(scopes).collect();
        unique_scopes.into_iter().collect()
    }

    /// Obtains new tokens without a browser, and puts them in `record`. It may change `record` even
    /// if it fails.
    pub async fn renew_grant(mut self, record: &mut TokenRecord) -> Result<(), OAuthError> {
        if !self.context.settings.needs_browser() {
            let scopes = self.select_scopes(record).await;
            let grant = self.request_client_credentials_grant(scopes).await?;
            record.grants.insert(self.name.clone(), grant);
            record.issuer = Some(self.name);
            return Ok(());
        }

        record.issuer = Some(self.name.clone());
        let Some(grant) = record.grants.get_mut(&self.name) else {
            return Err(OAuthError::IssuerChanged {
                issuer: sanitize_message(&self.name),
            });
        };

        match self.refresh_tokens(grant).await {
            Ok(tokens) => grant.apply_token_response(&tokens),
            Err(error) => {
                if matches!(error, AuthError::TokenRefreshRejected(_)) {
                    grant.refresh_token = None;
                }
                Err(OAuthError::from_library_error(error))
            }
        }
    }

    async fn refresh_tokens(&mut self, grant: &Grant) -> Result<OAuthTokenResponse, AuthError> {
        // rmcp reads the refresh token from a credential store.
        let tokens = json!({
            "access_token": "",
            "token_type": "bearer",
            "refresh_token": grant.refresh_token,
        });
        let credentials = StoredCredentials::new(
            grant.client_id.clone(),
            serde_json::from_value(tokens).ok(),
            vec![],
            None,
        );
        let credential_store = InMemoryCredentialStore::new();
        credential_store
            .save(credentials.with_issuer(Some(self.name.clone())))
            .await?;
        self.manager.set_credential_store(credential_store);

        let mut client = OAuthClientConfig::new(&grant.client_id, self.context.resource.as_str());
        client.client_secret = self.get_client_secret(grant);
        self.manager.configure_client(client)?;
        self.manager.refresh_token().await
    }

    /// Returns the secret from dynamic registration, or the configured secret if the client was not
    /// registered that way.
    pub fn get_client_secret(&self, grant: &Grant) -> Option<String> {
        match &grant.registration {
            Some(registration) => registration.secret.clone(),
            None => self
                .context
                .settings
                .client_secret
                .clone()
                .map(|secret| secret.0),
        }
    }

    async fn request_client_credentials_grant(
        &mut self,
        scopes: Vec<String>,
    ) -> Result<Grant, OAuthError> {
        let context = self.context;
        let client_id = context.settings.client_id.clone().map_or_default(|id| id.0);
        let mut grant = Grant {
            resource: context.resource.to_string(),
            client_id,
            scopes,
            ..Grant::default()
        };

        let tokens = match &context.settings.private_key {
            Some(key) => {
                let token_endpoint = &self.metadata.token_endpoint;
                assertion::request_token(
                    &context.http_adapter,
                    &self.name,
                    token_endpoint,
                    &grant,
                    &key.0,
                )
                .await?
            }
            None => self
                .exchange_client_secret(&grant)
                .await
                .map_err(OAuthError::from_library_error)?,
        };

        grant.apply_token_response(&tokens)?;
        Ok(grant)
    }

    async fn exchange_client_secret(
        &mut self,
        grant: &Grant,
    ) -> Result<OAuthTokenResponse, AuthError> {
        let config = ClientCredentialsConfig::ClientSecret {
            client_id: grant.client_id.clone(),
            client_secret: self.get_client_secret(grant).unwrap_or_default(),
            scopes: grant.scopes.clone(),
            resource: Some(grant.resource.clone()),
        };

        self.manager.validate_client_credentials_metadata(&config)?;
        self.manager.configure_client_credentials(&config)?;
        self.manager.exchange_client_credentials(&config).await
    }
}
