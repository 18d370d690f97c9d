//! Where a Prometheus server is, and how to be let in.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri, header};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::{Secret, SettingsError};

/// A host that has not accepted a connection by now is down, however slow its queries may be.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A header with one of these in its name holds a credential, whichever option gave it.
const SECRET_HEADER_WORDS: [&str; 5] = ["key", "token", "secret", "password", "cookie"];

/// The settings for one server.
#[derive(Debug, Clone)]
pub struct Connection {
    /// The base URL, with any path prefix.
    pub url: String,
    /// What goes into the `Authorization` header.
    pub login: Option<Login>,
    /// Further headers, each as `Name: value`.
    pub headers: Vec<String>,
    /// Headers whose values are credentials, each as `Name: value`.
    pub secret_headers: Vec<Secret>,
    /// PEM certificates to trust in place of the public authorities.
    pub authorities: Option<Vec<u8>>,
    /// The longest wait for one answer.
    pub timeout: Duration,
    /// How often a request is repeated after a failure that may pass.
    pub retries: u32,
}

/// A way to authenticate.
#[derive(Debug, Clone)]
pub enum Login {
    /// A bearer token (RFC 6750).
    Bearer(Secret),
    /// A user and password (RFC 7617).
    Basic {
        /// The user's name.
        user: String,
        /// The password.
        password: Secret,
    },
}

/// The headers of every request, and each form of a secret that a server could echo.
#[derive(Default)]
pub(super) struct Credentials {
    pub(super) headers: HeaderMap,
    pub(super) secrets: Vec<Secret>,
}

/// Checks a server's base URL.
pub(super) fn check_url(url: &str) -> Result<Uri, SettingsError> {
    if url.contains('@') {
        return Err(SettingsError::LoginInUrl);
    }
    if url.contains(['?', '#']) {
        return Err(SettingsError::QueryInUrl);
    }
    url.parse::<Uri>()
        .ok()
        .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
        .filter(|uri| uri.host().is_some_and(|host| !host.is_empty()))
        // What follows a colon and is no port may be a password whose host was left out.
        .filter(|uri| {
            let after_host =
                uri.authority().and_then(|authority| authority.as_str().strip_prefix(authority.host()));
            uri.port().is_some() || matches!(after_host, Some("" | ":"))
        })
        .ok_or(SettingsError::MalformedUrl)
}

/// Whether `uri` names this machine.
pub fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Connection {
    pub(super) fn agent(&self, uri: &Uri) -> Result<ureq::Agent, SettingsError> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(self.roots()?);
        let mut config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A redirect would carry custom headers to another host, and turn the POST into a GET.
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(self.timeout))
            .user_agent(concat!("plimsoll/", env!("CARGO_PKG_VERSION")));
        if is_loopback(uri) {
            // A proxy from the environment cannot reach a forwarded port on this machine.
            config = config.proxy(None);
        }
        Ok(config.build().new_agent())
    }

    fn roots(&self) -> Result<RootCerts, SettingsError> {
        let Some(pem) = &self.authorities else {
            return Ok(RootCerts::WebPki);
        };
        let certificates: Vec<_> = parse_pem(pem)
            .filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            })
            .collect();
        if certificates.is_empty() {
            return Err(SettingsError::NoCertificate);
        }
        Ok(RootCerts::new_with_certs(&certificates))
    }

    pub(super) fn credentials(&self) -> Result<Credentials, SettingsError> {
        let mut credentials = Credentials::default();
        for line in &self.headers {
            let (name, value) = credentials.add(line)?;
            if name == header::AUTHORIZATION || name == header::PROXY_AUTHORIZATION {
                return Err(SettingsError::CredentialInHeader);
            }
            if SECRET_HEADER_WORDS.iter().any(|word| name.as_str().contains(word)) {
                credentials.secrets.push(Secret::new(value));
            }
        }
        for line in &self.secret_headers {
            credentials.add_secret(line.expose())?;
        }
        match &self.login {
            None => {}
            Some(Login::Bearer(token)) => {
                credentials.add_secret(&format!("Authorization: Bearer {}", token.expose()))?;
            }
            Some(Login::Basic { user, password }) => {
                let pair = format!("{user}:{}", password.expose());
                let encoded = base64::engine::general_purpose::STANDARD.encode(pair);
                credentials.add_secret(&format!("Authorization: Basic {encoded}"))?;
                credentials.secrets.push(password.clone());
            }
        }
        Ok(credentials)
    }
}

impl Credentials {
    fn add<'a>(&mut self, line: &'a str) -> Result<(HeaderName, &'a str), SettingsError> {
        let (name, text) = line.split_once(':').ok_or(SettingsError::MalformedHeader)?;
        let name: HeaderName = name.trim().parse().map_err(|_| SettingsError::MalformedHeader)?;
        let value =
            HeaderValue::from_str(text.trim()).map_err(|_| SettingsError::HeaderValue(name.clone()))?;
        match self.headers.try_insert(&name, value) {
            Ok(None) => Ok((name, text.trim())),
            Ok(Some(_)) => Err(SettingsError::RepeatedHeader(name)),
            Err(_) => Err(SettingsError::TooManyHeaders),
        }
    }

    fn add_secret(&mut self, line: &str) -> Result<(), SettingsError> {
        let (_, value) = self.add(line)?;
        // A server may echo the credential without the scheme before it.
        let credential = value.split_once(' ').map_or(value, |(_, rest)| rest);
        self.secrets.extend([value, credential].map(Secret::new));
        Ok(())
    }
}
