//! The token of one server: caching it, renewing it, and obtaining it with an interactive login.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue, StatusCode};
use tokio::task::JoinHandle;
use url::Url;

use super::browser::{UrlCallback, authorize_in_browser};
use super::challenge::Challenge;
use super::error::{OAuthError, sanitize_message};
use super::http_adapter::HttpAdapter;
use super::issuer::{ClientContext, Issuer};
use super::settings::OAuthSettings;
use super::store::{Grant, TokenRecord, TokenStore};
use crate::http::guarded_client::GuardedHttpClient;
use crate::lock;
use crate::support::text::truncate;

/// The minimum time between a failed renewal and the next attempt.
const RENEWAL_RETRY_DELAY: Duration = Duration::from_secs(5);

pub struct OAuthLogin {
    context: ClientContext,
    store: TokenStore,
    token_state: Mutex<TokenState>,
    /// Held during a renewal, so that concurrent requests share the renewed token.
    renewal_lock: tokio::sync::Mutex<()>,
}

/// The in-memory copy of the stored grant.
#[derive(Default)]
struct TokenState {
    /// Whether the store has been read at least once.
    is_loaded: bool,
    grant: Option<Grant>,
    last_failure: Option<RenewalFailure>,
}

struct RenewalFailure {
    time: Instant,
    error: OAuthError,
}

/// Why a server still rejects a request after automatic renewal. Each variant holds a message for
/// the user.
#[derive(Debug, PartialEq, Eq)]
pub enum AuthFailure {
    /// An interactive login could fix it.
    LoginRequired(String),
    /// An interactive login would not help.
    AccessDenied(String),
}

impl std::fmt::Debug for OAuthLogin {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "OAuthLogin({})", self.context.resource)
    }
}

impl OAuthLogin {
    /// Creates the login for the server at `url`, without any disk or network access.
    pub(crate) fn new(
        url: &Url,
        http_client: GuardedHttpClient,
        settings: OAuthSettings,
        state_directory: &Path,
    ) -> Self {
        // The query is part of the store's key, but the authorization server must not see it.
        let mut resource = url.clone();
        resource.set_fragment(None);
        let store = TokenStore::new(state_directory, &resource, &settings);
        resource.set_query(None);
        let _ = resource.set_password(None);

        let context = ClientContext {
            resource,
            settings,
            http_adapter: Arc::new(HttpAdapter(http_client)),
        };
        Self {
            context,
            store,
            token_state: Mutex::default(),
            renewal_lock: Default::default(),
        }
    }

    pub fn needs_browser(&self) -> bool {
        self.context.settings.needs_browser()
    }

