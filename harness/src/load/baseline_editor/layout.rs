//! Maps the lines of a baseline's text to its comments and entries.

use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, ScanError, Span, StructureStyle};

/// The nesting depth of the top-level keys, of the entries of `failures`, and of the keys of an
/// entry.
const ROOT_DEPTH: usize = 1;
const LIST_DEPTH: usize = 2;
const ENTRY_DEPTH: usize = 3;

#[derive(Debug)]
pub struct SourceLine<'a> {
    /// The line without its line feed.
    pub text: &'a str,
    /// The text from `#` to the end of the line.
    pub comment: Option<&'a str>,
    /// The line is neither blank nor only a comment.
    pub has_data: bool,
}

#[derive(Debug, Default)]
pub struct EntryLayout {
    /// The comments and blank lines between the previous entry and this one.
    pub leading_lines: Range<usize>,
    pub lines: Range<usize>,
    /// Each key, with the index of its line.
    pub keys: Vec<(String, usize)>,
}

#[derive(Debug, Default)]
pub struct Layout<'a> {
    pub lines: Vec<SourceLine<'a>>,
    /// The index of the line with the key `failures`.
    pub failures_line_index: Option<usize>,
    pub entries: Vec<EntryLayout>,
    /// The index of the first line after the list.
    pub list_end: usize,
    pub is_block_mapping: bool,
    pub is_block_list: bool,
}

impl<'a> Layout<'a> {
    /// Parses `text`, which must be a valid baseline with only line feeds as line breaks.
    pub fn parse(text: &'a str) -> Result<Self, ScanError> {
        let mut builder = LayoutBuilder::new(text);
        for event in Parser::new_from_str(text) {
            let (event, span) = event?;
            builder.handle_event(&event, span);
        }
        Ok(builder.finish())
    }
}

struct LayoutBuilder<'a> {
    text: &'a str,
    line_offsets: Vec<usize>,
    /// For each byte, whether it is part of a scalar. Inside a scalar, `#` does not start a
    /// comment.
    is_in_scalar: Vec<bool>,
    /// For each open collection, how many child nodes it has so far. In a mapping, the keys have
    /// even indexes.
    child_counts: Vec<usize>,
    is_in_failures: bool,
    layout: Layout<'a>,
}

impl<'a> LayoutBuilder<'a> {
    fn new(text: &'a str) -> Self {
        let line_starts = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self {
            text,
            line_offsets: std::iter::once(0).chain(line_starts).collect(),
            is_in_scalar: vec![false; text.len()],
            child_counts: Vec::new(),
            is_in_failures: false,
            layout: Layout::default(),
        }
    }

    fn find_line(&self, offset: usize) -> usize {
        self.line_offsets
            .partition_point(|line_offset| *line_offset <= offset)
            - 1
    }

    fn handle_event(&mut self, event: &Event<'_>, span: Span) {
        let bytes = span.byte_range().unwrap_or_default();
        // The span of a block scalar includes the white space after it.
        let bytes = bytes.start..bytes.start + self.text[bytes].trim_end().len();

        if event.is_node() {
            self.start_node(event, bytes.start);
        }

        let has_text = match event {
            Event::Scalar { .. } => {
                self.is_in_scalar[bytes.clone()].fill(true);
                true
            }
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                self.child_counts.push(0);
                false
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                self.child_counts.pop();
                matches!(&self.text[bytes.clone()], "]" | "}") && !self.child_counts.is_empty()
            }
            _ => event.is_alias(),
        };
        if has_text && self.is_in_failures && !bytes.is_empty() {
            self.extend_list(bytes.end - 1);
        }
    }

    fn start_node(&mut self, event: &Event<'_>, offset: usize) {
        let line_index = self.find_line(offset);
        let is_key = self.child_counts.last().is_some_and(|count| count % 2 == 0);
        let scalar = event.scalar().map_or("", |(value, _)| value);

        match self.child_counts.len() {
            0 => {
                self.layout.is_block_mapping = matches!(
                    event,
                    Event::MappingStart {
                        style: StructureStyle::Block,
                        ..
                    }
                )
            }
            ROOT_DEPTH if is_key => {
                self.is_in_failures = scalar == "failures";
                if self.is_in_failures {
                    self.layout.failures_line_index = Some(line_index);
                }
            }
            _ if !self.is_in_failures => {}
            ROOT_DEPTH => {
                self.layout.is_block_list = matches!(
                    event,
                    Event::SequenceStart {
                        style: StructureStyle::Block,
                        ..
                    }
                );
            }
            LIST_DEPTH => self.layout.entries.push(EntryLayout::default()),
            ENTRY_DEPTH if is_key => {
                if let Some(entry) = self.layout.entries.last_mut() {
                    entry.keys.push((scalar.to_owned(), line_index));
                }
            }
            _ => {}
        }

        if let Some(count) = self.child_counts.last_mut() {
            *count += 1;
        }
    }

    /// Extends the list, and the entry that is open, to the line of the byte at `offset`.
    fn extend_list(&mut self, offset: usize) {
        let line_end = self.find_line(offset) + 1;
        self.layout.list_end = line_end;
        if self.child_counts.len() >= LIST_DEPTH
            && let Some(entry) = self.layout.entries.last_mut()
        {
            entry.lines.end = line_end;
        }
    }

    fn build_line(&self, text: &'a str, offset: usize) -> SourceLine<'a> {
        let starts_comment = |column: &usize| {
            let follows_space = *column == 0 || text[..*column].ends_with([' ', '\t']);
            follows_space && !self.is_in_scalar[offset + column]
        };
        let comment_column = text
            .match_indices('#')
            .map(|(column, _)| column)
            .find(starts_comment);

        let data = &text[..comment_column.unwrap_or(text.len())];
        let has_data = !data.trim().is_empty() || self.is_in_scalar[offset];
        SourceLine {
            text,
            comment: comment_column.map(|column| &text[column..]),
            has_data,
        }
    }

    fn finish(self) -> Layout<'a> {
        let texts = self.text.split_terminator('\n');
        let lines = texts
            .zip(&self.line_offsets)
            .map(|(text, offset)| self.build_line(text, *offset))
            .collect();
        let mut layout = Layout {
            lines,
            ..self.layout
        };

        // In a flow list several entries may share a line. It then belongs to the first of them.
        let mut previous_end = layout.failures_line_index.map_or(0, |index| index + 1);
        for entry in &mut layout.entries {
            let end = entry.lines.end.max(previous_end);
            let start = (previous_end..end)
                .find(|index| layout.lines[*index].has_data)
                .unwrap_or(end);
            entry.leading_lines = previous_end..start;
            entry.lines = start..end;
            previous_end = end;
        }
        layout
    }
}
