//! The measuring half of brake: transcripts in, exact spend out.

pub mod http;
pub mod json;
pub mod json_edit;
pub mod ledger;
pub mod pricing;
#[cfg(feature = "python")]
mod python;
pub mod transcript;
pub mod usage;
