"""What each release stored, which every later one must open. See docs/formats.md."""
