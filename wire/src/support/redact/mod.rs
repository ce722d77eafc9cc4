//! Removes known secrets from text, in every encoding in which a peer is likely to return them.
//!
//! Start at `redactor`. It identifies secrets with `settings` and `connection_strings`, and stores
//! them in a `secret_set`. `search` finds the stored secrets in text, after `decoders` has removed
//! each layer of encoding.

mod connection_strings;
mod decoders;
mod redactor;
mod search;
mod secret_set;
mod settings;

pub use self::redactor::{REDACTION_MARKER, Redactor};
pub use self::secret_set::register_global_secret;
pub use self::settings::{is_secret_name, split_words};
