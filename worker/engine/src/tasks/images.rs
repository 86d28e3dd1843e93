//! Images that go with a prompt.

use std::io::Read;
use std::path::Path;

use agentbot_agents::Image;
use agentbot_model::Failure;
use agentbot_model::text::task as say;
use base64::prelude::{BASE64_STANDARD, Engine};

const LARGEST: u64 = 10 * 1024 * 1024;
const KINDS: [(&[u8], &str); 4] =
    [(b"\x89PNG", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif"), (b"RIFF", "image/webp")];

pub fn read_image(path: &Path) -> Result<Image, Failure> {
    let mut bytes = Vec::new();
    let file = dunce::canonicalize(path).and_then(|path| crate::files::open_regular(&path));
    let read = file.and_then(|file| file.map(|file| file.take(LARGEST + 1).read_to_end(&mut bytes)).transpose());
    read.map_err(|error| Failure::user(say::unreadable(path.display(), error)))?;
    if bytes.len() as u64 > LARGEST {
        return Err(Failure::user(say::file_too_large(path.display(), LARGEST / 1024 / 1024)));
    }
    let kind = KINDS.iter().find(|(magic, _)| bytes.starts_with(magic));
    let (_, mime) = kind.ok_or_else(|| Failure::user(say::not_an_image(path.display())))?;
    Ok(Image { mime: (*mime).to_owned(), base64: BASE64_STANDARD.encode(bytes) })
}
