//! Keeps known secret values out of chats, logs and crash reports.

const MASK: &str = "••••••";
/// Masking a shorter value would damage ordinary text.
const SHORTEST: usize = 8;

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        // A terminal gives a secret of several lines one line at a time.
        let with_lines = |value: String| {
            let lines: Vec<_> = value.lines().filter(|line| *line != value).map(str::to_owned).collect();
            lines.into_iter().chain([value])
        };
        let mut values: Vec<_> =
            values.into_iter().flat_map(with_lines).filter(|value| value.len() >= SHORTEST).collect();
        // A secret that contains another must go first, or its remainder would show.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values)
    }

    /// In bytes.
    pub fn longest(&self) -> usize {
        self.0.first().map_or(0, String::len)
    }

    pub fn occur_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn mask(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, MASK);
            }
        }
    }

    /// For text that is still being written: also hides the beginning of a secret at its end.
    pub fn mask_unfinished(&self, text: &mut String) {
        self.mask(text);
        let begun = self.0.iter().filter_map(|secret| {
            (4..secret.len()).rev().find(|&end| secret.get(..end).is_some_and(|head| text.ends_with(head)))
        });
        if let Some(length) = begun.max() {
            text.replace_range(text.len() - length.., MASK);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_nested_and_half_written_secrets_are_hidden() {
        let secrets = Secrets::new(["abcd-1234", "abcd-1234-long", "on"].map(String::from));
        let mut text = "on abcd-1234-long abcd-1234 abcd-12".to_owned();
        secrets.mask(&mut text);
        assert_eq!(text, "on •••••• •••••• abcd-12");
        secrets.mask_unfinished(&mut text);
        assert_eq!(text, "on •••••• •••••• ••••••");
    }
}
