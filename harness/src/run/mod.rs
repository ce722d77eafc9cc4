//! The only stage that communicates with a target. It records transcripts, and decides no verdicts.
//!
//! There is one runner for each kind of target: [`server`], [`client`] and [`proxy`].

pub mod client;
pub mod proxy;
pub mod server;
