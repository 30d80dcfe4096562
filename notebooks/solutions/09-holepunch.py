"""Solutions to notebook 9."""

from pinfold.teaching import check


# The nodes on the punctured paths are forgotten. The key is their children that are not.
def seeds(depth, points):
    gone = {f"{point:0{depth}b}"[:level] for point in points for level in range(depth + 1)}
    return {node + bit for node in gone if len(node) < depth for bit in "01"} - gone


print(check("seeds", seeds))


# A path adds nodes only below the last one that it shares, so spread the points evenly.
def points(depth, count):
    return [number * 2**depth // count for number in range(count)]


print(check("largest-key", points))


# Recovery redoes a whole record of the journal, and the record is safe at the sync that follows it.
def commit_point(steps):
    record = next(at for at, step in enumerate(steps) if step.startswith("write journal"))
    return steps.index("sync", record) + 1


print(check("commit-point", commit_point))
