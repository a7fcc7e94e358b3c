//! Who may use the server.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use logitgate::request::Endpoint;
use subtle::ConstantTimeEq;

use super::error::ApiError;

pub(super) async fn admit(State(api_key): State<Option<Arc<str>>>, request: Request, next: Next) -> Response {
    let endpoint = match request.uri().path() {
        "/v1/messages" => Endpoint::Messages,
        "/v1/responses" => Endpoint::Responses,
        _ => Endpoint::ChatCompletions,
    };
    match check(request.headers(), api_key.as_deref()) {
        Ok(()) => next.run(request).await,
        Err(error) => error.response(endpoint),
    }
}

fn check(headers: &HeaderMap, api_key: Option<&str>) -> Result<(), ApiError> {
    // Browsers send an Origin with every POST. This server has no pages, so any origin is a foreign one.
    if headers.contains_key(header::ORIGIN) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "requests from web pages are refused"));
    }
    match api_key {
        Some(key) if !carries_key(headers, key) => {
            Err(ApiError::new(StatusCode::UNAUTHORIZED, "send the API key as a Bearer token or in x-api-key"))
        }
        // A page can point its own domain at 127.0.0.1, and then sends that domain as the Host.
        None if !names_loopback(headers) => Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "without an API key, the Host must be localhost or a loopback address",
        )),
        _ => Ok(()),
    }
}

fn carries_key(headers: &HeaderMap, key: &str) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let bearer = text("authorization")
        .and_then(|value| value.split_once(' '))
        .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then(|| token.trim()));
    [bearer, text("x-api-key")].into_iter().flatten().any(|sent| sent.as_bytes().ct_eq(key.as_bytes()).into())
}

fn names_loopback(headers: &HeaderMap) -> bool {
    headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok()).is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    })
}
