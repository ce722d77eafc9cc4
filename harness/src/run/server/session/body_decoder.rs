//! Decodes the body of a direct request's response as it arrives: gzip, and then server-sent events
//! or one message.

use std::io::{self, Write};

use flate2::write::GzDecoder;
use mcproof_wire::MAX_MESSAGE_BYTES;
use mcproof_wire::http::sse;
use mcproof_wire::support::memory_budget::{MemoryBudget, Reservation};
use mcproof_wire::transport::client::StreamEvent;

/// The input size of one decompression step. gzip expands it to about 1 MiB at most.
const DECOMPRESSION_STEP_BYTES: usize = 1024;

pub struct BodyDecoder {
    decompressor: Option<GzDecoder<Vec<u8>>>,
    /// Set if the body is an event stream.
    event_parser: Option<sse::Parser>,
    /// The decoded bytes of a body that is not an event stream.
    body: Vec<u8>,
    decoded_byte_count: usize,
    reservation: Reservation,
}

impl BodyDecoder {
    pub fn new(is_gzip: bool, is_event_stream: bool, budget: &MemoryBudget) -> Self {
        Self {
            decompressor: is_gzip.then(|| GzDecoder::new(Vec::new())),
            event_parser: is_event_stream.then(|| sse::Parser::with_budget(budget)),
            body: Vec::new(),
            decoded_byte_count: 0,
            reservation: budget.create_reservation(),
        }
    }

    /// Returns the events that `chunk` completes.
    pub fn decode_chunk(&mut self, chunk: &[u8]) -> io::Result<Vec<StreamEvent>> {
        let mut events = Vec::new();
        for input in chunk.chunks(DECOMPRESSION_STEP_BYTES) {
            let decoded = self.decompress_bytes(input)?;
            self.decoded_byte_count += decoded.len();
            if self.decoded_byte_count > MAX_MESSAGE_BYTES {
                let message = format!("the body is over the limit of {MAX_MESSAGE_BYTES} bytes");
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
            }

            if let Some(parser) = &mut self.event_parser {
                parser.feed(&decoded)?;
                events.extend(std::iter::from_fn(|| parser.next_event()).map(StreamEvent::Sse));
            } else {
                self.reservation.track_message(self.decoded_byte_count)?;
                self.body.extend(decoded);
            }
        }
        Ok(events)
    }

    /// Returns the whole body, unless it is empty or an event stream.
    pub fn finish(mut self) -> io::Result<Option<StreamEvent>> {
        if self.event_parser.is_some() {
            return Ok(None);
        }
        if let Some(decompressor) = &mut self.decompressor {
            decompressor.try_finish().map_err(describe_gzip_error)?;
        }
        Ok((!self.body.is_empty()).then(|| StreamEvent::Body(self.body.into())))
    }

    fn decompress_bytes(&mut self, input: &[u8]) -> io::Result<Vec<u8>> {
        let Some(decompressor) = &mut self.decompressor else {
            return Ok(input.to_vec());
        };
        decompressor.write_all(input).map_err(describe_gzip_error)?;
        decompressor.flush().map_err(describe_gzip_error)?;
        Ok(std::mem::take(decompressor.get_mut()))
    }
}

fn describe_gzip_error(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "the body has `Content-Encoding: gzip`, and is not valid gzip ({error})"
    ))
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::write::GzEncoder;

    use super::*;

    #[test]
    fn flushed_event_is_decoded_before_the_stream_ends() {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(b"data: {}\n\n").unwrap();
        encoder.flush().unwrap();
        let mut decoder = BodyDecoder::new(true, true, &MemoryBudget::default());

        let event_count: usize = encoder
            .get_ref()
            .chunks(1)
            .map(|byte| decoder.decode_chunk(byte).unwrap().len())
            .sum();

        assert_eq!(event_count, 1);
    }

    #[test]
    fn plain_body_with_gzip_label_is_an_error() {
        let mut decoder = BodyDecoder::new(true, false, &MemoryBudget::default());

        let error = decoder.decode_chunk(br#"{"jsonrpc":"2.0"}"#).unwrap_err();

        assert!(error.to_string().contains("is not valid gzip"));
    }
}
