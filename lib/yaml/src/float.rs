//! Reading a decimal number as the nearest float.
//!
//! The result is that of `str::parse`, whose tables would add 17 KB to a component. YAML has few
//! floats, so this doubles or halves the digits one step at a time.

/// More digits than the 767 that can matter. Of the rest it counts only that they are not zero.
const MOST_DIGITS: usize = 800;
/// The power of two of the smallest normal float, written as a fraction from 0.5 up to 1.
const LEAST_POWER: i64 = -1021;

/// The number `0.DIGITS` times ten to the power of `point`. Its first digit is not zero.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

/// The float that `text` stands for, if it is a number like `-1.5e3` and not too large.
pub(crate) fn parse(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = unsigned(mantissa).split_once('.').unwrap_or((unsigned(mantissa), ""));
    let mut digits = digits_of(&[whole, fraction].concat())?;
    let append = |sum: i64, digit: &u8| (sum * 10 + i64::from(*digit)).min(1 << 40);
    let shift = digits_of(unsigned(exponent))?.iter().fold(0, append);

    let zeros = digits.iter().take_while(|digit| **digit == 0).count();
    digits.drain(..zeros);
    let shift = if exponent.starts_with('-') { -shift } else { shift };
    let size = Decimal { digits, point: whole.len() as i64 - zeros as i64 + shift }.nearest()?;
    Some(if text.starts_with('-') { -size } else { size })
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn digits_of(text: &str) -> Option<Vec<u8>> {
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| text.bytes().map(|byte| byte - b'0').collect())
}

impl Decimal {
    fn nearest(mut self) -> Option<f64> {
        self.trim();
        if self.digits.is_empty() || self.point < -330 {
            return Some(0.0);
        } else if self.point > 310 {
            return None;
        } else if self.digits.len() > MOST_DIGITS {
            self.digits.truncate(MOST_DIGITS);
            self.digits.push(1);
        }
        let mut power = 0;
        while self.point > 0 {
            self.multiply(5);
            (self.point, power) = (self.point - 1, power + 1);
        }
        while (self.point < 0 || self.digits[0] < 5) && power > LEAST_POWER {
            self.multiply(2);
            power -= 1;
        }
        (0..f64::MANTISSA_DIGITS).for_each(|_| self.multiply(2));
        // The mantissa's leading bit, which a float leaves out, adds one to the exponent.
        let bits = (((power - LEAST_POWER) as u64) << 52) + self.rounded();
        (bits < f64::INFINITY.to_bits()).then(|| f64::from_bits(bits))
    }

    fn multiply(&mut self, factor: u8) {
        let mut carry = 0;
        for digit in self.digits.iter_mut().rev() {
            let product = *digit * factor + carry;
            (*digit, carry) = (product % 10, product / 10);
        }
        if carry > 0 {
            self.digits.insert(0, carry);
            self.point += 1;
        }
        self.trim();
    }

    fn trim(&mut self) {
        while self.digits.pop_if(|digit| *digit == 0).is_some() {}
    }

    /// The nearest whole number; of two, the even one.
    fn rounded(&self) -> u64 {
        let Ok(point) = usize::try_from(self.point) else { return 0 };
        let digit = |index| u64::from(self.digits.get(index).copied().unwrap_or(0));
        let whole = (0..point).fold(0, |sum, index| sum * 10 + digit(index));
        let is_tie = digit(point) == 5 && self.digits.len() == point + 1;
        whole + if is_tie { whole % 2 } else { u64::from(digit(point) >= 5) }
    }
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(text: &str) {
        let expected = text.parse().ok().filter(|value: &f64| value.is_finite());
        assert_eq!(super::parse(text).map(f64::to_bits), expected.map(f64::to_bits), "{text}");
    }

    #[test]
    fn it_agrees_with_the_standard_library() {
        let edges = "0 -0.0 1. .5 +.5E+1 . e5 1e 1e+ 1.2.3 --1 1e1e1 -inf +nan 0e999 1e309 9e309 \
            1e-99999999999999999999 1e99999999999999999999 9007199254740993 9007199254740995 \
            1.7976931348623158e308 1.7976931348623159e308 2.2250738585072011e-308 \
            2.4703282292062327e-324 2.4703282292062328e-324 1e-329";
        edges.split_whitespace().for_each(check);
        check(&format!("9007199254740993.{}1", "0".repeat(900)));
        let mut bits = 1_u64;
        for round in 0..300 {
            bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            check(&format!("{:.*e}", round % 25, f64::from_bits(bits)));
            check(&format!("{}.{:03}", bits >> 50, bits % 1000));
        }
    }
}
