//! Audit records in the format `audit-record-contract/1` from omcp, a third-party fork of MCP: a
//! file of JSON lines, each of which contains the hash of the previous record.
//!
//! An `event` is queued for the `writer` thread, which converts it to a `record` and appends it to
//! the `chain`. `verify` checks an existing chain.

pub(crate) mod chain;
pub(crate) mod event;
pub(crate) mod record;
pub(crate) mod verify;
pub(crate) mod writer;

pub use self::record::{RecordError, build_canonical_form, compute_event_hash};
