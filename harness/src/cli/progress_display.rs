//! Shows a command's progress: one updating line on a terminal, and one line for each step in a
//! pipe.

use std::time::Duration;

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const REFRESH_RATE_HZ: u8 = 15;
const SPINNER_INTERVAL: Duration = Duration::from_millis(100);

pub enum ProgressDisplay {
    Bar(ProgressBar),
    Lines(Term),
}

impl ProgressDisplay {
    pub fn new(terminal: Term, step_count: usize) -> Self {
        if !terminal.is_term() {
            return Self::Lines(terminal);
        }

        let draw_target = ProgressDrawTarget::term(terminal, REFRESH_RATE_HZ);
        let bar = ProgressBar::with_draw_target(Some(step_count as u64), draw_target);
        let template = if step_count == 0 {
            "{spinner} {elapsed} {wide_msg}"
        } else {
            "{spinner} {pos}/{len} {elapsed} {wide_msg}"
        };
        let style = ProgressStyle::with_template(template);
        bar.set_style(style.expect("the template is valid"));
        bar.enable_steady_tick(SPINNER_INTERVAL);
        Self::Bar(bar)
    }

    pub fn is_interactive(&self) -> bool {
        matches!(self, Self::Bar(_))
    }

    pub fn show_step(&self, line: &str) {
        match self {
            Self::Bar(bar) => {
                bar.inc(1);
                bar.set_message(line.to_owned());
            }
            Self::Lines(terminal) => {
                let _ = terminal.write_line(line);
            }
        }
    }

    /// Replaces the message on a terminal. It prints nothing to a pipe.
    pub fn show_status(&self, status: &str) {
        if let Self::Bar(bar) = self {
            bar.set_message(status.to_owned());
        }
    }

    pub fn finish(self) {
        if let Self::Bar(bar) = self {
            bar.finish_and_clear();
        }
    }
}
