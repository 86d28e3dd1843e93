//! Markdown's structure line by line: where it may be cut, and what a cut must close and open again.
//!
//! Parts are stretches of the author's own text, so that they also read well where they are not drawn.

use std::ops::{Range, RangeInclusive};

use comrak::nodes::{ListType, NodeCodeBlock, NodeList, NodeValue, Sourcepos};
use comrak::{Arena, Node};

use super::grid::LONGEST_HEADER;
use super::{Reopen, Seam, text_has_seam};
use crate::markdown::{DEEPEST, Source, language_in};

pub struct Outline {
    source: Source,
    lines: Vec<Line>,
    /// The first is the document itself.
    places: Vec<Place>,
}

#[derive(Clone, Copy)]
struct Line {
    /// The seam at its start.
    seam: Seam,
    /// The places that a cut at its start, and one further on, falls in.
    at_start: usize,
    within: usize,
}

#[derive(Clone, Default)]
struct Place {
    containers: Vec<Container>,
    leaf: Leaf,
}

#[derive(Clone)]
enum Container {
    Quote,
    /// With its marker, as wide as its content is indented.
    Item(String),
}

#[derive(Clone, Default)]
enum Leaf {
    #[default]
    Prose,
    Fenced {
        opening: String,
        fence: String,
    },
    Indented,
    Table {
        header: String,
    },
}

impl Outline {
    pub fn new(text: &str) -> Self {
        let source = Source::new(text);
        let arena = Arena::new();
        let document = source.parse(&arena);
        let lines = vec![Line { seam: Seam::Block, at_start: 0, within: 0 }; source.starts.len()];
        let mut outline = Self { source, lines, places: vec![Place::default()] };
        document.children().for_each(|node| outline.visit(node, 0));
        outline
    }

    fn visit(&mut self, node: Node<'_>, outer: usize) {
        let data = node.data();
        let (first, last) = (data.sourcepos.start.line, data.sourcepos.end.line);
        let inner = match &data.value {
            NodeValue::List(_) => self.cover(first..=last, outer, Seam::Item),
            NodeValue::BlockQuote => self.contain(first..=last, outer, Container::Quote, Seam::Item),
            NodeValue::Item(item) => self.contain(first..=last, outer, Container::Item(marker(item)), Seam::Line),
            NodeValue::CodeBlock(code) if code.fenced => return self.visit_fence(code, data.sourcepos, outer),
            NodeValue::Table(_) => return self.visit_table(data.sourcepos, outer),
            NodeValue::CodeBlock(_) => {
                let place = self.add_leaf(outer, Leaf::Indented);
                self.cover(first..=last, place, Seam::Line)
            }
            // A heading stays with what follows it.
            NodeValue::Heading(_) => return self.lines(first + 1..=last + 2).for_each(|line| line.seam = Seam::Word),
            _ => {
                self.cover(first..=last, outer, Seam::Line);
                return;
            }
        };
        if self.places[inner].containers.len() < DEEPEST {
            node.children().for_each(|child| self.visit(child, inner));
        }
    }

    fn visit_fence(&mut self, code: &NodeCodeBlock, span: Sourcepos, outer: usize) {
        let (first, last) = (span.start.line, span.end.line);
        let fence = char::from(code.fence_char).to_string().repeat(code.fence_length);
        let language = language_in(&code.info);
        let place = self.add_leaf(outer, Leaf::Fenced { opening: format!("{fence}{language}\n"), fence });
        self.enclose(first + 1..=last, place);
        if code.closed {
            // A cut here would leave an empty box.
            self.lines(last..=last).for_each(|line| line.seam = Seam::Character);
        }
    }

    fn visit_table(&mut self, span: Sourcepos, outer: usize) {
        let (first, last) = (span.start.line, span.end.line);
        let (_, titles) = self.source.around(span.start);
        let (_, rule) = self.source.around((first + 1, 1).into());
        let place = self.add_leaf(outer, Leaf::Table { header: format!("{titles}\n{rule}\n") });
        self.lines(first + 1..=first + 1).for_each(|line| line.seam = Seam::Character);
        self.enclose(first + 2..=last, place);
    }

    /// The lines of these numbers, which count from 1 as the parser's do.
    fn lines(&mut self, numbers: RangeInclusive<usize>) -> impl Iterator<Item = &mut Line> {
        self.lines.iter_mut().take(*numbers.end()).skip(numbers.start().saturating_sub(1))
    }

    fn add_leaf(&mut self, outer: usize, leaf: Leaf) -> usize {
        self.places.push(Place { containers: self.places[outer].containers.clone(), leaf });
        self.places.len() - 1
    }

