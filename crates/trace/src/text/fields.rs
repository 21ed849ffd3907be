//! A cursor that takes the fields of a line.
//!
//! This is the inner loop of every text format. Everything is inlined so that the cursor stays in
//! registers, and each method tries the tidy case first.

use crate::record::Cause;
use crate::{Kind, VirtualAddress};

/// The rest of a block of text. Only [`Fields::take_line`] moves past the end of a line.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    rest: &'a [u8],
}

impl<'a> Fields<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    #[inline(always)]
    pub(super) fn is_exhausted(&self) -> bool {
        self.rest.is_empty()
    }

    /// What is left of the line, which LF, CRLF or CR ends.
    #[inline(always)]
    pub(super) fn line(&self) -> &'a [u8] {
        &self.rest[..memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len())]
    }

    /// Moves to the next line, and returns what was left of this one.
    #[inline(always)]
    pub(super) fn take_line(&mut self) -> &'a [u8] {
        if self.eat(b'\n') {
            return &[];
        }
        let line = self.line();
        self.rest = &self.rest[line.len()..];
        self.eat(b'\r');
        self.eat(b'\n');
        line
    }

    /// Whether the line has no more fields.
    #[inline(always)]
    pub(super) fn at_end(&mut self) -> bool {
        self.skip_blanks();
        matches!(self.rest, [] | [b'\n' | b'\r' | b'#', ..] | [b'/', b'/', ..])
    }

    /// Refuses any further field.
    #[inline(always)]
    pub(super) fn end(&mut self) -> Result<(), Cause> {
        if self.at_end() { Ok(()) } else { Err("it has too many fields") }
    }

    /// Allows further fields, but not a comma or colon that carries the last one on, as in `1,024`.
    #[inline(always)]
    pub(super) fn ignore_further(&self) -> Result<(), Cause> {
        match self.rest {
            [b',' | b':', ..] => Err("expected blanks between the fields"),
            _ => Ok(()),
        }
    }

    /// Takes `mark` if it comes next, after any blanks.
    #[inline(always)]
    pub(super) fn punctuation(&mut self, mark: u8) -> bool {
        self.eat(mark) || {
            self.skip_blanks();
            self.eat(mark)
        }
    }

    /// Takes a field of one character, in lower case.
    #[inline(always)]
    pub(super) fn letter(&mut self) -> Option<u8> {
        self.skip_blanks();
        let (&letter, rest) = self.rest.split_first()?;
        self.rest = rest;
        (letter > b' ' && self.ends_field()).then_some(letter.to_ascii_lowercase())
    }

    /// Takes `R` or `W`.
    #[inline(always)]
    pub(super) fn read_or_write(&mut self) -> Result<Kind, Cause> {
        match self.letter() {
            Some(b'r') => Ok(Kind::Read),
            Some(b'w') => Ok(Kind::Write),
            _ => Err("expected R or W"),
        }
    }

    /// Takes one of the words of `table`, in either case, and returns its meaning.
    #[inline(always)]
    pub(super) fn keyword<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.skip_blanks();
        let length = self.rest.iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        let (_, meaning) =
            table.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()))?;
        Some(*meaning)
    }

    /// Takes a hexadecimal address, with or without `0x`.
    #[inline(always)]
    pub(super) fn hex_address(&mut self) -> Result<VirtualAddress, Cause> {
        self.skip_blanks();
        self.eat_hex_prefix();
        let start = self.eight_hex_digits();
        let address = self.digits::<16>(start);
        VirtualAddress::checked(address.ok_or("expected a hexadecimal address of up to 64 bits")?)
    }

    /// Takes an address that is decimal unless it starts with `0x`.
    #[inline(always)]
    pub(super) fn address(&mut self) -> Result<VirtualAddress, Cause> {
        let cause = "expected an address of up to 64 bits, in decimal digits or with 0x";
        VirtualAddress::checked(self.number().ok_or(cause)?)
    }

    /// Takes a decimal count of the instructions between two accesses, and adds the access's own.
    #[inline(always)]
    pub(super) fn gap(&mut self) -> Result<u32, Cause> {
        let gap = self.decimal().ok_or("expected a decimal count of instructions")?;
        u32::try_from(gap.saturating_add(1)).or(Err("the gap is over the limit of 2^32 - 2"))
    }

    /// Takes a number that is decimal unless it starts with `0x`.
    #[inline(always)]
    pub(super) fn number(&mut self) -> Option<u64> {
        self.skip_blanks();
        if self.eat_hex_prefix() { self.digits::<16>(None) } else { self.digits::<10>(None) }
    }

    #[inline(always)]
    pub(super) fn decimal(&mut self) -> Option<u64> {
        self.skip_blanks();
        self.digits::<10>(None)
    }

    /// Takes a hexadecimal number, with or without `0x`.
    #[inline(always)]
    pub(super) fn hex(&mut self) -> Option<u64> {
        self.skip_blanks();
        self.eat_hex_prefix();
        self.digits::<16>(None)
    }

    /// Takes the digits that follow those that made `value`, if any did. The field must end there.
    #[inline(always)]
    fn digits<const RADIX: u8>(&mut self, mut value: Option<u64>) -> Option<u64> {
        while let [byte, rest @ ..] = self.rest
            && let digit = DIGITS[usize::from(*byte)]
            && digit < RADIX
        {
            value = Some(value.unwrap_or(0).checked_mul(RADIX.into())?.checked_add(digit.into())?);
            self.rest = rest;
        }
        value.filter(|_| self.ends_field())
    }

    /// Most addresses have at least eight digits, which need no branch each.
    #[inline(always)]
    fn eight_hex_digits(&mut self) -> Option<u64> {
        let (eight, rest) = self.rest.split_first_chunk::<8>()?;
        let digits = eight.map(|byte| DIGITS[usize::from(byte)]);
        if digits.iter().fold(0, |all, digit| all | digit) >= 16 {
            return None;
        }
        self.rest = rest;
        Some(digits.iter().fold(0, |value, &digit| value << 4 | u64::from(digit)))
    }

    #[inline(always)]
    fn ends_field(&self) -> bool {
        matches!(self.rest, [] | [b' ' | b'\t' | b'\n' | b'\r' | b',' | b':' | b'#', ..])
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        while let [b' ' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    #[inline(always)]
    fn eat_hex_prefix(&mut self) -> bool {
        // The `x` is tested first: whether an address starts with 0 is hard to predict.
        let found = matches!(self.rest, [zero, b'x' | b'X', ..] if *zero == b'0');
        if found {
            self.rest = &self.rest[2..];
        }
        found
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest.first() == Some(&byte);
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }
}

/// Whether a trimmed line is blank or a comment.
pub(super) fn is_remark(line: &[u8]) -> bool {
    Fields::new(line).at_end()
}

/// The value of each byte as a hexadecimal digit, or 255.
const DIGITS: [u8; 256] = {
    let mut table = [u8::MAX; 256];
    let mut byte = 0;
    while byte < table.len() {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};
