//! Classical methods for evenly spaced values with no gaps.

mod acf;
mod autoregression;
mod decomposition;
mod running;
mod savgol;
mod seasons;
mod shifts;
mod smoothing;
mod theta;

pub use acf::{Period, autocorrelation, periods};
pub use autoregression::autoregression;
pub use decomposition::Decomposition;
pub use savgol::SavitzkyGolay;
pub use seasons::MIN_DAYS_FOR_A_YEAR;
pub use shifts::Shift;
pub use smoothing::{ets, mstl};
pub use theta::Theta;
