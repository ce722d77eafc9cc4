//! Summarizes a cell's coverage gaps (the requests that were planned but not sent) for its report.

use indexmap::IndexSet;

use crate::transcript::{Cause, ServerCellRecord};

/// Returns the causes of the gaps that affect the whole cell or are intentional. Any other gap is
/// reported by the checks that need the missing requests.
pub fn summarize_gaps(cell: &ServerCellRecord) -> Vec<Cause> {
    let mut causes: IndexSet<_> = cell
        .coverage_gaps
        .iter()
        .filter(|gap| gap.labels.is_empty() || gap.reason.cause.is_intentional())
        .map(|gap| gap.reason.cause)
        .collect();

    let mut exchanges = cell
        .transcripts
        .iter()
        .flat_map(|transcript| &transcript.exchanges);
    if exchanges.any(|exchange| exchange.status.has_cause(Cause::CallBudget)) {
        causes.insert(Cause::CallBudget);
    }
    Vec::from_iter(causes)
}

/// Returns a note for each gap that the call budget caused and for each timeout or limit that
/// affects the whole cell, followed by `cell.notes`, without duplicates.
pub fn collect_notes(cell: &ServerCellRecord) -> Vec<String> {
    let mut notes = IndexSet::new();
    for gap in &cell.coverage_gaps {
        let note = match gap.reason.cause {
            Cause::CallBudget => format!("Not every tool was called, since {}.", gap.reason),
            Cause::Timeout | Cause::LimitExceeded if gap.labels.is_empty() => {
                format!("The run is incomplete, since {}.", gap.reason)
            }
            _ => continue,
        };
        notes.insert(note);
    }
    notes.extend(cell.notes.iter().cloned());
    Vec::from_iter(notes)
}
