//! Uploaded images and files.

use serde_json::json;

use super::api::{Error, Outcome, Request, require};
use super::world::World;

const INVALID: i64 = 234001;
const FILE_TYPES: [&str; 7] = ["opus", "mp4", "pdf", "doc", "xls", "ppt", "stream"];
/// How PNG, JPEG, GIF, WEBP, BMP, ICO and TIFF begin.
const SIGNATURES: [&[u8]; 8] =
    [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"BM", b"\0\0\x01\0", b"II*\0", b"MM\0*"];

/// A file or an image, as a person downloads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Empty for an image.
    pub name: String,
    pub bytes: Vec<u8>,
}

pub(super) struct Upload {
    /// Its `file_type` or `image_type`.
    kind: String,
    file: File,
}

impl World {
    pub fn upload_file(&mut self, request: &Request) -> Outcome {
        let (kind, name) = (request.text_part("file_type")?, request.text_part("file_name")?);
        require(FILE_TYPES.contains(&&*kind) && !name.is_empty(), INVALID, "file_type or file_name is invalid")?;
        let bytes = request.file_part("file", 30 << 20)?;
        Ok(json!({"file_key": self.store("file_v3_", kind, File { name, bytes })}))
    }

    pub fn upload_image(&mut self, request: &Request) -> Outcome {
        let kind = request.text_part("image_type")?;
        require(kind == "message" || kind == "avatar", INVALID, "image_type is invalid")?;
        let bytes = request.file_part("image", 10 << 20)?;
        require(SIGNATURES.iter().any(|start| bytes.starts_with(start)), 234011, "Can't recognize the image format")?;
        let longest = if kind == "avatar" { 4096 } else { 12_000 };
        let sides = bytes.get(16..24).filter(|_| bytes.starts_with(SIGNATURES[0])).unwrap_or_default();
        let fits = sides.chunks(4).all(|side| u32::from_be_bytes(side.try_into().unwrap()) <= longest);
        require(fits, 234039, "Image resolution exceeds limit")?;
        Ok(json!({"image_key": self.store("img_v3_", kind, File { name: String::new(), bytes })}))
    }

    fn store(&mut self, prefix: &str, kind: String, file: File) -> String {
        let key = self.new_id(prefix);
        self.uploads.insert(key.clone(), Upload { kind, file });
        key
    }

    /// What a key stands for, if it was uploaded as one of these types.
    pub fn uploaded(&self, key: &str, kinds: &[&str]) -> Outcome<File> {
        let upload = self.uploads.get(key).ok_or(Error::refused(230001, "the key was not uploaded"))?;
        require(kinds.contains(&&*upload.kind), 230055, "The type of the upload does not match its use")?;
        Ok(upload.file.clone())
    }
}

impl Request {
    fn text_part(&self, name: &str) -> Outcome<String> {
        String::from_utf8(self.part(name)?.1.to_vec()).map_err(|error| Error::refused(INVALID, error))
    }

    fn file_part(&self, name: &str, largest: usize) -> Outcome<Vec<u8>> {
        let (headers, bytes) = self.part(name)?;
        require(headers.contains("; filename=\""), INVALID, "the part is not a file")?;
        require(!bytes.is_empty(), 234010, "File's size can't be 0")?;
        require(bytes.len() <= largest, 234006, "The file size exceed the max value")?;
        Ok(bytes.to_vec())
    }

    /// The headers and content of one part of a multipart body. Nothing in it is decoded.
    fn part(&self, name: &str) -> Outcome<(String, &[u8])> {
        let boundary = self.header("content-type").strip_prefix("multipart/form-data; boundary=");
        let boundary = boundary.ok_or(Error::refused(INVALID, "the body is not multipart/form-data"))?;
        let mut rest = &self.bytes[..];
        while let Some((part, after)) = split_once(rest, format!("\r\n--{boundary}").as_bytes()) {
            let (headers, content) = split_once(part, b"\r\n\r\n").unwrap_or_default();
            let headers = String::from_utf8_lossy(headers);
            if headers.contains(&format!("form-data; name=\"{name}\"")) {
                return Ok((headers.into(), content));
            }
            rest = after;
        }
        Err(Error::refused(INVALID, format!("{name} is missing")))
    }
}

fn split_once<'a>(bytes: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(separator.len()).position(|window| window == separator)?;
    Some((&bytes[..at], &bytes[at + separator.len()..]))
}
