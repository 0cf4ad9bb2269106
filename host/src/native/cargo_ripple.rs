fn main() -> std::process::ExitCode {
    wasm_ripple::native::cargo_main()
}
