//! `logitgate serve`

use std::collections::{HashMap, HashSet};
use std::env;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use axum::serve::ListenerExt;
use logitgate::request::ServedModel;

use super::input::Layout;
use crate::model::{DEFAULT_MODEL, Model};
use crate::server::{self, Limits, Offer};

const API_KEY: &str = "LOGITGATE_API_KEY";

#[derive(clap::Args)]
#[command(after_help = "With LOGITGATE_API_KEY set, clients must send that key as a Bearer token or in x-api-key.")]
pub struct Serve {
    /// A Hugging Face id or a folder; repeat it for more. It may go on with ,id=NAME
    /// ,capability=json_schema|json_object|text and ,dialect=full|subset
    #[arg(long = "model", default_value = DEFAULT_MODEL, value_name = "ID|DIR")]
    models: Vec<ModelSpec>,
    /// The address to listen on; any but loopback needs an API key
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    host: IpAddr,
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 8000, value_name = "N")]
    port: u16,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    layout: Layout,
}

#[derive(Clone)]
struct ModelSpec {
    source: String,
    served: ServedModel,
}

impl FromStr for ModelSpec {
    type Err = anyhow::Error;

    fn from_str(spec: &str) -> Result<Self> {
        let mut parts = spec.split(',');
        let source = parts.next().unwrap_or_default().to_owned();
        let mut served = ServedModel::new(&source);
        for part in parts {
            match part.split_once('=') {
                Some(("id", id)) if !id.is_empty() => served.id = id.to_owned(),
                Some(("capability", name)) => served.capability = name.parse()?,
                Some(("dialect", name)) => served.dialect = name.parse()?,
                _ => bail!("expected id=, capability= or dialect=, but found `{part}`"),
            }
        }
        Ok(Self { source, served })
    }
}

impl Serve {
    pub(super) fn run(self) -> Result<()> {
        let address = SocketAddr::new(self.host, self.port);
        let api_key = api_key(env::var_os(API_KEY).map(|key| key.to_string_lossy().into_owned()), self.host)?;
        let router = server::router(load(self.models, self.layout)?, self.limits, api_key);
        tokio::runtime::Runtime::new()?.block_on(async {
            let listener = tokio::net::TcpListener::bind(address).await;
            let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
            let stop = stop_signal()?;
            eprintln!("listening on http://{}", listener.local_addr()?);
            let (stopping, stopped) = tokio::sync::oneshot::channel();
            // Each piece of a stream should leave at once.
            let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
            let serving = axum::serve(listener, router).with_graceful_shutdown(async { _ = stopped.await });
            let second_signal = async {
                stop.await;
                let again = stop_signal()?;
                eprintln!("finishing the accepted requests; signal again to stop now");
                _ = stopping.send(());
                again.await;
                Ok(())
            };
            tokio::select! {
                result = serving => Ok(result?),
                result = second_signal => result,
            }
        })
    }
}

/// The key that clients must send, which only a server on loopback may lack.
fn api_key(key: Option<String>, host: IpAddr) -> Result<Option<String>> {
    ensure!(key.is_some() || host.is_loopback(), "set {API_KEY} to listen on {host}, which other machines can reach");
    let sendable = |key: &String| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(key.as_ref().is_none_or(sendable), "{API_KEY} must be printable ASCII, not empty and with no space");
    Ok(key)
}

/// Loads each source once, however many ids it has.
fn load(specs: Vec<ModelSpec>, Layout { key_order, whitespace }: Layout) -> Result<Vec<Offer>> {
    let mut ids = HashSet::new();
    if let Some(repeated) = specs.iter().find(|spec| !ids.insert(&spec.served.id)) {
        bail!("two models have the id {}; give one another with ,id=NAME", repeated.served.id);
    }
    let mut loaded: HashMap<String, Arc<Model>> = HashMap::new();
    let offer = |ModelSpec { source, served }| {
        if !loaded.contains_key(&source) {
            loaded.insert(source.clone(), Arc::new(Model::load(&source)?));
        }
        Ok(Offer { served, model: loaded[&source].clone(), key_order, whitespace })
    };
    specs.into_iter().map(offer).collect()
}

/// Resolves at the next SIGTERM or Ctrl-C after this call.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Resolves at the next Ctrl-C after this call.
#[cfg(windows)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_go_without_a_key() {
        let allowed = |key: Option<&str>, host: &str| api_key(key.map(Into::into), host.parse().unwrap()).is_ok();
        assert!(allowed(None, "127.0.0.1") && allowed(None, "::1") && allowed(Some("secret"), "0.0.0.0"));
        assert!(!allowed(None, "0.0.0.0") && !allowed(None, "::") && !allowed(Some(""), "0.0.0.0"));
    }
}
