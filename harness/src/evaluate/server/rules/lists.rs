//! Rules about whole lists: their pages, their keys, and whether they stay the same.

use std::collections::{BTreeSet, HashMap};

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::pattern::format_value;
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, TrafficLocation};
use crate::mcp_client::CursorTracker;
use crate::transcript::{Cause, Label, get_array_items};

pub const RULES: RuleTable = &[
    ("items-are-readable", check_items_are_readable),
    ("pages-end", check_pages_end),
    ("pages-do-not-overlap", check_pages_do_not_overlap),
    ("cursor-is-stable", check_cursor_is_stable),
    ("one-cache-scope", check_one_cache_scope),
    ("tool-names-unique", |traffic, collector| {
        check_keys_unique(traffic, collector, ListKind::TOOLS)
    }),
    ("prompt-names-unique", |traffic, collector| {
        check_keys_unique(traffic, collector, ListKind::PROMPTS)
    }),
    ("resource-uris-unique", |traffic, collector| {
        check_keys_unique(traffic, collector, ListKind::RESOURCES)
    }),
    ("tool-order-stable", check_tool_order_stable),
    ("same-after-requests", |traffic, collector| {
        check_same_items(traffic, collector, Label::ListAfterCalls)
    }),
    ("same-on-each-connection", |traffic, collector| {
        check_same_items(traffic, collector, Label::ListOnOtherConnection)
    }),
    ("changes-are-announced", check_changes_are_announced),
];

/// The pages of one traversal of a list.
struct PagedList<'a> {
    kind: ListKind,
    /// Never empty.
    pages: Vec<ExchangeRef<'a>>,
}

/// An item of a list that has a key, which is its name or URI.
#[derive(Clone, Copy)]
struct ListEntry<'a> {
    key: &'a str,
    item: &'a Value,
    page: ExchangeRef<'a>,
}

impl<'a> PagedList<'a> {
    /// Returns the traversal that has `label`, or `None` if there is none or one of its pages is
    /// invalid.
    fn find_labeled(traffic: &TrafficIndex<'a>, label: Label, kind: ListKind) -> Option<Self> {
        let pages: Vec<_> = traffic
            .iter_labeled(label)
            .filter(|exchange| exchange.method() == kind.method)
            .collect();
        let is_valid = !pages.is_empty()
            && pages
                .iter()
                .all(|page| page.get_result()[kind.field].is_array());
        is_valid.then_some(Self { kind, pages })
    }

    /// Iterates over the first traversal of each list.
    fn iter_initial(traffic: &TrafficIndex<'a>) -> impl Iterator<Item = Self> {
        let core_lists = ListKind::ALL
            .into_iter()
            .filter_map(|kind| Self::find_labeled(traffic, Label::List, kind));
        core_lists.chain(Self::find_labeled(
            traffic,
            Label::SkillList,
            ListKind::SKILLS,
        ))
    }

    fn has_cursor_cycle(&self) -> bool {
        let mut tracker = CursorTracker::default();
        for page in &self.pages {
            let _ = tracker.record_page(self.kind, page.get_result());
        }
        tracker.is_endless
    }

    fn iter_entries(&self) -> impl Iterator<Item = ListEntry<'a>> {
        let kind = self.kind;
        self.pages.iter().flat_map(move |&page| {
            let items = get_array_items(&page.get_result()[kind.field]);
            items.iter().filter_map(move |item| {
                Some(ListEntry {
                    key: item[kind.key].as_str()?,
                    item,
                    page,
                })
            })
        })
    }

    fn collect_keys<Collection: FromIterator<&'a str>>(&self) -> Collection {
        self.iter_entries().map(|entry| entry.key).collect()
    }

    fn get_last_page(&self) -> ExchangeRef<'a> {
        self.pages[self.pages.len() - 1]
    }

    fn get_location(&self) -> TrafficLocation<'a> {
        self.get_last_page().get_location()
    }

    /// Returns whether the server announced a change of this list on any connection.
    fn was_change_announced(&self, traffic: &TrafficIndex<'_>) -> bool {
        let method = format!("notifications/{}/list_changed", self.kind.capability);
        traffic.iter_messages_with_method(&method).next().is_some()
    }
}

