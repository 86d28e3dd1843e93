//! The one thread that owns the store and runs transactions, one after another.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc as queue};

use agentbot_model::{TurnEvent, TurnId};
use agentbot_store::Store;
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot, watch};

use crate::error::{Error, Result};
use crate::faults;
use crate::jobs::Job;
use crate::processes::{self, Drivers};
use crate::worker::Setting;

/// The most transactions that share one sync.
const BATCH: usize = 64;

/// A transaction in progress.
pub struct Tx<'a> {
    pub store: &'a Store,
    pub setting: &'a Setting,
    pub now: Timestamp,
    pub drivers: &'a mut Drivers,
    aftermath: Aftermath,
}

/// Who is to look at the store again once a commit is safe.
#[derive(Default)]
struct Aftermath {
    jobs: HashSet<Job>,
    watchers: bool,
}

impl<'a> Tx<'a> {
    pub fn new(store: &'a Store, setting: &'a Setting, drivers: &'a mut Drivers) -> Self {
        Self { store, setting, now: faults::now(), drivers, aftermath: Aftermath::default() }
    }

    pub fn wake(&mut self, job: Job) {
        self.aftermath.jobs.insert(job);
    }

    /// Wakes those who follow the journal or wait for an event's result.
    pub fn announce(&mut self) {
        self.aftermath.watchers = true;
    }

    pub fn journal(&mut self, turn: TurnId, event: TurnEvent) -> Result<()> {
        self.store.append_event(turn, self.now, event)?;
        self.wake(Job::Card(turn));
        self.announce();
        Ok(())
    }
}

/// Runs on the store's thread, and returns what to do once the batch has or has not been synced.
type Unit = Box<dyn FnOnce(&mut Owner) -> Finish + Send>;
type Finish = Box<dyn FnOnce(Option<&agentbot_store::Error>)>;

pub struct Db {
    units: queue::Sender<Unit>,
    changes: watch::Receiver<()>,
}

impl Db {
    pub fn start(store: Store, setting: Arc<Setting>, wakes: mpsc::UnboundedSender<Job>) -> Result<Self> {
        let (units, inbox) = queue::channel();
        let (changed, changes) = watch::channel(());
        let owner = Owner { store, setting, drivers: Drivers::default(), aftermath: Aftermath::default() };
        std::thread::Builder::new().name("store".into()).spawn(move || owner.serve(&inbox, &wakes, &changed))?;
        Ok(Self { units, changes })
    }

    /// Resolves once the transaction is committed and, if need be, on disk. Transactions run in the
    /// order in which their futures are first polled. Tests can crash the worker at `name`.
    pub async fn run<T: Send + 'static>(
        &self,
        name: &'static str,
        work: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        let unit: Unit = Box::new(move |owner| {
            let value = owner.transact(work);
            faults::point(name);
            Box::new(move |unsynced| {
                let _ = done.send(match unsynced {
                    Some(error) => Err(Error::Store(std::io::Error::other(error.to_string()).into())),
                    None => value,
                });
            })
        });
        self.units.send(unit).map_err(Error::bug)?;
        result.await.map_err(Error::bug)?
    }

    /// Looks again after each announced change, until `look` finds what it is after.
    pub async fn wait_for<T: Send + 'static>(
        &self,
        look: impl Fn(&mut Tx) -> Result<Option<T>> + Clone + Send + 'static,
    ) -> Result<T> {
        let mut changes = self.changes.clone();
        loop {
            changes.mark_unchanged();
            if let Some(found) = self.run("read", look.clone()).await? {
                return Ok(found);
            }
            changes.changed().await.map_err(Error::bug)?;
        }
    }
}

struct Owner {
    store: Store,
    setting: Arc<Setting>,
    drivers: Drivers,
    aftermath: Aftermath,
}

impl Owner {
    fn serve(mut self, units: &queue::Receiver<Unit>, wakes: &mpsc::UnboundedSender<Job>, changed: &watch::Sender<()>) {
        while let Ok(first) = units.recv() {
            let batch = std::iter::once(first).chain(units.try_iter()).take(BATCH);
            let finishes: Vec<Finish> = batch.map(|unit| unit(&mut self)).collect();
            let unsynced = self.store.sync().err();
            for finish in finishes {
                finish(unsynced.as_ref());
            }
            let aftermath = std::mem::take(&mut self.aftermath);
            for job in aftermath.jobs {
                let _ = wakes.send(job);
            }
            if aftermath.watchers {
                changed.send_replace(());
            }
        }
    }

    fn transact<T>(&mut self, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut tx = Tx::new(&self.store, &self.setting, &mut self.drivers);
        let whole = || {
            let value = work(&mut tx)?;
            processes::finish(&mut tx)?;
            Ok(value)
        };
        let result = catch_unwind(AssertUnwindSafe(|| self.store.transaction(whole)))
            .unwrap_or_else(|_| Err(Error::bug("panic")));
        if result.is_ok() {
            self.aftermath.jobs.extend(tx.aftermath.jobs);
            self.aftermath.watchers |= tx.aftermath.watchers;
        } else {
            // They may hold changes that were rolled back.
            self.drivers = Drivers::default();
        }
        result
    }
}
