//! Which files are transcripts, and what their paths say about them.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::cursor::unix_ns;
use super::line::Line;
use crate::json::Reader;
use crate::usage::Name;

const SIDE_CALLS: &str = "calls.jsonl.record";
const MOST_META_BYTES: u64 = 1 << 20;

/// A transcript, and whose it is when its lines do not say.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub session: Name,
    /// Empty for a main transcript and for side calls.
    pub agent: Name,
    /// The name of the project's folder under `projects/`.
    pub folder: Name,
}

impl Source {
    pub fn new(path: PathBuf) -> Self {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let file = name(&path);
        let stem = file.strip_suffix(".jsonl").unwrap_or(&file);
        let subagents =
            path.ancestors().skip(1).take(6).find(|folder| folder.ends_with("subagents"));
        let owner = subagents.and_then(Path::parent);
        let agent = match stem.strip_prefix("agent-") {
            Some(id) => id,
            None if owner.is_some() && file != SIDE_CALLS => stem,
            None => "",
        };
        Self {
            session: owner.map_or(stem.to_owned(), name).into(),
            agent: agent.into(),
            folder: owner.unwrap_or(&path).parent().map(name).unwrap_or_default().into(),
            path,
        }
    }

    /// A subagent's type, from the `.meta.json` beside its transcript.
    pub fn agent_kind(&self) -> Option<Name> {
        let path = Some(self.path.with_extension("meta.json")).filter(|path| path.is_file())?;
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(MOST_META_BYTES).read_to_end(&mut bytes).ok()?;
        let mut meta = Line::default();
        meta.parse(Reader::new(&bytes)).ok()?;
        Some(meta.agent_kind?.decode().into())
    }
}

/// Transcripts found so far, and what could not be looked at.
#[derive(Default)]
pub struct Found {
    pub files: Vec<(Source, Metadata)>,
    pub unreadable: Vec<String>,
    followed: HashSet<PathBuf>,
}

impl Found {
    /// Everything under a folder, or a file with its subagents.
    pub fn path(&mut self, path: &Path) {
        if path.is_dir() {
            self.folder(path);
        } else {
            self.session(path);
            let session = Source::new(path.to_owned()).session;
            for sibling in older_subagents(path, &session) {
                self.file(sibling);
            }
        }
    }

    pub fn session(&mut self, transcript: &Path) {
        self.file(transcript.to_owned());
        self.folder(&subagent_folder(transcript));
    }

    pub fn file(&mut self, path: PathBuf) {
        let metadata = fs::metadata(&path);
        self.add(path, metadata);
    }

    pub fn folder(&mut self, folder: &Path) {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) => return self.failed(folder, &error),
        };
        let mut folders = Vec::new();
        for entry in entries.flatten() {
            let name = entry.file_name();
            let Ok(kind) = entry.file_type() else { continue };
            if name == SIDE_CALLS || name.as_encoded_bytes().ends_with(b".jsonl") {
                let path = entry.path();
                let metadata =
                    if kind.is_symlink() { fs::metadata(&path) } else { entry.metadata() };
                self.add(path, metadata);
            } else if name != "tool-results" && (kind.is_dir() || kind.is_symlink()) {
                folders.push((entry.path(), kind.is_symlink()));
            }
        }
        // Beside `subagents`, a session's folder holds nothing that is a transcript.
        if folders.len() > 1
            && folders.iter().any(|(path, _)| path.ends_with("subagents"))
            && is_session_folder(folder)
        {
            folders.retain(|(path, _)| path.ends_with("subagents"));
        }
        for (path, is_link) in folders {
            if !is_link || fs::canonicalize(&path).is_ok_and(|real| self.followed.insert(real)) {
                self.folder(&path);
            }
        }
    }

    /// Each file once, main transcripts before their subagents'.
    pub fn sort(&mut self) {
        self.files.sort_unstable_by(|(a, _), (b, _)| {
            (!a.agent.is_empty(), a.path.as_os_str())
                .cmp(&(!b.agent.is_empty(), b.path.as_os_str()))
        });
        self.files.dedup_by(|(a, _), (b, _)| a.path.as_os_str() == b.path.as_os_str());
    }

    fn add(&mut self, path: PathBuf, metadata: io::Result<Metadata>) {
        match metadata {
            Ok(metadata) if metadata.is_file() => self.files.push((Source::new(path), metadata)),
            Ok(_) => self.unreadable.push(format!("{}: not a file", path.display())),
            Err(error) => self.failed(&path, &error),
        }
    }

    fn failed(&mut self, path: &Path, error: &io::Error) {
        if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            self.unreadable.push(format!("{}: {error}", path.display()));
        }
    }
}

/// It lies beside its transcript, or is named by an id as Claude Code makes them.
fn is_session_folder(folder: &Path) -> bool {
    let mut file = folder.file_name().unwrap_or_default().to_owned();
    file.push(".jsonl");
    let transcript = folder.with_file_name(file);
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    name.len() == 36 && name.iter().all(|&byte| byte == b'-' || byte.is_ascii_hexdigit())
        || transcript.is_file()
}

/// Each with the time of its creation.
pub fn subagent_files(transcript: &Path) -> Vec<(Source, i64)> {
    let mut found = Found::default();
    found.folder(&subagent_folder(transcript));
    let named = found.files.into_iter().filter(|(source, _)| !source.agent.is_empty());
    let created_ms = |file: Metadata| unix_ns(file.created().or(file.modified())) / 1_000_000;
    named.map(|(source, file)| (source, created_ms(file))).collect()
}

pub fn subagent_folder(transcript: &Path) -> PathBuf {
    transcript.with_extension("").join("subagents")
}

/// Older versions keep `agent-*.jsonl` beside the session; only the lines say whose they are.
pub fn older_subagents(transcript: &Path, session: &str) -> Vec<PathBuf> {
    let folder = transcript.parent().filter(|folder| !folder.as_os_str().is_empty());
    if !Source::new(transcript.to_owned()).agent.is_empty() {
        return Vec::new();
    }
    let entries = fs::read_dir(folder.unwrap_or(Path::new("."))).into_iter().flatten().flatten();
    entries
        .filter(|entry| {
            let name = entry.file_name();
            let name = name.as_encoded_bytes();
            name.starts_with(b"agent-") && name.ends_with(b".jsonl")
        })
        .map(|entry| entry.path())
        .filter(|path| {
            path.is_file() && session_named_in(path).is_none_or(|named| named == session)
        })
        .collect()
}

fn session_named_in(path: &Path) -> Option<String> {
    let opening = BufReader::new(File::open(path).ok()?.take(4 << 20));
    opening.split(b'\n').map_while(Result::ok).find_map(|bytes| {
        let mut line = Line::default();
        line.parse(Reader::new(&bytes)).ok()?;
        Some(line.session?.decode().into_owned())
    })
}

/// How Claude Code names a project's folder after the launch directory.
pub fn folder_name(directory: &str) -> String {
    let dash_or_keep = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '-',
    };
    directory.encode_utf16().map(dash_or_keep).collect()
}
