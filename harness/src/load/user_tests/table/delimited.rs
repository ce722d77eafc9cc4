//! Parses CSV as spreadsheets save it.
//!
//! The header is the first row that names the most of the columns that the test uses. The same
//! search selects the delimiter, so a title or a `sep=` line may precede the header.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use csv::{ReaderBuilder, StringRecord};
use mcproof_wire::support::redact::is_secret_name;

use super::cell::{Cell, DecimalMark, suggests_decimal_comma};
use super::error::TableError;
use super::footer::FooterDetector;
use super::row::{MAX_ROWS, ParsedRows, RequiredColumns, Row};
use crate::load::{LoadError, SourceLocation, suggest_name};

/// A byte that does not occur in text. With it as the delimiter, a single column may contain `1,5`
/// or `a;b`.
const NO_DELIMITER: u8 = 0x1f;
/// In a tie, a later delimiter is preferred.
const DELIMITERS: [u8; 5] = [b'|', b'\t', b';', b',', NO_DELIMITER];
const MAX_ROWS_ABOVE_HEADER: usize = 20;
/// The header must end within this many bytes from the start of the file.
const MAX_HEAD_BYTES: usize = 256 * 1024;

/// Parses `text`, the content of `file`. `footer_row_count` is the table's `footer`, if the test
/// sets it.
pub fn parse_csv(
    file: &str,
    text: &str,
    required: &RequiredColumns<'_>,
    footer_row_count: Option<usize>,
) -> Result<ParsedRows, TableError> {
    if text.trim().is_empty() {
        return Err(TableError::EmptyFile { file: file.into() });
    }

    // The reader counts lines by their line feeds, and Excel's "CSV (Macintosh)" has only carriage
    // returns.
    let text = if text.contains('\n') {
        text.to_owned()
    } else {
        text.replace('\r', "\n")
    };
    let Some(header) = find_header(&text, required) else {
        let error = TableError::HeaderTooLong {
            limit_bytes: MAX_HEAD_BYTES,
        };
        return Err(LoadError::at(SourceLocation::new(file, 1, None), error).into());
    };

    // A line of CSV does not name its cells, so a secret in it could not be redacted from an
    // excerpt.
    let may_quote_lines = !header.record.cells.iter().any(is_secret_name);
    let parser = CsvParser {
        file,
        text: &text,
        may_quote_lines,
        header,
    };
    let (rows, decimal_mark) = parser.parse_rows(required, footer_row_count)?;
    Ok(ParsedRows {
        rows,
        decimal_mark,
        text: may_quote_lines.then_some(text),
    })
}

struct CsvParser<'a> {
    file: &'a str,
    text: &'a str,
    may_quote_lines: bool,
    header: Header<'a>,
}

