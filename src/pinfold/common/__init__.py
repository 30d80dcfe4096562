"""What more than one system needs: encodings, randomness, durable files and secrets."""
