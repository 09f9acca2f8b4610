#[derive(clap::Subcommand)] pub enum Command {List}
pub fn run(_: Command, _: &super::global::Global) -> crate::base::problem::Result<u8> { Ok(2) }
