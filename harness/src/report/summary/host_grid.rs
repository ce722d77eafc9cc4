//! The grid of tools by hosts, and the sentences that summarize it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::grid::group_by;
use crate::hosts::profile::{Effect, Evidence};
use crate::report::model::{HostReport, HostTool, Report, ResultStatus, RuleFinding};
use crate::text::format_count;

/// The cause of what a host adds to every tool. No rewrite of the server avoids it.
pub const HOST_ADDITION_CAUSE: &str = "host-addition";
/// With more tools than this, tools whose cells are equal share a row.
const MAX_UNCOLLAPSED_TOOLS: usize = 20;

/// What one host does with one tool and its results, from the least severe to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mark {
    /// The server does not list the tool in the revision that the host uses.
    NotListed,
    Unchanged,
    /// The only change is one that the host makes to every tool.
    Extended,
    /// The tool asks hosts not to show it to the model, and the host complies.
    Hidden,
    Altered,
    /// Any loss for which the only evidence is users' reports.
    ReportedLoss,
    DroppedWithList,
    ResultLost,
    Dropped,
    RejectsRequest,
}

impl Mark {
    pub const fn get_symbol(self) -> &'static str {
        match self {
            Self::NotListed => "-",
            Self::Unchanged => "·",
            Self::Extended => "+",
            Self::Hidden => "h",
            Self::Altered => "~",
            Self::ReportedLoss => "?",
            Self::DroppedWithList => "x",
            Self::ResultLost => "R",
            Self::Dropped => "X",
            Self::RejectsRequest => "!",
        }
    }

    pub const fn get_label(self) -> &'static str {
        match self {
            Self::NotListed => "not listed in the host's revision",
            Self::Unchanged => "unchanged",
            Self::Extended => "only the host's additions",
            Self::Hidden => "hidden, as the tool asks",
            Self::Altered => "altered",
            Self::ReportedLoss => "lost, as users report",
            Self::DroppedWithList => "dropped with the whole list",
            Self::ResultLost => "result lost",
            Self::Dropped => "dropped",
            Self::RejectsRequest => "request rejected",
        }
    }

    /// Returns the result status whose colour this mark is displayed with.
    pub const fn get_display_status(self) -> ResultStatus {
        match self {
            Self::NotListed | Self::Unchanged | Self::Extended | Self::Hidden => {
                ResultStatus::NotApplicable
            }
            Self::Altered => ResultStatus::Inherited,
            Self::ReportedLoss => ResultStatus::Warned,
            _ => ResultStatus::Failed,
        }
    }

    pub fn is_loss(self) -> bool {
        self >= Self::ReportedLoss
    }

    /// Returns the mark of a finding about a definition, or about a result if `is_about_result`.
    fn from_finding(host: &HostReport, finding: &RuleFinding, is_about_result: bool) -> Self {
        let rule = host.get_rule(finding);
        match rule.effect {
            _ if !finding.is_loss && rule.cause == HOST_ADDITION_CAUSE => Self::Extended,
            Effect::Dropped if !finding.is_loss && !is_about_result => Self::Hidden,
            _ if !finding.is_loss => Self::Altered,
            _ if rule.evidence == Evidence::Reports => Self::ReportedLoss,
            _ if is_about_result => Self::ResultLost,
            Effect::RejectsRequest => Self::RejectsRequest,
            _ => Self::Dropped,
        }
    }

    /// Returns the mark of `tool`, apart from the effect of a lost list.
    fn from_tool(host: &HostReport, tool: &HostTool) -> Self {
        let definition_findings = tool.findings.iter().map(|finding| (finding, false));
        let result_findings = tool.get_result_findings().iter();
        definition_findings
            .chain(result_findings.map(|finding| (finding, true)))
            .map(|(finding, is_about_result)| Self::from_finding(host, finding, is_about_result))
            .max()
            .unwrap_or(Self::Unchanged)
    }

    /// Returns the least mark of each tool of `host`, which is a loss if it drops the whole list.
    fn from_list(host: &HostReport) -> Self {
        let drops_list =
            |finding: &&RuleFinding| host.get_rule(finding).effect == Effect::DropsList;
        let tool_findings = host.tools.iter().flat_map(|tool| &tool.findings);
        let findings = host.server.iter().chain(tool_findings.filter(drops_list));
        let losses = findings.filter(|finding| finding.is_loss);
        match losses.map(|loss| host.get_rule(loss).evidence).min() {
            None => Self::Unchanged,
            Some(Evidence::Reports) => Self::ReportedLoss,
            Some(_) => Self::DroppedWithList,
        }
    }
}