impl CsvParser<'_> {
    fn create_error(&self, line: usize, cause: impl Into<TableError>) -> LoadError {
        let location = SourceLocation::new(self.file, line, None);
        LoadError::at(
            if self.may_quote_lines {
                location.with_excerpt(self.text)
            } else {
                location
            },
            cause.into(),
        )
    }

    fn parse_rows(
        &self,
        required: &RequiredColumns<'_>,
        footer_row_count: Option<usize>,
    ) -> Result<(Vec<Row>, DecimalMark), LoadError> {
        let header = &self.header;
        let layout = RowLayout::new(&header.record, required)
            .map_err(|error| self.create_error(header.record.line, error))?;
        let mut records = parse_records(self.text, header.delimiter)
            .skip(header.record_index + 1)
            .filter(|record| !is_blank(record.cells.as_slice()))
            .peekable();

        let mut rows = Vec::new();
        // The last `footer_row_count` records so far. They are the footer unless more records
        // follow.
        let mut trailing_records = VecDeque::new();
        let mut footer_detector = FooterDetector::default();
        let mut has_decimal_comma = false;
        while let Some(record) = records.next() {
            record
                .validate_quoting()
                .map_err(|error| self.create_error(record.line, error))?;
            if rows.len() + trailing_records.len() >= MAX_ROWS {
                return Err(
                    self.create_error(record.line, TableError::TooManyRows { limit: MAX_ROWS })
                );
            }
            if footer_row_count.is_none() {
                footer_detector
                    .add_row(&record.cells, record.follows_empty_row && layout.width > 1);
                if records.peek().is_none() {
                    footer_detector
                        .require_no_footer()
                        .map_err(|error| self.create_error(record.line, error))?;
                }
            }

            trailing_records.push_back(record);
            if trailing_records.len() > footer_row_count.unwrap_or(0)
                && let Some(record) = trailing_records.pop_front()
            {
                has_decimal_comma =
                    has_decimal_comma || record.cells.iter().any(suggests_decimal_comma);
                rows.push(self.convert_record(&record, &layout)?);
            }
        }

        // Locales with decimal commas save CSV with semicolons. Tabs, bars and a single column do
        // not indicate a locale.
        let decimal_mark = match header.delimiter {
            b',' => DecimalMark::LikelyPoint,
            b';' => DecimalMark::Unknown,
            _ if has_decimal_comma => DecimalMark::Unknown,
            _ => DecimalMark::LikelyPoint,
        };
        Ok((rows, decimal_mark))
    }

    fn convert_record(&self, record: &Record<'_>, layout: &RowLayout) -> Result<Row, LoadError> {
        let cells = &record.cells;
        let matches_width =
            cells.len() >= layout.width && cells.iter().skip(layout.width).all(is_blank);
        if !matches_width {
            let error = TableError::WrongCellCount {
                cell_count: cells.len(),
                header_width: layout.width,
            };
            return Err(self.create_error(record.line, error));
        }
        if layout.width != 1 && *cells == self.header.record.cells {
            return Err(self.create_error(record.line, TableError::RepeatedHeader));
        }

        Ok(Row {
            name: layout
                .name_index
                .and_then(|index| cells.get(index))
                .unwrap_or_default()
                .trim()
                .into(),
            location: SourceLocation::new(self.file, record.line, None),
            cells: layout
                .column_indices
                .iter()
                .map(|index| layout.convert_cell(&cells[*index]))
                .collect(),
        })
    }
}

/// The structure of the rows, according to the header.
struct RowLayout {
    /// The index in a record of each required column.
    column_indices: Vec<usize>,
    name_index: Option<usize>,
    /// The number of cells in the header, without trailing blank ones.
    width: usize,
    /// Each delimiter in the header is followed by a space, so such a space is not part of a value.
    has_padding: bool,
}

impl RowLayout {
    fn new(header: &Record<'_>, required: &RequiredColumns<'_>) -> Result<Self, TableError> {
        header.validate_quoting()?;
        let names = &header.cells;
        let header_index = HeaderIndex::new(names);

        let mut column_indices = Vec::new();
        for &column in &required.columns {
            match header_index.find_columns(column) {
                [index] => column_indices.push(*index),
                [] => {
                    let suggestion = suggest_name(column, names.iter().map(str::trim));
                    return Err(TableError::MissingHeaderColumn {
                        column: column.into(),
                        suggestion,
                    });
                }
                _ => {
                    return Err(TableError::DuplicateHeaderColumn {
                        column: column.into(),
                    });
                }
            }
        }

        let name_index = header_index
            .find_columns(required.name_column)
            .first()
            .copied();
        let width = (0..names.len())
            .rfind(|index| !is_blank(&names[*index]))
            .map_or(0, |last_index| last_index + 1);
        let has_padding = width > 1 && (1..width).all(|index| names[index].starts_with(' '));
        Ok(Self {
            column_indices,
            name_index,
            width,
            has_padding,
        })
    }

    fn convert_cell(&self, text: &str) -> Cell {
        let text = if self.has_padding {
            text.trim_prefix(' ')
        } else {
            text
        };
        Cell::Text(text.replace("\r\n", "\n"))
    }
}

struct Header<'a> {
    delimiter: u8,
    /// The index of `record` among the records of the file.
    record_index: usize,
    record: Record<'a>,
}

