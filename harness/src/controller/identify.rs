//! Tells which build of the controller a program is.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sha2::{Digest, Sha256};

use super::buildinfo::{self, ALIGNMENT, MAGIC};
use crate::process::blocking_output;
use crate::report::provenance::{Build, Commit, CommitSource};

const CHUNK: u64 = 1 << 20;

/// What can't be found out is left out, and never fails the run. This blocks.
///
/// For a program that does not name its commit, git is asked in `checkout`, where untracked
/// `products` don't make the tree dirty.
pub fn identify(program: &Path, checkout: Option<&Path>, products: &[&Path]) -> Build {
    let mut build = Build {
        program: program.display().to_string(),
        is_script: is_script(program),
        ..Build::default()
    };
    let _ = File::open(program).and_then(|mut file| read(&mut file, &mut build));
    if build.commit.is_none() {
        build.commit = checkout.and_then(|folder| commit(folder, products));
    }
    build
}

pub fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    let read = File::open(program).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *b"#!"
}

fn read(file: &mut File, build: &mut Build) -> io::Result<()> {
    let (mut hasher, mut chunk, mut blocks) = (Sha256::new(), Vec::new(), Vec::new());
    let next = |file: &mut File, chunk: &mut Vec<u8>| {
        chunk.clear();
        file.take(CHUNK).read_to_end(chunk)
    };
    for start in (0..).map(|number| number * CHUNK) {
        if next(file, &mut chunk)? == 0 {
            break;
        }
        hasher.update(&chunk);
        let aligned = chunk.chunks(ALIGNMENT).zip((start..).step_by(ALIGNMENT));
        blocks.extend(
            aligned
                .filter(|(bytes, _)| bytes.starts_with(MAGIC))
                .map(|(_, at)| at),
        );
    }
    build.sha256 = Some(hex::encode(hasher.finalize()));
    // A program that reads such blocks itself holds the magic twice.
    for at in blocks {
        file.seek(SeekFrom::Start(at))?;
        next(file, &mut chunk)?;
        if let Some((go, commit)) = buildinfo::parse(&chunk) {
            (build.go, build.commit) = (Some(go), commit);
            break;
        }
    }
    Ok(())
}

fn commit(folder: &Path, products: &[&Path]) -> Option<Commit> {
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        command
            .args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-C"])
            .arg(folder);
        // In a hook, these name the repository that the hook is of.
        command
            .env_remove("GIT_DIR")
            .env_remove("GIT_INDEX_FILE")
            .env_remove("GIT_WORK_TREE");
        let output = blocking_output(command.args(arguments).stdin(Stdio::null())).ok()?;
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let found = git(&["rev-parse", "--show-toplevel", "HEAD"])?;
    let (root, id) = found.trim_end().rsplit_once('\n')?;
    let products: Vec<PathBuf> = products
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let is_product = |name: &str| {
        products
            .iter()
            .any(|product| Path::new(root).join(name).starts_with(product))
    };
    let status = git(&["status", "--porcelain", "-z", "--untracked-files=all"])?;
    let mut changes = status.split_terminator('\0');
    Some(Commit {
        id: id.to_owned(),
        dirty: changes.any(|change| !change.strip_prefix("?? ").is_some_and(is_product)),
        from: CommitSource::Checkout,
    })
}
