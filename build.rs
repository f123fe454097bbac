//! Has Cargo rebuild when a file that is built in changes.

fn main() {
    println!("cargo::rerun-if-changed=recipes");
    println!("cargo::rerun-if-changed=patches");
}
