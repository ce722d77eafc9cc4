//! Generates strings that match a schema's `pattern`, from the pattern's syntax tree.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Repetition};

use super::random::Random;

/// The size limit of a compiled pattern.
const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_SOURCE_BYTES: usize = 4096;
const MAX_CACHED_PATTERNS: usize = 256;
/// The limit on the syntax nodes that are visited for one string.
const MAX_STEPS: usize = 4096;
/// The simplest string uses the first of these characters that a class contains.
const PLAIN_CHARACTERS: &str = "a1A0xX_-";
/// Random strings use these non-ASCII characters in a class that contains them.
const NON_ASCII_CHARACTERS: [char; 4] = ['é', 'ß', '世', '😀'];
/// Random strings use these only in a class that has nothing else, because a shell interprets them.
const SHELL_CHARACTERS: &str = "`$<>;|&\\";

#[derive(Debug)]
pub struct StringPattern {
    regex: Regex,
    syntax: Hir,
}

impl StringPattern {
    /// Returns `None` if `source` is too large or has unsupported syntax. Look-around assertions
    /// are ignored, so the compiled schema may still reject a matching string.
    pub fn compile(source: &str) -> Option<Rc<Self>> {
        thread_local! {
            static CACHE: RefCell<HashMap<String, Option<Rc<StringPattern>>>> = RefCell::default();
        }
        if source.is_empty() || source.len() > MAX_SOURCE_BYTES {
            return None;
        }

        CACHE.with_borrow_mut(|cache| {
            if cache.len() > MAX_CACHED_PATTERNS {
                cache.clear();
            }
            let entry = cache.entry(source.into());
            entry.or_insert_with(|| Self::parse(source)).clone()
        })
    }

    fn parse(source: &str) -> Option<Rc<Self>> {
        let source = translate_pattern(source);
        let syntax = regex_syntax::parse(&source).ok()?;
        let regex = RegexBuilder::new(&source)
            .size_limit(MAX_COMPILED_BYTES)
            .build()
            .ok()?;
        Some(Rc::new(Self { regex, syntax }))
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// Returns the simplest match that has up to `extra_repeats` more repetitions than necessary.
    pub fn generate_simplest(&self, extra_repeats: usize) -> Option<String> {
        self.generate(None, extra_repeats)
    }

    /// Returns a random match. Each repetition has up to `extra_repeats` more items than necessary.
    pub fn generate_random(&self, random: &mut Random, extra_repeats: usize) -> Option<String> {
        self.generate(Some(random), extra_repeats)
    }

    fn generate(&self, random: Option<&mut Random>, extra_repeats: usize) -> Option<String> {
        let mut writer = MatchWriter {
            random,
            extra_repeats,
            step_count: 0,
            text: String::new(),
        };
        writer.write_match(&self.syntax)?;
        self.is_match(&writer.text).then_some(writer.text)
    }
}

/// Converts an ECMAScript pattern for the `regex` crate: removes look-around groups, and restricts
/// `\d` and `\w` to ASCII.
fn translate_pattern(source: &str) -> String {
    let mut translated = String::new();
    let mut is_in_class = false;
    let mut skipped_depth = 0;
    let mut characters = source.char_indices();

    while let Some((offset, character)) = characters.next() {
        let mut token = &source[offset..offset + character.len_utf8()];
        let was_skipping = skipped_depth > 0;
        match character {
            '\\' => {
                let escaped_bytes = characters.next().map_or(0, |(_, next)| next.len_utf8());
                token = match &source[offset..offset + 1 + escaped_bytes] {
                    r"\d" => "[0-9]",
                    r"\w" => "[0-9A-Za-z_]",
                    escape => escape,
                };
            }
            '[' if is_in_class => token = r"\[",
            '[' => is_in_class = true,
            ']' => is_in_class = false,
            '(' if !is_in_class => {
                let is_look_around = ["(?=", "(?!", "(?<=", "(?<!"]
                    .iter()
                    .any(|opening| source[offset..].starts_with(opening));
                skipped_depth += usize::from(was_skipping || is_look_around);
            }
            ')' if !is_in_class && was_skipping => skipped_depth -= 1,
            _ => {}
        }

        if !was_skipping && skipped_depth == 0 {
            translated.push_str(token);
        }
    }
    translated
}

struct MatchWriter<'a> {
    /// `None` selects the simplest choice everywhere.
    random: Option<&'a mut Random>,
    extra_repeats: usize,
    step_count: usize,
    text: String,
}

