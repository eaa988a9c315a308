//! Looking at, accepting, testing and publishing providers.

mod add;
mod inspect;
mod push;
mod test;

pub use add::PinChange;
pub use inspect::LoadedProvider;
pub use push::Pushed;
pub use test::TestEvent;
