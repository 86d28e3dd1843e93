//! Strict fakes and a harness for the end-to-end tests.
