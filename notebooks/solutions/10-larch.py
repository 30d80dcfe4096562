"""Solutions to notebook 10."""

from math import ceil, log2

from pinfold.teaching import Larch, check


# A cheat survives n repetitions with chance (2/3)^n.
def repetitions(bits):
    return ceil(bits / log2(3 / 2))


print(check("repetitions", repetitions))


# The proof has a part of one size for each bit of an index, so two measurements give the line.
def measure(sites):
    larch = Larch()
    larch.register("password", *(f"site{number}.example" for number in range(sites)))
    return larch.log_in("site0.example").size


ONE_BIT, TWO_BITS = measure(2), measure(4)


def password_bytes(sites):
    return ONE_BIT + (TWO_BITS - ONE_BIT) * (ceil(log2(sites)) - 1)


print(check("password-bytes", password_bytes))


# Neither the site nor the device gives the thief away. Only a login that Alice did not make does.
def exposed(audit, diary):
    return {row["site"] for row in audit if (row["time"], row["site"]) not in diary}


print(check("exposed", exposed))
