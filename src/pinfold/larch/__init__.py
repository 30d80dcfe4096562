"""Larch: logins that always leave a private record."""
