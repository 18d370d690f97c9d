//! Series as their tools export them.
