//! Public and private keys as the `age` tool reads them: its own, SSH's, and those of its plugins.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use age::secrecy::SecretString;
use age::{DecryptError, Decryptor, Encryptor, IdentityFile, plugin, pq, ssh, tag, tagpq, x25519};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use isoform_model::Diagnostic;
use zeroize::Zeroizing;

use crate::error::Result;

/// A private key.
pub(super) type Identity = Box<dyn age::Identity + Send + Sync>;

/// The way to the user for a key that needs one, such as a hardware token with a PIN.
pub trait KeyPrompt: Send + Sync {
    /// Shows a message, such as a request to touch the token.
    fn tell(&self, message: &str);

    /// Asks for a line without showing it. None if nobody can be asked.
    fn ask(&self, question: &str) -> Option<String>;
}

#[derive(Clone, Default)]
pub(super) struct Prompt(pub Option<Arc<dyn KeyPrompt>>);

impl age::Callbacks for Prompt {
    fn display_message(&self, message: &str) {
        self.0.iter().for_each(|prompt| prompt.tell(message));
    }

    fn confirm(&self, message: &str, yes: &str, _: Option<&str>) -> Option<bool> {
        let answer = self.request_public_string(&format!("{message} (y for \"{yes}\")"))?;
        Some(answer.eq_ignore_ascii_case("y"))
    }

    fn request_public_string(&self, question: &str) -> Option<String> {
        self.0.as_ref()?.ask(question)
    }

    fn request_passphrase(&self, question: &str) -> Option<SecretString> {
        self.request_public_string(question).map(Into::into)
    }
}

/// A public key in its one spelling, so without the comment of an SSH key.
pub(super) fn normalise(recipient: &str) -> Result<String> {
    parse(recipient.trim(), &Prompt::default()).map(|(text, _)| text)
}

pub(super) fn is_post_quantum(recipient: &str) -> bool {
    recipient.starts_with("age1pq1") || recipient.starts_with("age1tagpq1")
}

#[expect(deprecated, reason = "the classic keys are the ones that people have")]
fn parse(text: &str, prompt: &Prompt) -> Result<(String, Box<dyn age::Recipient>)> {
    fn boxed<R: age::Recipient + ToString + 'static>(key: R) -> (String, Box<dyn age::Recipient>) {
        (key.to_string(), Box::new(key))
    }
    // The text is never quoted: it may be a private key, pasted by mistake.
    let refuse = |why: &str| {
        Diagnostic::mistake(format!("that is not a public key that age can encrypt to: {why}"))
            .with_help("give what `age-keygen -y FILE` prints, or the line of an SSH `.pub` file")
    };
    let upper = text.to_ascii_uppercase();
    if ["AGE-SECRET-KEY-", "AGE-PLUGIN-", "PRIVATE KEY"].iter().any(|it| upper.contains(it)) {
        return Err(refuse("it is a private key"));
    }
    match text.rsplit_once('1').map(|(prefix, _)| prefix) {
        _ if !text.starts_with("age1") => {
            text.parse::<ssh::Recipient>().map(boxed).map_err(|why| {
                refuse(match why {
                    ssh::ParseRecipientKeyError::RsaModulusTooSmall => "it has under 2048 bits",
                    ssh::ParseRecipientKeyError::RsaModulusTooLarge => "it has too many bits",
                    _ => "it must start with `age1`, or be a whole `ssh-ed25519` or `ssh-rsa` key",
                })
            })
        }
        Some("age") => text.parse::<x25519::Recipient>().map(boxed).map_err(refuse),
        Some("age1pq") => text.parse::<pq::Recipient>().map(boxed).map_err(refuse),
        Some("age1tag") => text.parse::<tag::Recipient>().map(boxed).map_err(refuse),
        Some("age1tagpq") => text.parse::<tagpq::Recipient>().map(boxed).map_err(refuse),
        _ => {
            let key: plugin::Recipient = text.parse().map_err(refuse)?;
            let keys = std::slice::from_ref(&key);
            let plugin = plugin::RecipientPluginV1::new(key.plugin(), keys, &[], prompt.clone());
            let plugin = plugin.map_err(|why| Diagnostic::error(why.to_string()))?;
            Ok((key.to_string(), Box::new(plugin)))
        }
    }
}

