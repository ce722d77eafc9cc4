//! A tool's definition, with the analyses that several hosts need. Each is computed at most once.

use std::cell::OnceCell;

use mcproof_wire::support::schema::SchemaViolation;
use serde_json::Value;

use super::output_schema::OutputSchema;
use super::schema_index::SchemaIndex;
use crate::hosts::profile::{Dialect, SchemaMember};
use crate::hosts::snapshot::ListedTool;

pub struct IndexedTool<'a> {
    pub definition: &'a Value,
    pub name: &'a str,
    pub page_index: usize,
    pub output: OutputSchema<'a>,
    /// Indexed by [`SchemaMember`].
    schemas: [OnceCell<SchemaIndex<'a>>; 2],
    input_schema_bytes: OnceCell<usize>,
    /// Indexed by [`SchemaMember`], and then by [`Dialect`].
    meta_schema_violations: [[OnceCell<Option<SchemaViolation>>; 2]; 2],
}

impl<'a> IndexedTool<'a> {
    pub fn new(tool: &ListedTool<'a>) -> Self {
        Self {
            definition: tool.definition,
            name: tool.get_name(),
            page_index: tool.page_index,
            output: OutputSchema::new(tool.definition),
            schemas: Default::default(),
            input_schema_bytes: OnceCell::new(),
            meta_schema_violations: Default::default(),
        }
    }

    /// Returns the same tool with an edited `definition`.
    pub fn with_definition<'b>(&self, definition: &'b Value) -> IndexedTool<'b> {
        IndexedTool::new(&ListedTool {
            definition,
            page_index: self.page_index,
        })
    }

    pub fn get_schema(&self, member: SchemaMember) -> &SchemaIndex<'a> {
        self.schemas[member as usize].get_or_init(|| SchemaIndex::new(self.definition, member))
    }

    /// Returns the length of the `inputSchema` as compact JSON.
    pub fn count_input_schema_bytes(&self) -> usize {
        let count_bytes = || {
            let json = serde_json::to_vec(&self.definition["inputSchema"]);
            json.map_or(0, |json| json.len())
        };
        *self.input_schema_bytes.get_or_init(count_bytes)
    }

    pub fn find_meta_schema_violation(
        &self,
        member: SchemaMember,
        dialect: Dialect,
    ) -> Option<&SchemaViolation> {
        let schema = self.get_schema(member).get_root()?;
        let validate = || crate::schema::find_meta_schema_violation(schema, dialect.into());
        self.meta_schema_violations[member as usize][dialect as usize]
            .get_or_init(validate)
            .as_ref()
    }
}
