//! The builds, other than Debian's, that a command may overlay: the user's own, or else the nightly nearest to each commit.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use git2::Oid;

use crate::base::{Context, Error, Result, Version, note};
use crate::build::{Adopted, BuildConfig};
use crate::history::Repository;
use crate::toolchain::Profile;
use crate::toolchain::origins::explorer::{self, Nightly};
use crate::tree::Tree;

#[derive(Default)]
pub struct Bases {
    own: Option<Rc<Adopted>>,
    /// Without assertions, and with them.
    listed: [OnceCell<Vec<Nightly>>; 2],
    /// By a nightly's name. One that cannot be had is not tried again.
    adopted: RefCell<BTreeMap<String, Option<Rc<Adopted>>>>,
}

impl Bases {
    /// `named` is `DIR` or `DIR@REV`.
    pub fn open(cx: &Context, named: Option<&str>, repository: Option<&Rc<Repository>>) -> Result<Self> {
        let Some(named) = named else { return Ok(Self::default()) };
        // Both a folder and a revision may have an `@`.
        let cut = named.rmatch_indices('@').map(|(at, _)| at).find(|&at| Path::new(&named[..at]).is_dir());
        let (place, revision) = match cut.filter(|_| !Path::new(named).is_dir()) {
            Some(at) => (&named[..at], Some(&named[at + 1..])),
            None => (named, None),
        };
        let own = Adopted::of(cx, (Path::new(place), place), revision, repository)?;
        Ok(Self { own: Some(Rc::new(own)), ..Self::default() })
    }

    /// That of the user's own.
    pub fn version(&self) -> Option<Version> {
        self.own.as_ref().map(|base| base.options.version)
    }

    /// One that this command has used.
    pub fn labelled(&self, label: &str) -> Option<Rc<Adopted>> {
        self.own.iter().chain(self.adopted.borrow().values().flatten()).find(|base| base.label == label).cloned()
    }

    /// Those that suit, the newest first.
    pub fn nightlies(&self, cx: &Context, config: &BuildConfig) -> Result<&[Nightly]> {
        let with_assertions = config.profile == Profile::Asserts;
        let listed = &self.listed[usize::from(with_assertions)];
        match listed.get() {
            Some(all) => Ok(all),
            None => explorer::nightlies(cx, with_assertions).map(|all| &listed.get_or_init(|| all)[..]),
        }
    }

    pub fn for_tree(&self, cx: &Context, tree: &Tree, config: &BuildConfig) -> Result<Option<Rc<Adopted>>> {
        match tree.commit() {
            _ if !config.may_be_an_overlay() => Ok(None),
            Some((repository, commit)) if self.own.is_none() => self.nearest(cx, repository, commit, config),
            _ => Ok(self.own.clone()),
        }
    }

    /// The commit of a nightly that is shortly before a branch's head, or else that head.
    pub fn prebuilt_before(
        &self,
        cx: &Context,
        repository: &Rc<Repository>,
        head: Oid,
        config: &BuildConfig,
    ) -> Result<Oid> {
        let base = self.for_tree(cx, &Tree::of_commit(repository, head), config)?.filter(|_| self.own.is_none());
        let commit = base.and_then(|base| Some(base.tree.commit()?.1)).filter(|&it| repository.descends(head, it));
        Ok(commit.inspect(|commit| note!("the pass is on {commit}, which a nightly has built")).unwrap_or(head))
    }

    fn nearest(
        &self,
        cx: &Context,
        repository: &Rc<Repository>,
        commit: Oid,
        config: &BuildConfig,
    ) -> Result<Option<Rc<Adopted>>> {
        let Some(nightly) = Nightly::nearest(self.nightlies(cx, config)?, repository.time(commit)?) else {
            return Ok(None);
        };
        if let Some(known) = self.adopted.borrow().get(&nightly.name) {
            return Ok(known.clone());
        }
        let adopted =
            nightly.fetch(cx).and_then(|it| Adopted::of(cx, (it.prefix(), &nightly.name), None, Some(repository)));
        let adopted = match adopted {
            Err(Error::Input(cause) | Error::Environment(cause)) => {
                note!("going on without the nightly {}: {cause}", nightly.name);
                None
            }
            other => Some(Rc::new(other?)),
        };
        self.adopted.borrow_mut().insert(nightly.name.clone(), adopted.clone());
        Ok(adopted)
    }
}
