//! Finding the record that a resource starts from: a stored one, or an object to import.

use std::sync::Arc;

use isoform_model::program::NodeKind;
use isoform_model::provider::{Call, CallOptions, Reading};
use isoform_model::record::{Key, Object, Place, Record, Status};
use isoform_model::{Diagnostic, Value};

use super::inquiry::{Answer, Inquiry};
use crate::run::{Blame, Fallible, Run, Session};
use crate::walk::{Binding, Renewal};

impl Inquiry<'_> {
    /// Where the resource lives, unless that is unknown.
    pub(super) fn place(&self) -> Option<Place> {
        let per_cluster = match &self.spec.options.per_cluster {
            Some(name) => Some(self.site.link(name)?.id.clone()),
            None => None,
        };
        (!self.session.offline).then(|| Place { per_cluster, ..self.session.place.clone() })
    }

    /// Whether its place is unknown because this run makes what the place comes from.
    pub(super) fn is_moving(&self) -> bool {
        let subject = &self.spec.subject;
        let clusters = subject.cluster.iter().chain(&self.spec.options.per_cluster);
        let mut clusters = clusters.filter_map(|name| self.site.named(NodeKind::Cluster, name));
        let provider = self.site.named(NodeKind::Provider, &subject.provider);
        clusters.any(|c| matches!(c.binding, Binding::None) && c.flow.renewal != Renewal::None)
            || (self.session.setup.record.config.has_unknown()
                && provider.is_some_and(|provider| provider.flow.renewal == Renewal::Replaced))
    }

    /// Its stored record, brought up to date.
    pub(super) async fn stored(&self, place: Option<&Place>) -> Fallible<Option<Arc<Record>>> {
        let (run, session, address) = (self.run, self.session, self.site.address());
        let resource_type = &self.spec.subject.resource_type;
        if !session.offline {
            run.load(session, &session.id, &resource_type.kind).await?;
            let intended = run.ledger.intended_at(address).into_iter().map(|(record, _)| record);
            for record in run.ledger.at(address).into_iter().chain(intended) {
                if session.reaches(&record) && record.package == resource_type.provider {
                    run.load(session, &record.provider, &record.object.kind).await?;
                }
            }
        }
        let mut records = run.ledger.at(address);
        records.retain(|record| {
            record.package == resource_type.provider
                && session.same_type(&record.object.kind, &resource_type.kind)
        });
        let current = records.iter().find(|record| record.status.is_current());
        let Some(place) = place else {
            return Ok(current.filter(|_| !self.is_moving()).cloned());
        };
        let left = records.iter().filter(|record| record.status == Status::Moved);
        let exact = current.into_iter().chain(left).find(|record| record.place == *place);
        // Adding or removing `perCluster` keeps the object that there is.
        let rekeyed = current.filter(|record| {
            session.reaches(record)
                && record.place.per_cluster.is_some() != place.per_cluster.is_some()
        });
        Ok(exact.or(rekeyed).cloned())
    }

    /// The record of the object that `options.import` names.
    pub(super) async fn imported(&self, id: &str, place: Place) -> Fallible<Arc<Record>> {
        // What is read exists, so nothing that is still to be made may reach it.
        let options = CallOptions {
            import: true,
            provisional: false,
            restart: String::new(),
            restart_unknown: false,
            ..self.options(None)
        };
        let key = Key(options.token.as_str().into());
        let call = self.call(options.clone());
        let inputs = self.declared.clone();
        let answer =
            Answer { inputs, options, difference: <_>::default(), details: <_>::default() };
        let draft = self.draft(key, place, &answer);
        let record = self.run.read_to_adopt(self.session, &call, draft, id, &self.blame).await?;
        Ok(Arc::new(record))
    }
}

impl Run {
    /// Completes `draft` with the live object `id`, which no other record may own.
    pub(crate) async fn read_to_adopt(
        &self,
        session: &Session,
        call: &Call,
        mut draft: Record,
        id: &str,
        blame: &Blame,
    ) -> Fallible<Record> {
        let refuse = |message: String| blame.at("options.import", Diagnostic::error(message));
        let asked = [Object { id: id.into(), outputs: Value::Null, ..draft.object.clone() }];
        let readings = self.work(session.instance.read(call, &asked)).await;
        let object = match readings.map_err(|problems| blame.errors(problems))?.pop() {
            Some(Reading::Found { object, .. }) => self.vet(session, &draft, object),
            Some(Reading::Failed(problems)) => return Err(blame.errors(problems)),
            Some(Reading::Missing) => {
                let message = format!("there is no {} `{id}` to import", draft.resource_type());
                return Err(refuse(message).into());
            }
            None => Err(session.breach("returned no reading")),
        };
        draft.object = object.map_err(|problem| blame.errors(vec![problem]))?;
        draft.metadata.imported = Some(id.into());
        draft.metadata.imported = draft.public_import_id();
        let owner = |id| self.ledger.other_owners(&draft, id).pop();
        let owned = draft.object.ids().find_map(|id| Some((id, owner(id)?)));
        if let Some((id, owner)) = owned {
            let error = refuse(format!("`{id}` is already managed as `{}`", owner.address));
            let help = format!("to rename it, use `options.movedFrom: {}`", owner.address);
            return Err(error.with_help(help).into());
        }
        Ok(draft)
    }
}
