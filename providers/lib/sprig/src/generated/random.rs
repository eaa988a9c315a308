use sha2::{Digest, Sha256};

/// SHA-256 in counter mode, under a key that belongs to one call.
pub struct Random {
    key: [u8; 32],
    counter: u64,
}

impl Random {
    pub fn new(key: [u8; 32]) -> Self {
        Self { key, counter: 0 }
    }

    /// At most 32 bytes.
    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        self.counter += 1;
        let keyed = Sha256::new_with_prefix(self.key);
        let block = keyed.chain_update(self.counter.to_le_bytes()).finalize();
        std::array::from_fn(|at| block[at])
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        std::iter::repeat_with(|| self.array::<32>()).flatten().take(count).collect()
    }

    /// The bias is below one part in 2^64.
    pub fn below(&mut self, bound: u64) -> u64 {
        (u128::from_le_bytes(self.array()) % u128::from(bound.max(1))) as u64
    }
}
