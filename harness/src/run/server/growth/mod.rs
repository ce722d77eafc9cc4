//! The growth phase of `fuzz`: repeats requests and sessions, and finds the resources that the
//! server leaks. See `docs/growth.md`.
//!
//! `survey` runs every `workload` briefly and ranks the suspects. `confirmation` then repeats each
//! suspect alone, and `analysis` assesses its samples. The analysis is here, and not in `evaluate`,
//! because it decides how long a confirmation runs.

mod analysis;
mod confirmation;
mod driver;
mod survey;
#[cfg(test)]
mod tests;
mod unique_arguments;
mod workload;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use self::analysis::{Assessment, Trend};
use self::confirmation::{ConfirmationTiming, confirm_growth};
use self::driver::{Driver, DriverError};
use self::survey::{Survey, SurveyEntry};
use self::workload::{Workload, WorkloadKind, create_workloads};
use super::fuzzing::FuzzTarget;
use super::usage::Resource;

/// The limit on the confirmations for each resource.
const MAX_CONFIRMATIONS: usize = 4;
const FULL_ROUND_COUNT: u32 = 20;
const SHORT_ROUND_COUNT: u32 = 6;
const MIN_REQUEST_TIMEOUT: Duration = Duration::from_secs(1);

/// A tool call that has succeeded, and so reaches the tool's real work.
#[derive(Clone, Debug)]
pub struct SuccessfulCall {
    pub tool_name: String,
    pub arguments: Value,
}

pub struct GrowthOptions<'a> {
    /// The phase's share of the time. A confirmation that is about to find a leak may take as long
    /// again.
    pub duration: Duration,
    /// The survey has fewer rounds.
    pub is_short: bool,
    pub seed: u64,
    pub is_tool_selected: &'a dyn Fn(&str) -> bool,
    pub successful_calls: &'a [SuccessfulCall],
}

/// A confirmed leak.
#[derive(Clone, Debug)]
pub struct Leak {
    pub resource: Resource,
    pub workload: Workload,
    pub trend: Trend,
    /// The mean size of the workload's requests.
    pub request_bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct GrowthRecord {
    pub leaks: Vec<Leak>,
    /// For each resource that could not be decided, the reason.
    pub undecided_reasons: BTreeMap<Resource, String>,
    /// For each resource that grew along with a leak of another one, that other resource.
    pub explained_by: BTreeMap<Resource, Resource>,
    /// The number of requests and sessions.
    pub iteration_count: u64,
    /// The subjects of the workloads that failed or were too slow to be measured.
    pub unmeasured_subjects: Vec<String>,
}

impl GrowthRecord {
    /// Returns the record of a phase that could not start.
    pub fn from_stop_reason(reason: &str) -> Self {
        let mut record = Self::default();
        record.record_all_undecided(reason);
        record
    }

    /// Records `reason` for `resource`, unless it already has one.
    fn record_undecided(&mut self, resource: Resource, reason: String) {
        self.undecided_reasons.entry(resource).or_insert(reason);
    }

    fn record_all_undecided(&mut self, reason: &str) {
        for resource in Resource::ALL {
            self.record_undecided(resource, reason.into());
        }
    }

