//! Images that go with a prompt.

use std::io::Read;
use std::path::Path;

use agentbot_agents::Image;
use agentbot_model::Failure;
use agentbot_model::text::task as say;
use agentbot_store::{Prompt, PromptKind};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::files::{LARGEST_IMAGE, image_type};

pub fn of(kind: &PromptKind) -> Result<Vec<Image>, Failure> {
    let PromptKind::Words { images } = kind else { return Ok(Vec::new()) };
    images.iter().map(|path| read_image(path)).collect()
}

/// Those of a turn's first prompt, and of its steers while there is room. The rest are still named by their paths.
pub fn of_all(prompts: &[Prompt]) -> Result<Vec<Image>, Failure> {
    let Some((first, steers)) = prompts.split_first() else { return Ok(Vec::new()) };
    let mut all = of(&first.kind)?;
    for image in steers.iter().flat_map(|steer| of(&steer.kind).unwrap_or_default()) {
        let encoded: usize = all.iter().chain([&image]).map(|image| image.base64.len()).sum();
        if base64::decoded_len_estimate(encoded) as u64 <= LARGEST_IMAGE {
            all.push(image);
        }
    }
    Ok(all)
}

pub fn read_image(path: &Path) -> Result<Image, Failure> {
    let mut bytes = Vec::new();
    let file = dunce::canonicalize(path).and_then(|path| crate::files::open_regular(&path));
    let read = file.and_then(|file| file.map(|file| file.take(LARGEST_IMAGE + 1).read_to_end(&mut bytes)).transpose());
    read.map_err(|error| Failure::user(say::unreadable(path.display(), error)))?;
    if bytes.len() as u64 > LARGEST_IMAGE {
        return Err(Failure::user(say::file_too_large(path.display(), LARGEST_IMAGE / 1024 / 1024)));
    }
    let mime = image_type(&bytes).ok_or_else(|| Failure::user(say::not_an_image(path.display())))?;
    Ok(Image { mime: mime.to_owned(), base64: BASE64_STANDARD.encode(bytes) })
}

/// Its media type, if it is an image of a kind that models take.
pub fn sniff_image(path: &Path) -> Option<&'static str> {
    let mut head = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(16).read_to_end(&mut head)).ok()?;
    image_type(&head)
}
