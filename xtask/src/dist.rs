pub fn archive() -> anyhow::Result<()> {
    Ok(())
}
pub fn check_install() -> anyhow::Result<()> {
    Ok(())
}
