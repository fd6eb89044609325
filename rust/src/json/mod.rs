//! JSON as Claude Code writes it, which strict parsers refuse: tool output brings invalid UTF-8
//! and lone surrogates into strings, and neither may cost a request or a hook call.

mod condense;
mod marks;
mod reader;
mod text;

pub use condense::{Condensed, condense};
pub use marks::Marks;
pub use reader::{Kind, MAX_DEPTH, Malformed, Reader};
pub use text::Text;
