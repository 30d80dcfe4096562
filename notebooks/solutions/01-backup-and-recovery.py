"""Solutions to notebook 1."""

from pinfold.teaching import Sandbox, check


# Every HSM gets Propose, Audit and Accept, and the cluster gets Decrypt, Prepare and Commit.
# The first part is paid once for each update of the log, so the provider batches attempts.
def requests(hsms, cluster):
    return 3 * hsms + 3 * cluster


print(check("requests", requests))


# N has no part in it, and each HSM of the cluster adds the same. So two sizes fix the line.
def measured(cluster):
    sandbox = Sandbox.toy(hsms=20, cluster=cluster)
    sandbox.back_up("alice", "2580", b"")
    return sandbox.stored("alice").to_dataframe()["bytes"].sum()


small, large = measured(4), measured(20)


def envelope_bytes(hsms, cluster):
    return small + (large - small) / 16 * (cluster - 4)


print(check("envelope-size", envelope_bytes))


# Leave one share fewer than the threshold, which takes n - t + 1 HSMs.
def to_unplug(cluster, threshold):
    return cluster[threshold - 1 :]


print(check("outage", to_unplug))
