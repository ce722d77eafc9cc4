//! Divides the transcript of a long session into batches, so that its memory use is bounded.

use super::Session;
use super::close::drain_http_streams;
use super::correlator::ResponseCorrelator;
use crate::transcript::Transcript;

impl Session {
    /// Replaces the transcript with an empty one, and returns it with the end of the server's
    /// stderr. No request may be pending, since its response would match no exchange.
    pub fn take_transcript(&mut self) -> Transcript {
        let empty_transcript = Transcript {
            id: self.transcript.id,
            client_capabilities: self.transcript.client_capabilities.clone(),
            reservation: self.memory.retained.create_reservation(),
            ..Transcript::default()
        };
        self.correlator = ResponseCorrelator::default();
        self.sender.ignore_open_streams();

        let mut transcript = std::mem::replace(&mut self.transcript, empty_transcript);
        if let Some(child) = self.sender.get_child_process() {
            transcript.stderr = child.get_stderr_tail();
        }
        transcript
    }

    /// Waits briefly for the HTTP streams of answered requests to end.
    pub async fn finish_http_streams(&mut self) {
        drain_http_streams(self).await;
    }
}
