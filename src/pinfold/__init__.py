"""Systems that keep people's keys on small trusted hardware."""
