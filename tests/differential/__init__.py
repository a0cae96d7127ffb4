"""Builds seeded random models with a framework's own API, and compares libinfer with it."""
