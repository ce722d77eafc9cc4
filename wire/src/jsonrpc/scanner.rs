//! Finds the boundaries of JSON values, and validates their syntax.
//!
//! Forwarding a message needs no other parsing. serde_json scans strings eight bytes at a time,
//! which is slower than transferring a large result. This scanner accepts exactly what serde_json
//! accepts, but at any depth. It reports no details of an error: callers get those from serde_json.

use std::ops::Range;

/// How many bytes of a long string are tested at once. The compiler vectorizes that test.
const BLOCK_BYTES: usize = 64;

fn ends_plain_text(byte: u8) -> bool {
    (byte == b'"') | (byte == b'\\') | (byte < 0x20)
}

/// A position in text that is known to be UTF-8. Each `scan_*` method returns `None` at a syntax
/// error.
pub struct Scanner<'a> {
    text: &'a [u8],
    offset: usize,
    /// The number of values and keys scanned so far.
    pub token_count: usize,
    /// The number of non-empty arrays and objects scanned so far.
    pub container_count: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            offset: 0,
            token_count: 0,
            container_count: 0,
        }
    }

    /// Skips white space, and returns the next byte without consuming it.
    fn peek_byte(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.offset)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.offset += 1,
                byte => return Some(byte),
            }
        }
    }

    fn next_byte(&mut self) -> Option<u8> {
        let byte = self.peek_byte()?;
        self.offset += 1;
        Some(byte)
    }

    /// Consumes the byte at the current offset if it is one of `choices`, and returns whether it
    /// did.
    fn skip_one_of(&mut self, choices: &[u8]) -> bool {
        let is_match = self
            .text
            .get(self.offset)
            .is_some_and(|byte| choices.contains(byte));
        self.offset += usize::from(is_match);
        is_match
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek_byte().is_none()
    }

    /// Moves to the next quote, backslash or control character.
    fn skip_plain_text(&mut self) {
        // `ONES * byte` repeats `byte` in all eight bytes of a word. The lowest set bit in the
        // result of `find_bytes_below` is in the first byte that is less than `bound`. XOR turns a
        // test for equality into `< 1`.
        const ONES: u64 = u64::MAX / 255;
        let find_bytes_below =
            |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word & (ONES << 7);

        let start_offset = self.offset;
        while let Some(word) = self.text[self.offset..]
            .first_chunk()
            .map(|word| u64::from_le_bytes(*word))
        {
            let special_bytes = find_bytes_below(word, 0x20)
                | find_bytes_below(word ^ (ONES * 0x22), 1)
                | find_bytes_below(word ^ (ONES * 0x5c), 1);
            if special_bytes != 0 {
                self.offset += special_bytes.trailing_zeros() as usize / 8;
                return;
            }

            self.offset += 8;
            // Most strings are short, so the block test starts only after `BLOCK_BYTES` bytes.
            if self.offset - start_offset == BLOCK_BYTES {
                let is_plain = |block: &&[u8; BLOCK_BYTES]| {
                    !block
                        .iter()
                        .fold(false, |any, byte| any | ends_plain_text(*byte))
                };
                self.offset += BLOCK_BYTES
                    * self.text[self.offset..]
                        .as_chunks()
                        .0
                        .iter()
                        .take_while(is_plain)
                        .count();
            }
        }

        self.offset += self.text[self.offset..]
            .iter()
            .take_while(|byte| !ends_plain_text(**byte))
            .count();
    }

    /// Scans the rest of a string, after its opening quote.
    fn scan_string(&mut self) -> Option<()> {
        loop {
            self.skip_plain_text();
            self.offset += match self.text[self.offset..] {
                [b'"', ..] => {
                    self.offset += 1;
                    return Some(());
                }
                [
                    b'\\',
                    b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                    ..,
                ] => 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    6
                }
                _ => return None,
            };
        }
    }

    fn scan_digits(&mut self) -> Option<()> {
        let count = self.text[self.offset..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        self.offset += count;
        (count > 0).then_some(())
    }

    fn scan_number(&mut self) -> Option<()> {
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.scan_digits()?;
        }
        if self.skip_one_of(b".") {
            self.scan_digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.scan_digits()?;
        }
        Some(())
    }

    fn scan_literal(&mut self, suffix: &[u8]) -> Option<()> {
        if !self.text[self.offset..].starts_with(suffix) {
            return None;
        }
        self.offset += suffix.len();
        Some(())
    }

    /// Scans a member's key and the colon after it. Returns the key's range, including its quotes.
    fn scan_key(&mut self) -> Option<Range<usize>> {
        self.next_byte().filter(|byte| *byte == b'"')?;
        let start = self.offset - 1;
        self.token_count += 1;
        self.scan_string()?;
        let end = self.offset;
        (self.next_byte()? == b':').then_some(start..end)
    }

    /// Scans one value, and returns its range. It uses no recursion, so deep nesting cannot
    /// overflow the stack.
    pub fn scan_value(&mut self) -> Option<Range<usize>> {
        self.peek_byte()?;
        let start = self.offset;
        let mut open_brackets = BracketStack::default();
        loop {
            self.token_count += 1;
            match self.next_byte()? {
                b'"' => self.scan_string()?,
                b't' => self.scan_literal(b"rue")?,
                b'f' => self.scan_literal(b"alse")?,
                b'n' => self.scan_literal(b"ull")?,
                opener @ (b'{' | b'[') => {
                    let closer = if opener == b'{' { b'}' } else { b']' };
                    if self.peek_byte()? != closer {
                        open_brackets.push(closer);
                        self.container_count += 1;
                        if closer == b'}' {
                            self.scan_key()?;
                        }
                        continue;
                    }
                    self.offset += 1;
                }
                _ => {
                    self.offset -= 1;
                    self.scan_number()?;
                }
            }

            // A value has ended. Consume closing brackets until a comma starts the next value.
            loop {
                let Some(closer) = open_brackets.last() else {
                    return Some(start..self.offset);
                };
                match self.next_byte()? {
                    b',' if closer == b'}' => {
                        self.scan_key()?;
                        break;
                    }
                    b',' => break,
                    byte if byte == closer => open_brackets.pop(),
                    _ => return None,
                }
            }
        }
    }

    /// Calls `scan_element` for each comma-separated element between `opener` and `closer`.
    fn scan_elements(
        &mut self,
        [opener, closer]: [u8; 2],
        mut scan_element: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.next_byte().filter(|byte| *byte == opener)?;
        if self.peek_byte()? == closer {
            return self.next_byte().map(drop);
        }
        loop {
            scan_element(self)?;
            match self.next_byte()? {
                b',' => {}
                byte => return (byte == closer).then_some(()),
            }
        }
    }

    /// Scans an object, and passes the ranges of each key and its value to `on_member`.
    pub fn scan_object(
        &mut self,
        mut on_member: impl FnMut(Range<usize>, Range<usize>),
    ) -> Option<()> {
        self.scan_elements(*b"{}", |scanner| {
            let key = scanner.scan_key()?;
            let value = scanner.scan_value()?;
            on_member(key, value);
            Some(())
        })
    }

    /// Scans an array, and passes the range of each item to `on_item`.
    pub fn scan_array(&mut self, mut on_item: impl FnMut(Range<usize>)) -> Option<()> {
        self.scan_elements(*b"[]", |scanner| scanner.scan_value().map(&mut on_item))
    }
}

