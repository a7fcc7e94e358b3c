//! Downloads from the Hugging Face hub into the cache that its Python client uses.
//!
//! The `hf-hub` crate's small releases fail on mirrors that send metadata only for HEAD, and its later ones build a
//! second HTTP stack.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, io, process};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

/// One commit of a model's repository: the one in the cache, or else the newest.
pub struct Repository {
    agent: Agent,
    url: String,
    token: Option<String>,
    folder: PathBuf,
    commit: String,
}

impl Repository {
    pub(super) fn open(id: &str) -> Result<Self> {
        let (owner, name) = id
            .split_once('/')
            .filter(|(owner, name)| is_plain_name(owner) && is_plain_name(name))
            .context("there is no such file or folder, and it is not a hub id (owner/name)")?;
        let home = setting("HF_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(Path::new(&setting("XDG_CACHE_HOME")?).join("huggingface")))
            .or_else(|| Some(env::home_dir()?.join(".cache/huggingface")))
            .context("there is no home folder; set HF_HOME")?;
        let cache = setting("HF_HUB_CACHE").map_or(home.join("hub"), PathBuf::from);
        let endpoint = setting("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let mut repository = Self {
            agent: agent(),
            url: format!("{}/{id}", endpoint.trim_end_matches('/')),
            token: setting("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok()),
            folder: cache.join(format!("models--{owner}--{name}")),
            commit: "main".into(),
        };
        repository.commit = repository.main_commit()?;
        Ok(repository)
    }

    /// The cached file, downloaded if need be, or `None` if the repository has no such file.
    pub(super) fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        ensure!(is_plain_name(name), "`{name}` is not a file name");
        let [path, absent] =
            ["snapshots", ".no_exist"].map(|kind| self.folder.join(kind).join(&self.commit).join(name));
        if !path.exists() && !absent.exists() {
            match self.request(Method::GET, name)? {
                Some(response) => self.download(name, response.into_body(), &path)?,
                None => self.store(&absent, io::empty())?,
            }
        }
        Ok(path.exists().then_some(path))
    }

    fn main_commit(&self) -> Result<String> {
        let reference = self.folder.join("refs/main");
        if let Ok(commit) = fs::read_to_string(&reference) {
            return Ok(commit.trim().to_owned());
        }
        let response = self.request(Method::HEAD, "tokenizer_config.json")?.context("the hub has no such model")?;
        let commit = response.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
        let commit = commit.filter(|commit| is_plain_name(commit)).context("the hub named no commit")?;
        self.store(&reference, commit.as_bytes())?;
        Ok(commit.to_owned())
    }

    fn request(&self, method: Method, name: &str) -> Result<Option<Response<Body>>> {
        let url = format!("{}/resolve/{}/{name}", self.url, self.commit);
        let mut request = Request::builder().method(method).uri(&url);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        match self.agent.run(request.body(())?) {
            Ok(response) => Ok(Some(response)),
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            Err(ureq::Error::StatusCode(status @ (401 | 403))) => {
                Err(anyhow!("the hub answered {status}: check the id, and set HF_TOKEN for a gated or private model"))
            }
            Err(error) => Err(anyhow!("cannot download {url}: {error}")),
        }
    }

    fn download(&self, name: &str, body: Body, path: &Path) -> Result<()> {
        eprintln!("downloading {name}");
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
        let progress = body.content_length().map_or_else(ProgressBar::hidden, ProgressBar::new).with_style(style);
        self.store(path, progress.wrap_read(body.into_reader()))
    }

    /// Writes a file whole or not at all.
    fn store(&self, path: &Path, mut content: impl io::Read) -> Result<()> {
        let partial = self.folder.join(format!("{}.incomplete", process::id()));
        let mut write = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            io::copy(&mut content, &mut File::create(&partial)?)?;
            fs::rename(&partial, path)
        };
        write()
            .inspect_err(|_| _ = fs::remove_file(&partial))
            .with_context(|| format!("cannot fetch {}", path.display()))
    }
}

/// A client that trusts the system's certificate store.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no long C build")]
fn agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder()
        .tls_config(tls.build())
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_connect(Some(Duration::from_secs(30)))
        .build()
        .into()
}

fn setting(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}

/// Whether a name is safe as one segment of both a path and a URL.
fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
