"""The paper's insider, against a throwaway service on this machine. Start at `attacks.run`."""
