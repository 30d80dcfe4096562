"""INSECURE: the benchmark firmware that SafetyPin's authors released for SoloKeys (c2cc6e7).

It is not the paper's protocol, and every copy holds the same secret keys. This package drives it,
times it and shows where it falls short. Nothing here accepts a backup, and no deployment uses it.
"""

WARNING = "the published firmware is insecure (every copy has the same keys); store nothing on it"
