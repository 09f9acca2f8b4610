use super::global::Global;
use crate::base::problem::Result;
#[derive(clap::Subcommand)]
pub enum Command { Test { file: std::path::PathBuf, #[arg(long)] cases: Vec<std::path::PathBuf> }, Inspect { file: std::path::PathBuf } }
pub fn run(c: Command, g: &Global) -> Result<u8> {
    let col = g.standalone()?;
    match c {
    Command::Inspect{file} => { let (c,_) = col.catalog.load_file(&file, "x")?; super::output::json(&serde_json::json!({"sha256": c.sha256, "agents": c.agents})); Ok(0) }
    Command::Test{file, cases} => { let (c,_) = col.catalog.load_file(&file, "x")?;
    let checks = crate::adapter::kit::run(&c, "x", &crate::adapter::kit::load_cases(&cases)?)?;
    if g.json { println!("{}", serde_json::json!({"checks": checks})); return Ok(0); }
    for c in checks.iter().filter(|c| !c.passed) { println!("FAIL {} {}: {}", c.adapter, c.name, c.failures.join("\n")); }
    let failed = checks.iter().filter(|c| !c.passed).count();
    println!("{} passed, {failed} failed", checks.len() - failed); Ok(u8::from(failed>0)) } }
}
