//! The records of a run against a server.
//!
//! A [`ServerCellRecord`] covers one revision on one transport, and has one [`Transcript`] for each
//! connection. A transcript lists what the harness sent, as [`Exchange`]s, and what the server
//! sent, as [`Message`]s.

mod cell;
mod concurrent_calls;
mod connection;
mod exchange;
mod message;
mod view;

pub use self::cell::{CheckRecord, CoverageGap, Outage, OutageKind, ServerCellRecord, StepRecord};
pub use self::concurrent_calls::{InterferenceKind, find_interferences};
pub use self::connection::{
    InvalidFrame, InvalidFrameKind, OversizedItem, TrafficLine, Transcript,
};
pub use self::exchange::{Exchange, ExchangeStatus, HttpResponseRecord, MessageKind};
pub use self::message::{LargeResult, Message};
pub use self::view::{ExchangeView, collect_sdk_probe_outcomes};
