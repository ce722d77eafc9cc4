//! Measures a host profile against the real host, on the seeded corpus of `mcproof fixture-corpus`.
//!
//! [`observe_host`] runs the host, and records what the model receives. [`score_profile`] compares
//! a profile with those observations, and is pure, so saved observations can be scored again.

mod corpus;
mod observation;
mod observer;
mod planned_server;
mod render;
mod score;

pub use self::corpus::{CorpusError, DEFAULT_CASE_COUNT, DEFAULT_SEED, generate_corpus};
pub use self::observation::HostObservations;
pub use self::observer::{ObserverError, observe_host};
pub use self::render::{render_mismatches, render_table};
pub use self::score::{Measure, Score, score_profile};
