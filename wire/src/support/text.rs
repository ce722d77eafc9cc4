//! Untrusted text: reading users' files within limits, and escaping and truncating a peer's text
//! for display.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

/// The size limit of a file that a user writes.
pub const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
/// The size limit of a file that a program writes, such as a lock file with many tools or a
/// snapshot of a large result.
pub const MAX_STORED_BYTES: u64 = 128 * 1024 * 1024;
/// [`truncate_middle`] keeps this many lines at each end of a text, and this many bytes at each end
/// of a line.
const KEPT_LINE_COUNT: usize = 30;
const KEPT_LINE_BYTES: usize = 400;
const MAX_VALUE_BYTES: usize = 16 * 1024;

/// Reads UTF-8, or UTF-16 with a byte order mark. The error names the file.
pub fn read_text(path: &Path) -> io::Result<String> {
    read_text_with_limit(path, MAX_FILE_BYTES)
}

pub fn read_text_with_limit(path: &Path, limit: u64) -> io::Result<String> {
    decode_text(&read_bytes_with_limit(path, limit)?, encoding_rs::UTF_8)
        .map(Cow::into_owned)
        .map_err(|line| {
            let file = path.display();
            io::Error::other(format!(
                "cannot read {file}: line {line} is not UTF-8 or UTF-16 text; save it as UTF-8"
            ))
        })
}

/// Decodes `bytes`. A byte order mark overrides `encoding`. The error is the line number of the
/// first invalid bytes.
pub fn decode_text<'a>(
    bytes: &'a [u8],
    encoding: &'static encoding_rs::Encoding,
) -> Result<Cow<'a, str>, usize> {
    let (text, _, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        return Err(text
            .split('\u{fffd}')
            .next()
            .unwrap_or_default()
            .matches('\n')
            .count()
            + 1);
    }
    Ok(text)
}

/// Reads a file of at most [`MAX_FILE_BYTES`]. The error names the file.
pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    read_bytes_with_limit(path, MAX_FILE_BYTES)
}

pub fn read_bytes_with_limit(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_file(path, limit).map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot read {}: {error}", path.display()),
        )
    })
}

fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let build_size_error =
        || io::Error::other(format!("it is over the limit of {} MiB", limit >> 20));
    let file = open_regular_file(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(build_size_error());
    }

    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    // The file may grow, or be larger than its metadata says.
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(build_size_error());
    }
    Ok(bytes)
}

/// Opens `path` only if it is a regular file, because opening or reading a pipe or a device may
/// block forever.
pub fn open_regular_file(path: &Path) -> io::Result<File> {
    match path.metadata()? {
        metadata if metadata.is_file() => File::open(path),
        metadata if metadata.is_dir() => Err(io::Error::other("it is a directory; name a file")),
        _ => Err(io::Error::other(
            "it is a pipe, a socket or a device; save its content to a file",
        )),
    }
}

/// Omits the middle of a long `error`, and of each long line in it. The location and the cause are
/// at the ends.
pub fn truncate_middle(error: &str) -> String {
    let mut lines = error.split('\n');
    let mut kept_lines: Vec<_> = lines
        .by_ref()
        .take(KEPT_LINE_COUNT)
        .map(truncate_line_middle)
        .collect();
    let last_lines_reversed: Vec<_> = lines
        .by_ref()
        .rev()
        .take(KEPT_LINE_COUNT)
        .map(truncate_line_middle)
        .collect();

    let has_omitted_lines = lines.next().is_some();
    if has_omitted_lines {
        kept_lines.push("…".into());
    }
    kept_lines.extend(last_lines_reversed.into_iter().rev());
    kept_lines.join("\n")
}

fn truncate_line_middle(line: &str) -> String {
    if line.len() <= 3 * KEPT_LINE_BYTES {
        return line.into();
    }

    let end = &line[line.ceil_char_boundary(line.len() - KEPT_LINE_BYTES)..];
    format!("{}{end}", truncate(line, KEPT_LINE_BYTES))
}

fn is_unsafe_character(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_control() && character != '\n' && character != '\t';
    }
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Escapes, as `\u{...}`, every character that could control a terminal, reorder text or make XML
/// invalid.
pub fn escape_control_characters(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe_character) {
        return Cow::Borrowed(text);
    }

    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_unsafe_character(character) {
            escaped.extend(character.escape_unicode())
        } else {
            escaped.push(character)
        }
    }
    Cow::Owned(escaped)
}

/// Like [`escape_control_characters`], but uses JSON escapes, so that the value of the valid `json`
/// does not change.
pub fn escape_json_control_characters(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    let mut remainder = json;
    while let Some((index, character)) = remainder
        .char_indices()
        .find(|(_, character)| is_unsafe_character(*character))
    {
        escaped.push_str(&remainder[..index]);
        // Valid JSON has a carriage return only between tokens, where a space is equivalent.
        escaped.push_str(&if character == '\r' {
            " ".into()
        } else {
            format!("\\u{:04x}", u32::from(character))
        });
        remainder = &remainder[index + character.len_utf8()..];
    }
    escaped.push_str(remainder);
    escaped
}

/// Escapes control characters and GitHub Actions workflow commands.
pub fn escape_for_log(text: &str) -> String {
    escape_workflow_commands(&escape_control_characters(text))
}

/// Escapes the GitHub Actions workflow commands in `text`: `::name::` at the start of a line, and
/// `##[name]`. It keeps control characters, such as mcproof's own colour codes.
pub fn escape_workflow_commands(text: &str) -> String {
    let escape_line = |line: &str| match line.trim_start().strip_prefix("::") {
        Some(rest) if rest.contains("::") => line.replacen(':', "\\u{3a}", 1),
        _ => line.into(),
    };
    text.split_inclusive('\n')
        .map(escape_line)
        .collect::<String>()
        .replace("##[", "##\\u{5b}")
}

/// Returns at most `limit` bytes of `text`, followed by `…` if it was truncated.
pub fn truncate(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
    }
}

/// Formats `value` for a message, truncated to 16 KiB. Reports truncate it further, after redacting
/// secrets.
pub fn format_value(value: Option<&Value>) -> String {
    value.map_or("nothing".into(), |value| {
        truncate(&value.to_string(), MAX_VALUE_BYTES).into_owned()
    })
}

pub fn encode_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