fn check_items_are_readable(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(traffic.iter_labeled(Label::List).count());
    for transcript in &traffic.transcripts {
        for item in &transcript.oversized_items {
            let location = ExchangeRef {
                transcript,
                index: item.exchange,
            }
            .get_location()
            .with_subject(item.name.as_deref());
            collector.require(
                location,
                false,
                "an item that common JSON parsers can read",
                || item.limit_description.clone(),
            );
        }
    }
}

fn check_pages_end(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for list in PagedList::iter_initial(traffic) {
        let has_cycle = list.has_cursor_cycle();
        let last_cursor = list.get_last_page().get_result().get("nextCursor");
        if !has_cycle && last_cursor.is_some_and(Value::is_string) {
            let reason = Cause::LimitExceeded
                .with_message(format!("it had not ended by page {}", list.pages.len()));
            collector.mark_blocked(Some(list.kind.method), reason);
            continue;
        }

        collector.require(
            list.get_location(),
            !has_cycle,
            "a last page with no nextCursor",
            || {
                format!(
                    "the cursor {}, which leads to nothing new",
                    format_value(last_cursor)
                )
            },
        );
    }
}

fn check_pages_do_not_overlap(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for list in PagedList::iter_initial(traffic).filter(|list| !list.has_cursor_cycle()) {
        let mut first_entries = HashMap::new();
        for entry in list.iter_entries() {
            let first = *first_entries.entry(entry.key).or_insert(entry);
            let is_repeated = first.page.index != entry.page.index && first.item == entry.item;
            collector.require(
                entry.page.get_location(),
                !is_repeated,
                "each item on one page",
                || format!("{:?} again", entry.key),
            );
        }
    }
}

fn check_keys_unique(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector, kind: ListKind) {
    let Some(list) = PagedList::find_labeled(traffic, Label::List, kind) else {
        return;
    };
    let has_cycle = list.has_cursor_cycle();
    let expected = format!("one item for each `{}`", kind.key);

    let mut first_entries = HashMap::new();
    for entry in list.iter_entries() {
        let first = *first_entries.entry(entry.key).or_insert(entry);
        // An equal item on a later page is a pagination defect, which another check reports.
        let is_pagination_defect =
            first.page.index != entry.page.index && (first.item == entry.item || has_cycle);
        let is_duplicate = !std::ptr::eq(first.item, entry.item) && !is_pagination_defect;
        let location = entry.page.get_location().with_subject(Some(entry.key));
        collector.require(location, !is_duplicate, &expected, || {
            format!("two with {:?}", entry.key)
        });
    }
}

fn check_cursor_is_stable(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for list in PagedList::iter_initial(traffic) {
        if list.pages.len() == 1 || list.has_cursor_cycle() || list.was_change_announced(traffic) {
            continue;
        }
        let is_answered_repeat = |page: &ExchangeRef<'_>| {
            page.method() == list.kind.method && !page.response_indexes.is_empty()
        };
        let Some(repeated_page) = traffic
            .iter_labeled(Label::RepeatedCursor)
            .find(is_answered_repeat)
        else {
            continue;
        };

        let collect_page_keys = |page: ExchangeRef<'_>| -> BTreeSet<_> {
            let items = get_array_items(&page.get_result()[list.kind.field]);
            items
                .iter()
                .map(|item| item[list.kind.key].to_string())
                .collect()
        };
        let is_stable = collect_page_keys(list.pages[1]) == collect_page_keys(repeated_page);
        collector.require(
            repeated_page.get_location(),
            is_stable,
            "the same page for the same cursor",
            || format_value(Some(repeated_page.get_response())),
        );
    }
}

fn get_cache_scope(page: ExchangeRef<'_>) -> Option<&str> {
    page.get_result()["cacheScope"]
        .as_str()
        .filter(|scope| matches!(*scope, "public" | "private"))
}

