//! Sends a job's progress to the client, whole or as server-sent events.

use std::convert::Infallible;

use axum::http::header;
use axum::response::sse::{KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc::UnboundedReceiver;

use super::api::{Delivery, Written};
use super::error::ApiError;
use super::queue::Progress;

pub(super) fn json(body: String) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}

pub(super) async fn send(delivery: Delivery, mut job: UnboundedReceiver<Progress>) -> Result<Response, ApiError> {
    let Delivery { mut wire, streamed } = delivery;
    let mut answer = Written::default();
    if streamed {
        let events = stream::poll_fn(move |context| job.poll_recv(context)).flat_map(move |progress| {
            stream::iter(match progress {
                Progress::Opened(opening) => {
                    answer.opening = opening;
                    wire.open(&answer)
                }
                Progress::Piece(piece) => {
                    answer.text += &piece;
                    vec![wire.piece(&answer, &piece)]
                }
                Progress::Ended(ending) => wire.end(&answer, ending),
                Progress::Failed(error) => vec![wire.fail(&error)],
            })
        });
        return Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response());
    }
    loop {
        match job.recv().await.ok_or_else(|| ApiError::internal("the server is stopping"))? {
            Progress::Opened(opening) => answer.opening = opening,
            Progress::Piece(piece) => answer.text += &piece,
            Progress::Ended(ending) => return Ok(json(wire.whole(&answer, ending)?)),
            Progress::Failed(error) => return Err(error),
        }
    }
}
