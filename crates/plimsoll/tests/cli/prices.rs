//! Price lists as providers publish them.
