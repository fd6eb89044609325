//! A pull reader that checks structure, and steps over strings without looking inside them.

use wide::u8x32;

use super::Text;

/// Below this depth values can only be skipped, and only their brackets are checked.
pub const MAX_DEPTH: u32 = 200;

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

pub struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
    depth: u32,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let at = if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
        Self { bytes, at, depth: 0 }
    }

    /// Succeeds if only white space is left.
    pub fn finish(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(Malformed(self.at)))
    }

    #[inline]
    pub fn kind(&mut self) -> Kind {
        match self.peek() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            _ => Kind::Word,
        }
    }

    /// Calls `member`, which must consume the value, for each key. Anything else is skipped.
    #[inline]
    pub fn object<E: From<Malformed>>(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a [u8]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        if self.kind() != Kind::Object {
            return Ok(self.skip()?);
        }
        self.sequence(b'}', |reader| {
            let key = reader.string()?;
            reader.expect(b':')?;
            member(reader, key.0)
        })
    }

    /// Calls `item`, which must consume it, for each item. Anything else is skipped.
    #[inline]
    pub fn array<E: From<Malformed>>(
        &mut self,
        item: impl FnMut(&mut Self) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        if self.kind() != Kind::Array {
            return Ok(self.skip()?);
        }
        self.sequence(b']', item)
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<Text<'a>> {
        self.expect(b'"')?;
        let start = self.at;
        let length = closing_quote(&self.bytes[start..]).ok_or(Malformed(start))?;
        self.at += length + 1;
        Ok(Text(&self.bytes[start..start + length]))
    }

    #[inline]
    pub fn word(&mut self) -> Result<&'a [u8]> {
        self.peek();
        let rest = &self.bytes[self.at..];
        let length = match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            _ => number_length(rest).ok_or(Malformed(self.at))?,
        };
        self.at += length;
        Ok(&rest[..length])
    }

    /// The next value if it is a string with something in it.
    #[inline]
    pub fn text(&mut self) -> Result<Option<Text<'a>>> {
        if self.kind() == Kind::String {
            Ok(Some(self.string()?).filter(|text| !text.0.is_empty()))
        } else {
            self.skip().map(|()| None)
        }
    }

    /// The next value's spelling if it is a number, a boolean or null.
    #[inline]
    pub fn scalar(&mut self) -> Result<Option<&'a [u8]>> {
        if self.kind() == Kind::Word { self.word().map(Some) } else { self.skip().map(|()| None) }
    }

    #[inline]
    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.scalar()? == Some(b"true"))
    }

    #[inline]
    pub fn skip(&mut self) -> Result<()> {
        match self.kind() {
            Kind::String => self.string().map(drop),
            Kind::Word => self.word().map(drop),
            container => self.skip_container(container),
        }
    }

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
            match self.peek().ok_or(Malformed(self.at))? {
                b'"' => {
                    self.string()?;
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

    #[inline]
    fn sequence<E: From<Malformed>>(
        &mut self,
        close: u8,
        mut entry: impl FnMut(&mut Self) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        if self.depth >= MAX_DEPTH {
            return Err(Malformed(self.at).into());
        }
        self.at += 1;
        self.depth += 1;
        if self.peek() != Some(close) {
            entry(self)?;
            while self.peek() == Some(b',') {
                self.at += 1;
                entry(self)?;
            }
        }
        self.depth -= 1;
        Ok(self.expect(close)?)
    }

    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\r' | b'\n') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.peek() != Some(byte) {
            return Err(Malformed(self.at));
        }
        self.at += 1;
        Ok(())
    }
}

/// Most strings are keys and ids, which end within the first block.
#[inline(always)]
fn closing_quote(bytes: &[u8]) -> Option<usize> {
    if let Some(block) = bytes.first_chunk::<32>() {
        let (quotes, escapes) = (positions(block, b'"'), positions(block, b'\\'));
        if quotes.trailing_zeros() < escapes.trailing_zeros() {
            return Some(quotes.trailing_zeros() as usize);
        }
    }
    memchr::memchr_iter(b'"', bytes).find(|&quote| {
        bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
    })
}

#[inline(always)]
fn positions(block: &[u8; 32], byte: u8) -> u32 {
    u8x32::new(*block).simd_eq(u8x32::splat(byte)).to_bitmask()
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
