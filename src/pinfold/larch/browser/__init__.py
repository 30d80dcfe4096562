"""Larch in Chromium: an extension, the native-messaging host behind it, and their installer."""
