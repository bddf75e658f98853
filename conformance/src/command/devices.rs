//! `polyqueue devices`

use super::Misuse;
use super::output::print_json;
use crate::report::{Inventory, print_inventory};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<bool, Misuse> {
    let inventory = Inventory::take().map_err(|error| Misuse(error.to_string()))?;
    if arguments.json {
        print_json(&inventory);
    } else {
        print_inventory(&inventory);
    }
    Ok(true)
}
