"""The fleet simulator: one model, run by simpy (`reference`) or by numba (`fast`)."""