    /// Returns the leak that already explains the growth of `resource` in `workload`.
    fn find_explaining_leak(&self, resource: Resource, workload: &Workload) -> Option<&Leak> {
        self.leaks.iter().find(|leak| {
            let is_same_cause = leak.workload.kind == WorkloadKind::Control
                || workload.kind == WorkloadKind::SessionWithCall
                || leak.workload.get_subject() == workload.get_subject();
            // A descriptor takes almost no memory of the process.
            let has_same_effect =
                leak.resource == resource || leak.resource < Resource::Descriptors;
            is_same_cause && has_same_effect
        })
    }
}

/// Runs the growth phase on a connection of its own. No other connection may be open.
pub async fn measure_growth(target: &FuzzTarget<'_>, options: &GrowthOptions<'_>) -> GrowthRecord {
    let request_timeout = (options.duration / 4).max(MIN_REQUEST_TIMEOUT);
    let request_timeout = request_timeout.min(target.cell.run.settings.timeout);
    let mut driver = match Driver::open(target, request_timeout).await {
        Ok(driver) => driver,
        Err(error) => return GrowthRecord::from_stop_reason(&error.to_string()),
    };

    let handshake_result = std::mem::take(&mut driver.handshake_result);
    let workloads = create_workloads(
        &mut driver.connection,
        &handshake_result,
        &target.tools,
        options,
    )
    .await;
    let mut record = GrowthRecord::default();
    let mut survey = Survey::new(workloads);
    if let Err(error) = find_leaks(&mut driver, &mut survey, options, &mut record).await {
        record.record_all_undecided(&format!("the measurement stopped early: {error}"));
    }
    driver.connection.discard_connection().await;

    summarize_survey(&survey, &mut record);
    record
}

async fn find_leaks(
    driver: &mut Driver<'_>,
    survey: &mut Survey,
    options: &GrowthOptions<'_>,
    record: &mut GrowthRecord,
) -> Result<(), DriverError> {
    let start = Instant::now();
    let round_count = if options.is_short {
        SHORT_ROUND_COUNT
    } else {
        FULL_ROUND_COUNT
    };
    driver.update_usage()?;
    survey
        .run(driver, round_count, start + options.duration / 2)
        .await?;

    let timing = ConfirmationTiming {
        min_duration: options.duration / 8,
        deadline: start + options.duration * 2,
    };
    // All resources are ranked first, because a confirmation adds iterations to its workload.
    let rankings = Resource::ALL.map(|resource| (resource, survey.rank_suspects(resource)));
    for (resource, suspects) in rankings {
        let mut confirmation_count = 0;
        for index in suspects {
            let entry = &mut survey.entries[index];
            if let Some(leak) = record.find_explaining_leak(resource, &entry.progress.workload) {
                record.explained_by.insert(resource, leak.resource);
                continue;
            }

            // The first suspect of each resource may also use the extra time.
            let has_time = confirmation_count == 0 || start.elapsed() < options.duration;
            if !has_time || confirmation_count == MAX_CONFIRMATIONS {
                break;
            }
            confirmation_count += 1;
            confirm_suspect(driver, entry, resource, timing, record).await?;
        }
    }
    Ok(())
}

/// Runs one confirmation, and adds its outcome to `record`.
async fn confirm_suspect(
    driver: &mut Driver<'_>,
    entry: &mut SurveyEntry,
    resource: Resource,
    timing: ConfirmationTiming,
    record: &mut GrowthRecord,
) -> Result<(), DriverError> {
    let needs_restart = driver.is_near_limit() && driver.can_restart_server();
    if needs_restart || !driver.is_connected() {
        driver.reconnect().await?;
    }

    let progress = &mut entry.progress;
    let confirmation = confirm_growth(driver, progress, resource, timing).await;
    let workload = &progress.workload;
    if let Some(trend) = confirmation.trend
        && confirmation.is_leak()
    {
        record.leaks.push(Leak {
            resource,
            workload: workload.clone(),
            trend,
            request_bytes: progress.request_bytes / progress.iteration_count,
        });
        return Ok(());
    }

    let cause = match &confirmation.error {
        Some(error) => error.to_string(),
        None if confirmation.assessment == Assessment::Stable => return Ok(()),
        None if resource == Resource::Memory && driver.get_memory_allowance().is_none() => {
            "the heap of the JVM or .NET can grow that much without a leak".into()
        }
        None => "a warm-up can cause that, and a longer --time may decide it".into(),
    };
    let subject = workload.get_subject();
    let observation = match confirmation.trend {
        Some(trend) if trend.growth > 0 => format!(
            "it grew by {} in {} repetitions",
            resource.format_amount(trend.growth as f64),
            trend.iteration_count
        ),
        _ => "it grew at first".into(),
    };
    record.record_undecided(
        resource,
        format!("could not tell whether there is a leak ({subject}): {observation}; {cause}"),
    );
    Ok(())
}

/// Adds to `record` how much of the server was measured.
fn summarize_survey(survey: &Survey, record: &mut GrowthRecord) {
    let mut measured_subjects = Vec::new();
    for entry in &survey.entries {
        record.iteration_count += entry.progress.iteration_count;
        if entry.is_measured() {
            measured_subjects.push(entry.progress.workload.get_subject());
        }
    }

    for entry in &survey.entries {
        let subject = entry.progress.workload.get_subject().to_owned();
        let is_known = measured_subjects.contains(&subject.as_str())
            || record.unmeasured_subjects.contains(&subject);
        if !is_known {
            record.unmeasured_subjects.push(subject);
        }
    }

    let is_call = |entry: &&SurveyEntry| entry.progress.workload.get_tool_name().is_some();
    let calls: Vec<_> = survey.entries.iter().filter(is_call).collect();
    let has_no_measured_call = !calls.is_empty() && !calls.iter().any(|entry| entry.is_measured());
    if measured_subjects.is_empty() || has_no_measured_call {
        let failure = calls.iter().find_map(|entry| entry.failure.as_ref());
        let cause = failure.map_or("a longer --time may help", |reason| &reason.message);
        record.record_all_undecided(&format!("too few calls could be repeated: {cause}"));
    }
}
