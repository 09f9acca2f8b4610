#[derive(clap::Args)] pub struct Args {}
pub fn run(_: &Args, _: &super::global::Global) -> crate::base::problem::Result<u8> { Ok(2) }
