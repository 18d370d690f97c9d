//! The user's files and secrets.
