//! A folder of results: the plan, and a file for each run that is named by its key.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::plan::{Key, Plan};
use super::{Cause, Error};
use crate::Run;

/// The version of both kinds of file.
const VERSION: u32 = 1;
const PLAN: &str = "memward-sweep.json";
const RUNS: &str = "runs";

#[derive(Clone, Copy, Debug)]
pub(super) struct Store<'a>(pub(super) &'a Path);

/// How a run ended.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outcome {
    Finished { run: Box<Run>, warnings: Vec<String> },
    Failed { cause: String },
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    body: T,
}

impl Store<'_> {
    /// Makes the folder hold `plan`. Runs of earlier plans stay, in case they are wanted again.
    pub(super) fn begin(self, plan: &Plan) -> Result<(), Error> {
        fs::create_dir_all(self.0.join(RUNS)).map_err(|error| Error::new(self.0, error))?;
        write(&self.0.join(PLAN), plan)
    }

    pub(super) fn plan(self) -> Result<Plan, Error> {
        let absent = || Error::new(self.0, format!("no sweep's folder: there is no {PLAN} in it"));
        read(&self.0.join(PLAN))?.ok_or_else(absent)
    }

    pub(super) fn put(self, key: Key, outcome: &Outcome) -> Result<(), Error> {
        write(&self.path(key), outcome)
    }

    /// A damaged file counts as a failed run, which the next sweep repeats.
    pub(super) fn get(self, key: Key) -> Option<Outcome> {
        let damaged = |error: Error| Some(Outcome::Failed { cause: error.to_string() });
        read(&self.path(key)).unwrap_or_else(damaged)
    }

    fn path(self, key: Key) -> PathBuf {
        self.0.join(RUNS).join(String::from(key) + ".json")
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let parse = |bytes: &[u8]| -> Result<T, Cause> {
        match serde_json::from_slice::<Versioned<()>>(bytes)?.version {
            VERSION => Ok(serde_json::from_slice::<Versioned<T>>(bytes)?.body),
            other => {
                Err(format!("its version is {other}, and this program reads {VERSION}").into())
            }
        }
    };
    match fs::read(path) {
        Ok(bytes) => parse(&bytes).map(Some).map_err(|cause| Error::new(path, cause)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::new(path, error)),
    }
}

/// The file takes its name only once it is whole and on the disk.
fn write(path: &Path, body: impl Serialize) -> Result<(), Error> {
    let write = || -> Result<(), Cause> {
        let text = serde_json::to_string(&Versioned { version: VERSION, body })? + "\n";
        // `tempfile_in` would keep the file from the user's group.
        let create = |path: &Path| File::create_new(path);
        let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| Error::new(path, cause))
}