fn check_one_cache_scope(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for list in PagedList::iter_initial(traffic) {
        let Some(first_scope) = get_cache_scope(list.pages[0]) else {
            continue;
        };
        let expected = format!("cacheScope {first_scope:?}, as on the first page");
        for &page in &list.pages[1..] {
            if let Some(scope) = get_cache_scope(page) {
                collector.require(page.get_location(), scope == first_scope, &expected, || {
                    format!("{scope:?}")
                });
            }
        }
    }
}

fn check_tool_order_stable(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let Some(initial_list) = PagedList::find_labeled(traffic, Label::List, ListKind::TOOLS) else {
        return;
    };
    let initial_order: Vec<_> = initial_list.collect_keys();

    for label in [Label::ListAfterCalls, Label::ListOnOtherConnection] {
        let Some(later_list) = PagedList::find_labeled(traffic, label, ListKind::TOOLS) else {
            continue;
        };
        let has_same_tools =
            initial_list.collect_keys::<BTreeSet<_>>() == later_list.collect_keys();
        if has_same_tools {
            let later_order: Vec<_> = later_list.collect_keys();
            let expected = format!("the order {}", initial_order.join(", "));
            collector.require(
                later_list.get_location(),
                initial_order == later_order,
                &expected,
                || later_order.join(", "),
            );
        }
    }
}

/// A later traversal of a list, compared with the first.
struct ListComparison<'a> {
    later_list: PagedList<'a>,
    /// The keys that only one of the two traversals has.
    changed_keys: Vec<&'a str>,
}

/// Compares the first traversal of each list with the one that has `label`.
fn compare_lists<'a>(traffic: &TrafficIndex<'a>, label: Label) -> Vec<ListComparison<'a>> {
    let mut comparisons = Vec::new();
    for initial_list in PagedList::iter_initial(traffic).filter(|list| !list.has_cursor_cycle()) {
        let Some(later_list) = PagedList::find_labeled(traffic, label.clone(), initial_list.kind)
        else {
            continue;
        };
        let initial_keys: BTreeSet<_> = initial_list.collect_keys();
        let changed_keys = initial_keys
            .symmetric_difference(&later_list.collect_keys())
            .copied()
            .collect();
        comparisons.push(ListComparison {
            later_list,
            changed_keys,
        });
    }
    comparisons
}

/// Requires that the traversal with `label` (`Relist` or `OtherList`) has the same items as the
/// first. A list may change over time, so a difference is accepted if the server announced it, or
/// if both of those traversals differ.
fn check_same_items(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector, label: Label) {
    let other_label = if label == Label::ListAfterCalls {
        Label::ListOnOtherConnection
    } else {
        Label::ListAfterCalls
    };
    let other_comparisons = compare_lists(traffic, other_label);

    for ListComparison {
        later_list,
        changed_keys,
    } in compare_lists(traffic, label)
    {
        let differs_in_both = other_comparisons.iter().any(|other| {
            other.later_list.kind == later_list.kind && !other.changed_keys.is_empty()
        });
        let is_valid =
            changed_keys.is_empty() || differs_in_both || later_list.was_change_announced(traffic);
        collector.require(
            later_list.get_location(),
            is_valid,
            "the same set as at first",
            || format!("a difference in {}", changed_keys.join(", ")),
        );
    }
}

fn check_changes_are_announced(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    // A server that rejects the GET stream has no way to announce a change.
    let get_stream = traffic.iter_labeled(Label::GetStream).next();
    if get_stream.is_some_and(|stream| stream.get_http_status() != Some(200)) {
        return;
    }

    for ListComparison {
        later_list,
        changed_keys,
    } in compare_lists(traffic, Label::ListAfterCalls)
    {
        if traffic.handshake_result["capabilities"][later_list.kind.capability]["listChanged"]
            == true
        {
            let is_valid = changed_keys.is_empty() || later_list.was_change_announced(traffic);
            collector.require(
                later_list.get_location(),
                is_valid,
                "a list_changed notification",
                || {
                    format!(
                        "none, though the list differs in {}",
                        changed_keys.join(", ")
                    )
                },
            );
        }
    }
}
