//! The errors that stop a host test.

use std::io;
use std::num::ParseIntError;

use crate::commands::host_accuracy::{CorpusError, ObserverError};
use crate::commands::hosts::live::LiveError;
use crate::hosts::profile::UnknownHost;

/// Replaces the default seed of the corpus.
pub const SEED_VARIABLE: &str = "MCPROOF_CORPUS_SEED";

#[derive(Debug, thiserror::Error)]
pub enum HostTestError {
    #[error(transparent)]
    UnknownHost(#[from] UnknownHost),
    #[error("{SEED_VARIABLE} must be a non-negative integer")]
    InvalidSeed(#[from] ParseIntError),
    #[error(transparent)]
    Host(#[from] LiveError),
    #[error(transparent)]
    Corpus(#[from] CorpusError),
    #[error(transparent)]
    Observer(#[from] ObserverError),
    #[error("cannot create a directory for the gateway")]
    GatewayDirectory(#[from] io::Error),
}
