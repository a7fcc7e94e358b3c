//! The HTTP server: three request formats in front of the model runner.
//!
//! A request passes `guard`, is read by its endpoint's module under `api`, becomes a `job`, and waits for
//! its turn in the `queue`.

mod api;
mod conversation;
mod error;
mod guard;
mod job;
mod queue;
mod reply;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use logitgate::request::{Capability, Endpoint, Fields};
use serde_json::{Value, json};

use error::ApiError;
use job::Job;
use queue::Queue;
pub use settings::{Limits, Offer};

/// How long a client may take to send its body.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

struct Server {
    offers: Vec<Offer>,
    limits: Limits,
    queue: Queue,
    started: u64,
}

/// All the routes. With `api_key`, every one but `/health` needs it.
pub fn router(offers: Vec<Offer>, limits: Limits, api_key: Option<String>) -> Router {
    let server = Server { offers, limits, queue: Queue::new(limits.queue_depth.into()), started: api::now() };
    Router::new()
        .route("/v1/chat/completions", endpoint_route(Endpoint::ChatCompletions))
        .route("/v1/responses", endpoint_route(Endpoint::Responses))
        .route("/v1/messages", endpoint_route(Endpoint::Messages))
        .route("/v1/models", get(models))
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "no such endpoint").response(Endpoint::ChatCompletions))
        .layer(axum::middleware::from_fn_with_state(api_key.map(Arc::from), guard::admit))
        .route("/health", get(async || reply::json(json!({"status": "ok"}).to_string())))
        .with_state(Arc::new(server))
}

fn endpoint_route(endpoint: Endpoint) -> MethodRouter<Arc<Server>> {
    post(async move |State(server): State<Arc<Server>>, body: Body| {
        answer(server, endpoint, body).await.unwrap_or_else(|error| error.response(endpoint))
    })
}

async fn answer(server: Arc<Server>, endpoint: Endpoint, body: Body) -> Result<Response, ApiError> {
    let limit = server.limits.max_body_bytes;
    let body = tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, limit))
        .await
        .map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive"))?
        .map_err(|_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {limit} bytes")))?;
    let slot = server.queue.reserve()?;
    // The slot moves with the work, so that clients who leave cannot pile up compilations.
    let (slot, prepared) = tokio::task::spawn_blocking(move || (slot, server.prepare(endpoint, &body))).await?;
    let (job, delivery) = prepared?;
    reply::send(delivery, slot.run(job)).await
}

impl Server {
    /// Does everything that can refuse a request.
    fn prepare(&self, endpoint: Endpoint, body: &[u8]) -> Result<(Job, api::Delivery), ApiError> {
        let body =
            str::from_utf8(body).map_err(|error| ApiError::invalid(format!("the body is not UTF-8: {error}")))?;
        let mut fields = Fields::parse(body)?;
        let offer = self.offer(fields.take("model")?)?;
        let output = logitgate::request::read(endpoint, body, &offer.served)?;
        let (ask, delivery) = api::read(endpoint, fields, &offer.served.id)?;
        Ok((Job::prepare(offer, ask, output, &self.limits)?, delivery))
    }

    /// The model with this id, or the first if the request names none.
    fn offer(&self, id: Option<String>) -> Result<&Offer, ApiError> {
        self.offers.iter().find(|offer| id.as_ref().is_none_or(|id| *id == offer.served.id)).ok_or_else(|| {
            let served: Vec<&str> = self.offers.iter().map(|offer| offer.served.id.as_str()).collect();
            let message = format!("{} is not served here; use {}", id.unwrap_or_default(), served.join(" or "));
            ApiError::new(StatusCode::NOT_FOUND, message)
        })
    }
}

async fn models(State(server): State<Arc<Server>>) -> Response {
    let describe = |Offer { served, model, .. }: &Offer| {
        let response_format = served.capability >= Capability::JsonObject;
        let json_schema = served.capability == Capability::JsonSchema;
        let mut parameters = vec!["max_tokens", "seed", "temperature", "top_p"];
        if response_format {
            parameters.push("response_format");
        }
        if json_schema {
            parameters.extend(["structured_outputs", "tools", "tool_choice"]);
        }
        json!({
            "id": served.id, "object": "model", "created": server.started, "owned_by": "logitgate",
            "context_length": model.context_length(), "dialect": served.dialect.to_string(),
            "capabilities": {"json_schema": json_schema, "response_format": response_format},
            "supported_parameters": parameters,
        })
    };
    let data: Vec<Value> = server.offers.iter().map(describe).collect();
    reply::json(json!({"object": "list", "data": data}).to_string())
}
