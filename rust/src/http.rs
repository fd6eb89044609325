//! One bounded HTTP exchange. Python's own client takes longer to import than a hook may run.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::{Method, Request};
use ureq::tls::{RootCerts, TlsConfig};

/// Far above a full page of balances or reservations.
pub const MOST_REPLY_BYTES: u64 = 4 << 20;

pub struct Reply {
    pub status: u16,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No whole reply arrived.
    #[error("{0}")]
    Unanswered(String),
    /// Trying again cannot help.
    #[error("{0}")]
    Unusable(String),
}

impl From<ureq::Error> for Error {
    fn from(error: ureq::Error) -> Self {
        use ureq::Error::{BadUri, BodyExceedsLimit, Http, LargeResponseHeader, Protocol};
        match error {
            BadUri(_) | BodyExceedsLimit(_) | Http(_) | LargeResponseHeader(..) | Protocol(_) => {
                Self::Unusable(error.to_string())
            }
            _ => Self::Unanswered(error.to_string()),
        }
    }
}

/// POST `json`, or GET without it. No redirect is followed; `direct` ignores proxy variables.
pub fn request(
    url: &str,
    headers: &[(String, String)],
    json: Option<&[u8]>,
    within: Duration,
    direct: bool,
) -> Result<Reply, Error> {
    let agent = config(within, direct).new_agent();
    let mut request = Request::builder().uri(url);
    for (name, value) in headers {
        request = request.header(name, value);
    }
    let mut response = match json {
        Some(json) => {
            let post = request.method(Method::POST).header("Content-Type", "application/json");
            agent.run(post.body(json).map_err(ureq::Error::from)?)
        }
        None => agent.run(request.body(()).map_err(ureq::Error::from)?),
    }?;
    let body = match response.body_mut().with_config().limit(MOST_REPLY_BYTES).read_to_vec() {
        // A refusal is one whatever becomes of its explanation.
        Err(_) if !response.status().is_success() => Vec::new(),
        body => body?,
    };
    Ok(Reply {
        status: response.status().as_u16(),
        headers: response
            .headers()
            .iter()
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())))
            .collect(),
        body,
    })
}

fn config(within: Duration, direct: bool) -> Config {
    // ring has no post-quantum key exchange, but every hook would pay to load the larger aws-lc.
    #[allow(deprecated)]
    let crypto = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(crypto))
        .build();
    let config = Config::builder()
        .tls_config(tls)
        .timeout_global(Some(within))
        .http_status_as_error(false)
        .max_redirects(0)
        .accept("application/json")
        .user_agent(concat!("brake/", env!("CARGO_PKG_VERSION")));
    if direct { config.proxy(None) } else { config }.build()
}
