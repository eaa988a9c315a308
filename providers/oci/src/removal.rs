//! `deleteOnDestroy`: deleting an image as far as it is the resource's own, and the registry lets.

use isoform_sdk::host::report;
use isoform_sdk::{Json, Result, State, Value, json, serde_json};

use crate::reference::{Repository, hash_tag};

/// What the outputs do not say about whose the image is. It is kept in the private state.
#[derive(Default, PartialEq)]
pub struct Ownership {
    /// Tags that the resource gave this image earlier, and that may still point at it.
    former_tags: Vec<String>,
    /// Someone else moved the hand-picked tag to this image.
    followed: bool,
}

impl Ownership {
    fn of(state: &State) -> Self {
        let private: Json = serde_json::from_slice(state.private.as_bytes()).unwrap_or_default();
        let tags = private["formerTags"].as_array().into_iter().flatten().filter_map(Json::as_str);
        Self {
            former_tags: tags.map(str::to_owned).collect(),
            followed: private["followed"] == true,
        }
    }

    /// After an update from `old` to the image with these `outputs`, which was not built for it.
    pub fn after(old: &State, outputs: &Value) -> Self {
        let same = |pointer| old.outputs.get(pointer) == outputs.get(pointer);
        if !same("/ref") {
            let followed = outputs.str("/hash").is_none() && same("/repository") && same("/tag");
            return Self { followed, ..Self::default() };
        }
        let (mut ownership, present) = (Self::of(old), tags(outputs));
        ownership.former_tags.extend(tags(&old.outputs));
        ownership.former_tags.retain(|tag| !present.contains(tag));
        ownership
    }

    pub fn to_private(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        let tags = Json::from(&*self.former_tags);
        isoform_process::text(&json!({"formerTags": tags, "followed": self.followed}))
    }
}

fn tags(outputs: &Value) -> Vec<String> {
    let given = outputs.str("/tag").map(str::to_owned);
    outputs.str("/hash").map(hash_tag).into_iter().chain(given).collect()
}

/// An image that must stay is no failure, which would block `destroy` for good.
pub fn delete(old: &State, digest: &str) -> Result<()> {
    let repository = Repository::of(&old.inputs)?;
    if let Some(reason) = try_delete(&repository, old, digest)? {
        report::warn(&format!("the image {repository}@{digest} is left in the registry: {reason}"));
    }
    Ok(())
}

/// Why the image stays, if it does.
fn try_delete(repository: &Repository, old: &State, digest: &str) -> Result<Option<String>> {
    let Ownership { former_tags, followed } = Ownership::of(old);
    if followed {
        return Ok(Some("someone else moved the tag to it".into()));
    }
    let ours = [tags(&old.outputs), former_tags].concat();
    let points_here =
        |tag: &str| Result::<_>::Ok(repository.resolve(tag)?.as_deref() == Some(digest));
    let untag = || -> Result<()> {
        for tag in &ours {
            if points_here(tag)? {
                repository.delete(tag)?;
            }
        }
        Ok(())
    };
    // Deleting a manifest takes all of its tags along.
    for tag in repository.tags()? {
        if !ours.contains(&tag) && points_here(&tag)? {
            untag()?;
            return Ok(Some(format!("it also has the tag `{tag}`")));
        }
    }
    if repository.delete(digest)?.is_none() {
        return Ok(None);
    }
    // Some registries delete only what has no tag.
    untag()?;
    repository.delete(digest)
}
