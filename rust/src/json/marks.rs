//! Where strings and lines end, found in one pass and kept as a bit for each byte.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

const BLOCK: usize = 64;
/// Each block is looked at together with this many bytes before it.
const BEFORE: usize = 2;

#[derive(Default)]
pub struct Marks {
    /// Quotes that no backslash escapes. Kept as bytes, so that a search can start at any of them.
    quotes: Vec<[u8; 8]>,
    /// The start and the bits of a block, so that blank lines cannot fill the memory.
    newlines: Vec<(usize, u64)>,
}

impl Marks {
    /// Forget the last bytes and mark these, which must not start in the middle of an escape.
    pub fn mark(&mut self, bytes: &[u8]) {
        self.newlines.clear();
        self.quotes.resize(bytes.len() / BLOCK + 2, [0; 8]);
        dispatch!(Level::new(), simd => self.mark_blocks(simd, bytes));
    }

    pub fn newlines(&self) -> impl Iterator<Item = usize> {
        self.newlines.iter().flat_map(|&(start, bits)| ones(bits).map(move |bit| start + bit))
    }

    pub(super) fn quotes(&self) -> &[u8] {
        self.quotes.as_flattened()
    }

    #[inline(always)]
    fn mark_blocks<S: Simd>(&mut self, simd: S, bytes: &[u8]) {
        let mut padded;
        for (start, quotes) in (0..).step_by(BLOCK).zip(&mut self.quotes) {
            let window = match bytes.get(usize::wrapping_sub(start, BEFORE)..start + BLOCK) {
                Some(window) => window,
                None => {
                    padded = padded_window(bytes, start);
                    &padded
                }
            };
            let back = |by: usize| u8x64::from_slice(simd, &window[BEFORE - by..][..BLOCK]);
            let (quote, newline) = (back(0).simd_eq(b'"'), back(0).simd_eq(b'\n'));
            let after_one = quote & back(1).simd_eq(b'\\');
            let after_two = after_one & back(2).simd_eq(b'\\');
            let mut plain = (quote ^ after_one).to_bitmask();
            // Both are rare, and one test for the two is quicker.
            if (after_two | newline).any_true() {
                self.newlines.push((start, newline.to_bitmask()));
                for bit in ones(after_two.to_bitmask()) {
                    let run = bytes[..start + bit].iter().rev().take_while(|&&b| b == b'\\');
                    plain |= u64::from(run.count() % 2 == 0) << bit;
                }
            }
            *quotes = plain.to_le_bytes();
        }
    }
}

#[cold]
fn padded_window(bytes: &[u8], start: usize) -> [u8; BEFORE + BLOCK] {
    let mut window = [0; _];
    let known = bytes.get(start.saturating_sub(BEFORE)..).unwrap_or_default();
    let room = &mut window[BEFORE.saturating_sub(start)..];
    let count = known.len().min(room.len());
    room[..count].copy_from_slice(&known[..count]);
    window
}

/// The places of the bits that are set.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// The first marked quote at or after `from`.
#[inline(always)]
pub(super) fn next_quote(quotes: &[u8], from: usize) -> Option<usize> {
    match u64::from_le_bytes(*quotes.get(from / 8..)?.first_chunk()?) >> (from % 8) {
        0 => far_quote(quotes, from / 8 + 8),
        near => Some(from + near.trailing_zeros() as usize),
    }
}

#[inline(never)]
fn far_quote(quotes: &[u8], skipped: usize) -> Option<usize> {
    let words = quotes[skipped..].as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    let (index, word) = words.enumerate().find(|&(_, word)| word != 0)?;
    Some(8 * skipped + BLOCK * index + word.trailing_zeros() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_closes_after_an_even_run_of_backslashes_wherever_a_block_ends() {
        let mut marks = Marks::default();
        for (before, run) in (0..140).rev().flat_map(|before| (0..6).map(move |run| (before, run)))
        {
            let text = format!("{}{}\"{}\"", "x".repeat(before), "\\".repeat(run), "y".repeat(70));
            let expected = if run % 2 == 0 { before + run } else { text.len() - 1 };
            marks.mark(text.as_bytes());
            assert_eq!(next_quote(marks.quotes(), 0), Some(expected), "{text}");
            assert_eq!(next_quote(marks.quotes(), text.len()), None, "{text}");
        }
    }

    #[test]
    fn a_newline_ends_a_line_even_after_a_backslash() {
        let mut marks = Marks::default();
        for before in 0..140 {
            marks.mark(format!("{}\\\n\n", "x".repeat(before)).as_bytes());
            assert_eq!(marks.newlines().collect::<Vec<_>>(), [before + 1, before + 2]);
        }
    }
}
