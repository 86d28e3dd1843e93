//! A group's picture: a pattern and a colour that follow from its name, so that it needs no font.

use sha2::{Digest, Sha256};

const CELLS: usize = 5;
const CELL: usize = 40;
/// Wide enough for the pattern to survive being cut to a circle.
const MARGIN: usize = 60;
const SIDE: usize = CELLS * CELL + 2 * MARGIN;
const COLOURS: [[u8; 3]; 8] = [
    [0x33, 0x70, 0xff],
    [0x0f, 0x9d, 0x8f],
    [0x2e, 0xa1, 0x21],
    [0xde, 0x78, 0x02],
    [0xe0, 0x48, 0x3e],
    [0xd1, 0x36, 0x9d],
    [0x7f, 0x3b, 0xf5],
    [0x4e, 0x59, 0x69],
];

pub fn png(name: &str) -> Vec<u8> {
    let hash = Sha256::digest(name);
    let cell = |at: usize| at.checked_sub(MARGIN).map(|at| at / CELL).filter(|cell| *cell < CELLS);
    let pixels: Vec<u8> = (0..SIDE * SIDE)
        .map(|at| match (cell(at % SIDE), cell(at / SIDE)) {
            (Some(column), Some(row)) => hash[1 + row * CELLS + column.min(CELLS - 1 - column)] & 1,
            _ => 0,
        })
        .collect();

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette([COLOURS[usize::from(hash[0]) % COLOURS.len()], [0xff; 3]].concat());
    if let Err(error) = encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)) {
        tracing::warn!("drawing an avatar: {error}");
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_has_its_own_picture() {
        let picture = png("[codex] 修复构建");
        let decoded = png::Decoder::new(std::io::Cursor::new(&picture)).read_info().unwrap();
        assert_eq!(decoded.info().size(), (320, 320));
        assert_ne!(picture, png("[codex] other"));
    }
}
