"""The seams between a protocol and the things that it runs on."""
