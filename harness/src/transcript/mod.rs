//! Records of what happened on the wire. `run` writes them, and they are the only input of
//! `evaluate`.
//!
//! `common` has the types that all targets share. `server`, [`client`] and [`proxy`] have the
//! records for each kind of target. The common and server types are re-exported here.

mod cause;
pub mod client;
mod common;
mod delivery_error;
pub mod extensions;
pub mod file_changes;
mod label;
pub mod outcome;
mod probe_values;
pub mod proxy;
mod server;
mod startup;

pub use self::cause::{Cause, Reason};
pub use self::common::{
    AssertionScope, HandshakeOutcome, INTERRUPTED_MESSAGE, ImplementationInfo, SkipReason,
    get_array_items, has_capability, iter_offered_lists,
};
pub use self::label::{ARGUMENT_PROBE_LABELS, Label, VALID_CALL_LABELS};
pub use self::probe_values::{
    CANCELLED_CALL_PROGRESS_TOKEN, MIN_LONG_CALL_DURATION, NON_ASCII_TEXT,
};
pub use self::server::*;
pub use self::startup::{StartupError, StartupErrorKind};
