//! Intel's Level Zero.
