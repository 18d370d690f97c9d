//! Advice that must keep its risk.
