//! Bounds on the size of values.

/// Refuses a string, or a template's output, of this many bytes if it is too long.
pub fn check_length(bytes: usize) -> Result<(), String> {
    const MAX_MIB: usize = 64;
    if bytes > MAX_MIB << 20 {
        return Err(format!("the text would be longer than {MAX_MIB} MiB"));
    }
    Ok(())
}

/// Bounds a walk through a value, which may contain itself or share its parts many times over.
#[derive(Default)]
pub struct Walk {
    depth: usize,
    visited: usize,
}

impl Walk {
    pub(crate) const MAX_DEPTH: usize = 256;
    const MAX_VISITED: usize = 4_000_000;

    /// Visits one value a level further down.
    pub fn enter<T>(
        &mut self,
        visit: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        self.visited += 1;
        if self.depth > Self::MAX_DEPTH || self.visited > Self::MAX_VISITED {
            return Err("the value contains itself, or is too deep or too large".into());
        }
        self.depth += 1;
        let result = visit(self);
        self.depth -= 1;
        result
    }
}
