//! `warpwatch store`.

use serde_json::json;

use crate::miniature::{Miniature, words};
use crate::sandbox::each;

#[test]
fn an_imported_toolchain_spares_another_store_the_build() {
    let (here, there) = (Miniature::new(), Miniature::new());
    let id = here.build("HEAD")["id"].as_str().unwrap().to_owned();
    here.json(0, &format!("store export {id} clang.tar.zst"));
    let archive = std::fs::read(here.path("clang.tar.zst")).unwrap();

    there.write("cut.tar.zst", &archive[..archive.len() - 2]);
    there.fails(2, "store import cut.tar.zst", "not a whole archive");
    assert_eq!(there.json(0, "store list")["entries"], json!([]));

    there.write("whole.tar.zst", archive);
    there.json(0, "store import whole.tar.zst");
    assert_eq!(words(&there.build("HEAD")), "sema-1 header-1 table-1");
    assert_eq!(each(&there.json(0, "store list")["entries"], "name"), [id]);
}

#[test]
fn a_build_keeps_the_store_within_its_limit_and_gc_empties_it() {
    let repo = Miniature::new();
    repo.write("warpwatch.toml", "version = 1\nstore-limit-gb = 0.000001\n");
    let old = repo.build("HEAD");
    let new = repo.build(&repo.sema("sema-2"));
    let entries = &repo.json(0, "store list")["entries"];
    let has = |built: &serde_json::Value| each(entries, "name").contains(&built["id"].as_str().unwrap());
    assert_eq!((has(&old), has(&new)), (false, true));
    repo.json(0, "store gc --limit 0");
    assert_eq!(repo.json(0, "store list")["entries"], json!([]));
    assert_eq!(words(&repo.build(&repo.first)), "sema-1 header-1 table-1");
}
