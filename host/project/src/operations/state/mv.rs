use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_model::record::Record;
use isoform_model::state::{Change, Intent, State};
use isoform_model::{Address, Diagnostic};

use super::records::{edit, records};
use crate::lock::Transaction;
use crate::{Project, Result};

impl Project {
    /// Gives a resource or component another address in the state.
    pub async fn move_resource(&self, from: &Address, to: &Address) -> Result {
        if !is_well_formed(to.as_str()) {
            let error = Diagnostic::mistake(format!("`{to}` is not an address"));
            return Err(error.with_help("write it like `api`, `shop/cache` or `dns[www]`").into());
        }
        let in_the_way = |other: &&Address| {
            from == to || (!from.contains(other) && (to.contains(other) || other.contains(to)))
        };
        let rename = async |state: State, transaction: &mut Transaction| {
            records(&state, Some(from))?;
            if let Some(other) = state.records_and_intended().map(|it| &it.address).find(in_the_way)
            {
                let error = Diagnostic::error(format!("the state already has `{other}`"));
                let help = "choose another address, or move that one first";
                return Err(error.with_help(help).into());
            }
            edit(&state, transaction, changes(&state, from, to)).await?;
            transaction.summary = format!("moved {from} to {to}");
            Ok(())
        };
        self.locked("state mv", rename).await
    }
}

fn changes(state: &State, from: &Address, to: &Address) -> Vec<Change> {
    let moved = |address: &Address| address.rebased(from, to).unwrap_or_else(|| address.clone());
    let watched = |seen: &BTreeMap<Address, String>| {
        seen.iter().map(|(address, fingerprint)| (moved(address), fingerprint.clone())).collect()
    };
    let renamed = |old: &Record| {
        let mut new = Record { address: moved(&old.address), ..old.clone() };
        new.metadata.restart_on = watched(&old.metadata.restart_on);
        new.metadata.replace_on = watched(&old.metadata.replace_on);
        (new != *old).then(|| Arc::new(new))
    };
    let intents = state.intents.iter().filter_map(|(key, intent)| {
        let Intent::Create { record, seed } = intent else { return None };
        let intent = Intent::Create { record: renamed(record)?, seed: seed.clone() };
        Some(Change::OpenIntent(key.clone(), intent))
    });
    let records = state.records.values().filter_map(|record| renamed(record));
    records.map(Change::PutRecord).chain(intents).collect()
}

/// Whether it is names joined by slashes, each perhaps with a key in brackets.
fn is_well_formed(mut text: &str) -> bool {
    loop {
        let name;
        (name, text) = text.split_at(text.find(['/', '[']).unwrap_or(text.len()));
        if !Address::is_name(name) {
            return false;
        }
        if let Some(key) = text.strip_prefix('[') {
            let mut quoted = serde_json::Deserializer::from_str(key).into_iter::<String>();
            let end = match key.starts_with('"').then(|| quoted.next()) {
                Some(_) => quoted.byte_offset(),
                None => key.find(']').unwrap_or(0),
            };
            let Some(rest) = key[end..].strip_prefix(']').filter(|_| end > 0) else { return false };
            text = rest;
        }
        match text.strip_prefix('/') {
            Some(rest) => text = rest,
            None => return text.is_empty(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_well_formed;

    #[test]
    fn addresses_are_told_from_other_text() {
        for good in ["api", "shop/cache", "dns[a/b]/x", r#"a["x]/b[y"]"#] {
            assert!(is_well_formed(good), "{good}");
        }
        for bad in ["/a", "a/", "a[", "a[]", "a[x]y", "a]", r#"a["x]"#, "a\nb", "a b"] {
            assert!(!is_well_formed(bad), "{bad}");
        }
    }
}
