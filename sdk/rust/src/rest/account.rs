//! Telling a deleted object from one that the credential's account does not have.

use super::{Error, Job, Result};

/// The key of `private` for the account that the object was seen in.
const ACCOUNT: &str = "account";

impl Job<'_> {
    pub(super) fn remember_account(&mut self) -> Result<()> {
        if self.private[ACCOUNT].is_null()
            && let Some(account) = self.client.account()?
        {
            self.private[ACCOUNT] = account.into();
        }
        Ok(())
    }

    /// Fails if "not found" may only mean that the credential is another account's. `is_confirmed`
    /// says that there is other evidence for the account, which counts where it cannot be asked.
    pub(super) fn confirm_account(&self, is_confirmed: bool) -> Result<()> {
        let (vendor, help) = (self.client.api.vendor, self.client.api.account_help);
        let then = self.private[ACCOUNT].as_str();
        let now = if then.is_some() { self.client.account()? } else { None };
        let (message, help) = match then.zip(now) {
            Some((then, now)) if then != now => (
                format!("it is in the {vendor} account {then}, but the token is for {now}"),
                "use a token of the account that it was created in",
            ),
            None if !is_confirmed && !help.is_empty() => (
                format!(
                    "{vendor} does not show it, and there is no telling whether the token is for \
                     the account that it was created in"
                ),
                help,
            ),
            _ => return Ok(()),
        };
        Err(Error::new(message)
            .help(format!("{help}\nif it was deleted, forget it with `isoform state rm`")))
    }
}
