//! Which git commit a run is made from, and how that stands to the deployed one. Not knowing is
//! never an error.

mod checkout;
mod ci;
mod order;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use isoform_state::{Deployed, GitCommit};
use jiff::Timestamp;

use self::checkout::{Checkout, MOST_ANCESTORS};
use self::order::Ancestry;
pub(crate) use self::order::Order;
use crate::Project;

impl Project {
    /// Starts to find the commit at once, since the checkout may move on while a plan awaits its
    /// approval. Only a run that needs the answer waits for it.
    pub(crate) fn git_commit(&self) -> Shared<BoxFuture<'static, Option<GitCommit>>> {
        let (checkout, settings) = (self.checkout(), Arc::clone(&self.settings));
        let found = tokio::spawn(async move {
            let of_checkout = async { checkout?.head().await }.await;
            combined(of_checkout, ci::commit(&settings))
        });
        found.map(|found| found.ok().flatten()).boxed().shared()
    }

    /// How the run's commit `own` stands to the `deployed` one.
    pub(crate) async fn order(&self, own: &GitCommit, deployed: &Deployed) -> Order {
        if let Some(order) = Order::evident(own, deployed) {
            return order;
        }
        let (mut deployed, mut ancestry) = (deployed.clone(), Ancestry::Unknown);
        let GitCommit { id, committed, .. } = &mut deployed.commit;
        // What the state holds must not reach git as an option.
        if let Some(checkout) = self.checkout().filter(|_| ci::is_hash(id)) {
            ancestry = checkout.ancestry(&own.id, id).await;
            if committed.is_none() {
                *committed = checkout.commit(id).await.and_then(|it| it.committed);
            }
        }
        Order::of(own, &deployed, ancestry, Timestamp::now())
    }

    /// Without a stack file, a repository around the directory is not the stack's.
    fn checkout(&self) -> Option<Checkout> {
        self.file().ok().and_then(|_| Checkout::around(self.directory(), &self.settings))
    }
}

/// The CI system counts only for the commit that is checked out, or where git cannot be asked.
fn combined(of_checkout: Option<GitCommit>, of_ci: Option<GitCommit>) -> Option<GitCommit> {
    let mut commit = of_checkout.or_else(|| of_ci.clone())?;
    let pushed = of_ci.into_iter().filter(|it| it.is(&commit.id)).flat_map(|it| it.ancestors);
    let known: Vec<_> = pushed.chain(std::mem::take(&mut commit.ancestors)).collect();
    for id in known.iter().map(|id| GitCommit::abbreviated(id)) {
        if ci::is_hash(&id) && !commit.is(&id) && !commit.ancestors.contains(&id) {
            commit.ancestors.push(id);
        }
    }
    commit.ancestors.truncate(MOST_ANCESTORS);
    Some(commit)
}
