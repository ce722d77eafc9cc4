//! `mcproof list` and `mcproof explain`.

use mcproof_wire::Transport;

use super::output::print_stdout;
use crate::load::catalogue::Catalogue;
use crate::load::requirements::Role;
use crate::plan::{Plan, Selection};
use crate::report::Exit;
use crate::report::render::reference;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof list
  mcproof list 'tools/*'
  mcproof list --side client")]
pub struct ListArguments {
    /// List only the checks whose id matches
    #[arg(value_name = "GLOB")]
    only: Vec<String>,
    /// List the checks of this role [default: server, or the role that GLOB names]
    #[arg(long)]
    side: Option<Role>,
    /// Print the whole reference page, with every requirement
    #[arg(long, conflicts_with = "only")]
    markdown: bool,
}

pub fn run_list(arguments: ListArguments) -> anyhow::Result<Exit> {
    let role_of_pattern = arguments
        .only
        .first()
        .map(|pattern| Role::from_check_id(pattern));
    let catalogue =
        Catalogue::load_for_role(arguments.side.or(role_of_pattern).unwrap_or_default())?;
    let plan = Plan::new(
        &catalogue,
        &Selection {
            only: arguments.only,
            ..Selection::default()
        },
        Transport::Stdio,
    )?;

    if arguments.markdown {
        print_stdout(&reference::render_page(&catalogue));
    } else {
        print_stdout(&reference::render_list(
            &catalogue,
            plan.iter_reported_entries(),
        ));
    }
    Ok(Exit::Passed)
}

pub fn run_explain(id: &str) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::load_for_role(Role::from_check_id(id))?;
    print_stdout(&reference::render_explanation(
        &catalogue,
        catalogue.find_check(id)?,
    ));
    Ok(Exit::Passed)
}
