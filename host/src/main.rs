fn main() -> std::process::ExitCode {
    wasm_ripple::native::main()
}