/// The closing brackets that are still expected. The first 32 levels need no allocation.
#[derive(Default)]
struct BracketStack {
    shallow: [u8; 32],
    deep: Vec<u8>,
    depth: usize,
}

impl BracketStack {
    fn push(&mut self, closer: u8) {
        match self.shallow.get_mut(self.depth) {
            Some(slot) => *slot = closer,
            None => self.deep.push(closer),
        }
        self.depth += 1;
    }

    fn last(&self) -> Option<u8> {
        self.deep
            .last()
            .or_else(|| self.shallow.get(self.depth.checked_sub(1)?))
            .copied()
    }

    fn pop(&mut self) {
        self.deep.pop();
        self.depth -= 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::de::IgnoredAny;

    use super::*;

    fn is_valid(text: &str) -> bool {
        let mut scanner = Scanner::new(text.as_bytes());
        scanner.scan_value().is_some() && scanner.is_at_end()
    }

    fn generate_document() -> impl Strategy<Value = String> {
        let leaf = r#"null|true|false|-?(0|[1-9][0-9]{0,3})(\.[0-9]{1,2})?([eE][+-]?[0-9])?|"([a é]{0,150}(\\[n"\\/]|\\ud83d)?){0,3}""#;
        leaf.prop_recursive(4, 24, 4, |inner| {
            let join = |open, close| {
                move |parts: Vec<String>| format!("{open}{}{close}", parts.join(",\n"))
            };
            let member = (r#""[a-c]{0,2}" ?"#, inner.clone())
                .prop_map(|(key, value)| format!("{key}:{value}"));
            prop::collection::vec(inner, 0..4)
                .prop_map(join("[ ", "]"))
                .boxed()
                .prop_union(
                    prop::collection::vec(member, 0..4)
                        .prop_map(join("{", "\t}"))
                        .boxed(),
                )
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn agrees_with_serde_json_on_documents_with_one_edit(
            text in generate_document(),
            index: prop::sample::Index,
            removed_count in 0..2usize,
            inserted in r#"[\]\[{}:,"\\0-1.eE+\-u \n\x00\x1f\x7f]?"#,
        ) {
            prop_assert!(is_valid(&text));
            let mut characters: Vec<_> = text.chars().collect();
            let index = index.index(characters.len());
            characters.splice(index..index + removed_count, inserted.chars());
            let text = String::from_iter(characters);
            let expected = serde_json::from_str::<IgnoredAny>(&text).is_ok();
            prop_assert_eq!(is_valid(&text), expected);

            let mut scanner = Scanner::new(text.as_bytes());
            let is_object = scanner.scan_object(|_, _| {}).is_some() && scanner.is_at_end();
            prop_assert_eq!(is_object, expected && text.trim_start().starts_with('{'));
        }
    }

    #[test]
    fn finds_a_special_byte_at_every_offset_of_a_long_string() {
        for offset in 0..4 * BLOCK_BYTES {
            let build_string = |special: &str| {
                format!(
                    "\"{}{special}{}\"",
                    "x".repeat(offset),
                    "y".repeat(3 * BLOCK_BYTES)
                )
            };
            assert!(is_valid(&build_string("\\n")));
            for invalid in ["\n", "\"", "\\x"] {
                assert!(!is_valid(&build_string(invalid)));
            }
        }
    }

    #[test]
    fn accepts_any_depth() {
        let open = r#"[{"a":"#.repeat(100_000);
        let close = "}]".repeat(100_000);
        assert!(is_valid(&format!("{open}1{close}")));
        assert!(!is_valid(&format!("{open}1]{}", &close[1..])));
    }
}
