//! Detects rows at the end of a CSV file that may be totals or notes instead of cases.

use std::sync::LazyLock;

use csv::StringRecord;
use regex::Regex;

/// The labels that spreadsheets and their users give to a row of totals or averages.
const SUMMARY_WORDS: &str = "totals?|(grand|sub)[ -]?totals?|sum|average|avg|mean|median\
    |summe|gesamt(summe|ergebnis)?|ergebnis|mittelwert|durchschnitt\
    |somme|total général|moyenne|totale|totaal|gemiddelde|suma|promedio|média|summa|yhteensä\
    |итого|всего|среднее|合計|合计|总计|平均";

/// A summary word in any letter case, alone or with a remark, as in `Total:`, `Total (2 rows)` and
/// `Total 2 rows`.
static SUMMARY_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r"(?i)^({SUMMARY_WORDS})(\s*[:=(\[*].*|[\s,-]+[0-9]+ \S+)?$"
    ))
    .expect("the expression is valid")
});

#[derive(Debug, thiserror::Error)]
pub enum AmbiguousFooter {
    #[error(
        "the last row could be a case or totals; give the table `footer: 1` to leave it out, or \
         `footer: 0` to run it"
    )]
    Totals,
    #[error(
        "the last row could be a case or a note; give the table `footer: 1` to leave it out, or \
         `footer: 0` to run it"
    )]
    Note,
    #[error(
        "the last {0} rows could be cases, or totals and notes; give the table `footer: {0}` to \
         leave them out, or `footer: 0` to run them"
    )]
    Rows(usize),
}

#[derive(Default)]
pub struct FooterDetector {
    /// How many consecutive rows, up to the latest, could be totals or notes.
    candidate_row_count: usize,
    ends_with_totals: bool,
}

impl FooterDetector {
    /// Adds the next row. If `may_be_note` is true, a row with only one filled cell counts as a
    /// possible note.
    pub fn add_row(&mut self, cells: &StringRecord, may_be_note: bool) {
        let mut filled_cells = cells.iter().map(str::trim).filter(|cell| !cell.is_empty());
        self.ends_with_totals = filled_cells
            .next()
            .is_some_and(|label| SUMMARY_LABEL.is_match(label));

        let is_note = may_be_note && filled_cells.next().is_none();
        self.candidate_row_count = if self.ends_with_totals || is_note {
            self.candidate_row_count + 1
        } else {
            0
        };
    }

    /// Fails if the last rows that were added could be a footer.
    pub fn require_no_footer(&self) -> Result<(), AmbiguousFooter> {
        match self.candidate_row_count {
            0 => Ok(()),
            1 if self.ends_with_totals => Err(AmbiguousFooter::Totals),
            1 => Err(AmbiguousFooter::Note),
            row_count => Err(AmbiguousFooter::Rows(row_count)),
        }
    }
}
