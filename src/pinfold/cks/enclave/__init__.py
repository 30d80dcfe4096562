"""The code that runs in the enclave. To change it, or what it imports, makes another enclave."""
