fn main() -> std::process::ExitCode {
    paseka::main()
}
