"""Evidence for Holepunch's two promises: an adversary (`forensics`), and power cuts (`crashes`)."""
