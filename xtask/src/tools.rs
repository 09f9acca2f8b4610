pub fn wasm_target(_: &str) -> anyhow::Result<()> {
    Ok(())
}