    fn contain(&mut self, lines: RangeInclusive<usize>, outer: usize, container: Container, seam: Seam) -> usize {
        let place = self.add_leaf(outer, Leaf::Prose);
        self.places[place].containers.push(container);
        self.cover(lines, place, seam)
    }

    /// Assigns a block's lines to it. A cut at the start of the first is still outside it.
    fn cover(&mut self, lines: RangeInclusive<usize>, place: usize, seam: Seam) -> usize {
        let mut lines = self.lines(lines);
        lines.next().into_iter().for_each(|first| first.within = place);
        lines.for_each(|line| *line = Line { seam, at_start: place, within: place });
        place
    }

    /// Assigns the lines after a fence or table header to it. The first of them stays with that head.
    fn enclose(&mut self, lines: RangeInclusive<usize>, place: usize) {
        for (index, line) in self.lines(lines).enumerate() {
            let seam = if index == 0 { Seam::Character } else { Seam::Line };
            *line = Line { seam, at_start: place, within: place };
        }
    }

    pub fn len(&self) -> usize {
        self.source.text.len()
    }

    /// The line that holds an offset, and its text before that offset.
    fn locate(&self, at: usize) -> (Line, &str) {
        let index = self.source.starts.partition_point(|&start| start <= at) - 1;
        (self.lines[index], &self.source.text[self.source.starts[index]..at])
    }

    fn place(&self, at: usize) -> (&Place, &str) {
        let (line, before) = self.locate(at);
        (&self.places[if before.is_empty() { line.at_start } else { line.within }], before)
    }

    pub fn has_seam(&self, at: usize, seam: Seam) -> bool {
        if self.source.text.as_bytes()[..at].ends_with(b"\n") {
            seam <= self.locate(at).0.seam
        } else {
            text_has_seam(&self.source.text, at, seam)
        }
    }

    pub fn slice(&self, range: Range<usize>, reopen: Reopen) -> String {
        let body = &self.source.text[range.clone()];
        if reopen == Reopen::No {
            return body.to_owned();
        }
        let (place, before) = self.place(range.start);
        let mut text = place.reopen(before, body);
        if let (place @ Place { leaf: Leaf::Fenced { fence, .. }, .. }, before) = self.place(range.end)
            && range.end < self.len()
        {
            text.extend([if before.is_empty() { "" } else { "\n" }, &place.indent(), fence]);
        }
        text
    }
}

impl Place {
    /// `body`, made to stand alone. It follows `before` on its first line.
    fn reopen(&self, before: &str, body: &str) -> String {
        let markers: String = self.containers.iter().map(Container::marker).collect();
        let (head, lead) = match &self.leaf {
            Leaf::Prose => ("", String::new()),
            Leaf::Indented => ("", "    ".to_owned()),
            Leaf::Fenced { opening, .. } => (opening.as_str(), self.indent()),
            Leaf::Table { header } => {
                let pipes = before.matches('|').count() - before.matches("\\|").count();
                (header.as_str(), self.indent() + &"|".repeat(pipes))
            }
        };
        if head.len() + lead.len() > LONGEST_HEADER {
            return body.to_owned();
        }
        match (before, head) {
            ("", "") => markers + self.containers.iter().fold(body, |body, container| container.strip(body)),
            ("", _) => markers + head + body,
            _ => markers + head + &lead + body,
        }
    }

    /// What begins each further line here.
    fn indent(&self) -> String {
        let each = self.containers.iter().map(|container| match container {
            Container::Quote => "> ".to_owned(),
            Container::Item(marker) => " ".repeat(marker.len()),
        });
        each.collect()
    }
}

impl Container {
    fn marker(&self) -> &str {
        match self {
            Self::Quote => "> ",
            Self::Item(marker) => marker,
        }
    }

    /// Takes this container's indentation off the start of a line.
    fn strip<'a>(&self, line: &'a str) -> &'a str {
        let unindented = line.trim_start_matches(' ');
        match self {
            Self::Quote => unindented.strip_prefix('>').map_or(line, |rest| rest.strip_prefix(' ').unwrap_or(rest)),
            Self::Item(marker) => &line[marker.len().min(line.len() - unindented.len())..],
        }
    }
}

fn marker(item: &NodeList) -> String {
    let sign = match item.list_type {
        ListType::Bullet => char::from(item.bullet_char).to_string(),
        ListType::Ordered => format!("{}.", item.start),
    };
    format!("{:offset$}{sign:width$} ", "", offset = item.marker_offset, width = item.padding.saturating_sub(1))
}
