//! A bounded queue that runs one job at a time, in order of arrival, off the async threads.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use super::error::ApiError;
use super::job::{Ending, Job, Opening};
use crate::model::{Abandoned, Reader};

/// What a running job reports: `Opened`, any number of `Piece`s and `Ended`, or at any point `Failed`.
pub(super) enum Progress {
    Opened(Opening),
    Piece(String),
    Ended(Ending),
    Failed(ApiError),
}

pub(super) struct Queue {
    slots: Arc<Semaphore>,
    turn: Arc<Mutex<()>>,
}

/// A place in the queue, which is free again once this is dropped.
pub(super) struct Slot {
    _place: OwnedSemaphorePermit,
    turn: Arc<Mutex<()>>,
}

impl Queue {
    pub(super) fn new(depth: usize) -> Self {
        Self { slots: Arc::new(Semaphore::new(depth)), turn: Arc::default() }
    }

    pub(super) fn reserve(&self) -> Result<Slot, ApiError> {
        let full = |_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "the queue is full; try again shortly");
        Ok(Slot { _place: self.slots.clone().try_acquire_owned().map_err(full)?, turn: self.turn.clone() })
    }
}

impl Slot {
    /// Runs `job` when its turn comes. Dropping the receiver cancels it, waiting or running.
    ///
    /// The channel is unbounded so that a slow client delays nobody. The token limit bounds what it holds.
    pub(super) fn run(self, job: Job) -> UnboundedReceiver<Progress> {
        let (sender, receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let turn = tokio::select! {
                turn = self.turn.lock() => turn,
                () = sender.closed() => return,
            };
            let client = Client(sender.clone());
            let last = tokio::task::spawn_blocking(move || client.serve(job)).await;
            // The slot is free before the client hears the end, so its next request finds room.
            drop(turn);
            drop(self);
            _ = sender.send(last.unwrap_or_else(|panic| Progress::Failed(panic.into())));
        });
        receiver
    }
}

#[derive(Clone)]
struct Client(UnboundedSender<Progress>);

impl Client {
    fn serve(self, job: Job) -> Progress {
        let model = job.model_id.clone();
        match job.run(|opening| _ = self.0.send(Progress::Opened(opening)), &mut self.clone()) {
            Ok((ending, stats)) => {
                eprintln!("{model}: {stats}");
                Progress::Ended(ending)
            }
            Err(error) => {
                eprintln!("{model}: {}", if error.is::<Abandoned>() { "abandoned" } else { "failed" });
                Progress::Failed(ApiError::internal(error))
            }
        }
    }
}

impl Reader for Client {
    fn piece(&mut self, text: &str) -> anyhow::Result<()> {
        Ok(self.0.send(Progress::Piece(text.to_owned())).map_err(|_| Abandoned)?)
    }

    fn is_waiting(&self) -> bool {
        !self.0.is_closed()
    }
}
