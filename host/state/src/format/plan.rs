//! A saved plan: its title, its wrapped key and its ciphertext, a line each.

use isoform_model::Diagnostic;

use super::PLAN;
use crate::error::{ReadError, Result, damaged};
use crate::keys::Keyring;

impl Keyring {
    /// Encrypts a saved plan as a whole.
    pub fn seal_plan(&self, plan: &[u8]) -> Result<Vec<u8>> {
        let key = self.new_key(None)?;
        let sealed = key.cipher.seal_text(plan)?;
        Ok(format!("{}{}\n{sealed}\n", PLAN.title(), key.wrapped).into())
    }

    /// Whether the file is a saved plan, of any version or key.
    pub fn is_plan(file: &[u8]) -> bool {
        PLAN.after_title(file).is_some()
    }

    /// Undoes [`Self::seal_plan`].
    pub fn open_plan(&self, file: &[u8]) -> Result<Vec<u8>> {
        let open = |body: &[u8]| -> Result<_, ReadError> {
            let text = String::from_utf8_lossy(body);
            let mut lines = text.lines();
            let key = self.unwrap(lines.next().unwrap_or_default())?;
            let plan = lines.next().and_then(|sealed| key.cipher.open_text(sealed));
            plan.map_or_else(|| damaged("it was changed or cut short"), Ok)
        };
        let Some(body) = PLAN.after_title(file) else {
            return Err(Diagnostic::mistake("this file is not a saved plan")
                .with_help("make one with `isoform preview --out FILE`"));
        };
        body.and_then(open).map_err(|why| why.explain("the saved plan"))
    }
}
