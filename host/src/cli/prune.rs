#[derive(clap::Args)] pub struct Args {}
pub fn run(_: &Args, _: &super::global::Global) -> crate::base::problem::Result<u8> { Ok(2) }
pub fn age(text: &str) -> Result<std::time::Duration, String> { crate::base::duration::parse_age(text).map_err(|p| p.to_string()) }
