//! Compiles the launcher for the target, so that the extension can carry it and every kind of
//! install can write it out. Cargo cannot yet hand one target's executable to another.

use std::env::{var, var_os};
use std::path::PathBuf;
use std::process::Command;

const OPTIONS: [&str; 5] =
    ["-Copt-level=s", "-Cpanic=abort", "-Clto", "-Ccodegen-units=1", "-Cstrip=symbols"];

fn main() {
    println!("cargo::rerun-if-changed=rust/launcher");
    if var_os("CARGO_FEATURE_PYTHON").is_none() {
        return;
    }
    let output = PathBuf::from(var_os("OUT_DIR").expect("Cargo sets it")).join("launcher.bin");
    // Clippy also checks platforms for which this machine has no linker.
    if cfg!(clippy) {
        return std::fs::write(output, "").expect("OUT_DIR is writable");
    }
    let mut rustc = Command::new(var_os("RUSTC").expect("Cargo sets it"));
    rustc.args(["rust/launcher/main.rs", "--edition=2024", "--crate-name=launcher"]);
    rustc.args(OPTIONS).arg("-o").arg(output);
    let target = var("TARGET").expect("Cargo sets it");
    rustc.args(["--target", &target]);
    if target.ends_with("-msvc") {
        rustc.arg("-Ctarget-feature=+crt-static"); // Python's vcruntime does not lie beside it.
    }
    if target.ends_with("-darwin") {
        rustc.arg("-Clink-arg=-Wl,-adhoc_codesign"); // The default only on arm64.
    }
    if let Ok(linker) = var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    assert!(rustc.status().is_ok_and(|status| status.success()), "the launcher did not compile");
}
