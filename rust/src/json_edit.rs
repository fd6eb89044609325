//! Insert, replace and remove values in JSON text, keeping every other byte.
//!
//! Removing what was added to a container that had members gives the old text back. A container
//! that loses its last member becomes `{}` or `[]`.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// One step of a path from the top of a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Syntax(#[from] serde_json::Error),
    #[error("nothing is at that path")]
    NoSuchPath,
}

type Result<T> = std::result::Result<T, EditError>;

/// The value at `path`, as it is written.
pub fn get<'a>(text: &'a str, path: &[Step]) -> Result<&'a str> {
    Ok(&text[locate(text, path)?])
}

/// Put `value`, exactly as it is written, in place of the one at `path`.
pub fn replace(text: &str, path: &[Step], value: &str) -> Result<String> {
    serde_json::from_str::<&RawValue>(value)?;
    Ok(splice(text, locate(text, path)?, value))
}

/// Set `path` to `value`, whose line feeds and tabs become the document's own line breaks and
/// indentation. A new key, or the index after the last, is added at the end of its container.
pub fn set(text: &str, path: &[Step], value: &str) -> Result<String> {
    let value = serde_json::from_str::<&RawValue>(value)?.get();
    let (step, container) = parent(text, path)?;
    let layout = Layout::of(text)?;
    let members = members(text, &container)?;
    if let Some(found) = position(text, &members, step) {
        let member = &members[found];
        let written = layout.write(value, space_before(text, member.start));
        return Ok(splice(text, member.value.clone(), &written));
    }
    let label = match (step, text.as_bytes()[container.start]) {
        (Step::Key(key), b'{') => format!("{}: ", serde_json::to_string(key)?),
        (Step::Index(index), b'[') if *index == members.len() => String::new(),
        _ => return Err(EditError::NoSuchPath),
    };
    if let Some(last) = members.last() {
        let space = space_before(text, last.start);
        let added = format!(",{space}{label}{}", layout.write(value, space));
        return Ok(splice(text, last.value.end..last.value.end, &added));
    }
    let outer = layout.line_break(indent_of_line(text, container.start));
    let inner = format!("{outer}{}", layout.unit);
    let added = format!("{inner}{label}{}{outer}", layout.write(value, &inner));
    Ok(splice(text, container.start + 1..container.end - 1, &added))
}

/// Remove the member at `path`, with one comma and the space around that comma.
pub fn remove(text: &str, path: &[Step]) -> Result<String> {
    let (step, container) = parent(text, path)?;
    let members = members(text, &container)?;
    let gone = match position(text, &members, step).ok_or(EditError::NoSuchPath)? {
        0 if members.len() == 1 => container.start + 1..container.end - 1,
        0 => members[0].start..members[1].start,
        found => members[found - 1].value.end..members[found].value.end,
    };
    Ok(splice(text, gone, ""))
}

struct Member {
    /// Where its key begins, or its value in an array.
    start: usize,
    key: Option<Range<usize>>,
    value: Range<usize>,
}

fn locate(text: &str, path: &[Step]) -> Result<Range<usize>> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut range = span(text, serde_json::from_str(body)?);
    for step in path {
        let members = members(text, &range)?;
        let found = position(text, &members, step).ok_or(EditError::NoSuchPath)?;
        range = members[found].value.clone();
    }
    Ok(range)
}

fn parent<'p>(text: &str, path: &'p [Step]) -> Result<(&'p Step, Range<usize>)> {
    let (step, above) = path.split_last().ok_or(EditError::NoSuchPath)?;
    Ok((step, locate(text, above)?))
}

/// Of repeated keys the last counts, as in JavaScript.
fn position(text: &str, members: &[Member], step: &Step) -> Option<usize> {
    match step {
        Step::Index(index) => members.get(*index)?.key.is_none().then_some(*index),
        Step::Key(wanted) => members.iter().rposition(|member| {
            member.key.clone().is_some_and(|key| {
                serde_json::from_str::<String>(&text[key]).is_ok_and(|key| key == *wanted)
            })
        }),
    }
}

fn members(text: &str, container: &Range<usize>) -> Result<Vec<Member>> {
    let written = &text[container.clone()];
    if !written.starts_with(['{', '[']) {
        return Ok(Vec::new());
    }
    let RawMembers(raw) = serde_json::from_str(written)?;
    let member = |(key, value): (Option<&RawValue>, &RawValue)| Member {
        start: span(text, key.unwrap_or(value)).start,
        key: key.map(|key| span(text, key)),
        value: span(text, value),
    };
    Ok(raw.into_iter().map(member).collect())
}

/// A raw value borrows from `text`, so its address tells where it is.
fn span(text: &str, raw: &RawValue) -> Range<usize> {
    let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + raw.get().len()
}

fn splice(text: &str, range: Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}

/// The white space before `at`, from its last line break on.
fn space_before(text: &str, at: usize) -> &str {
    let space = &text[text[..at].trim_ascii_end().len()..at];
    match space.rfind('\n') {
        Some(feed) => &space[feed - usize::from(space[..feed].ends_with('\r'))..],
        None => space,
    }
}

fn indent_of_line(text: &str, at: usize) -> &str {
    let line = &text[text[..at].rfind('\n').map_or(0, |feed| feed + 1)..at];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// How a document breaks and indents its lines. Both are empty if it is all on one line.
struct Layout<'a> {
    newline: &'a str,
    unit: &'a str,
}

impl<'a> Layout<'a> {
    fn of(text: &'a str) -> Result<Self> {
        let top = members(text, &locate(text, &[])?)?;
        let fresh = if text.contains("\r\n") { "\r\n  " } else { "\n  " };
        let space = top.first().map_or(fresh, |m| space_before(text, m.start));
        let (newline, unit) = space.find('\n').map_or(("", ""), |feed| space.split_at(feed + 1));
        Ok(Self { newline, unit })
    }

    fn line_break(&self, indent: &str) -> String {
        match self.newline {
            "" => String::new(),
            newline => format!("{newline}{indent}"),
        }
    }

    /// `space` is what comes before the member that the value belongs to.
    fn write(&self, value: &str, space: &str) -> String {
        // Neither character can stand unescaped inside a JSON string.
        if space.contains('\n') {
            value.replace('\t', self.unit).replace('\n', space)
        } else {
            value.replace(['\t', '\n'], "")
        }
    }
}

struct RawMembers<'a>(Vec<(Option<&'a RawValue>, &'a RawValue)>);

impl<'de> Deserialize<'de> for RawMembers<'de> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        source.deserialize_any(RawMembers(Vec::new()))
    }
}

impl<'de> Visitor<'de> for RawMembers<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0.push((Some(key), value));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> std::result::Result<Self, A::Error> {
        while let Some(value) = seq.next_element()? {
            self.0.push((None, value));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests;
