//! Decodes one layer of encoding, and maps ranges of the decoded text back to the source text.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    /// The escapes of JSON, and those that Rust and Python print.
    Backslashes,
    Percent,
    /// The white space, quotes and backslashes that quoting, wrapping and indenting add. Decoding
    /// removes them. It also removes `+`, which may stand for a space.
    Filler,
}

fn parse_hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |value, digit| {
        Some(value * 16 + char::from(*digit).to_digit(16)?)
    })
}

/// Parses the escape that `text` starts with, and returns its character and its length.
/// `\"` and `\/` are left to [`Encoding::Filler`].
fn parse_escape(text: &[u8]) -> Option<(char, usize)> {
    let parse_code_unit =
        |offset: usize| parse_hex(text.get(offset..offset + 6)?.strip_prefix(b"\\u")?);
    let (code, length) = match text.get(1)? {
        b'\\' => (0x5c, 2),
        b'b' => (8, 2),
        b't' => (9, 2),
        b'n' => (10, 2),
        b'f' => (12, 2),
        b'r' => (13, 2),
        b'x' => (parse_hex(text.get(2..4)?)?, 4),
        b'u' if text.get(2) == Some(&b'{') => {
            let end = text.iter().take(10).position(|byte| *byte == b'}')?;
            (parse_hex(&text[3..end])?, end + 1)
        }
        b'u' => match (parse_code_unit(0)?, parse_code_unit(6)) {
            // A UTF-16 surrogate pair.
            (high @ 0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) => {
                (0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 12)
            }
            (code, _) => (code, 6),
        },
        _ => return None,
    };
    Some((char::from_u32(code)?, length))
}

impl Encoding {
    /// Returns the offset of the first byte in `text` that may start an encoded sequence.
    fn find_next_sequence(self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Backslashes => memchr::memchr(b'\\', text),
            Self::Percent => memchr::memchr(b'%', text),
            Self::Filler => text.iter().position(|byte| {
                matches!(
                    byte,
                    b' ' | b'\t' | b'\n' | b'\r' | b'+' | b'"' | b'\'' | b'\\'
                )
            }),
        }
    }

    /// Appends the decoded form of the sequence that `text` starts with to `decoded`, and returns
    /// the sequence's length.
    fn decode_sequence(self, text: &[u8], decoded: &mut Vec<u8>) -> Option<usize> {
        match self {
            Self::Backslashes => {
                let (character, length) = parse_escape(text)?;
                decoded.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                Some(length)
            }
            Self::Percent => {
                decoded.push(parse_hex(text.get(1..3)?)? as u8);
                Some(3)
            }
            Self::Filler => Some(1),
        }
    }

    /// Decodes `text`, and passes the source range and the decoded range of each sequence to
    /// `on_decoded`.
    fn decode_with_callback(
        self,
        text: &[u8],
        mut on_decoded: impl FnMut(Range<usize>, Range<usize>),
    ) -> Vec<u8> {
        let mut decoded = Vec::with_capacity(text.len());
        let mut offset = 0;
        while let Some(start) = self
            .find_next_sequence(&text[offset..])
            .map(|distance| offset + distance)
        {
            decoded.extend_from_slice(&text[offset..start]);
            let decoded_start = decoded.len();
            match self.decode_sequence(&text[start..], &mut decoded) {
                Some(length) => {
                    offset = start + length;
                    on_decoded(start..offset, decoded_start..decoded.len());
                }
                None => {
                    offset = start + 1;
                    decoded.push(text[start]);
                }
            }
        }

        decoded.extend_from_slice(&text[offset..]);
        decoded
    }

    /// Decodes `text`. Returns `None` if it has no encoded sequence.
    pub fn decode(self, text: &[u8]) -> Option<Vec<u8>> {
        self.find_next_sequence(text)?;
        let decoded = self.decode_with_callback(text, |_, _| {});
        (decoded.len() < text.len()).then_some(decoded)
    }

    /// Maps `ranges` of the decoded text to ranges of the source `text`. They must be sorted,
    /// disjoint and not empty.
    ///
    /// It decodes `text` again, because a table of offsets would be many times the size of the
    /// text.
    pub fn map_to_source(self, text: &[u8], ranges: &[Range<usize>]) -> Vec<Range<usize>> {
        if ranges.is_empty() {
            return Vec::new();
        }

        // Find the source of the first and of the last byte of each range.
        let mut decoded_offsets = ranges
            .iter()
            .flat_map(|range| [range.start, range.end - 1])
            .peekable();
        let mut source_ranges = Vec::new();
        let decoded = self.decode_with_callback(text, |source, target| {
            while let Some(decoded_offset) = decoded_offsets.next_if(|offset| *offset < target.end)
            {
                if decoded_offset < target.start {
                    // The byte precedes this sequence, and was copied unchanged.
                    let source_offset = source.start - target.start + decoded_offset;
                    source_ranges.push(source_offset..source_offset + 1);
                } else {
                    source_ranges.push(source.clone());
                }
            }
        });

        // The remaining bytes follow the last sequence.
        for decoded_offset in decoded_offsets {
            let source_offset = decoded_offset + text.len() - decoded.len();
            source_ranges.push(source_offset..source_offset + 1);
        }
        source_ranges
            .chunks(2)
            .map(|ends| ends[0].start..ends[1].end)
            .collect()
    }
}
