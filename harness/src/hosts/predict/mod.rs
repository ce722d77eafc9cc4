//! Applies profiles to a server's snapshot, and predicts what each host gives the model.

mod client_errors;
mod client_repairs;
mod edits;
mod indexed_tool;
mod model;
mod output_schema;
mod result_losses;
mod result_parts;
#[cfg(test)]
mod result_tests;
mod results;
mod schema_index;
#[cfg(test)]
mod sdk_host_tests;
mod server;
mod strict_mode;
#[cfg(test)]
mod tests;
mod tool_conditions;
mod tool_list;

use std::sync::Arc;

pub use self::edits::build_shown_definition;
use self::indexed_tool::IndexedTool;
pub use self::model::{
    Delivery, HostFinding, HostPrediction, PartPrediction, ResultPart, ResultPrediction,
    ToolEffect, ToolPrediction,
};
pub(crate) use self::output_schema::OutputSchema;
pub(crate) use self::result_losses::{Omission, classify_omissions};
pub(crate) use self::schema_index::append_to_pointer;
pub(super) use self::schema_index::{SchemaIndex, SchemaNode};
use super::profile::Profile;
use super::snapshot::{ListedTool, ServerSnapshot};

/// Returns one prediction for each of `profiles`, in the same order.
pub fn predict<'p>(
    profiles: &'p [Arc<Profile>],
    server: &ServerSnapshot<'_>,
) -> Vec<HostPrediction<'p>> {
    let tools: Vec<_> = server.tools.iter().map(IndexedTool::new).collect();
    profiles
        .iter()
        .map(|profile| predict_host(profile, server, &tools))
        .collect()
}

fn predict_host<'p>(
    profile: &'p Profile,
    server: &ServerSnapshot<'_>,
    tools: &[IndexedTool<'_>],
) -> HostPrediction<'p> {
    let Some(definitions) = client_repairs::repair_definitions(&profile.client, tools) else {
        return apply_rules(profile, server, tools);
    };
    let repaired_tools = definitions.iter().zip(tools).map(|(definition, tool)| {
        IndexedTool::new(&ListedTool {
            definition,
            page_index: tool.page_index,
        })
    });
    apply_rules(profile, server, &repaired_tools.collect::<Vec<_>>())
}

fn apply_rules<'p>(
    profile: &'p Profile,
    server: &ServerSnapshot<'_>,
    tools: &[IndexedTool<'_>],
) -> HostPrediction<'p> {
    let mut prediction = HostPrediction {
        profile,
        server_findings: server::find_server_findings(profile, server),
        tools: tool_list::predict_tools(profile, server, tools),
        results: Vec::new(),
    };
    if prediction.find_list_loss().is_some() {
        for tool in &mut prediction.tools {
            tool.effect = ToolEffect::Dropped;
        }
    }

    for observed in &server.results {
        let tool = &tools[observed.tool_index];
        let mut result = results::predict_result(profile, server, tool, observed);
        // The model cannot call a lost tool, so its result is not a second loss.
        if prediction.tools[observed.tool_index].effect.is_loss() {
            result.findings.clear();
        }
        prediction.results.push(result);
    }
    prediction
}