    /// Obtains a token, stores it, and returns the issuer's name.
    ///
    /// If the grant needs a browser, `show_url` receives the page that the user must visit within
    /// `timeout`.
    pub fn authorize<'a>(
        &'a self,
        timeout: Duration,
        show_url: impl FnOnce(&Url) + Send + 'a,
    ) -> BoxFuture<'a, Result<String, OAuthError>> {
        self.authorize_boxed(timeout, Box::new(show_url))
    }

    fn authorize_boxed<'a>(
        &'a self,
        timeout: Duration,
        show_url: UrlCallback<'a>,
    ) -> BoxFuture<'a, Result<String, OAuthError>> {
        Box::pin(async move {
            let mut record = self.store.read_record()?;
            let issuer = Issuer::discover(&self.context, &record).await?;
            let issuer_name = issuer.name.clone();

            if self.needs_browser() {
                let grant = authorize_in_browser(issuer, &record, timeout, show_url).await?;
                record.grants.insert(issuer_name.clone(), grant);
            } else {
                issuer.renew_grant(&mut record).await?;
            }

            record.issuer = Some(issuer_name.clone());
            self.store.acquire_lock().await?.write_record(&record)?;
            Ok(sanitize_message(&issuer_name))
        })
    }

    /// Returns the `Authorization` header for the next request, if there is a token. Renews a token
    /// that is expiring.
    pub async fn get_authorization_header(self: &Arc<Self>) -> Option<HeaderValue> {
        {
            let state = lock(&self.token_state);
            if state.is_loaded && !state.grant.as_ref().is_some_and(Grant::needs_renewal) {
                return state.grant.as_ref().and_then(Grant::to_header);
            }
        }

        self.spawn_renewal(None, None).await.ok()?
    }

    /// Returns the header for a retry, if the response rejected `sent_header` and a different token
    /// is available.
    pub(crate) async fn renew_after_rejection(
        self: &Arc<Self>,
        sent_header: Option<HeaderValue>,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Option<HeaderValue> {
        let challenge = Challenge::from_response(status, headers, &self.context.resource)?;
        let renewed_header = self
            .spawn_renewal(sent_header.clone(), Some(challenge))
            .await
            .ok()?;
        if renewed_header == sent_header {
            None
        } else {
            renewed_header
        }
    }

    /// Returns the error message of the last renewal, if that renewal failed.
    pub fn get_renewal_error(&self) -> Option<String> {
        lock(&self.token_state)
            .last_failure
            .as_ref()
            .map(|failure| failure.error.to_string())
    }

    /// Explains a response that a renewal did not fix. Returns `None` if the response is not an
    /// OAuth challenge.
    pub fn classify_failure(&self, status: StatusCode, headers: &HeaderMap) -> Option<AuthFailure> {
        let challenge = Challenge::from_response(status, headers, &self.context.resource)?;
        let scopes = truncate(&challenge.scopes.join(" "), 200).into_owned();

        let has_requested_scopes = lock(&self.token_state)
            .grant
            .as_ref()
            .is_some_and(|grant| challenge.is_already_requested_by(grant));
        if has_requested_scopes {
            let message = format!(
                "it denies access, although the login requested every scope that it names \
                 ({scopes})"
            );
            return Some(AuthFailure::AccessDenied(message));
        }

        let message = match self.get_renewal_error() {
            Some(error) => format!("cannot obtain a token: {error}"),
            None if challenge.is_step_up => format!("it needs the scope `{scopes}`"),
            None if self.needs_browser() => "it needs a login".into(),
            None => "it rejects the token of its client credentials".into(),
        };
        Some(if self.needs_browser() {
            AuthFailure::LoginRequired(message)
        } else {
            AuthFailure::AccessDenied(message)
        })
    }

    /// Deletes the stored tokens, and returns whether there were any.
    pub async fn delete_tokens(&self) -> Result<bool, OAuthError> {
        self.store.acquire_lock().await?.delete_record()
    }

    /// Renews the token in a separate task, so that a cancelled request cannot lose a rotated
    /// refresh token.
    fn spawn_renewal(
        self: &Arc<Self>,
        rejected_header: Option<HeaderValue>,
        challenge: Option<Challenge>,
    ) -> JoinHandle<Option<HeaderValue>> {
        let login = self.clone();
        let renewal: BoxFuture<'static, _> = Box::pin(async move {
            let _renewal_guard = login.renewal_lock.lock().await;
            let result = login
                .renew_token(rejected_header.as_ref(), challenge.as_ref())
                .await;

            let mut state = lock(&login.token_state);
            state.is_loaded = true;
            if let Err(error) = result {
                state.last_failure = Some(RenewalFailure {
                    time: Instant::now(),
                    error,
                });
            }
            state.grant.as_ref().and_then(Grant::to_header)
        });
        tokio::spawn(renewal)
    }

    /// Uses the stored token if it is usable, since another process may have renewed it. Otherwise
    /// requests a new one.
    async fn renew_token(
        &self,
        rejected_header: Option<&HeaderValue>,
        challenge: Option<&Challenge>,
    ) -> Result<(), OAuthError> {
        let record = self.store.read_record()?;
        let is_usable = self.load_record(&record, rejected_header, challenge);
        if is_usable {
            return Ok(());
        }

        // The process that held the lock may have renewed the token, so read it again.
        let store_lock = self.store.acquire_lock().await?;
        let mut record = self.store.read_record()?;
        let is_usable = self.load_record(&record, rejected_header, challenge);
        if is_usable {
            return Ok(());
        }

        // The next login takes its metadata URL and its scopes from the stored challenge.
        if let Some(challenge) = challenge
            && record.challenge.as_ref() != Some(&challenge.header)
        {
            record.challenge = Some(challenge.header.clone());
            store_lock.write_record(&record)?;
        }

        if !self.can_renew_automatically(record.get_current_grant(), challenge)
            || self.has_failed_recently()
        {
            return Ok(());
        }

        let renewal_result = Issuer::discover(&self.context, &record)
            .await?
            .renew_grant(&mut record)
            .await;
        {
            let mut state = lock(&self.token_state);
            state.grant = record.get_current_grant().cloned();
            state.last_failure = None;
        }

        // A failed renewal may have changed the record too.
        store_lock.write_record(&record)?;
        renewal_result
    }

    /// Caches the grant of `record`, and returns whether it can be used without a renewal.
    fn load_record(
        &self,
        record: &TokenRecord,
        rejected_header: Option<&HeaderValue>,
        challenge: Option<&Challenge>,
    ) -> bool {
        let grant = record.get_current_grant();
        let is_usable = match grant {
            Some(grant) => !grant.needs_renewal() && grant.to_header().as_ref() != rejected_header,
            // Until the server sends a challenge, it may need no token at all.
            None => self.needs_browser() && challenge.is_none(),
        };

        let mut state = lock(&self.token_state);
        state.grant = grant.cloned();
        if is_usable {
            state.last_failure = None;
        }
        is_usable
    }

    /// Returns whether a token that is obtained without a browser could satisfy `challenge`.
    fn can_renew_automatically(
        &self,
        grant: Option<&Grant>,
        challenge: Option<&Challenge>,
    ) -> bool {
        if challenge
            .zip(grant)
            .is_some_and(|(challenge, grant)| challenge.is_already_requested_by(grant))
        {
            return false;
        }
        if !self.needs_browser() {
            return true;
        }

        let is_step_up = challenge.is_some_and(|challenge| challenge.is_step_up);
        !is_step_up && grant.is_some_and(|grant| grant.refresh_token.is_some())
    }

    fn has_failed_recently(&self) -> bool {
        let state = lock(&self.token_state);
        state
            .last_failure
            .as_ref()
            .is_some_and(|failure| failure.time.elapsed() < RENEWAL_RETRY_DELAY)
    }
}
