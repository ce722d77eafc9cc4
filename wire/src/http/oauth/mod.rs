//! The OAuth client that the gateway and the harness share. `docs/oauth.md` is the manual.
//!
//! An [`OAuthLogin`] holds the token of one server, and renews it whenever that needs no user
//! interaction. Only the `login` command calls [`OAuthLogin::authorize`], which may need a browser.

mod assertion;
mod browser;
mod challenge;
mod error;
mod http_adapter;
mod issuer;
mod login;
mod settings;
mod store;

pub use self::challenge::is_challenge;
pub use self::error::OAuthError;
pub use self::login::{AuthFailure, OAuthLogin};
pub use self::settings::{GrantType, OAuthSettings, OAuthSettingsError};