/// The predictions for one server.
pub struct HostGrid<'a> {
    pub target: &'a str,
    /// The tools that any host receives. Two tools can have the same name.
    pub tool_names: Vec<&'a str>,
    /// Never empty.
    pub columns: Vec<HostColumn<'a>>,
}

pub struct HostColumn<'a> {
    pub host: &'a HostReport,
    /// One for each of [`HostGrid::tool_names`].
    pub marks: Vec<Mark>,
}

pub struct ToolRow<'a> {
    /// The tools that have these `marks`.
    pub tool_names: Vec<&'a str>,
    /// One for each column.
    pub marks: Vec<Mark>,
}

/// Returns one grid for each server of `report` that has predictions.
pub fn build_host_grids(report: &Report) -> Vec<HostGrid<'_>> {
    let groups = group_by(&report.hosts, |host| host.target.clone());
    groups.into_values().map(HostGrid::new).collect()
}

/// Identifies a tool in the lists of all hosts, which differ if the hosts use different revisions.
#[derive(PartialEq, Eq, Hash)]
struct ToolKey<'a> {
    name: &'a str,
    /// How many earlier tools of the list have the same name.
    occurrence_index: usize,
}

fn iter_tool_keys(host: &HostReport) -> impl Iterator<Item = ToolKey<'_>> {
    let mut counts_by_name = HashMap::new();
    host.tools.iter().map(move |tool| {
        let count = counts_by_name.entry(tool.name.as_str()).or_insert(0);
        let occurrence_index = std::mem::replace(count, *count + 1);
        ToolKey {
            name: &tool.name,
            occurrence_index,
        }
    })
}

impl<'a> HostColumn<'a> {
    fn new(host: &'a HostReport, tool_keys: &IndexSet<ToolKey<'a>>) -> Self {
        let list_mark = Mark::from_list(host);
        let mut marks = vec![Mark::NotListed; tool_keys.len()];
        for (tool, key) in host.tools.iter().zip(iter_tool_keys(host)) {
            let index = tool_keys
                .get_index_of(&key)
                .expect("each host's tools are in the set");
            marks[index] = Mark::from_tool(host, tool).max(list_mark);
        }
        Self { host, marks }
    }

    pub fn count_marks(&self, marks: &[Mark]) -> usize {
        self.marks
            .iter()
            .filter(|mark| marks.contains(mark))
            .count()
    }

    pub fn get_worst_mark(&self) -> Mark {
        self.marks.iter().copied().max().unwrap_or(Mark::Unchanged)
    }

    /// Returns the worst thing that the host does, such as `drops 2 tools`.
    pub fn summarize(&self) -> String {
        let format_tools = |marks: &[Mark]| format_count(self.count_marks(marks), "tool");
        let dropped_marks = [Mark::Dropped, Mark::DroppedWithList];
        let tool_count = self.host.tools.len();
        let drops_all = tool_count > 1 && self.count_marks(&dropped_marks) == tool_count;

        match self.get_worst_mark() {
            Mark::RejectsRequest => format!("rejects {}", format_tools(&[Mark::RejectsRequest])),
            _ if drops_all => "drops every tool".into(),
            Mark::Dropped | Mark::DroppedWithList => {
                format!("drops {}", format_tools(&dropped_marks))
            }
            Mark::ResultLost => {
                let result_count = self.count_marks(&[Mark::ResultLost]);
                format!("loses {}", format_count(result_count, "result"))
            }
            Mark::ReportedLoss => format!("may lose {}", format_tools(&[Mark::ReportedLoss])),
            Mark::Altered => format!("alters {}", format_tools(&[Mark::Altered])),
            Mark::Hidden | Mark::Extended | Mark::Unchanged | Mark::NotListed => "ok".into(),
        }
    }
}