/// An age file for one recipient, in base64.
pub(super) fn encrypt(recipient: &str, plain: &[u8], prompt: &Prompt) -> Result<String> {
    let (_, key) = parse(recipient, prompt)?;
    let write = || -> Result<Vec<u8>, age::EncryptError> {
        let mut file = Encryptor::with_recipients([&*key].into_iter())?.wrap_output(Vec::new())?;
        std::io::Write::write_all(&mut file, plain)?;
        Ok(file.finish()?)
    };
    let failed = |why| Diagnostic::error(format!("cannot encrypt to {recipient}: {why}"));
    Ok(BASE64_STANDARD.encode(write().map_err(failed)?))
}

/// Undoes [`encrypt`].
pub(super) fn decrypt<'a>(
    identities: impl Iterator<Item = &'a dyn age::Identity>,
    sealed: &str,
) -> Result<Zeroizing<Vec<u8>>, DecryptError> {
    let file = BASE64_STANDARD.decode(sealed).map_err(|_| DecryptError::InvalidHeader)?;
    let mut plain = Zeroizing::new(Vec::new());
    Decryptor::new_buffered(&file[..])?.decrypt(identities)?.read_to_end(&mut plain)?;
    Ok(plain)
}

/// The private keys in a file.
pub(super) fn read_identities(path: &Path, prompt: &Prompt) -> Result<Vec<Identity>> {
    let bytes = std::fs::read(path).map(Zeroizing::new).map_err(|error| {
        // What is no path here is most likely the key itself.
        let is_key = path.to_string_lossy().contains("KEY-");
        let help = "ISOFORM_AGE_KEY_FILE takes a path, and ISOFORM_AGE_KEY the key itself";
        let shown = if is_key { "".into() } else { format!(" {}", path.display()) };
        Diagnostic::error(format!("cannot read the age key file{shown}: {error}")).with_help(help)
    })?;
    identities(&encoding_rs::UTF_8.decode(&bytes).0, &path.display().to_string(), prompt)
}

/// The private keys in the text of an age identity file or of an SSH key, which is from `origin`.
pub(super) fn identities(text: &str, origin: &str, prompt: &Prompt) -> Result<Vec<Identity>> {
    let unusable = |why: &dyn std::fmt::Display| {
        Diagnostic::error(format!("{origin} has no private key that can be used: {why}"))
            .with_help("it takes what `age-keygen` writes, or an SSH private key (Ed25519 or RSA)")
    };
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let text = Zeroizing::new(lines.flat_map(|line| [line, "\n"]).collect::<String>());
    if !text.starts_with("-----BEGIN") {
        let file = IdentityFile::from_buffer(text.as_bytes()).map_err(|why| unusable(&why))?;
        let keys = file.with_callbacks(prompt.clone()).into_identities();
        let keys = keys.map_err(|why| unusable(&why))?;
        return if keys.is_empty() { Err(unusable(&"it has only comments")) } else { Ok(keys) };
    }
    if text.starts_with("-----BEGIN AGE") {
        return Err(unusable(
            &"it is encrypted; pass what `age -d` makes of it in ISOFORM_AGE_KEY",
        ));
    }
    let key = match ssh::Identity::from_buffer(text.as_bytes(), None).map_err(|it| unusable(&it))? {
        ssh::Identity::Unencrypted(key) => key,
        ssh::Identity::Unsupported(_) => return Err(unusable(&"age cannot use this kind")),
        ssh::Identity::Encrypted(key) => {
            let question = format!("Passphrase of the SSH key in {origin}:");
            let passphrase = age::Callbacks::request_passphrase(prompt, &question);
            let unasked = || unusable(&"it has a passphrase, and there is no terminal to ask on");
            key.decrypt(passphrase.ok_or_else(unasked)?).map_err(|why| unusable(&why))?
        }
    };
    Ok(vec![Box::new(ssh::Identity::from(key))])
}
