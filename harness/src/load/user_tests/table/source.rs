//! The `table` key of a test, and reading the rows that it refers to: inline, from a file, or from
//! a URL.

use std::time::Duration;

use indexmap::IndexMap;
use mcproof_wire::http::guarded_client::GuardedHttpClient;
use mcproof_wire::support::pattern::join_path;
use mcproof_wire::support::text;
use serde::Deserialize;
use serde_json::Value;

use super::cell::ColumnType;
use super::delimited::parse_csv;
use super::error::TableError;
use super::row::{ParsedRows, RequiredColumns};
use super::structured::{Syntax, convert_rows};
use crate::load::shorthand::Shorthand;
use crate::load::source_map::SourceMap;
use crate::load::user_tests::UserTest;
use crate::load::{LoadError, require_allowed_path};

const FETCH_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableSource {
    file: Option<String>,
    pub(super) url: Option<String>,
    pub(super) rows: Option<Vec<Value>>,
    /// The column that names each case.
    pub(super) name: Option<String>,
    pub(super) columns: IndexMap<String, ColumnType>,
    /// The encoding of a file that has no byte order mark and is not UTF-8.
    encoding: Option<String>,
    pub(super) decimal: Option<char>,
    /// The number of rows at the end of a CSV file that are not cases, such as totals and notes.
    footer: Option<usize>,
    /// The rows are the value of `table` itself, and not of `table.rows`.
    #[serde(skip)]
    is_row_list: bool,
}

impl Shorthand for TableSource {
    const EXPECTED_FORMS: &str =
        "a file, a URL, a list of rows, or a map with `file`, `url` or `rows`";

    fn from_shorthand(value: Value) -> Option<Self> {
        match value {
            Value::String(url) if url.contains("://") => Some(Self {
                url: Some(url),
                ..Self::default()
            }),
            Value::String(file) => Some(Self {
                file: Some(file),
                ..Self::default()
            }),
            Value::Array(rows) => Some(Self {
                rows: Some(rows),
                is_row_list: true,
                ..Self::default()
            }),
            _ => None,
        }
    }
}

impl TableSource {
    pub(super) async fn read_rows(
        &self,
        test: &UserTest,
        required: &RequiredColumns<'_>,
        allows_urls: bool,
    ) -> Result<ParsedRows, TableError> {
        match (&self.rows, &self.file, &self.url) {
            (Some(rows), None, None) => {
                let list_path = join_path(
                    &test.yaml_path,
                    if self.is_row_list {
                        "table"
                    } else {
                        "table.rows"
                    },
                );
                convert_rows(rows, &test.file.source, &list_path, Syntax::Yaml, required)
            }
            (None, Some(file), None) => {
                let path = test.file.directory.join(file);
                require_allowed_path(&path, &test.file.directory)?;
                let bytes = text::read_bytes(&path).map_err(LoadError::Read)?;
                self.parse_file(&path.display().to_string(), &bytes, required)
            }
            (None, None, Some(url)) if allows_urls => self.fetch_rows(url, required).await,
            (None, None, Some(_)) => Err(TableError::UrlNotAllowed),
            _ => Err(TableError::AmbiguousSource),
        }
    }

    async fn fetch_rows(
        &self,
        url: &str,
        required: &RequiredColumns<'_>,
    ) -> Result<ParsedRows, TableError> {
        let url = url::Url::parse(url).map_err(TableError::InvalidUrl)?;

        // The credentials and the query may be secret, so messages omit them.
        let display_url = format!("{}{}", url.origin().ascii_serialization(), url.path());
        match GuardedHttpClient::public_only()
            .fetch_body(url, text::MAX_FILE_BYTES as usize, FETCH_TIMEOUT)
            .await
        {
            Ok(bytes) => self.parse_file(&display_url, &bytes, required),
            Err(source) => Err(TableError::Fetch {
                url: display_url,
                source,
            }),
        }
    }

    /// Parses `bytes` in the format that the extension of `file` indicates. The default is CSV.
    fn parse_file(
        &self,
        file: &str,
        bytes: &[u8],
        required: &RequiredColumns<'_>,
    ) -> Result<ParsedRows, TableError> {
        let extension = file.rsplit('.').next().unwrap_or_default().to_lowercase();
        if matches!(extension.as_str(), "xlsx" | "xls" | "ods") {
            return Err(TableError::Workbook { file: file.into() });
        }

        let label = self.encoding.as_deref().unwrap_or("UTF-8");
        let Some(encoding) = encoding_rs::Encoding::for_label(label.as_bytes()) else {
            return Err(TableError::UnknownEncoding {
                label: label.into(),
            });
        };
        let text =
            text::decode_text(bytes, encoding).map_err(|line| TableError::WrongEncoding {
                file: file.into(),
                line,
                encoding: label.into(),
            })?;

        let syntax = match extension.as_str() {
            "json" => Syntax::Json,
            "yaml" | "yml" => Syntax::Yaml,
            _ => return parse_csv(file, &text, required, self.footer),
        };
        let source = SourceMap::new(file, text.into_owned())?;
        if !source.is_list {
            return Err(TableError::NotAList { file: file.into() });
        }
        let parsed = convert_rows(
            &source.parse::<Vec<Value>>()?,
            &source,
            "",
            syntax,
            required,
        )?;
        Ok(ParsedRows {
            text: Some(source.get_text().into()),
            ..parsed
        })
    }
}
