//! Finds secrets in text, whole or in part, under up to [`MAX_LAYERS`] layers of encoding.
//!
//! It decodes the text instead of encoding the secrets, because an encoder may choose which
//! characters to escape.

use std::ops::Range;
use std::sync::Arc;

use super::decoders::Encoding;

/// The maximum number of nested encodings. It is enough for JSON inside a JSON string that contains
/// a URL inside a URL.
const MAX_LAYERS: usize = 4;
/// The minimum length of a part of a secret that is redacted even without a truncation marker next
/// to it.
const MIN_FRAGMENT_BYTES: usize = 16;
/// The length of the shortest possible match.
pub const ANCHOR_BYTES: usize = 4;
/// Each truncation marker, with the minimum length of a partial secret next to it. `...` needs a
/// longer match, because it also occurs in ordinary text.
const TRUNCATION_MARKERS: [(&str, usize); 2] = [("…", ANCHOR_BYTES), ("...", 8)];
/// The length of the longest escape that truncation may have split, without its filler.
const SPLIT_ESCAPE_BYTES: usize = 10;
const FILTER_BITS: u32 = 16;

/// One form of a secret to search for, without [filler](Encoding::Filler).
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needle {
    pub bytes: Box<[u8]>,
    /// Whether it is a path or a URL. A fragment of one is ordinary text, and is not removed.
    pub is_path: bool,
    pub context: Option<NeedleContext>,
}

/// The lengths of a needle's prefix and suffix, which must match but are not redacted.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NeedleContext {
    pub prefix_length: usize,
    pub suffix_length: usize,
}

/// [`ANCHOR_BYTES`] bytes of a needle, at `offset`. Every part of a needle that must be found
/// contains an anchor.
#[derive(Clone, Debug)]
struct Anchor {
    key: u32,
    offset: usize,
    needle: Arc<Needle>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MatchMode {
    Whole,
    WholeOrPart,
}

#[derive(Clone, Debug)]
pub struct SecretIndex {
    /// Sorted by key.
    anchors: Vec<Anchor>,
    /// A Bloom filter with one bit for each anchor's key. It rejects most offsets without a search.
    filter: Vec<u64>,
}

fn read_key(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes([
        bytes[offset],
        bytes[offset + 1],
        bytes[offset + 2],
        bytes[offset + 3],
    ])
}

fn get_filter_position(key: u32) -> (usize, u64) {
    let hash = key.wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

/// Sorts `ranges`, and merges those that overlap.
pub fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// Returns whether `text` starts with `marker`, possibly after the first part of a truncated
/// escape.
fn starts_with_truncation_marker(text: &[u8], marker: &str) -> bool {
    let is_escape_byte = |byte: &&u8| byte.is_ascii_hexdigit() || b"%u".contains(byte);
    let max_escape_length = if matches!(text.first(), Some(b'%' | b'u')) {
        SPLIT_ESCAPE_BYTES
    } else {
        0
    };
    let escape_length = text
        .iter()
        .take(max_escape_length)
        .take_while(is_escape_byte)
        .count();
    text[escape_length..].starts_with(marker.as_bytes())
}

fn count_equal_bytes<'a>(
    left: impl Iterator<Item = &'a u8>,
    right: impl Iterator<Item = &'a u8>,
) -> usize {
    left.zip(right)
        .take_while(|(left, right)| left == right)
        .count()
}

impl Anchor {
    /// Extends a match of this anchor at `offset` in both directions, and returns its range if it
    /// is long enough.
    fn match_at(&self, text: &[u8], offset: usize, mode: MatchMode) -> Option<Range<usize>> {
        let (head, tail) = self.needle.bytes.split_at(self.offset);
        let length_before = count_equal_bytes(head.iter().rev(), text[..offset].iter().rev());
        let length_after = count_equal_bytes(tail.iter(), text[offset..].iter());
        let range = offset - length_before..offset + length_after;
        let has_start = length_before == head.len();
        let has_end = length_after == tail.len();
        let is_whole = has_start && has_end;

        if let Some(context) = &self.needle.context {
            return is_whole
                .then(|| range.start + context.prefix_length..range.end - context.suffix_length);
        }
        if is_whole {
            return Some(range);
        }
        if mode == MatchMode::Whole {
            return None;
        }

        let is_long_fragment = range.len() >= MIN_FRAGMENT_BYTES && !self.needle.is_path;
        let is_truncated = TRUNCATION_MARKERS.iter().any(|(marker, min_length)| {
            range.len() >= *min_length
                && (has_start || text[..range.start].ends_with(marker.as_bytes()))
                && (has_end || starts_with_truncation_marker(&text[range.end..], marker))
        });
        (is_long_fragment || is_truncated).then_some(range)
    }
}

impl SecretIndex {
    pub fn new<'a>(needles: impl IntoIterator<Item = &'a Arc<Needle>>) -> Self {
        let mut anchors = Vec::new();
        let mut filter = vec![0; (1 << FILTER_BITS) / 64];
        for needle in needles {
            let last_offset = needle.bytes.len() - ANCHOR_BYTES;
            for offset in (0..last_offset)
                .step_by(MIN_FRAGMENT_BYTES - ANCHOR_BYTES + 1)
                .chain([last_offset])
            {
                let key = read_key(&needle.bytes, offset);
                let (word_index, bit) = get_filter_position(key);
                filter[word_index] |= bit;
                anchors.push(Anchor {
                    key,
                    offset,
                    needle: needle.clone(),
                });
            }
        }

        anchors.sort_unstable_by_key(|anchor| anchor.key);
        Self { anchors, filter }
    }

    /// Returns the ranges of `text` that contain secrets, sorted and disjoint.
    pub fn find_secrets(&self, text: &[u8], mode: MatchMode) -> Vec<Range<usize>> {
        self.find_in_layers(text, MAX_LAYERS, mode)
    }

    fn find_in_layers(
        &self,
        text: &[u8],
        remaining_layers: usize,
        mode: MatchMode,
    ) -> Vec<Range<usize>> {
        let mut ranges = match Encoding::Filler.decode(text) {
            Some(stripped) => {
                Encoding::Filler.map_to_source(text, &self.find_literal(&stripped, mode))
            }
            None => self.find_literal(text, mode),
        };

        if remaining_layers > 0 {
            for encoding in [Encoding::Backslashes, Encoding::Percent] {
                let Some(decoded) = encoding.decode(text) else {
                    continue;
                };
                let decoded_ranges = self.find_in_layers(&decoded, remaining_layers - 1, mode);
                ranges.extend(encoding.map_to_source(text, &decoded_ranges));
            }
        }
        merge_ranges(ranges)
    }

    fn find_literal(&self, text: &[u8], mode: MatchMode) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        let mut offset = 0;
        while offset + ANCHOR_BYTES <= text.len() {
            let key = read_key(text, offset);
            let mut next_offset = offset + 1;
            let (word_index, bit) = get_filter_position(key);
            if self.filter[word_index] & bit != 0 {
                let first_index = self.anchors.partition_point(|anchor| anchor.key < key);
                let anchors = self.anchors[first_index..]
                    .iter()
                    .take_while(|anchor| anchor.key == key);
                for anchor in anchors {
                    let Some(range) = anchor.match_at(text, offset, mode) else {
                        continue;
                    };
                    if range.len() == anchor.needle.bytes.len() {
                        // Skip to the end of this match. A secret that extends further has its last
                        // anchor there or later.
                        next_offset = next_offset.max(range.end + 1 - ANCHOR_BYTES);
                    }
                    ranges.push(range);
                }
            }
            offset = next_offset;
        }
        merge_ranges(ranges)
    }
}
