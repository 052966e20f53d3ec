//! The controller under test, wherever it runs, with the controllers of other profiles that it relies on.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::timeout;

use super::deployed::Deployed;
use super::{Controller, ControllerError, Exit, Log};
use crate::proxy::Session;
use crate::spec::Signal;

pub enum Own {
    Local(Box<Controller>),
    Deployed(Box<Deployed>),
    /// It was there before the run, and is never touched.
    Installed,
}

pub struct Subject {
    pub own: Own,
    pub children: Vec<Controller>,
}

impl Subject {
    pub fn log(&self) -> Arc<Log> {
        match &self.own {
            Own::Local(controller) => controller.log(),
            Own::Deployed(controller) => controller.log(),
            Own::Installed => Arc::default(),
        }
    }

    pub fn session(&self) -> Option<&Session> {
        match &self.own {
            Own::Local(controller) => controller.session(),
            _ => None,
        }
    }

    /// Starts it unless it runs in that mode, and waits until it is at work.
    pub async fn start(&mut self, mode: Option<&str>) -> Result<(), ControllerError> {
        match &mut self.own {
            Own::Local(controller) => controller.start(mode).await,
            Own::Deployed(controller) => controller.start(mode).await,
            Own::Installed => Ok(()),
        }
    }

    pub async fn stop(&mut self, signal: Signal) -> Result<(), ControllerError> {
        match &mut self.own {
            Own::Local(controller) => controller.stop(signal).await,
            Own::Deployed(controller) => controller.stop(signal).await?,
            Own::Installed => {}
        }
        Ok(())
    }

    /// An exit that has happened, and is yet to be reported by a kubelet or an engine.
    pub async fn last_look(&self) -> Result<(), Exit> {
        let lag = match &self.own {
            Own::Deployed(_) => Duration::from_secs(2),
            Own::Local(controller) if controller.launch.is_in_container() => {
                Duration::from_millis(500)
            }
            _ => return Ok(()),
        };
        timeout(lag, self.exited()).await.map_or(Ok(()), Err)
    }

    /// Resolves if it, or a child controller, ends unasked. Cancel-safe.
    pub async fn exited(&self) -> Exit {
        let own = async {
            match &self.own {
                Own::Local(controller) => controller.exited().await,
                Own::Deployed(controller) => controller.exited().await,
                Own::Installed => pending().await,
            }
        };
        let mut children: FuturesUnordered<_> =
            self.children.iter().map(Controller::exited).collect();
        tokio::select! {
            biased;
            Some(exit) = children.next() => exit,
            exit = own => exit,
        }
    }
}
