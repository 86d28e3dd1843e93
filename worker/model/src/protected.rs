//! The files that never leave the computer without the owner's click.

use std::path::Path;

/// Folders, wherever they are, all of whose content is protected.
const FOLDERS: &[&str] = &[
    ".git",
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".password-store",
    "gcloud",
    "keychains",
    "keyrings",
];
const NAMES: &[&str] = &[
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".credentials.json",
    "auth.json",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "hosts.yml",
    "oauth_creds.json",
];
const PREFIXES: &[&str] = &[".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const SUFFIXES: &[&str] = &[".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx"];

/// `path` and `ours`, the profile's own files and folders, must have had their links resolved.
pub fn is_protected(path: &Path, ours: &[impl AsRef<Path>]) -> bool {
    // Some file systems ignore case.
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
    let by_name = names.last().is_some_and(|name| {
        NAMES.contains(&name.as_str())
            || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
    });
    by_name
        || names.iter().any(|name| FOLDERS.contains(&name.as_str()))
        || ours.iter().any(|ours| path.starts_with(ours))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_protected_and_ordinary_files_are_not() {
        let protected = |path: &&str| is_protected(Path::new(path), &["/bot/data"]);
        let secret =
            ["/p/.env.local", "/p/.git/config", "/h/.SSH/x", "/p/tls.KEY", "/h/.codex/auth.json", "/bot/data/a.db"];
        assert!(secret.iter().all(protected));
        assert!(!["/p/.gitignore", "/p/environment.md", "/p/keys.rs", "/bot/database.md"].iter().any(protected));
    }
}