impl<'a> HostGrid<'a> {
    fn new(hosts: Vec<&'a HostReport>) -> Self {
        let tool_keys: IndexSet<_> = hosts.iter().flat_map(|host| iter_tool_keys(host)).collect();
        Self {
            target: &hosts[0].target,
            tool_names: tool_keys.iter().map(|key| key.name).collect(),
            columns: hosts
                .iter()
                .map(|host| HostColumn::new(host, &tool_keys))
                .collect(),
        }
    }

    /// Returns the rows with the worst first. In a long list, tools with equal marks share a row.
    pub fn build_rows(&self) -> Vec<ToolRow<'a>> {
        if self.tool_names.len() <= MAX_UNCOLLAPSED_TOOLS {
            return self.build_row_for_each_tool();
        }

        let mut names_by_marks: IndexMap<_, Vec<_>> = IndexMap::new();
        for row in self.build_row_for_each_tool() {
            let names = names_by_marks.entry(row.marks).or_default();
            names.extend(row.tool_names);
        }
        let rows = names_by_marks.into_iter();
        rows.map(|(marks, tool_names)| ToolRow { tool_names, marks })
            .collect()
    }

    /// Returns one row for each tool, with the worst first.
    pub fn build_row_for_each_tool(&self) -> Vec<ToolRow<'a>> {
        let rows = self
            .tool_names
            .iter()
            .enumerate()
            .map(|(index, name)| ToolRow {
                tool_names: vec![name],
                marks: self
                    .columns
                    .iter()
                    .map(|column| column.marks[index])
                    .collect(),
            });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_cached_key(|row| {
            let mut worst_first = row.marks.clone();
            worst_first.sort_by_key(|mark| Reverse(*mark));
            Reverse(worst_first)
        });
        rows
    }

    /// Returns the marks that occur in the grid, with the worst first.
    pub fn list_used_marks(&self) -> Vec<Mark> {
        let marks = self.columns.iter().flat_map(|column| &column.marks);
        let distinct: BTreeSet<_> = marks.copied().collect();
        distinct.into_iter().rev().collect()
    }

    pub fn get_worst_mark(&self) -> Mark {
        let marks = self.columns.iter().map(HostColumn::get_worst_mark);
        marks.max().unwrap_or(Mark::Unchanged)
    }

    /// Returns a sentence that says how many hosts lose a tool or a result.
    pub fn describe_losses(&self) -> String {
        let worst_marks = self.columns.iter().map(HostColumn::get_worst_mark);
        let (reported, certain): (Vec<_>, Vec<_>) = worst_marks
            .filter(|mark| mark.is_loss())
            .partition(|mark| *mark == Mark::ReportedLoss);

        let subject = match (&self.columns[..], certain.len()) {
            _ if self.tool_names.is_empty() => return "The server lists no tools.".into(),
            ([only], _) if !reported.is_empty() => {
                return format!(
                    "{} may lose a tool or a result, as users report.",
                    only.host.host
                );
            }
            ([only], 0) => return format!("{} loses no tool and no result.", only.host.host),
            ([only], _) => format!("{} loses", only.host.host),
            (columns, 0) if reported.is_empty() => format!("None of {} hosts loses", columns.len()),
            (columns, 0) => format!("None of {} hosts is known to lose", columns.len()),
            (columns, 1) => format!("1 of {} hosts loses", columns.len()),
            (columns, count) => format!("{count} of {} hosts lose", columns.len()),
        };
        match reported.len() {
            0 => format!("{subject} a tool or a result."),
            count => format!(
                "{subject} a tool or a result. Users report losses at {}.",
                format_count(
                    count,
                    if certain.is_empty() {
                        "host"
                    } else {
                        "other host"
                    }
                )
            ),
        }
    }

    /// Returns a sentence that says what the prediction is based on.
    pub fn describe_coverage(&self) -> String {
        let tools = self.columns.iter().flat_map(|column| &column.host.tools);
        let called_tools = tools.filter(|tool| tool.result.is_some());
        let called_names: HashSet<_> = called_tools.map(|tool| &tool.name).collect();
        format!(
            "Predicted from the definitions of {}, and the results of {}.",
            format_count(self.tool_names.len(), "tool"),
            called_names.len()
        )
    }
}
