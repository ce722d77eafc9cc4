//! Turns the accuracy of a host's profile into check results.

use std::path::Path;
use std::sync::Arc;

use crate::commands::certify::host_test_error::{HostTestError, SEED_VARIABLE};
use crate::commands::host_accuracy::{
    DEFAULT_CASE_COUNT, DEFAULT_SEED, Measure, Score, generate_corpus, observe_host, score_profile,
};
use crate::commands::hosts::live::InstalledHost;
use crate::hosts::Profile;
use crate::report::{BuiltinCheck, CellSummary, CheckResult, Report};

const MAX_SHOWN_MISMATCHES: usize = 5;
const FIX: &str = "Correct the host's profile. `mcproof host-accuracy HOST` prints each mismatch.";

const DROPS_ARE_PREDICTED: BuiltinCheck = BuiltinCheck {
    id: "certify/host-drops-are-predicted",
    title: "A profile predicts at least 98% of the tools that its host drops",
    fix: FIX,
};
const FALSE_DROPS_ARE_RARE: BuiltinCheck = BuiltinCheck {
    id: "certify/host-false-drops-are-rare",
    title: "A profile predicts a drop for under 0.5% of the tools that its host keeps",
    fix: FIX,
};
const RESULTS_ARE_PREDICTED: BuiltinCheck = BuiltinCheck {
    id: "certify/host-results-are-predicted",
    title: "A profile predicts which parts reach the model for at least 98% of the results",
    fix: FIX,
};
const CORPUS_RUNS: BuiltinCheck = BuiltinCheck {
    id: "certify/host-runs-the-corpus",
    title: "A host completes a session for every case of the corpus",
    fix: "Correct the host's launch file, or run fewer jobs at once.",
};

pub async fn measure_profile(
    host: &InstalledHost,
    profile: &Arc<Profile>,
    executable: &Path,
    cell: CellSummary,
) -> Result<Report, HostTestError> {
    let seed = match std::env::var_os(SEED_VARIABLE) {
        Some(text) => text.to_string_lossy().parse()?,
        None => DEFAULT_SEED,
    };
    let corpus = generate_corpus(executable, seed, DEFAULT_CASE_COUNT).await?;
    let observations = observe_host(host, profile, &corpus, executable).await?;
    let score = score_profile(profile, &observations);

    let mut results: Vec<_> = Measure::ALL
        .into_iter()
        .map(|measure| check_measure(&score, measure, &cell))
        .collect();
    let unobserved_cases = &observations.unobserved_cases;
    let mismatch = unobserved_cases.first().map(|case| {
        let count = unobserved_cases.len();
        let observed = format!("{count} cases that did not run: {}", case.cause);
        ("an observation of every case".into(), observed)
    });
    results.push(CORPUS_RUNS.build_result(&cell, mismatch));

    let mut report = Report::from_cell(cell, results);
    report.notes.push(format!(
        "{} {} with seed {seed}: drops predicted {}, false drops {}, results predicted {}.",
        profile.id,
        host.version,
        score.get_ratio(Measure::PredictedDrops),
        score.get_ratio(Measure::FalseDrops),
        score.get_ratio(Measure::CorrectResults),
    ));
    Ok(report)
}

fn check_measure(score: &Score<'_>, measure: Measure, cell: &CellSummary) -> CheckResult {
    let (check, expected) = match measure {
        Measure::PredictedDrops => (DROPS_ARE_PREDICTED, "at least 98%"),
        Measure::FalseDrops => (FALSE_DROPS_ARE_RARE, "under 0.5%"),
        Measure::CorrectResults => (RESULTS_ARE_PREDICTED, "at least 98%"),
    };
    if score.meets_target(measure) {
        return check.build_result(cell, None);
    }

    let mut observed = score.get_ratio(measure).to_string();
    let mismatches = score
        .mismatches
        .iter()
        .filter(|mismatch| mismatch.measure == measure);
    for mismatch in mismatches.take(MAX_SHOWN_MISMATCHES) {
        observed += &format!("; {}: {}", mismatch.tool.case.id, mismatch.description);
    }
    check.build_result(cell, Some((expected.into(), observed)))
}
