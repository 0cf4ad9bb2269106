use wasm_ripple::native::{self, Native};

fn main() -> std::process::ExitCode {
    native::main(wasm_ripple::run_cargo(std::env::args_os(), &Native))
}
