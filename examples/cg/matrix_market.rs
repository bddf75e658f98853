//! Matrix Market files. `sprs` parses the entries; this makes it take the forms that other programs
//! write, and says where a file is wrong.

use std::fmt::Write;
use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sprs::TriMat;

struct Line<'a> {
    number: usize,
    text: &'a str,
}

/// Reads a real matrix, sparse or dense, general or symmetric.
pub fn read(path: &Path) -> Result<TriMat<f64>> {
    let read = || parse(&String::from_utf8_lossy(&fs::read(path)?));
    read().with_context(|| path.display().to_string())
}

/// Writes a vector as a dense matrix of one column.
pub fn write_vector(path: &Path, vector: &[f64]) -> Result<()> {
    let mut text = format!(
        "%%MatrixMarket matrix array real general\n{} 1\n",
        vector.len()
    );
    for value in vector {
        writeln!(text, "{value:e}")?;
    }
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn parse(text: &str) -> Result<TriMat<f64>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines = (1..)
        .zip(text.split(['\n', '\r']).map(str::trim))
        .map(|(number, text)| Line { number, text })
        .filter(|line| !line.text.is_empty());
    let header = Header::parse(lines.next().map_or("", |line| line.text))?;
    let mut lines = lines.filter(|line| !line.text.starts_with('%'));
    let size = lines
        .next()
        .context("the file ends before the matrix's size")?;
    let entries: Vec<Line> = lines.collect();

    let (shape, expected) = header.parse_size(&size)?;
    let found = entries.len();
    ensure!(
        found == expected,
        "line {} announces {expected} entries, but the file has {found}",
        size.number
    );
    let parsed = parse_entries(&header, shape, &entries)?;
    for (value, (row, column)) in parsed.triplet_iter() {
        let entry = || format!("entry ({}, {})", row + 1, column + 1);
        let (rows, columns) = shape;
        let is_inside = row < rows && column < columns;
        ensure!(
            is_inside,
            "{} is outside the {rows} x {columns} matrix",
            entry()
        );
        ensure!(value.is_finite(), "{} is {value}", entry());
    }
    ensure!(
        !header.is_symmetric || has_one_triangle(&parsed),
        "a symmetric file lists one triangle, but this has entries in both; call it `general`"
    );
    let (rows, columns) = (parsed.row_inds().to_vec(), parsed.col_inds().to_vec());
    Ok(TriMat::from_triplets(
        shape,
        rows,
        columns,
        parsed.data().to_vec(),
    ))
}

struct Header {
    is_dense: bool,
    is_symmetric: bool,
}

impl Header {
    fn parse(line: &str) -> Result<Self> {
        let line = line.to_lowercase();
        let words: Vec<&str> = line.split_whitespace().collect();
        let ["%%matrixmarket", "matrix", layout, field, symmetry] = words[..] else {
            bail!(
                "not a Matrix Market file, which is plain text (unpack a .gz first) that begins \
                 like `%%MatrixMarket matrix coordinate real general`"
            );
        };
        for (word, choices) in [
            (layout, &["coordinate", "array"][..]),
            (field, &["real", "double", "integer"]),
            (symmetry, &["general", "symmetric"]),
        ] {
            let known = choices.contains(&word);
            ensure!(
                known,
                "the matrix is `{word}`, but must be {}",
                choices.join(" or ")
            );
        }
        Ok(Self {
            is_dense: layout == "array",
            is_symmetric: symmetry == "symmetric",
        })
    }

    /// The shape, and the number of entries that follow.
    fn parse_size(&self, Line { number, text }: &Line) -> Result<((usize, usize), usize)> {
        let numbers: Result<Vec<usize>, _> = text.split_whitespace().map(str::parse).collect();
        Ok(match (self.is_dense, numbers.as_deref()) {
            (false, Ok(&[rows, columns, entries])) => ((rows, columns), entries),
            (true, Ok(&[rows, columns])) if self.is_symmetric => (
                (rows, columns),
                rows.saturating_mul(rows.saturating_add(1)) / 2,
            ),
            (true, Ok(&[rows, columns])) => ((rows, columns), rows.saturating_mul(columns)),
            (false, _) => bail!("line {number}: expected `ROWS COLUMNS ENTRIES`, found `{text}`"),
            (true, _) => bail!("line {number}: expected `ROWS COLUMNS`, found `{text}`"),
        })
    }
}

/// Hands `sprs` the one form that it reads, in a matrix so large that no index makes it panic.
fn parse_entries(header: &Header, shape: (usize, usize), entries: &[Line]) -> Result<TriMat<f64>> {
    let symmetry = if header.is_symmetric {
        "symmetric"
    } else {
        "general"
    };
    let mut text = format!("%%MatrixMarket matrix coordinate real {symmetry}\n");
    writeln!(text, "{0} {0} {1}", usize::MAX, entries.len())?;
    let first_entry = text.len();
    let mut dense_places = (1..=shape.1).flat_map(|column| {
        let top = if header.is_symmetric { column } else { 1 };
        (top..=shape.0).map(move |row| (row, column))
    });
    for entry in entries {
        if let Some((row, column)) = header.is_dense.then(|| dense_places.next()).flatten() {
            write!(text, "{row} {column} ")?;
        }
        // Fortran writes the exponent of a double with a D.
        writeln!(text, "{}", entry.text.replace(['D', 'd'], "e"))?;
    }

    let mut reader = Cursor::new(&text);
    sprs::io::read_matrix_market_from_bufread(&mut reader).or_else(|_| {
        let lines_read = text[first_entry..reader.position() as usize]
            .lines()
            .count();
        let Line { number, text } = entries[lines_read - 1];
        let form = if header.is_dense {
            "`VALUE`"
        } else {
            "`ROW COLUMN VALUE`, counting from 1"
        };
        bail!("line {number}: expected {form}, found `{text}`")
    })
}

/// `sprs` follows each entry off the diagonal with its mirror image.
fn has_one_triangle(mirrored: &TriMat<f64>) -> bool {
    let places = mirrored.triplet_iter().map(|(_, place)| place);
    let given = places.filter(|(row, column)| row != column).step_by(2);
    let mut sides = given.map(|(row, column)| row > column);
    sides
        .next()
        .is_none_or(|first| sides.all(|side| side == first))
}
