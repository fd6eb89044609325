//! A pull reader that checks structure, and steps over strings without looking inside them.

use std::borrow::Cow;
use std::ops::Range;

use super::Text;
use super::marks::{Marks, next_quote};

/// Below this depth values can only be skipped, and only their brackets are checked.
pub const MAX_DEPTH: u32 = 200;
const BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid JSON at byte {0}")]
pub struct Malformed(pub usize);

type Result<T> = std::result::Result<T, Malformed>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Object,
    Array,
    String,
    /// A number, `true`, `false` or `null`.
    Word,
}

/// Each step is inlined, and first tries the compact form that Claude Code writes: a gigabyte of
/// transcripts has some ten million members.
pub struct Reader<'a> {
    bytes: &'a [u8],
    quotes: Cow<'a, [u8]>,
    at: usize,
    depth: u32,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut marks = Marks::default();
        marks.mark(bytes);
        Self::starting(bytes, marks.quotes().to_vec().into(), 0)
    }

    /// Read one line of bytes that are already marked.
    #[inline(always)]
    pub fn within(bytes: &'a [u8], marks: &'a Marks, line: Range<usize>) -> Self {
        Self::starting(&bytes[..line.end], marks.quotes().into(), line.start)
    }

    #[inline(always)]
    fn starting(bytes: &'a [u8], quotes: Cow<'a, [u8]>, start: usize) -> Self {
        let at = start + if bytes[start..].starts_with(BOM) { BOM.len() } else { 0 };
        Self { bytes, quotes, at, depth: 0 }
    }

    /// What is not read yet.
    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// Succeeds if only white space is left.
    pub fn finish(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.malformed()))
    }

    #[inline(always)]
    pub fn kind(&mut self) -> Kind {
        match self.peek() {
            Some(b'"') => Kind::String,
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            _ => Kind::Word,
        }
    }

    /// Calls `member`, which must consume the value, for each key. Anything else is skipped.
    #[inline(always)]
    pub fn object<E: From<Malformed>>(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a [u8]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        if !self.is_at(b'{') {
            return Ok(self.skip_other()?);
        }
        let mut more = self.open(b'}')?;
        while more {
            let key = self.key()?;
            member(self, key)?;
            more = self.next(b'}')?;
        }
        Ok(())
    }

    /// Calls `item`, which must consume it, for each item. Anything else is skipped.
    #[inline(always)]
    pub fn array<E: From<Malformed>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        if !self.is_at(b'[') {
            return Ok(self.skip_other()?);
        }
        let mut more = self.open(b']')?;
        while more {
            item(self)?;
            more = self.next(b']')?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<Text<'a>> {
        if self.is_at(b'"') { self.quoted() } else { Err(self.malformed()) }
    }

    #[inline]
    pub fn word(&mut self) -> Result<&'a [u8]> {
        self.peek();
        let length = match self.rest() {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            rest => number_length(rest).ok_or_else(|| self.malformed())?,
        };
        let word = &self.rest()[..length];
        self.at += length;
        Ok(word)
    }

    /// The next value if it is a string with something in it.
    #[inline(always)]
    pub fn text(&mut self) -> Result<Option<Text<'a>>> {
        if !self.is_at(b'"') {
            return self.skip_other().map(|()| None);
        }
        let text = self.quoted()?;
        Ok((!text.0.is_empty()).then_some(text))
    }

    /// The next value's spelling if it is a number, a boolean or null.
    #[inline(always)]
    pub fn scalar(&mut self) -> Result<Option<&'a [u8]>> {
        if self.kind() == Kind::Word {
            self.word().map(Some)
        } else {
            self.skip_other().map(|()| None)
        }
    }

    /// A whole number of up to nine digits that starts right here. Otherwise nothing is consumed.
    #[inline(always)]
    pub fn small_number(&mut self) -> Option<u32> {
        let mut number = 0;
        for (index, &byte) in self.rest().first_chunk::<10>()?.iter().enumerate() {
            if index > 0 && matches!(byte, b',' | b'}') {
                self.at += index;
                return u32::try_from(number).ok();
            }
            number = number * 10 + u64::from(char::from(byte).to_digit(10)?);
        }
        None
    }

    #[inline]
    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.scalar()? == Some(b"true"))
    }

    #[inline(always)]
    pub fn skip(&mut self) -> Result<()> {
        if self.is_at(b'"') { self.quoted().map(drop) } else { self.skip_other() }
    }

    #[inline(never)]
    fn skip_other(&mut self) -> Result<()> {
        match self.kind() {
            Kind::String => self.quoted().map(drop),
            Kind::Word => self.word().map(drop),
            container => self.skip_container(container),
        }
    }

    #[inline(never)]
    fn skip_container(&mut self, kind: Kind) -> Result<()> {
        if self.depth >= MAX_DEPTH {
            self.skip_by_brackets()
        } else if kind == Kind::Object {
            self.object(|reader, _| reader.skip())
        } else {
            self.array(Self::skip)
        }
    }

    #[cold]
    fn skip_by_brackets(&mut self) -> Result<()> {
        let mut open = 0usize;
        loop {
            match self.peek().ok_or_else(|| self.malformed())? {
                b'"' => {
                    self.quoted()?;
                    continue;
                }
                b'{' | b'[' => open += 1,
                b'}' | b']' => open -= 1,
                _ => {}
            }
            self.at += 1;
            if open == 0 {
                return Ok(());
            }
        }
    }

    /// Step over an opening bracket, and say whether anything follows before `close`.
    #[inline(always)]
    fn open(&mut self, close: u8) -> Result<bool> {
        if self.depth >= MAX_DEPTH {
            return Err(self.malformed());
        }
        self.at += 1;
        let more = !self.take(close);
        self.depth += u32::from(more);
        Ok(more)
    }

    /// Step over a comma or `close`, and say whether it was a comma.
    #[inline(always)]
    fn next(&mut self, close: u8) -> Result<bool> {
        if self.take(b',') {
            return Ok(true);
        }
        self.depth -= 1;
        if self.take(close) { Ok(false) } else { Err(self.malformed()) }
    }

    #[inline(always)]
    fn key(&mut self) -> Result<&'a [u8]> {
        let key = self.string()?;
        if self.take(b':') { Ok(key.0) } else { Err(self.malformed()) }
    }

    /// The string whose opening quote is right here.
    #[inline(always)]
    fn quoted(&mut self) -> Result<Text<'a>> {
        let start = self.at + 1;
        let inside = next_quote(&self.quotes, start).filter(|&end| end < self.bytes.len());
        let end = inside.ok_or_else(|| self.malformed())?;
        self.at = end + 1;
        Ok(Text(&self.bytes[start..end]))
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        let found = self.is_at(byte);
        if found {
            self.at += 1;
        }
        found
    }

    #[inline(always)]
    fn is_at(&mut self, byte: u8) -> bool {
        self.bytes.get(self.at) == Some(&byte) || self.peek() == Some(byte)
    }

    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        self.bytes
            .get(self.at)
            .copied()
            .filter(|&byte| byte > b' ')
            .or_else(|| self.peek_past_space())
    }

    #[cold]
    fn peek_past_space(&mut self) -> Option<u8> {
        while let [b' ' | b'\t' | b'\r' | b'\n', ..] = self.rest() {
            self.at += 1;
        }
        self.bytes.get(self.at).copied()
    }

    #[cold]
    fn malformed(&self) -> Malformed {
        Malformed(self.at)
    }
}

fn number_length(bytes: &[u8]) -> Option<usize> {
    let digits = |from: usize| {
        let count = bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let mut end = digits(usize::from(bytes.first() == Some(&b'-')))?;
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = digits(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}
