//! Random primes for RSA and DSA keys.

use num_bigint::BigUint;

use crate::generated::random::Random;

/// Enough for an error below 2^-100 on random candidates of 1024 bits or more (FIPS 186-5, B.1).
const ROUNDS: usize = 5;
const SIEVE_BOUND: usize = 1 << 16;
const WINDOW: usize = 4096;

pub fn number(bits: usize, random: &mut Random) -> BigUint {
    BigUint::from_bytes_be(&random.bytes(bits / 8))
}

/// A prime that is 1 modulo the even `step`. Its top two bits are set, so that a product of two
/// has the full length.
pub fn prime(bits: usize, step: &BigUint, random: &mut Random) -> BigUint {
    let small = odd_primes();
    let remainder = |n: &BigUint, p: u32| (n % p).iter_u32_digits().next().unwrap_or(0);
    loop {
        let start = number(bits, random) | BigUint::from(3_u32) << (bits - 2);
        let start = start / step * step + 1_u32;
        // Sieving spares nine in ten of the costly tests.
        let mut composite = vec![false; WINDOW];
        for &p in &small {
            let (mut rest, stride) = (remainder(&start, p), remainder(step, p));
            for slot in &mut composite {
                *slot |= rest == 0;
                rest += stride;
                rest -= if rest >= p { p } else { 0 };
            }
        }
        let rounds = if bits < 1024 { 8 * ROUNDS } else { ROUNDS };
        let mut candidates = (0..WINDOW).filter(|&at| !composite[at]).map(|at| &start + step * at);
        if let Some(prime) = candidates.find(|n| {
            n.bits() == bits as u64 && (0..rounds).all(|_| passes(n, &number(bits - 8, random)))
        }) {
            return prime;
        }
    }
}

fn odd_primes() -> Vec<u32> {
    let (mut composite, mut primes) = (vec![false; SIEVE_BOUND], Vec::new());
    for n in (3..SIEVE_BOUND).step_by(2) {
        if !composite[n] {
            primes.push(n as u32);
            (n..SIEVE_BOUND).step_by(n).for_each(|multiple| composite[multiple] = true);
        }
    }
    primes
}

/// One round of the Miller-Rabin test.
fn passes(n: &BigUint, base: &BigUint) -> bool {
    let last = n - 1_u32;
    let twos = last.trailing_zeros().unwrap_or(0);
    let first = base.modpow(&(&last >> twos), n);
    first.bits() == 1
        || std::iter::successors(Some(first), |x| Some(x * x % n))
            .take(twos as usize)
            .any(|x| x == last)
}
