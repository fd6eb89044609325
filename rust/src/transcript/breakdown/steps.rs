//! A file as the steps of each conversation in it.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read};

use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::Outline;
use crate::json::{Marks, Reader, Text};
use crate::transcript::cursor::Stamp;
use crate::transcript::files::Source;
use crate::transcript::record::{Key, Recorder, tool_key};
use crate::transcript::scan::{Job, MAX_LINE, Report};
use crate::transcript::tally::Tally;
use crate::usage::Name;

pub enum Step {
    /// Its slot in the tally, and the skill that was running or "".
    Request(u32, Name),
    /// The tool, and the result's size in bytes.
    Result(Name, i64),
    Compaction,
}

pub struct Thread {
    /// False for side calls, and for a main transcript's notes of its subagents' requests.
    pub is_conversation: bool,
    pub steps: Vec<Step>,
}

/// Its requests go into `tally`.
pub fn read(
    source: &Source,
    file: &Metadata,
    tally: &mut Tally,
    report: &mut Report,
) -> Vec<Thread> {
    let job = Job { source: source.clone(), stamp: Stamp::of(file), from: 0 };
    let mut steps = Steps::default();
    if let Err(error) = steps.read(&job, tally, report) {
        report.failed(&job, &error);
    }
    let thread = |(key, steps): (Option<_>, _)| Thread { is_conversation: key.is_some(), steps };
    steps.threads.into_iter().map(thread).collect()
}

#[derive(Default)]
struct Steps {
    /// By agent, since older versions keep subagents in the main transcript.
    threads: BTreeMap<Option<Name>, Vec<Step>>,
    calls: FxHashMap<Key, Name>,
    lines: FxHashSet<Key>,
    names: FxHashMap<Vec<u8>, Name>,
}

impl Steps {
    fn read(&mut self, job: &Job, tally: &mut Tally, report: &mut Report) -> io::Result<()> {
        let file = File::open(&job.source.path)?.take(job.stamp.size as u64);
        let mut file = BufReader::with_capacity(256 << 10, file);
        let mut recorder = Recorder::new(&job.source, job.stamp.modified_ms());
        let (mut bytes, mut marks, mut offset) = (Vec::new(), Marks::default(), 0);
        while (&mut file).take(MAX_LINE as u64).read_until(b'\n', &mut bytes)? > 0 {
            let mut length = bytes.len();
            let is_ended = bytes.pop_if(|last| *last == b'\n').is_some();
            if bytes.len() == MAX_LINE {
                length += file.skip_until(b'\n')?;
                report.broken_lines += 1;
            } else {
                marks.mark(&bytes);
                let reader = || Reader::within(&bytes, &marks, 0..bytes.len());
                if !recorder.line(reader(), offset) {
                    // A last line with no end is still being written.
                    report.broken_lines += i64::from(is_ended);
                } else {
                    let record = recorder.chunk.records.pop();
                    let line = Outline::parse(reader()).unwrap_or_default();
                    self.line(&line, record.map(|record| tally.insert(record)));
                }
            }
            offset += length as u64;
            bytes.clear();
        }
        report.bytes += offset;
        Ok(())
    }

    fn line(&mut self, line: &Outline, slot: Option<u32>) {
        let is_own = matches!(line.kind, Some(Text(b"assistant" | b"user" | b"system")));
        let unnamed = Some(Text(b"sidechain"));
        let agent = self.name(line.agent.or(unnamed).filter(|_| line.sidechain));
        let mut steps = Vec::new();
        steps.extend(slot.map(|slot| Step::Request(slot, self.name(line.skill))));
        // Resuming can append earlier lines again.
        if line.uuid.is_none_or(|uuid| self.lines.insert(tool_key(uuid.0))) {
            if line.subtype == Some(Text(b"compact_boundary")) {
                steps.push(Step::Compaction);
            }
            for block in &line.blocks {
                if let (Some(id), Some(name)) = (block.id, block.name) {
                    let tool = self.name(Some(tool_group(name)));
                    self.calls.insert(tool_key(id.0), tool);
                } else if let Some(call) = block.call.or(line.source_call)
                    && let Some(tool) = self.calls.get(&tool_key(call.0))
                {
                    steps.push(Step::Result(tool.clone(), block.size as i64));
                }
            }
        }
        self.threads.entry(is_own.then_some(agent)).or_default().extend(steps);
    }

    fn name(&mut self, text: Option<Text>) -> Name {
        let text = text.unwrap_or(Text(b""));
        if let Some(name) = self.names.get(text.0) {
            return name.clone();
        }
        self.names.entry(text.0.to_vec()).or_insert(text.decode().into()).clone()
    }
}

/// `mcp__<server>` stands for all of a server's tools.
fn tool_group(name: Text) -> Text {
    const MCP: &[u8] = b"mcp__";
    let server = name.0.strip_prefix(MCP).and_then(|rest| memchr::memmem::find(rest, b"__"));
    match server {
        Some(length) => Text(&name.0[..MCP.len() + length]),
        None if name.0 == b"Task" => Text(b"Agent"),
        None => name,
    }
}