impl MatchWriter<'_> {
    fn write_match(&mut self, syntax: &Hir) -> Option<()> {
        self.step_count += 1;
        if self.step_count > MAX_STEPS || self.text.len() > MAX_STEPS {
            return None;
        }

        match syntax.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(Class::Unicode(class)) => self.write_character(class)?,
            HirKind::Class(Class::Bytes(class)) => {
                self.write_character(&class.to_unicode_class()?)?;
            }
            HirKind::Capture(capture) => self.write_match(&capture.sub)?,
            HirKind::Repetition(repetition) => {
                for _ in 0..self.choose_repeat_count(repetition) {
                    self.write_match(&repetition.sub)?;
                }
            }
            HirKind::Concat(parts) => {
                for part in parts {
                    self.write_match(part)?;
                }
            }
            HirKind::Alternation(branches) => {
                let random = self.random.as_mut();
                let index = random.map_or(0, |random| random.pick_index(branches.len()));
                self.write_match(&branches[index])?;
            }
        }
        Some(())
    }

    fn choose_repeat_count(&mut self, repetition: &Repetition) -> usize {
        let min_count = repetition.min as usize;
        let max_count = repetition.max.map_or(usize::MAX, |max| max as usize);
        let max_extra = (max_count - min_count).min(self.extra_repeats);

        let Some(random) = &mut self.random else {
            self.extra_repeats -= max_extra;
            return min_count + max_extra;
        };
        if random.is_one_in(4) {
            return min_count + max_extra;
        }
        min_count + random.pick_index(max_extra + 1)
    }

    fn write_character(&mut self, class: &ClassUnicode) -> Option<()> {
        let ranges = class.ranges();
        let is_member = |character: &char| {
            let index = ranges.partition_point(|range| range.end() < *character);
            ranges
                .get(index)
                .is_some_and(|range| range.start() <= *character)
        };

        let mut candidates = Vec::new();
        if self.random.is_some() {
            let ascii_ranges = ranges.iter().take_while(|range| range.start() <= '~');
            let printable =
                ascii_ranges.flat_map(|range| range.start().max(' ')..=range.end().min('~'));
            candidates.extend(printable.filter(|ascii| !SHELL_CHARACTERS.contains(*ascii)));
            candidates.extend(NON_ASCII_CHARACTERS.into_iter().filter(is_member));
        }

        let random_character = self
            .random
            .as_mut()
            .and_then(|random| random.pick_item(&candidates).copied());
        let character = random_character
            .or_else(|| PLAIN_CHARACTERS.chars().chain(' '..='~').find(is_member))
            .or_else(|| Some(ranges.first()?.start()))?;
        self.text.push(character);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_simplest_match_uses_the_first_branch_and_the_fewest_repetitions() {
        for (source, expected) in [
            (r"^[A-Z]{2,5}-\d+$", "AA-1"),
            (r"^(?!\.)(?=.*[a-z(])(usr|org)_\w{3}$", "usr_aaa"),
            (r"^#[\da-f]{6}$", "#aaaaaa"),
            (r"^\p{Han}[[]é?", "⺀["),
        ] {
            let pattern = StringPattern::compile(source).unwrap();
            assert_eq!(pattern.generate_simplest(0).unwrap(), expected);
        }
    }

    #[test]
    fn oversized_and_unsupported_patterns_give_no_string() {
        for source in [r"^((a{100}){100}){100}$", r"^(a)\1$", r"a^b", r"\é", "\\"] {
            let pattern = StringPattern::compile(source);
            let text = pattern.and_then(|pattern| pattern.generate_simplest(0));
            assert_eq!(text, None, "{source}");
        }
    }
}