/// Returns the best candidate for the header, or `None` if no line ends within [`MAX_HEAD_BYTES`].
fn find_header<'a>(text: &'a str, required: &RequiredColumns<'_>) -> Option<Header<'a>> {
    let head = &text[..text.floor_char_boundary(MAX_HEAD_BYTES)];
    let head = if head.len() == text.len() {
        head
    } else {
        &head[..head.rfind('\n')?]
    };

    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        let records = parse_records(head, delimiter).take(MAX_ROWS_ABOVE_HEADER + 1);
        records
            .enumerate()
            .map(move |(record_index, record)| Header {
                delimiter,
                record_index,
                record,
            })
    });
    candidates.max_by_key(
        |Header {
             record_index,
             record,
             ..
         }| {
            let header_index = HeaderIndex::new(&record.cells);
            let match_count = required
                .columns
                .iter()
                .filter(|column| !header_index.find_columns(column).is_empty())
                .count();
            (
                match_count,
                Reverse(record.line),
                Reverse(*record_index),
                record.cells.len(),
            )
        },
    )
}

/// The indices of a header's cells by their text.
#[derive(Default)]
struct HeaderIndex<'a> {
    by_exact_name: HashMap<&'a str, Vec<usize>>,
    by_lowercase_name: HashMap<String, Vec<usize>>,
}

impl<'a> HeaderIndex<'a> {
    fn new(header: &'a StringRecord) -> Self {
        let mut header_index = Self::default();
        for (index, name) in header
            .iter()
            .map(str::trim)
            .enumerate()
            .filter(|(_, name)| !name.is_empty())
        {
            header_index
                .by_exact_name
                .entry(name)
                .or_default()
                .push(index);
            header_index
                .by_lowercase_name
                .entry(name.to_lowercase())
                .or_default()
                .push(index);
        }
        header_index
    }

    /// Returns the indices of the cells named `column`. If none matches exactly, letter case is
    /// ignored.
    fn find_columns(&self, column: &str) -> &[usize] {
        self.by_exact_name
            .get(column)
            .or_else(|| self.by_lowercase_name.get(&column.to_lowercase()))
            .map_or(&[], Vec::as_slice)
    }
}

struct Record<'a> {
    /// The line on which the record starts.
    line: usize,
    cells: StringRecord,
    /// The text of the file from the start of the record.
    remaining_text: &'a str,
    /// An empty row or line precedes the record.
    follows_empty_row: bool,
}

impl Record<'_> {
    /// Checks the quotes. The reader accepts any quoting, so an unclosed quote would silently
    /// absorb the next rows.
    fn validate_quoting(&self) -> Result<(), TableError> {
        let mut remaining_text = self.remaining_text;
        for cell in &self.cells {
            let mut source_length = cell.len();
            if let Some(quoted_text) = remaining_text.strip_prefix('"') {
                let escaped_cell = cell.replace('"', "\"\"");
                match quoted_text.strip_prefix(&escaped_cell) {
                    Some(after_cell) if after_cell.starts_with('"') => {
                        source_length = escaped_cell.len() + 2
                    }
                    Some("") => return Err(TableError::UnclosedQuote),
                    _ => return Err(TableError::MisplacedQuote),
                }
            }
            remaining_text = remaining_text.get(source_length + 1..).unwrap_or_default();
        }
        Ok(())
    }
}

fn parse_records(text: &str, delimiter: u8) -> impl Iterator<Item = Record<'_>> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut is_previous_row_empty = false;

    // The reader cannot fail, because `text` is valid UTF-8 in memory and rows may have any length.
    reader
        .into_records()
        .map_while(Result::ok)
        .map(move |cells| {
            // The position of a record is before the empty lines that precede it.
            let offset = cells
                .position()
                .map_or(0, |position| position.byte() as usize);
            let line = cells
                .position()
                .map_or(1, |position| position.line() as usize);
            let remaining_text = text[offset..].trim_start_matches(['\r', '\n']);
            let skipped_line_count = text[offset..text.len() - remaining_text.len()]
                .matches('\n')
                .count();

            // After a CRLF, the position is between the two characters, so the first line feed is
            // not an empty line.
            let is_inside_crlf = text[..offset].ends_with('\r');
            let follows_empty_row =
                is_previous_row_empty || skipped_line_count > usize::from(is_inside_crlf);
            is_previous_row_empty = is_blank(cells.as_slice());
            Record {
                line: line + skipped_line_count,
                cells,
                remaining_text,
                follows_empty_row,
            }
        })
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}
