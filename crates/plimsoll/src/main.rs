//! The `plimsoll` command.

fn main() -> std::process::ExitCode {
    plimsoll::cli::main(&Vec::from_iter(std::env::args_os())).into()
}
