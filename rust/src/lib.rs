//! The measuring half of brake: transcripts in, exact spend out.
pub mod http;
