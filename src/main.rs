fn main() -> std::process::ExitCode {
    pipeline_transition::cli::main()
}
