//! Makes the pods' images, with no registry, compiler or engine.
//!
//! Each holds one program, which reads a byte and exits, or sleeps for good if it has no input. As
//! a container's first process it ignores SIGTERM.

use std::collections::BTreeSet;
use std::io;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::spec::HELD_IMAGES;

const PROGRAM: &str = "wait";

#[rustfmt::skip]
const AMD64: &[u8] = &[
    0x31, 0xc0,             //       xor eax, eax    read(
    0x31, 0xff,             //       xor edi, edi      0,
    0x48, 0x89, 0xe6,       //       mov rsi, rsp      the stack,
    0x6a, 0x01, 0x5a,       //       rdx = 1           1
    0x0f, 0x05,             //       syscall         )
    0x85, 0xc0,             //       test eax, eax
    0x7e, 0x05,             //       jle idle
    0x6a, 0x3c, 0x58,       //       rax = 60        exit(0)
    0x0f, 0x05,             //       syscall
    0x6a, 0x22, 0x58,       // idle: rax = 34        pause()
    0x0f, 0x05,             //       syscall
    0xeb, 0xf9,             //       jmp idle
];

#[rustfmt::skip]
const ARM64: &[u32] = &[
    0xd280_0000, //       mov x0, 0      read(0,
    0x9100_03e1, //       mov x1, sp       the stack,
    0xd280_0022, //       mov x2, 1        1
    0xd280_07e8, //       mov x8, 63
    0xd400_0001, //       svc 0          )
    0xf100_001f, //       cmp x0, 0
    0x5400_008d, //       b.le idle
    0xd280_0000, //       mov x0, 0      exit(0)
    0xd280_0ba8, //       mov x8, 93
    0xd400_0001, //       svc 0
    0xd280_0000, // idle: mov x0, 0      ppoll(none, 0, for ever, no mask)
    0xd280_0001, //       mov x1, 0
    0xd280_0002, //       mov x2, 0
    0xd280_0003, //       mov x3, 0
    0xd280_0928, //       mov x8, 73
    0xd400_0001, //       svc 0
    0x17ff_fffa, //       b idle
];

/// A static Linux executable with one segment.
fn executable(architecture: &str) -> io::Result<Vec<u8>> {
    const BASE: u64 = 0x40_0000;
    const HEADERS: u64 = 64 + 56;
    let (machine, code): (u16, Vec<u8>) = match architecture {
        "amd64" => (62, AMD64.to_vec()),
        "arm64" => (
            183,
            ARM64.iter().flat_map(|word| word.to_le_bytes()).collect(),
        ),
        other => {
            let problem = format!("the pods' images exist for amd64 and arm64, not for {other}");
            return Err(io::Error::other(problem));
        }
    };
    let size = HEADERS + code.len() as u64;
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    // Executable; version 1; the entry point, and where the two tables are; no flags.
    file.extend([2, machine, 1, 0].map(u16::to_le_bytes).concat());
    file.extend([BASE + HEADERS, 64, 0].map(u64::to_le_bytes).concat());
    file.extend([0, 0, 64, 56, 1, 0, 0, 0].map(u16::to_le_bytes).concat());
    // Load the whole file at `BASE`, to be read and run.
    file.extend([1, 5].map(u32::to_le_bytes).concat());
    file.extend(
        [0, BASE, BASE, size, size, 0x1_0000]
            .map(u64::to_le_bytes)
            .concat(),
    );
    file.extend(code);
    Ok(file)
}

fn add(archive: &mut tar::Builder<Vec<u8>>, path: &str, bytes: &[u8]) -> io::Result<()> {
    let mut header = tar::Header::new_ustar();
    header.set_size(bytes.len() as u64);
    header.set_mode(0o755);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    archive.append_data(&mut header, path, bytes)
}

/// In the format of `docker save`. `images` are each a `name:tag`.
pub fn archive(
    repository: &str,
    images: &BTreeSet<String>,
    architecture: &str,
) -> io::Result<Vec<u8>> {
    let digest = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));
    let mut layer = tar::Builder::new(Vec::new());
    add(&mut layer, PROGRAM, &executable(architecture)?)?;
    let layer = layer.into_inner()?;
    let (mut archive, mut manifest) = (tar::Builder::new(Vec::new()), Vec::new());
    add(&mut archive, "layer.tar", &layer)?;
    for image in images {
        let is_held = HELD_IMAGES.contains(&image.split(':').next().unwrap_or_default());
        let config = json!({
            "architecture": architecture,
            "os": "linux",
            "config": {
                "Entrypoint": [format!("/{PROGRAM}")],
                "User": "65534",
                "StopSignal": if is_held { "SIGTERM" } else { "SIGKILL" },
                // A kubelet tells images apart by their contents.
                "Labels": {"rollcheck.test/image": image},
            },
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", digest(&layer))]},
        });
        let config = config.to_string().into_bytes();
        let path = format!("{}.json", digest(&config));
        add(&mut archive, &path, &config)?;
        manifest.push(json!({"Config": path, "RepoTags": [format!("{repository}/{image}")], "Layers": ["layer.tar"]}));
    }
    add(
        &mut archive,
        "manifest.json",
        Value::from(manifest).to_string().as_bytes(),
    )?;
    archive.into_inner()
}
