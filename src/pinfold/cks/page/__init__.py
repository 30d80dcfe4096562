"""The web page (section 5): a client of the attested channel, for delegations and the audit log."""
