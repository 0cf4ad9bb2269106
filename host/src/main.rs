fn main() -> std::process::ExitCode {
    wasm_ripple::native::main(std::env::args_os())
}
