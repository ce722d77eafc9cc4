//! Server-sent events. mcproof has its own parser because it must bound its memory, and must report
//! a stream that ends inside an event, which the existing libraries do not.

use std::io;

use bytes::{Bytes, BytesMut};

use crate::support::memory_budget::{LONG_LINE_BYTES, MemoryBudget, Reservation};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// One event. An event without any field is encoded as a comment, which keeps a stream alive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    pub name: Option<String>,
    pub id: Option<String>,
    pub retry: Option<u64>,
    pub data: Option<Bytes>,
}

impl Event {
    pub fn with_name(name: &str, data: impl Into<Bytes>) -> Self {
        Self {
            name: Some(name.into()),
            data: Some(data.into()),
            ..Self::default()
        }
    }

    /// Returns the JSON-RPC frame in this event. It is `None` if the data is empty or the type is
    /// not `message`.
    pub fn get_message(&self) -> Option<&Bytes> {
        let is_message = matches!(self.name.as_deref(), None | Some("" | "message"));
        self.data
            .as_ref()
            .filter(|data| is_message && !data.is_empty())
    }

    pub fn get_size(&self) -> usize {
        let texts = [&self.name, &self.id]
            .into_iter()
            .flatten()
            .map(String::len);
        texts.chain(self.data.as_ref().map(Bytes::len)).sum()
    }

    pub fn encode(&self) -> Bytes {
        let mut text = Vec::with_capacity(self.data.as_ref().map_or(0, Bytes::len) + 32);
        let mut write_field = |name: &str, value: &[u8]| {
            for part in [name.as_bytes(), b": ", value, b"\n"] {
                text.extend_from_slice(part);
            }
        };

        if *self == Self::default() {
            write_field("", b"");
        }
        if let Some(name) = &self.name {
            write_field("event", name.as_bytes());
        }
        if let Some(id) = &self.id {
            write_field("id", id.as_bytes());
        }
        if let Some(retry) = self.retry {
            write_field("retry", retry.to_string().as_bytes());
        }
        if let Some(data) = &self.data {
            let mut start = 0;
            for end in memchr::memchr2_iter(b'\n', b'\r', data).chain([data.len()]) {
                write_field("data", &data[start..end]);
                start = end + 1;
            }
        }

        text.push(b'\n');
        text.into()
    }
}

#[derive(Default)]
pub struct Parser {
    buffer: BytesMut,
    /// The length of the prefix of `buffer` that has no line break.
    scanned_length: usize,
    /// The last line ended in CR, so an LF that follows belongs to it.
    is_after_carriage_return: bool,
    has_started: bool,
    event: Event,
    data: Option<BytesMut>,
    reservation: Reservation,
}

impl Parser {
    /// Creates a parser whose incomplete event counts against `budget`.
    pub fn with_budget(budget: &MemoryBudget) -> Self {
        Self {
            reservation: budget.create_reservation(),
            ..Self::default()
        }
    }

    fn update_reservation(&mut self) -> io::Result<()> {
        self.reservation.track_message(
            self.buffer.len() + self.event.get_size() + self.data.as_ref().map_or(0, BytesMut::len),
        )
    }

    pub fn feed(&mut self, chunk: &[u8]) -> io::Result<()> {
        self.update_reservation()?;
        self.buffer.extend_from_slice(chunk);
        Ok(())
    }

    /// Returns the next complete event in the bytes that were fed so far.
    pub fn next_event(&mut self) -> Option<Event> {
        while let Some(line) = self.next_line() {
            if !line.is_empty() {
                self.parse_field(line);
                continue;
            }

            let event = Event {
                data: self.data.take().map(BytesMut::freeze),
                ..std::mem::take(&mut self.event)
            };
            if event != Event::default() {
                // This releases the event's memory. If the budget is still exceeded, the next
                // `feed` returns the error.
                let _ = self.update_reservation();
                return Some(event);
            }
        }
        None
    }

    /// Returns the data of an event that was incomplete at the end of the stream. Clients discard
    /// such an event.
    pub fn into_unfinished_data(mut self) -> Option<Bytes> {
        let last_line = self.buffer.split();
        self.parse_field(last_line);
        self.data
            .filter(|data| !data.is_empty())
            .map(BytesMut::freeze)
    }

    fn next_line(&mut self) -> Option<BytesMut> {
        if self.is_after_carriage_return && !self.buffer.is_empty() {
            self.is_after_carriage_return = false;
            if self.buffer[0] == b'\n' {
                drop(self.buffer.split_to(1));
            }
        }

        let Some(offset) = memchr::memchr2(b'\n', b'\r', &self.buffer[self.scanned_length..])
        else {
            self.scanned_length = self.buffer.len();
            return None;
        };

        let length = std::mem::take(&mut self.scanned_length) + offset;
        let mut line = self.buffer.split_to(length + 1);
        if length > LONG_LINE_BYTES {
            // Without this copy, the remaining bytes would keep the long line's allocation alive.
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        self.is_after_carriage_return = line[length] == b'\r';
        line.truncate(length);

        if !self.has_started && line.starts_with(BYTE_ORDER_MARK) {
            drop(line.split_to(BYTE_ORDER_MARK.len()));
        }
        self.has_started = true;
        Some(line)
    }

    fn parse_field(&mut self, mut line: BytesMut) {
        let colon_index = memchr::memchr(b':', &line).unwrap_or(line.len());
        let separator_length = if line.get(colon_index + 1) == Some(&b' ') {
            2
        } else {
            1
        };
        let value = line.split_off((colon_index + separator_length).min(line.len()));

        let text = || String::from_utf8_lossy(&value).into_owned();
        match (&line[..colon_index], &mut self.data) {
            (b"event", _) => self.event.name = Some(text()),
            (b"id", _) if !value.contains(&0) => self.event.id = Some(text()),
            (b"retry", _) => self.event.retry = text().parse().ok().or(self.event.retry),
            (b"data", None) => self.data = Some(value),
            (b"data", Some(data)) => {
                data.extend_from_slice(b"\n");
                data.extend_from_slice(&value);
            }
            _ => {}
        }
    }
}
