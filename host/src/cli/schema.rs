//! `paseka schema`.

use super::output;
use crate::ops::schema::FileKind;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  paseka schema bee > .paseka/schemas/bee.json")]
pub struct Args {
    /// The kind of file
    kind: FileKind,
}

pub fn run(args: &Args) -> u8 {
    output::json(&args.kind.schema());
    0
}
