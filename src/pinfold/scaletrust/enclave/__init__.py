"""The commander and the log auditor, which share one enclave."""
