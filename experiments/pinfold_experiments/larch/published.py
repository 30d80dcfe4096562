"""The numbers of the paper's section 8, as they are printed."""

from pinfold_experiments.larch.inputs import KIB, MIB

FIDO2, TOTP, PASSWORD = METHODS = "FIDO2", "TOTP", "Password"
TOTP_SITES, PASSWORD_SITES = 20, 128  # in Table 6
AUTHENTICATIONS = 10**7  # that are priced

# Section 8.1, by the client's cores or by sites. The middle points are Table 6's.
FIDO2_MS = {1: 303, 4: 150, 8: 117}
PASSWORD_MS = {16: 28, 128: 74, 512: 245}
PASSWORD_KIB = {16: 1.47, 128: 3.25, 512: 4.14}
TOTP_MS = {"online": {20: 91, 100: 120}, "offline": {20: 1230, 100: 1390}}
TOTP_ONLINE_KIB = {20: 202, 100: 908}
TOTP_TOTAL_MIB = {20: 65, 100: 93}
FIDO2_MIB = 1.73
SIGNING_BYTES = 352
PRESIGNATURES, PRESIGNATURE_BYTES, DEALING_MS = 10_000, 192, 885

# Table 6.
ONLINE_SECONDS = {FIDO2: 0.150, TOTP: 0.091, PASSWORD: 0.074}
TOTAL_SECONDS = ONLINE_SECONDS | {TOTP: 1.32}
ONLINE_BYTES = {FIDO2: FIDO2_MIB * MIB, TOTP: 201 * KIB, PASSWORD: 3.25 * KIB}
TOTAL_BYTES = ONLINE_BYTES | {TOTP: 65 * MIB}
RECORD_BYTES = {FIDO2: 104, TOTP: 88, PASSWORD: 138}
RATE = {FIDO2: 6.18, TOTP: 0.73, PASSWORD: 47.62}  # logins a second on one of the log's cores
USD = {
    "lowest": {FIDO2: 19.19, TOTP: 18_086, PASSWORD: 2.48},
    "highest": {FIDO2: 38.37, TOTP: 32_588, PASSWORD: 4.96},
}

# Section 8.2.
CORE_HOURS = {FIDO2: 450, TOTP: 3832, PASSWORD: 59}
COMPUTE_USD = {
    "lowest": {FIDO2: 19.13, TOTP: 162.86, PASSWORD: 2.51},
    "highest": {FIDO2: 38.25, TOTP: 325.72, PASSWORD: 5.02},
}
EGRESS_USD = {
    "lowest": {FIDO2: 0.10, TOTP: 17_923, PASSWORD: 0.015},
    "highest": {FIDO2: 0.19, TOTP: 32_262, PASSWORD: 0.027},
}
TOTP_EGRESS_MIB = 36.8
STOCK_MIB = 1.83
