"""A store as a mounted file system, on Linux.

This speaks the kernel's protocol itself. Of the bindings to libfuse, mfusepy goes by paths, so it
cannot serve an unlinked file or keep hard links coherent, and pyfuse3 needs a compiler.
"""
