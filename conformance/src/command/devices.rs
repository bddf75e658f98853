//! `polyqueue devices`

use super::Misuse;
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
        let json = serde_json::to_string_pretty(&inventory).expect("an inventory is plain data");
        anstream::println!("{json}");
    } else {
        print_inventory(&inventory);
    }
    Ok(true)
}
