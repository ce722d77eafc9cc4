//! The context cost of one server, as reports store it.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

/// Must accompany token counts that are shown to a user.
pub const ESTIMATE_NOTE: &str =
    "Counted with OpenAI's o200k_base encoding. For other vendors' models, this is an estimate.";

/// A description is long if it has more tokens than this. [`ContributorKind::get_fix`] repeats it.
pub(super) const MAX_DESCRIPTION_TOKENS: usize = 200;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ContextCost {
    /// The name of the tokenizer's encoding.
    pub encoding: String,
    /// The sum of the tokens of `tools`.
    pub list_tokens: usize,
    pub instructions_tokens: usize,
    pub result_count: usize,
    /// The tokens of the text of all results.
    pub result_tokens: usize,
    /// The decoded size of the images, audio and blobs of all results. They are not tokenized.
    pub result_binary_bytes: usize,
    /// In the order of the server's list.
    pub tools: Vec<ToolCost>,
    /// The largest saving comes first. No two contributors count the same tokens.
    pub contributors: Vec<Contributor>,
}

impl ContextCost {
    /// Returns the tokens that the server adds to a request before any tool is called.
    pub fn get_total_tokens(&self) -> usize {
        self.list_tokens + self.instructions_tokens
    }

    /// Returns at most `limit` tools, starting with the one that has the most tokens.
    pub fn list_largest_tools(&self, limit: usize) -> Vec<&ToolCost> {
        let mut tools: Vec<_> = self.tools.iter().collect();
        tools.sort_by_key(|tool| Reverse(tool.tokens));
        tools.truncate(limit);
        tools
    }

    /// Iterates over every text that can come from a server.
    pub fn iter_texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let names = self.tools.iter_mut().map(|tool| &mut tool.name);
        let locations = self
            .contributors
            .iter_mut()
            .flat_map(|contributor| [&mut contributor.tool, &mut contributor.pointer]);
        names.chain(locations)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ToolCost {
    pub name: String,
    /// The tokens of the tool's `name`, `description` and `inputSchema`, as compact JSON.
    pub tokens: usize,
    /// Present if the tool returned a result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub largest_result_tokens: Option<usize>,
}

/// A part of the tool list that could be removed or shortened.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Contributor {
    pub kind: ContributorKind,
    /// The name of the tool that has the first occurrence.
    pub tool: String,
    /// The JSON pointer of the first occurrence in that tool's definition.
    pub pointer: String,
    /// The number of occurrences in the list.
    pub count: usize,
    /// The approximate number of tokens that the fix of `kind` saves.
    pub saved_tokens: usize,
}

impl Contributor {
    /// Describes the kind and the count, as in `an unused definition, 3 times`.
    pub fn describe(&self) -> String {
        let kind = self.kind.describe();
        match self.count {
            1 => kind.into(),
            count => format!("{kind}, {count} times"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ContributorKind {
    /// An entry of `$defs` or `definitions` that no `$ref` leads to. Every copy can be removed.
    UnusedDefinition,
    /// A used definition that occurs several times. The saving is that of all copies but one.
    RepeatedDefinition,
    /// The saving is that of every copy of the `enum`.
    LargeEnum,
    /// Sentences that occur in several descriptions. The saving is that of all copies but one.
    RepeatedText,
    /// The saving is the excess over the limit, apart from text that an earlier description has.
    LongDescription,
}

impl ContributorKind {
    const fn describe(self) -> &'static str {
        match self {
            Self::UnusedDefinition => "an unused definition",
            Self::RepeatedDefinition => "a repeated definition",
            Self::LargeEnum => "a large enum",
            Self::RepeatedText => "repeated text",
            Self::LongDescription => "a long description",
        }
    }

    pub const fn get_fix(self) -> &'static str {
        match self {
            Self::UnusedDefinition => "Remove the definition from each tool that does not use it.",
            Self::RepeatedDefinition => {
                "Tools cannot share a definition, so merge the tools that use it, or shorten it."
            }
            Self::LargeEnum => "Accept a string, and list the valid values in the error.",
            Self::RepeatedText => "State it once, in one description or in `instructions`.",
            Self::LongDescription => "Shorten the description to 200 tokens.",
        }
    }
}
