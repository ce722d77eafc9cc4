//! The errors of starting a mock server.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum MockServerError {
    #[error("cannot listen on loopback")]
    Listen(#[source] io::Error),
    #[error("cannot write the file for {{config}}")]
    WriteConfig(#[source] io::Error),
    #[error("no port is free for {{port}}")]
    NoFreePort,
}
