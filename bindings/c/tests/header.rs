//! The committed header is the one that cbindgen generates.

use std::path::Path;

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let header = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs")).generate().unwrap();
    let changed = header.write_to_file(folder.join("include/logitgate.h"));
    assert!(!changed, "include/logitgate.h was out of date and has been rewritten; commit it");
}
